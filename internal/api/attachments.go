package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

func (s *Server) attachment(r *http.Request) (journal.Attachment, error) {
	return s.Archive.Attachment(r.PathValue("id"), r.PathValue("name"))
}

// getAttachment gives bytes that no browser will run, whatever they hold.
func (s *Server) getAttachment(w http.ResponseWriter, r *http.Request) error {
	a, err := s.attachment(r)
	if err != nil {
		return err
	} else if !a.Stored() {
		return Problemf(http.StatusNotFound, "the attachment %s is not stored here: it refers to %s", a.Name, a.URI)
	}
	f, err := s.Archive.OpenAttachment(r.PathValue("id"), a)
	if err != nil {
		return err
	}
	defer f.Close()
	download(w, "application/octet-stream", path.Base(strings.ReplaceAll(cmp.Or(a.File, a.Name), `\`, "/")))
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	w.Header().Set("ETag", strconv.Quote(a.SHA256))
	http.ServeContent(w, r, "", time.Time{}, f)
	return nil
}

func newAttachment(r *http.Request) (a journal.Attachment, err error) {
	q := r.URL.Query()
	a = journal.Attachment{File: q.Get("file"), Attachment: tacho.Attachment{
		Name: r.PathValue("name"), URI: q.Get("uri"), SHA256: strings.ToLower(q.Get("sha256")), Metadata: json.RawMessage(q.Get("metadata")),
	}}
	if a.Offset, err = numberParam(r, "offset", 0); err != nil {
		return a, err
	}
	if a.Replay, err = strconv.ParseBool(cmp.Or(q.Get("replay"), "false")); err != nil {
		return a, badRequest("replay: is not true or false")
	}
	if a.Size, err = strconv.ParseInt(cmp.Or(q.Get("size"), "0"), 10, 64); err != nil {
		return a, badRequest("size: is not a whole number")
	}
	if q.Has("uri") && (a.URI == "" || r.ContentLength != 0) {
		return a, badRequest("uri: a reference needs one, and takes no body")
	}
	return a, nil
}

func (s *Server) putAttachment(w http.ResponseWriter, r *http.Request) error {
	a, err := newAttachment(r)
	if err == nil {
		a, err = s.Archive.Attach(r.Context(), r.PathValue("id"), editor(r), a, r.Body)
	}
	if err != nil {
		return err
	}
	return writeJSON(w, a)
}

func (s *Server) patchAttachment(w http.ResponseWriter, r *http.Request) error {
	var change journal.AttachmentChange
	a, err := s.attachment(r)
	if err = cmp.Or(err, readJSON(w, r, &change)); err != nil {
		return err
	} else if change.Of = a.Name; change.Name == nil && change.Offset == nil {
		return badRequest("the body: needs name or offset_s")
	}
	if err = s.Archive.Edit(r.Context(), r.PathValue("id"), journal.Edit{Author: author(r), ChangeAttachment: &change}); err == nil {
		a, err = s.Archive.Attachment(r.PathValue("id"), *cmp.Or(change.Name, &a.Name))
	}
	if err != nil {
		return err
	}
	return writeJSON(w, a)
}

func (s *Server) deleteAttachment(w http.ResponseWriter, r *http.Request) error {
	a, err := s.attachment(r)
	if err == nil {
		err = s.Archive.Edit(r.Context(), r.PathValue("id"), journal.Edit{Author: author(r), RemoveAttachment: a.Name})
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
