package pages

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// This file has what the pages of the roster share. Each page posts its forms to its own
// address, with an "action" that says which form it is.

// rosterView is what each of those pages gets.
type rosterView struct {
	// Roster is the part that the reader may know of.
	Roster *roster.Roster
	Form   *rosterForm
	Search string
	// MayEdit says that the reader may change the roster, and MaySeat that they may seat its people.
	MayEdit, MaySeat bool
	// Limited says that the reader's token is for one person or one class.
	Limited bool
}

// matches reports whether any of some texts has what the reader searches for, whatever its accents and hyphens.
func (v rosterView) matches(texts ...string) bool {
	if v.Search == "" {
		return true
	}
	wanted := roster.Searchable(v.Search)
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(roster.Searchable(text), wanted) })
}

// ClassesOf returns a person's classes.
func (v rosterView) ClassesOf(person roster.Person) []roster.Class {
	var classes []roster.Class
	for _, id := range person.Classes {
		if class, found := v.Roster.Class(id); found {
			classes = append(classes, class)
		}
	}
	return classes
}

// rosterHandler shows one page.
type rosterHandler func(http.ResponseWriter, *http.Request, rosterView) error

func (s *server) rosterPage(show rosterHandler) api.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		return s.showRoster(w, r, show, &rosterForm{Values: url.Values{}})
	}
}

func (s *server) showRoster(w http.ResponseWriter, r *http.Request, show rosterHandler, form *rosterForm) error {
	visible, err := s.VisibleRoster(r.Context())
	if err != nil {
		return err
	}
	mayEdit := api.UserOf(r.Context()).Role.May(access.Edit)
	limited := access.ScopeOf(r.Context()).IsLimited()
	return show(w, r, rosterView{
		Roster:  visible,
		Form:    form,
		Search:  strings.TrimSpace(r.URL.Query().Get("q")),
		MayEdit: mayEdit && !limited,
		MaySeat: mayEdit,
		Limited: limited,
	})
}

// rosterDecision returns the change that a form asks of the latest roster, and the address to go to afterwards.
type rosterDecision func(now *roster.Roster, form *rosterForm) (change roster.Change, next string, err error)

// rosterEdit makes the change that a form asks for. If that is refused, it shows the form's page again.
func (s *server) rosterEdit(decide rosterDecision, show rosterHandler) api.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := parseForm(r); err != nil {
			return err
		}
		form := &rosterForm{Values: r.PostForm, id: r.PathValue("id")}
		var next string
		err := s.ChangeRoster(r.Context(), func(now *roster.Roster) (change roster.Change, err error) {
			change, next, err = decide(now, form)
			return change, err
		})
		if form.note(err) {
			return s.showRoster(w, r, show, form)
		}
		if err != nil {
			return err
		}
		http.Redirect(w, r, next, http.StatusSeeOther)
		return nil
	}
}

// rosterForm is the values of a page's fields, with what is wrong in the form that was sent.
type rosterForm struct {
	url.Values
	// id is the one in the page's path.
	id string
	// Refusal is nil unless a form was sent and refused.
	Refusal *roster.Refusal
}

// refuseField returns the error that shows a reason beside a field, or above the page if the field is empty.
func refuseField(field, format string, args ...any) error {
	return &roster.Refusal{Field: field, Reason: fmt.Sprintf(format, args...)}
}

// note keeps an error that is a mistake in the form, and reports whether it is one.
func (f *rosterForm) note(err error) bool {
	refusal, ok := errors.AsType[*roster.Refusal](err)
	if !ok {
		return false
	}
	f.Refusal = refusal
	// The roster names a field of a record, such as aliases, which the form may not have.
	if !f.Has(refusal.Field) && refusal.Field != lessonsField {
		f.Refusal = &roster.Refusal{Reason: refusal.Reason}
	}
	return true
}

func (f *rosterForm) status() int {
	if f.Refusal != nil {
		return http.StatusBadRequest
	}
	return http.StatusOK
}

func (f *rosterForm) text(field string) string { return strings.TrimSpace(f.Get(field)) }

// wasPrefix begins the name of the hidden field that has a field's value as the page was opened.
const wasPrefix = "was_"

// fill gives a field its stored value, unless it was in the form that was sent.
func (f *rosterForm) fill(field, value string) {
	if !f.Has(wasPrefix + field) {
		f.Set(field, value)
		f.Set(wasPrefix+field, value)
	}
}

// edited returns a field's value after the form. A field that the user has left alone keeps
// the value that it has now, so a form that was opened earlier undoes nothing.
func (f *rosterForm) edited(field, now string) (string, error) {
	was, typed := f.text(wasPrefix+field), f.text(field)
	switch {
	case typed == was:
		return now, nil
	case strings.TrimSpace(now) == was, now == typed:
		return typed, nil
	}
	f.Set(wasPrefix+field, now)
	return "", refuseField(field, "somebody has changed this since you opened the page: save again to replace their change")
}

// person returns whom a field names by any of their spellings.
func (f *rosterForm) person(in *roster.Roster, field string) (roster.Person, error) {
	person, found := in.Resolve(f.Get(field))
	if !found {
		return person, refuseField(field, "nobody is called %.80q: choose a name from the list", f.text(field))
	}
	return person, nil
}

// Mistake returns what is wrong in a field. That of the field "" belongs to the whole page.
func (f *rosterForm) Mistake(field string) string {
	if f.Refusal == nil || f.Refusal.Field != field {
		return ""
	}
	return sentence(f.Refusal.Reason) + "."
}

// Chosen reports whether a field has a value among its own.
func (f *rosterForm) Chosen(field, value string) bool { return slices.Contains(f.Values[field], value) }

// rosterInput is what the template "roster-input" shows. List is the id of its suggestions.
type rosterInput struct {
	Name, Label, List, Value, Mistake string
}

// Input returns a field of text.
func (f *rosterForm) Input(name, label, list string) rosterInput {
	return rosterInput{Name: name, Label: label, List: list, Value: f.Get(name), Mistake: f.Mistake(name)}
}

// checkNewName refuses a name that another class or course has, since pages and imports tell them apart by it.
func checkNewName[Item any](name string, others []Item, nameOf func(Item) string) error {
	if slices.ContainsFunc(others, func(other Item) bool { return roster.Key(nameOf(other)) == roster.Key(name) }) {
		return refuseField("name", "there is already one called %.80q", name)
	}
	return nil
}

func unknownAction(form *rosterForm) error {
	return api.Problemf(http.StatusBadRequest, "action: this page has no %.40q", form.Get("action"))
}
