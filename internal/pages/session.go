package pages

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// sessionView is a session's page, which is also its printed report.
type sessionView struct {
	*session.Info
	relatedSessions
	Report    *perf.Report
	Why       string // how the report came to its score and verdict
	Measures  measuresView
	Visits    *visitsView
	Unchecked map[string][]string // the kinds of fault that could not be checked, by reason
	Meta      []metadataLink
	Speed     *chart
	Notes     []journal.SignedNote
	RoadUsers []roadUser
	History   []historyEntry // newest first
	Downloads []downloadRow
	Record    recordForm
	// Known has what the form suggests, for a user who may edit.
	Known knownNames
}

// historyEntry is an edit with its summary.
type historyEntry struct {
	journal.Entry
	Text string
}

// Action is the last word of the route that reverses the entry, if one does.
func (e historyEntry) Action() string {
	switch {
	case e.Undo > 0 || e.Redo > 0:
		return ""
	case e.Undone:
		return "redo"
	}
	return "undo"
}

// SkippedEdits returns the edits that no longer apply.
func (v sessionView) SkippedEdits() []historyEntry {
	return slices.DeleteFunc(slices.Clone(v.History), func(e historyEntry) bool { return e.Skipped == "" })
}

func (s *server) sessionPage(w http.ResponseWriter, r *http.Request) error {
	err := s.showSession(w, r, nil)
	id := r.PathValue("id")
	if _, onWall := s.Wall.Drive(id); onWall && errors.Is(err, session.ErrNotFound) {
		// A drive that has no batch yet has no report, but it can be followed.
		http.Redirect(w, r, "/sessions/"+id+"/replay", http.StatusSeeOther)
		return nil
	}
	return err
}

// showSession renders a session's page. If its form has been refused, that shows what was typed and why.
func (s *server) showSession(w http.ResponseWriter, r *http.Request, refusal *recordRefusal) error {
	id := r.PathValue("id")
	result, err := s.Archive.Load(r.Context(), id, session.Parts{
		Curves:      true,
		Channels:    []string{tacho.Speed, tacho.SpeedLimit},
		Events:      true,
		Performance: true,
	})
	if err != nil {
		return err
	}
	info := result.Session
	report := result.Performance
	related, err := s.relatedTo(r.Context(), info)
	if err != nil {
		return err
	}
	prefs := preferencesOf(r)
	v := sessionView{
		Info:            info,
		relatedSessions: related,
		Report:          report,
		Why:             explain(report),
		Measures:        measuresOf(info, report, prefs),
		Visits:          visitsOf(info.ID, report, prefs),
		Unchecked:       uncheckedFaults(report),
		Meta:            metadataLinks(info.Metadata),
		Speed:           speedChart(result, prefs),
		Notes:           result.Notes,
		RoadUsers:       roadUsers(info),
		History:         s.history(r.Context(), id),
		Downloads:       downloads("?session=" + id),
		Record:          newRecordForm(info, s.Catalog.Zone()),
	}
	if s.audienceOf(r.Context()).MayEdit() {
		if v.Known, err = s.knownNames(r.Context()); err != nil {
			return err
		}
	}
	status := http.StatusOK
	if refusal != nil {
		status = refusal.status
		v.Record.showRefusal(refusal)
	}
	return s.renderStatus(w, r, status, "session", cmp.Or(info.Name, info.ID), v)
}

// history returns a session's edits, newest first.
func (s *server) history(ctx context.Context, id string) []historyEntry {
	edits, _ := s.JournalOf(ctx, id) // A journal that cannot be read need not hide the result.
	var history []historyEntry
	for _, e := range slices.Backward(edits) {
		history = append(history, historyEntry{Entry: e, Text: e.Summary(s.Catalog.Zone())})
	}
	return history
}
