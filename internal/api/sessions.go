package api

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// load returns some parts of a session, in the view that the query asks for.
func (s *Server) load(r *http.Request, parts session.Parts) (*session.Result, error) {
	view, err := export.ParseView(r.URL.Query())
	if err != nil {
		return nil, err
	}
	view.RoadUsers = append(view.RoadUsers, parts.RoadUsers...)
	result, err := s.Archive.Load(r.PathValue("id"), view.Parts(parts))
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, c := range result.Session.Children {
		ids = append(ids, c.ID)
	}
	return result, view.CheckRoadUsers(ids)
}

// part answers with what pick takes from the parts of a session.
func (s *Server) part(w http.ResponseWriter, r *http.Request, parts session.Parts, pick func(*session.Result) any) error {
	result, err := s.load(r, parts)
	if err != nil {
		return err
	}
	return writeJSON(w, pick(result))
}

func (s *Server) getSession(w http.ResponseWriter, r *http.Request) error {
	return s.part(w, r, session.Parts{}, func(result *session.Result) any { return result.Session })
}

func (s *Server) getPerformance(w http.ResponseWriter, r *http.Request) error {
	return s.part(w, r, session.Parts{Performance: true}, func(result *session.Result) any { return result.Performance })
}

func (s *Server) getEvents(w http.ResponseWriter, r *http.Request) error {
	return s.part(w, r, session.Parts{Events: true}, func(result *session.Result) any { return export.DocumentOf(result, export.Request{}).Moments })
}

func (s *Server) getProcess(w http.ResponseWriter, r *http.Request) error {
	return s.part(w, r, session.Parts{Curves: true, Events: true}, func(result *session.Result) any { return export.DocumentOf(result, export.Request{}) })
}

// Patch is the body of a request to edit a session. What it leaves out stays.
type Patch struct {
	Name       *string  `json:"name,omitempty"`
	Driver     *string  `json:"driver,omitempty"`
	Scenario   *string  `json:"scenario,omitempty"`
	StartedAt  *string  `json:"started_at,omitempty" doc:"An RFC 3339 time, or one with no zone, which is in the server's"`
	Tags       []string `json:"tags,omitempty" doc:"All the tags that it should have. passed and failed are left as they are"`
	AddTags    []string `json:"add_tags,omitempty"`
	RemoveTags []string `json:"remove_tags,omitempty"`
}

// ParseTime reads a time as people and forms write it. One with no zone is in zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15:04Z07:00", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time such as 2026-01-05T09:00:00Z", text)
}

// ApplyPatch adds to the journal only what differs from the session.
func (s *Server) ApplyPatch(r *http.Request, p Patch) error {
	id := r.PathValue("id")
	current, err := s.Archive.Load(id, session.Parts{})
	if err != nil {
		return err
	}
	now, changed := current.Session, false
	differs := func(to *string, was string) *string {
		if to == nil || *to == was {
			return nil
		}
		changed = true
		return to
	}
	e := journal.Edit{Author: author(r), Name: differs(p.Name, now.Name), Driver: differs(p.Driver, now.Driver), Scenario: differs(p.Scenario, now.Scenario)}
	if p.StartedAt != nil {
		t, err := ParseTime(*p.StartedAt, s.Catalog.Zone())
		if err != nil {
			return badRequest("started_at: %v", err)
		} else if !t.Equal(now.StartedAt) {
			e.StartedAt, changed = new(t.UTC()), true
		}
	}
	e.AddTags, e.RemoveTags = p.AddTags, p.RemoveTags
	if p.Tags != nil {
		e.AddTags, e.RemoveTags = append(e.AddTags, TagsOnlyIn(p.Tags, now.Tags)...), append(e.RemoveTags, TagsOnlyIn(now.Tags, p.Tags)...)
	}
	if !changed && len(e.AddTags)+len(e.RemoveTags) == 0 {
		return nil
	}
	return s.Archive.Edit(r.Context(), id, e)
}

