package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// MaxUpload is the size of the largest video or attachment.
const MaxUpload = 16 << 30

// ErrNoAttachment says that a session has none with some name.
var ErrNoAttachment = errors.New("the session has no attachment")

// ErrReplaces says that a name is taken, for one who may only add.
var ErrReplaces = errors.New("denied: the session has another under this name, and only an instructor may replace it")

type onlyAdding struct{}

// OnlyAdding returns a context in which a video or an attachment takes no other's place.
func OnlyAdding(ctx context.Context) context.Context {
	return context.WithValue(ctx, onlyAdding{}, true)
}

func checkReplacing(ctx context.Context, taken bool) error {
	if taken && ctx.Value(onlyAdding{}) != nil {
		return ErrReplaces
	}
	return nil
}

// upload receives a file for a session, and calls keep to store and link it.
func (s *Service) upload(ctx context.Context, id, what string, content io.Reader, keep func(blob.Upload) error) error {
	if _, err := s.inputs(id); err != nil {
		return err
	}
	upload, err := s.store.Blobs().Receive(io.LimitReader(content, MaxUpload+1))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return invalid{fmt.Errorf("the upload of %s broke off", what)}
	} else if err != nil {
		return fmt.Errorf("receiving %s: %w", what, err)
	}
	defer upload.Discard()
	if upload.Size > MaxUpload {
		return invalid{fmt.Errorf("%s is over the limit of 16 GiB", what)}
	}
	err = keep(upload)
	if purged, _ := s.store.Purged(id); purged {
		s.announce(ctx, id, whenDue) // which erases what was written meanwhile
	}
	return err
}

// Attach adds an attachment, in place of any with its name. Unless it has a URI,
// its content is stored, and must match any checksum that it gives.
func (s *Service) Attach(ctx context.Context, id, author string, a journal.Attachment, content io.Reader) (journal.Attachment, error) {
	if err := a.Validate(); err != nil {
		return a, invalid{err}
	}
	link := func() error {
		_, err := s.change(ctx, id, journal.Edit{Author: author, Attachment: &a}, editing{prepare: func(now journal.State, _ *journal.Edit) (bool, error) {
			taken := slices.ContainsFunc(now.Attachments, func(has journal.Attachment) bool { return has.Name == a.Name })
			if len(now.Attachments) >= tacho.MaxChannels && !taken {
				return false, invalid{fmt.Errorf("the session is at the limit of %d attachments", tacho.MaxChannels)}
			}
			differs := !slices.ContainsFunc(now.Attachments, a.Equal)
			return differs, checkReplacing(ctx, taken && differs)
		}})
		return err
	}
	if !a.Stored() {
		return a, link()
	}
	err := s.upload(ctx, id, "the attachment "+a.Name, content, func(u blob.Upload) error {
		if a.SHA256 != "" && a.SHA256 != u.SHA256 {
			return invalid{fmt.Errorf("sha256: the upload has %s", u.SHA256)}
		}
		a.Size, a.SHA256 = u.Size, u.SHA256
		if err := s.store.Blobs().Keep(store.AttachmentPath(id, a), u); err != nil {
			return err
		}
		return link()
	})
	return a, err
}

// Attachment returns one of a session's attachments without reading its samples.
func (a *Archive) Attachment(id, name string) (journal.Attachment, error) {
	state, err := a.state(id)
	if i := slices.IndexFunc(state.Attachments, func(has journal.Attachment) bool { return has.Name == name }); err == nil && i >= 0 {
		return state.Attachments[i], nil
	}
	return journal.Attachment{}, cmp.Or(err, fmt.Errorf("%w %.80q", ErrNoAttachment, name))
}

func (a *Archive) state(id string) (journal.State, error) {
	in, err := a.inputs(id)
	if err != nil {
		return journal.State{}, err
	}
	h, err := a.header(id, in)
	return h.state(), err
}
