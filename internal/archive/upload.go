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

// Editor is who adds a video or an attachment.
type Editor struct {
	// Name goes into the journal as the edit's author.
	Name string
	// MayReplace lets the new one take the place of another with its name.
	MayReplace bool
}

// receive puts content in a temporary file, and calls keep to store and link it.
// what names the content in errors.
func (a *Archive) receive(id, what string, content io.Reader, keep func(blob.Upload) error) error {
	if _, err := a.inputs(id); err != nil {
		return err
	}
	upload, err := a.blobs.Receive(io.LimitReader(content, MaxUpload+1))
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

	defer a.eraseIfPurged(id)
	return keep(upload)
}

// eraseIfPurged removes a file that was stored while its session was being
// purged. If that fails, the sweep does it later.
func (a *Archive) eraseIfPurged(id string) {
	purged, err := a.store.Purged(id)
	if err != nil || !purged {
		return
	}
	if _, err := a.Refresh(id, IfDue); !errors.Is(err, session.ErrPurged) {
		a.log.Warn("cannot erase an upload to a purged session", "session", id, "error", err)
	}
}