// TagsOnlyIn returns the tags of a that b lacks, but for verdicts.
func TagsOnlyIn(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(tag string) bool { return slices.Contains(b, tag) || tag == perf.Passed || tag == perf.Failed })
}

func (s *Server) patchSession(w http.ResponseWriter, r *http.Request) error {
	var p Patch
	if err := readJSON(w, r, &p); err != nil {
		return err
	}
	if err := s.ApplyPatch(r, p); err != nil {
		return err
	}
	return s.getSession(w, r)
}

// SetDeleted deletes or restores the session of a request, unless it is so already.
func (s *Server) SetDeleted(r *http.Request, deleted bool) error {
	current, err := s.Archive.Summary(r.PathValue("id"))
	if err != nil || current != nil && (current.Session.Status == tacho.Deleted) == deleted {
		return err
	}
	return s.Archive.Edit(r.Context(), r.PathValue("id"), journal.Edit{Author: author(r), Deleted: &deleted})
}

// Purge does not return until the catalog has dropped the session too.
func (s *Server) Purge(r *http.Request) error {
	if err := s.require(r.Context(), access.Administer); err != nil {
		return err
	} else if err := s.Archive.Purge(r.Context(), r.PathValue("id")); err != nil {
		return err
	}
	s.Log.Info("purged", "session", r.PathValue("id"), "by", author(r))
	return s.Catalog.Flush(r.Context())
}

// author is in the query, or in a page's form once that has been parsed.
func author(r *http.Request) string {
	return signature(r.Context(), cmp.Or(r.URL.Query().Get("author"), r.PostForm.Get("author")))
}

// Purged is the answer to a purge.
type Purged struct {
	ID     string   `json:"id"`
	Copies []string `json:"copies" doc:"The forks that still hold a copy of some of its samples"`
}

func (s *Server) deleteSession(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	purge, err := strconv.ParseBool(cmp.Or(query.Get("purge"), strconv.FormatBool(query.Has("purge"))))
	switch {
	case err != nil:
		return badRequest("purge: is not true or false")
	case purge:
		if err = s.Purge(r); err != nil {
			return err
		}
		copies, err := s.Catalog.Copies(r.Context(), r.PathValue("id"))
		if err != nil {
			return fmt.Errorf("the session is purged, but its copies cannot be listed: %w", err)
		}
		return writeJSON(w, Purged{r.PathValue("id"), append([]string{}, copies...)})
	default:
		err = s.SetDeleted(r, true)
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (s *Server) restoreSession(w http.ResponseWriter, r *http.Request) error {
	if err := s.SetDeleted(r, false); err != nil {
		return err
	}
	return s.getSession(w, r)
}

// Rebuild is the body of a request to rebuild a session.
type Rebuild struct {
	Tolerances map[string]float64 `json:"tolerances,omitempty" doc:"New tolerances by channel"`
	Rules      *string            `json:"rules,omitempty" doc:"The text of a rules file to score by, in place of the server's rules"`
	KeepRules  bool               `json:"keep_rules,omitempty" doc:"Score by the rules that the session has"`
	DryRun     bool               `json:"dry_run,omitempty" doc:"Only say what the verdict would be"`
}

func (s *Server) rebuildSession(w http.ResponseWriter, r *http.Request) error {
	var body Rebuild
	err := readJSON(w, r, &body)
	if err != nil {
		return err
	}
	how := archive.Rebuild{Author: author(r), Tolerances: body.Tolerances, DryRun: body.DryRun}
	switch {
	case body.Rules != nil && body.KeepRules:
		return badRequest("rules: cannot go with keep_rules")
	case body.Rules != nil:
		if how.Rules, err = perf.ParseRules([]byte(*body.Rules)); err != nil {
			return badRequest("rules: %v", err)
		}
	case !body.KeepRules:
		how.Rules = s.Archive.Rules()
	}
	change, err := s.Archive.Rebuild(r.Context(), r.PathValue("id"), how)
	if err != nil {
		return err
	}
	return writeJSON(w, change)
}
