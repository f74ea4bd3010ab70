package pages

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
)

// This file handles the forms of a session's page.

func parseForm(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return api.Problemf(http.StatusBadRequest, "the form: %v", err)
	}
	return nil
}

// form runs what a session's form asks, and goes back to its page.
func (s *server) form(do func(*http.Request) error) api.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := parseForm(r); err != nil {
			return err
		}
		if err := s.Archive.Exists(r.PathValue("id")); err != nil {
			return err
		}
		if err := do(r); err != nil {
			return err
		}
		http.Redirect(w, r, "/sessions/"+r.PathValue("id"), http.StatusSeeOther)
		return nil
	}
}

// editOf returns the session and the author of a form that has been parsed.
func editOf(r *http.Request) api.SessionEdit {
	return api.SessionEdit{ID: r.PathValue("id"), Author: cmp.Or(r.URL.Query().Get("author"), r.PostForm.Get("author"))}
}

func (s *server) deleteForm(r *http.Request) error {
	return s.SetDeleted(r.Context(), editOf(r), true)
}

func (s *server) restoreForm(r *http.Request) error {
	return s.SetDeleted(r.Context(), editOf(r), false)
}

// editForm applies only the fields that the user changed, so that it neither
// undoes another's edit nor rounds a start that the form cannot show exactly.
func (s *server) editForm(r *http.Request) error {
	form := r.PostForm
	tags := nonBlankLines(form.Get("tags"))
	oldTags := nonBlankLines(form.Get("was_tags"))
	patch := api.Patch{
		Name:       changedField(form, "name"),
		Driver:     changedField(form, "driver"),
		Scenario:   changedField(form, "scenario"),
		StartedAt:  changedField(form, "started_at"),
		RemoveTags: api.TagsOnlyIn(oldTags, tags),
	}
	for _, tag := range tags {
		if !slices.Contains(oldTags, tag) {
			patch.AddTags = append(patch.AddTags, tag)
		}
	}
	if form.Get("started_at")+":00" == form.Get("was_started_at") {
		patch.StartedAt = nil // A browser leaves out seconds that are zero.
	}
	return s.ApplyPatch(r.Context(), editOf(r), patch)
}

// changedField returns a field's value, or nil if the form lacks it or it is as
// the page gave it. The page repeats each value in a field with the prefix was_.
func changedField(form url.Values, name string) *string {
	value := form.Get(name)
	if !form.Has(name) || value == form.Get("was_"+name) {
		return nil
	}
	return &value
}

// nonBlankLines returns the lines that hold anything, with their spaces trimmed.
func nonBlankLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// purgedView names the sessions that still have copies of an erased session's samples.
type purgedView struct {
	ID     string
	Copies []string
}

func (s *server) purgeForm(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(r); err != nil {
		return err
	}
	id := r.PathValue("id")
	if r.PostForm.Get("confirm") != id {
		return api.Problemf(http.StatusBadRequest, "nothing was erased: type the session's id to confirm")
	}
	if err := s.Purge(r.Context(), editOf(r)); err != nil {
		return err
	}
	copies, err := s.Catalog.Copies(r.Context(), id)
	if err != nil {
		return err
	}
	if len(copies) > 0 {
		return s.render(w, r, "purged", "Erased", purgedView{ID: id, Copies: copies})
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}
