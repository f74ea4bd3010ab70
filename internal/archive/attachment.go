package archive

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// maxAttachments is as many as a session's own header may give.
const maxAttachments = tacho.MaxChannels

// Attach adds an attachment, and returns it as it was stored. Unless it has a URI,
// its content is stored, and must match any checksum that it gives.
func (a *Archive) Attach(
	ctx context.Context, id string, by Editor, attachment journal.Attachment, content io.Reader,
) (journal.Attachment, error) {
	if err := attachment.Validate(); err != nil {
		return attachment, invalid("%v", err)
	}
	if !attachment.Stored() {
		return attachment, a.link(ctx, id, by, journal.Edit{Attachment: &attachment})
	}
	err := a.receive(id, by, "the attachment "+attachment.Name, content, func(upload blob.Upload) error {
		if attachment.SHA256 != "" && attachment.SHA256 != upload.SHA256 {
			return invalid("sha256: the upload has %s", upload.SHA256)
		}
		attachment.Size = upload.Size
		attachment.SHA256 = upload.SHA256
		if err := a.blobs.Keep(store.AttachmentPath(id, attachment), upload); err != nil {
			return err
		}
		return a.link(ctx, id, by, journal.Edit{Attachment: &attachment})
	})
	return attachment, err
}

// Attachment returns one of a session's attachments without reading its samples.
func (a *Archive) Attachment(id, name string) (journal.Attachment, error) {
	state, err := a.state(id)
	if err != nil {
		return journal.Attachment{}, err
	}
	attachment, found := findAttachment(state.Attachments, name)
	if !found {
		return journal.Attachment{}, fmt.Errorf("%w %.80q", ErrNoAttachment, name)
	}
	return attachment, nil
}

// OpenAttachment opens the content of a stored attachment.
func (a *Archive) OpenAttachment(id string, attachment journal.Attachment) (blob.File, error) {
	return a.blobs.OpenFile(store.AttachmentPath(id, attachment))
}

func findAttachment(attachments []journal.Attachment, name string) (journal.Attachment, bool) {
	i := slices.IndexFunc(attachments, func(a journal.Attachment) bool { return a.Name == name })
	if i < 0 {
		return journal.Attachment{}, false
	}
	return attachments[i], true
}
