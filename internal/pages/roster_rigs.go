package pages

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// rigsView says who is seated at each rig.
type rigsView struct {
	rosterView
	// Class, if the address names one, is whose people are suggested.
	Class    roster.Class
	Trainees []roster.Person
	Rigs     []rigSeat
}

// rigSeat is a rig. Its Person is empty unless somebody whom the reader may know of is seated there.
type rigSeat struct {
	Name   string
	Person roster.Person
	Seat   roster.Seat
}

// Stamp tells this seating from any later one at the rig.
func (r rigSeat) Stamp() string { return strconv.FormatInt(r.Seat.From.UnixMicro(), 10) }

// rigSeats returns the rigs that the reader's drives have come from, and those at which the reader's people sit.
func (s *server) rigSeats(ctx context.Context, visible *roster.Roster) ([]rigSeat, error) {
	seen, err := s.Catalog.Aggregate(ctx, catalog.ByRig, catalog.Filter{})
	if err != nil {
		return nil, err
	}
	seats, err := s.Archive.Roster().Seats()
	if err != nil {
		return nil, err
	}
	byKey := map[string]rigSeat{}
	for _, row := range seen.Items {
		name, _ := row["rig"].(string)
		byKey[roster.Key(name)] = rigSeat{Name: name}
	}
	delete(byKey, "")
	for _, seat := range seats {
		if person, found := visible.Resolve(seat.Person); found {
			byKey[roster.Key(seat.Rig)] = rigSeat{Name: seat.Rig, Person: person, Seat: seat}
		}
	}
	rigs := slices.Collect(maps.Values(byKey))
	// Rigs are often numbered, and bay-10 belongs after bay-9.
	order := collate.New(language.Und, collate.Numeric, collate.IgnoreCase)
	slices.SortFunc(rigs, func(a, b rigSeat) int { return order.CompareString(a.Name, b.Name) })
	return rigs, nil
}

func (s *server) rigsPage(w http.ResponseWriter, r *http.Request, base rosterView) (err error) {
	v := rigsView{rosterView: base, Trainees: base.Roster.People()}
	if class, found := v.Roster.Class(r.URL.Query().Get("class")); found {
		v.Class = class
		v.Trainees = v.Roster.Members(class.ID)
	}
	if v.Rigs, err = s.rigSeats(r.Context(), v.Roster); err != nil {
		return err
	}
	return s.renderStatus(w, r, v.Form.status(), "rigs", "Rigs", v)
}

// seatForm seats a trainee or frees a seat. A limited token may do that for its own people.
func (s *server) seatForm(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(r); err != nil {
		return err
	}
	form := &rosterForm{Values: r.PostForm}
	err := s.changeSeat(r.Context(), form)
	if form.note(err) {
		return s.showRoster(w, r, s.rigsPage, form)
	}
	if err != nil {
		return err
	}
	next := "/rigs?class=" + url.QueryEscape(r.URL.Query().Get("class"))
	http.Redirect(w, r, strings.TrimSuffix(next, "?class="), http.StatusSeeOther)
	return nil
}

func (s *server) changeSeat(ctx context.Context, form *rosterForm) error {
	visible, err := s.VisibleRoster(ctx)
	if err != nil {
		return err
	}
	switch form.Get("action") {
	case "seat":
		person, err := form.person(visible, "trainee")
		if err != nil {
			return err
		}
		if err := s.checkRigIsFree(visible, form); err != nil {
			return err
		}
		return s.Archive.Roster().Seat(form.text("rig"), person.ID, s.Catalog.Zone())
	case "free":
		rigs, err := s.rigSeats(ctx, visible)
		if err != nil {
			return err
		}
		for _, rig := range rigs {
			if rig.Person.ID != "" && rig.Stamp() == form.Get("stamp") && roster.Key(rig.Name) == roster.Key(form.Get("taken")) {
				return s.Archive.Roster().FreeSeat(rig.Name)
			}
		}
		return refuseField("", "that seat has changed since you opened the page, so it is left as it is now")
	}
	return unknownAction(form)
}

// checkRigIsFree refuses a rig that has somebody whom the reader cannot see there, unless the form agrees to end that very seating.
func (s *server) checkRigIsFree(visible *roster.Roster, form *rosterForm) error {
	everybody, err := s.Archive.Roster().Current()
	if err != nil {
		return err
	}
	seats, err := s.Archive.Roster().Seats()
	if err != nil {
		return err
	}
	for _, seat := range seats {
		_, isTaken := everybody.Resolve(seat.Person)
		_, isSeen := visible.Resolve(seat.Person)
		stamp := rigSeat{Seat: seat}.Stamp()
		if isTaken && !isSeen && roster.Key(seat.Rig) == roster.Key(form.Get("rig")) && form.Get("take") != stamp {
			form.Set("in_use", stamp)
			return refuseField("rig", "this rig is in use by somebody who is not one of your people")
		}
	}
	return nil
}
