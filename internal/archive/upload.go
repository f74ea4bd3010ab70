package archive

import (
	"errors"
	"fmt"
	"io"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// MaxUpload is the size of the largest video or attachment, in bytes.
const MaxUpload = 16 << 30

// receive puts content in a temporary file, and calls keep to store and link it.
// what names the content in errors.
func (a *Archive) receive(id string, by Editor, what string, content io.Reader, keep func(blob.Upload) error) error {
	if _, err := a.findAddressee(id, by); err != nil {
		return err
	}
	// A purge takes the upload's file away, which can fail any of its steps.
	return a.unlessPurged(id, a.receiveAndKeep(id, what, content, keep))
}

// unlessPurged returns err, the outcome of a write, unless a purge has come meanwhile.
func (a *Archive) unlessPurged(id string, err error) error {
	purged := a.checkNotPurged(id)
	if !errors.Is(purged, session.ErrPurged) {
		return err
	}
	// This erases anything that was stored since. If it fails, the sweep does that later.
	if err := a.erase(id); err != nil {
		a.log.Warn("cannot erase an upload to a purged session", "session", id, "error", err)
	}
	return purged
}

func (a *Archive) receiveAndKeep(id, what string, content io.Reader, keep func(blob.Upload) error) error {
	owner := blob.Owner{Name: id, Check: func() error { return a.checkNotPurged(id) }}
	upload, err := a.blobs.Receive(owner, io.LimitReader(content, MaxUpload+1))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return invalid("the upload of %s broke off", what)
	}
	if err != nil {
		return fmt.Errorf("receiving %s: %w", what, err)
	}
	defer upload.Discard()
	if upload.Size > MaxUpload {
		return invalid("%s is over the limit of 16 GiB", what)
	}
	return keep(upload)
}

// checkNotPurged returns session.ErrPurged if a session has a tombstone.
func (a *Archive) checkNotPurged(id string) error {
	purged, err := a.store.Purged(id)
	if err != nil {
		return err
	}
	if purged {
		return fmt.Errorf("the session %s %w", id, session.ErrPurged)
	}
	return nil
}
