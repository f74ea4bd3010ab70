package api

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

// JournalEntry is an entry of a session's journal as the API gives it.
type JournalEntry struct {
	journal.Entry
	Summary string `json:"summary" doc:"What it did, in a line"`
}

// Journal is a session's entries, oldest first.
type Journal struct {
	Items []JournalEntry `json:"items"`
}

func (s *Server) getJournal(w http.ResponseWriter, r *http.Request) error {
	entries, err := s.Archive.Journal(r.PathValue("id"))
	if err != nil {
		return err
	}
	list := Journal{[]JournalEntry{}}
	for _, e := range entries {
		list.Items = append(list.Items, JournalEntry{e, e.Summary(s.Catalog.Zone())})
	}
	return writeJSON(w, list)
}

func (s *Server) enter(w http.ResponseWriter, r *http.Request, e journal.Edit) error {
	e.Author = author(r)
	entry, err := s.Archive.AppendEdit(r.Context(), r.PathValue("id"), e)
	if err != nil {
		return err
	}
	return writeJSON(w, JournalEntry{entry, entry.Summary(s.Catalog.Zone())})
}

func (s *Server) correct(w http.ResponseWriter, r *http.Request) error {
	var c journal.Correction
	var body bytes.Buffer
	r.Body = io.NopCloser(io.TeeReader(r.Body, &body))
	if err := readJSON(w, r, &c); err != nil {
		return err
	} else if c.Empty() {
		return badRequest("the body: needs one of note, add_mark, move_mark, remove_mark, add_fault, dismiss_fault, trim and correct_event")
	}
	// A time that is left out would be taken for 0.
	var times map[string]*struct{ T, To *float64 }
	_ = json.Unmarshal(body.Bytes(), &times) // readJSON has checked it
	for kind, has := range times {
		if has != nil && has.T == nil && c.Trim == nil {
			return badRequest("%s.t: is missing", kind)
		} else if has != nil && has.To == nil && c.MoveMark != nil {
			return badRequest("%s.to: is missing", kind)
		}
	}
	return s.enter(w, r, journal.Edit{Correction: c})
}

func (s *Server) undoOrRedo(edit func(n int) journal.Edit) Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		n, err := strconv.Atoi(r.PathValue("n"))
		if err != nil || n < 1 {
			return badRequest("%.40q is not the number of an edit", r.PathValue("n"))
		}
		entries, err := s.Archive.Journal(r.PathValue("id"))
		if slices.ContainsFunc(entries, func(e journal.Entry) bool { return e.N == n && (e.Rules != nil || len(e.Tolerances) > 0) }) {
			err = s.require(r.Context(), access.Administer) // that would be a rebuild
		}
		if err != nil {
			return err
		}
		return s.enter(w, r, edit(n))
	}
}
