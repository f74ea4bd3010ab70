package pages

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// This file handles the form "Correct the record" of a session's page.

// datetimeLocal is the layout of the value of an HTML input of that type.
const datetimeLocal = "2006-01-02T15:04:05"

// recordForm is what the form shows.
type recordForm struct {
	// Stored is the session as it is. Shown differs from it by what was typed and refused.
	Stored, Shown recordFields
	// Refusal says why a form was not saved, or is "". Field is the name of the field at
	// fault, or "" if the refusal is of the whole form.
	Refusal, Field string
	// Author and Confirm are what was typed in a refused form. Confirm is of the form that erases.
	Author, Confirm string
}

// MistakeIn returns what is wrong in a field, or "".
func (f recordForm) MistakeIn(field string) string {
	if field != f.Field {
		return ""
	}
	return f.Refusal
}

// recordFields are the texts of the form's inputs. Tags and Metadata have one on each line.
type recordFields struct {
	Name, Driver, Scenario, Start, Tags, Metadata string
}

func newRecordForm(info *session.Info, zone *time.Location) recordForm {
	stored := recordFields{
		Name:     info.Name,
		Driver:   info.Driver,
		Scenario: info.Scenario,
		Start:    info.StartedAt.In(zone).Format(datetimeLocal),
		Tags:     strings.Join(api.TagsOnlyIn(info.Tags, nil), "\n"),
		Metadata: metadataLines(info.Metadata),
	}
	return recordForm{Stored: stored, Shown: stored}
}

// showRefusal puts what the user changed back into the form, and says why it was refused.
func (f *recordForm) showRefusal(refusal *recordRefusal) {
	if refusal.erasing {
		f.Field, f.Refusal, f.Confirm = refusal.field, refusal.Error(), refusal.form.Get("confirm")
		return
	}
	f.Field, f.Refusal = refusal.inFormsWords()
	f.Author = refusal.form.Get("author")
	restore := func(field, typed *string) {
		if typed != nil {
			*field = *typed
		}
	}
	patch := patchOf(refusal.form)
	restore(&f.Shown.Name, patch.Name)
	restore(&f.Shown.Driver, patch.Driver)
	restore(&f.Shown.Scenario, patch.Scenario)
	restore(&f.Shown.Start, patch.StartedAt)
	kept := api.TagsOnlyIn(nonBlankLines(f.Stored.Tags), slices.Concat(patch.RemoveTags, patch.AddTags))
	f.Shown.Tags = strings.Join(append(kept, patch.AddTags...), "\n")
	f.Shown.Metadata = retypeMetadata(f.Stored.Metadata, refusal.form)
}

// recordRefusal is an error of the form that the user can put right.
type recordRefusal struct {
	error
	status int
	form   url.Values
	// erasing says that the form is the one which erases the session. field is then where the refusal is shown.
	erasing bool
	field   string
}

func (r *recordRefusal) Unwrap() error { return r.error }

// recordLabels gives the form's label for each field that the API's errors name.
var recordLabels = map[string]string{
	"name":       "Name",
	"driver":     "Driver",
	"scenario":   "Scenario",
	"started_at": "Start",
	"tags":       "Tags",
	"metadata":   "Metadata",
	"author":     "Your name",
}

// inFormsWords also returns the name of the field at fault, if there is one.
func (r *recordRefusal) inFormsWords() (field, words string) {
	if r.status == http.StatusConflict {
		return "", "Not saved. " + r.Error() + " Save again to replace that with yours."
	}
	field, reason, _ := strings.Cut(r.Error(), ": ")
	if label, ok := recordLabels[field]; ok {
		return field, "Not saved. “" + label + "”: " + reason + "."
	}
	return "", "Not saved: " + r.Error() + "."
}

// editForm applies only the fields that the user changed, so that it neither
// undoes another's edit nor rounds a start that the form cannot show exactly.
func (s *server) editForm(r *http.Request) error {
	request := api.PatchRequest{SessionEdit: editOf(r), Patch: patchOf(r.PostForm)}
	if text := r.PostForm.Get("seen"); text != "" {
		seen, err := strconv.Atoi(text)
		if err != nil || seen < 0 {
			return api.Problemf(http.StatusBadRequest, "seen: %.40q is not a number of edits", text)
		}
		request.Seen = &seen
	}
	if err := patchMetadata(&request.Patch, r.PostForm); err != nil {
		problem := api.Problemf(http.StatusBadRequest, "metadata: %v", err)
		return &recordRefusal{error: problem, status: problem.Status, form: r.PostForm}
	}
	err := s.ApplyPatch(r.Context(), request)
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return &recordRefusal{error: err, status: problem.Status, form: r.PostForm}
	}
	if errors.Is(err, archive.ErrInvalid) {
		return &recordRefusal{error: err, status: http.StatusBadRequest, form: r.PostForm}
	}
	return err
}

// patchOf returns what the user changed in the form, but for the metadata.
func patchOf(form url.Values) api.Patch {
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
	return patch
}

// changedField returns a field's value without its outer spaces, or nil if the form lacks it or it is as
// the page gave it. The page repeats each value in a field with the prefix was_.
func changedField(form url.Values, name string) *string {
	value := form.Get(name)
	if !form.Has(name) || value == form.Get(wasPrefix+name) {
		return nil
	}
	return new(strings.TrimSpace(value))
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
