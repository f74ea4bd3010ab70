package api

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

// FileRef names a video or an attachment of a session.
type FileRef struct {
	ID   string `path:"id"`
	Name string `path:"name"`
}

// FileEdit names a video or an attachment to change, and who changes it.
type FileEdit struct {
	SessionEdit
	Precondition
	Name string `path:"name"`
}

// editor returns who adds a file. A caller who may upload but not edit, as a
// simulator may, cannot replace what is there.
func (in FileEdit) editor(ctx context.Context) archive.Editor {
	return archive.Editor{
		Name:       signature(ctx, in.Author),
		MayReplace: UserOf(ctx).Role.May(access.Edit),
		Seen:       in.Seen,
	}
}

// Attachment is a stored file, or a reference if it has a URI.
type Attachment struct {
	tacho.Attachment
	File string `json:"file,omitempty" doc:"The name that a stored one is downloaded under"`
}

func attachmentOf(a journal.Attachment) Attachment { return Attachment(a) }

func (s *Server) getAttachment(_ context.Context, in FileRef) (StoredFile, error) {
	attachment, err := s.Archive.Attachment(in.ID, in.Name)
	if err != nil {
		return StoredFile{}, err
	}
	if !attachment.Stored() {
		return StoredFile{}, Problemf(http.StatusNotFound,
			"the attachment %s is not stored here: it refers to %s", attachment.Name, attachment.URI)
	}
	file, err := s.Archive.OpenAttachment(in.ID, attachment)
	if err != nil {
		return StoredFile{}, err
	}
	// The name is a user's text, and may be a path of either kind.
	name := strings.ReplaceAll(cmp.Or(attachment.File, attachment.Name), `\`, "/")
	return StoredFile{
		content:   file,
		file:      file,
		mediaType: bytesType,
		sha256:    attachment.SHA256,
		fileName:  path.Base(name),
	}, nil
}

// PutAttachmentRequest asks to store Content, or to refer to a URI.
type PutAttachmentRequest struct {
	FileEdit
	File     string    `query:"file" doc:"The name to download it under"`
	URI      *string   `query:"uri,bare" doc:"Where it is kept. The server never fetches it"`
	Metadata string    `query:"metadata" doc:"Any JSON"`
	SHA256   string    `query:"sha256" doc:"An upload must match it"`
	Size     int64     `query:"size" doc:"That of a reference"`
	Replay   bool      `query:"replay" doc:"It is the engine's own replay"`
	Offset   *float64  `query:"offset" doc:"The session time of a replay's time zero, in seconds"`
	Drive    string    `query:"drive" doc:"The token of its drive. With it, the session need not exist yet"`
	Content  io.Reader `body:"application/octet-stream"`
}

func (s *Server) putAttachment(ctx context.Context, in PutAttachmentRequest) (Attachment, error) {
	described := tacho.Attachment{
		Name:     in.Name,
		Size:     in.Size,
		SHA256:   strings.ToLower(in.SHA256),
		Metadata: json.RawMessage(in.Metadata),
		Replay:   in.Replay,
	}
	setIfGiven(&described.Offset, in.Offset)
	setIfGiven(&described.URI, in.URI)
	if in.URI != nil && (*in.URI == "" || in.Content != http.NoBody) {
		return Attachment{}, badRequest("uri: a reference needs one, and takes no body")
	}
	attachment := journal.Attachment{Attachment: described, File: in.File}
	by, err := s.uploader(ctx, in.FileEdit, in.Drive)
	if err != nil {
		return Attachment{}, err
	}
	stored, err := s.Archive.Attach(ctx, in.ID, by, attachment, in.Content)
	if err != nil {
		return Attachment{}, s.explainConflict(err)
	}
	return attachmentOf(stored), nil
}

func setIfGiven[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

// ChangeAttachmentRequest asks to change an attachment.
type ChangeAttachmentRequest struct {
	FileEdit
	Change AttachmentChange `body:"application/json"`
}

// AttachmentChange renames an attachment or moves its clock. What it leaves out stays.
type AttachmentChange struct {
	Of     string   `json:"of,omitempty" doc:"Its name before. A request has that in its path"`
	Name   *string  `json:"name,omitempty"`
	Offset *float64 `json:"offset_s,omitempty" doc:"The session time of a replay's time zero"`
}

func (s *Server) findAttachment(r *http.Request) error {
	if err := s.findSession(r); err != nil {
		return err
	}
	_, err := s.Archive.Attachment(r.PathValue("id"), r.PathValue("name"))
	return err
}

func (s *Server) changeAttachment(ctx context.Context, in ChangeAttachmentRequest) (Attachment, error) {
	if in.Change.Name == nil && in.Change.Offset == nil {
		return Attachment{}, badRequest("the body: needs name or offset_s")
	}
	change := journal.AttachmentChange{Of: in.Name, Name: in.Change.Name, Offset: in.Change.Offset}
	if _, err := s.appendEdit(ctx, in.SessionEdit, journal.Edit{ChangeAttachment: &change}, in.terms()); err != nil {
		return Attachment{}, err
	}
	name := in.Name
	setIfGiven(&name, change.Name)
	changed, err := s.Archive.Attachment(in.ID, name)
	if err != nil {
		return Attachment{}, err
	}
	return attachmentOf(changed), nil
}

func (s *Server) removeAttachment(ctx context.Context, in FileEdit) (NoContent, error) {
	if _, err := s.Archive.Attachment(in.ID, in.Name); err != nil {
		return NoContent{}, err
	}
	_, err := s.appendEdit(ctx, in.SessionEdit, journal.Edit{RemoveAttachment: in.Name}, in.terms())
	return NoContent{}, err
}
