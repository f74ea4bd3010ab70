package pages

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

const (
	// A list shows this many people, or drivers that are nobody's, and a search finds the rest.
	shownPeople    = 500
	shownUnclaimed = 50
)

// peopleView lists those who match the search.
type peopleView struct {
	rosterView
	People, Removed []roster.Person
	Unclaimed       []unclaimedDriver
	// PeopleFound and UnclaimedFound count those that are not shown too.
	PeopleFound, UnclaimedFound int
	// JustRemoved is the person whom the reader has just removed, or empty.
	JustRemoved roster.Person
}

// unclaimedDriver is a driver whose drives are nobody's yet.
type unclaimedDriver struct {
	Name   string
	Drives int64
	// Likely is the name of the person whom it most looks like, or empty.
	Likely string
}

func (s *server) peoplePage(w http.ResponseWriter, r *http.Request, base rosterView) error {
	v := peopleView{rosterView: base}
	isMissed := func(p roster.Person) bool { return !v.matches(append(p.Spellings(), p.Email)...) }
	everybody := v.Roster.People()
	found := slices.DeleteFunc(slices.Clone(everybody), isMissed)
	v.PeopleFound = len(found)
	v.People = found[:min(len(found), shownPeople)]

	if v.MayEdit {
		v.JustRemoved, _ = v.Roster.ResolveRemoved(r.URL.Query().Get("removed"))
		removed := slices.DeleteFunc(v.Roster.Removed(), isMissed)
		v.Removed = removed[:min(len(removed), shownPeople)]
		unclaimed, err := s.unclaimedDrivers(r.Context(), v.Roster)
		if err != nil {
			return err
		}
		unclaimed = slices.DeleteFunc(unclaimed, func(d unclaimedDriver) bool { return !v.matches(d.Name) })
		v.UnclaimedFound = len(unclaimed)
		v.Unclaimed = unclaimed[:min(len(unclaimed), shownUnclaimed)]
		suggestOwners(v.Unclaimed, everybody)
	}
	return s.renderStatus(w, r, v.Form.status(), "people", "People", v)
}

// unclaimedDrivers returns each once, whatever its letter case and its spaces. A removed person's are still theirs.
func (s *server) unclaimedDrivers(ctx context.Context, people *roster.Roster) ([]unclaimedDriver, error) {
	drivers, err := s.Catalog.Aggregate(ctx, catalog.ByDriver, catalog.Filter{})
	if err != nil {
		return nil, err
	}
	var unclaimed []unclaimedDriver
	places := map[string]int{}
	for _, row := range drivers.Items {
		name, _ := row["driver"].(string)
		key := roster.Key(name)
		_, isKept := people.ResolveRemoved(name)
		if _, claimed := people.Resolve(name); claimed || isKept || key == "" {
			continue
		}
		if _, listed := places[key]; !listed {
			places[key] = len(unclaimed)
			unclaimed = append(unclaimed, unclaimedDriver{Name: strings.Join(strings.Fields(name), " ")})
		}
		unclaimed[places[key]].Drives += row.Int("sessions")
	}
	return unclaimed, nil
}

// suggestOwners gives each driver the one name that is nearest to it, if that is near.
func suggestOwners(drivers []unclaimedDriver, people []roster.Person) {
	names := make([]roster.Outline, len(people))
	for i, person := range people {
		names[i] = roster.OutlineOf(person.Name)
	}
	for d, driver := range drivers {
		outline, nearest := roster.OutlineOf(driver.Name), roster.MaxTypos+1
		for i, name := range names {
			switch distance := outline.Typos(name); {
			case distance < nearest:
				nearest = distance
				drivers[d].Likely = people[i].Name
			case distance == nearest:
				drivers[d].Likely = ""
			}
		}
	}
}

// changePeople decides on the forms of the list of people.
func changePeople(now *roster.Roster, form *rosterForm) (roster.Change, string, error) {
	switch form.Get("action") {
	case "add":
		person := roster.Person{ID: roster.NewPersonID(), Name: form.text("name"), Email: form.text("email")}
		if class := form.Get("class"); class != "" {
			person.Classes = []string{class}
		}
		return putPerson(person), "/people/" + person.ID + "?added", nil
	case "adopt":
		person := roster.Person{ID: roster.NewPersonID(), Name: form.text("driver")}
		return putPerson(person), "/people#unclaimed", nil
	case "claim":
		owner, err := form.person(now, "owner")
		if err == nil {
			err = now.CheckNotRemoved(form.text("driver"))
		}
		return putPerson(owner.WithSpellings(form.text("driver"))), "/people#unclaimed", err
	case "restore":
		former, found := now.Former(form.Get("person"))
		if !found {
			return roster.Change{}, "", refuseField("", "that person has been brought back or erased since you opened the page")
		}
		return now.Restore(former), "/people/" + former.ID, nil
	}
	return roster.Change{}, "", unknownAction(form)
}

func putPerson(person roster.Person) roster.Change {
	return roster.Change{People: []roster.Person{person}}
}

// personView is one person, with how far they are in each of their classes.
type personView struct {
	rosterView
	Person  roster.Person
	Courses []courseRecord
	// Drives are those that have ended, oldest first.
	Drives []roster.Attempt
	// Merged are the people who have become part of this one, and Aliases the spellings that came with none of them.
	Merged  []roster.Person
	Aliases []string
	// Others are the names that could be merged into this one.
	Others []string
	// JustAdded says that the reader has just added the person. SameEmail then has the others with their address.
	JustAdded bool
	SameEmail []roster.Person
}

// courseRecord is one person's progress in one class.
type courseRecord struct {
	Class  roster.Class
	Course roster.Course
	api.PersonProgress
}

func (s *server) personViewOf(r *http.Request, base rosterView) (personView, error) {
	person, err := api.FindPerson(base.Roster, r.PathValue("id"))
	if err != nil {
		return personView{}, err
	}
	attempts, err := s.Catalog.Attempts(r.Context(), catalog.Filter{People: []string{person.ID}})
	if err != nil {
		return personView{}, err
	}
	v := personView{rosterView: base, Person: person, Drives: attempts[person.ID]}
	for _, class := range v.ClassesOf(person) {
		course, _ := v.Roster.Course(class.Course)
		v.Courses = append(v.Courses, courseRecord{Class: class, Course: course, PersonProgress: api.ProgressOf(person, course, v.Drives)})
	}
	return v, nil
}

func (s *server) transcriptPage(w http.ResponseWriter, r *http.Request, base rosterView) error {
	v, err := s.personViewOf(r, base)
	if err != nil {
		return err
	}
	return s.render(w, r, "transcript", "Transcript of "+v.Person.Name, v)
}

// Today returns the time at which a transcript is made.
func (personView) Today() time.Time { return time.Now() }

func (s *server) personPage(w http.ResponseWriter, r *http.Request, base rosterView) error {
	v, err := s.personViewOf(r, base)
	if err != nil {
		return err
	}
	if !v.Form.Has(wasPrefix + "name") {
		v.Form.Values["class"] = v.Person.Classes
		v.Form.Values[wasPrefix+"class"] = v.Person.Classes
	}
	v.Form.fill("name", v.Person.Name)
	v.Form.fill("email", v.Person.Email)

	v.Merged = v.Roster.MergedInto(v.Person)
	own := v.Person
	for _, merged := range v.Merged {
		own = own.WithoutSpellings(merged.Spellings()...)
	}
	v.Aliases = own.Aliases
	v.JustAdded = v.MayEdit && r.URL.Query().Has("added")
	if v.JustAdded && v.Person.Email != "" {
		v.SameEmail = slices.DeleteFunc(v.Roster.People(), func(other roster.Person) bool {
			return other.ID == v.Person.ID || !strings.EqualFold(other.Email, v.Person.Email)
		})
	}
	if v.MayEdit {
		if v.Others, err = s.otherNames(r.Context(), v.Roster, v.Person); err != nil {
			return err
		}
	}
	return s.renderStatus(w, r, v.Form.status(), "person", v.Person.Name, v)
}

// otherNames returns the drivers that are nobody's, and then the names of all the people but one, the removed ones too.
func (s *server) otherNames(ctx context.Context, people *roster.Roster, but roster.Person) ([]string, error) {
	unclaimed, err := s.unclaimedDrivers(ctx, people)
	var names []string
	for _, driver := range unclaimed {
		names = append(names, driver.Name)
	}
	for _, other := range slices.Concat(people.People(), people.Removed()) {
		if other.ID != but.ID {
			names = append(names, other.Name)
		}
	}
	return names, err
}

// changePerson decides on the forms of a person's page.
func changePerson(now *roster.Roster, form *rosterForm) (change roster.Change, next string, err error) {
	person, err := api.FindPerson(now, form.id)
	if err != nil {
		return change, "", err
	}
	next = "/people/" + person.ID
	switch form.Get("action") {
	case "save":
		change, err = savePerson(person, form)
	case "merge":
		change, err = mergeInto(now, person, form.text("other"))
	case "unmerge":
		change = unmergeFrom(now, person, form.Get("spelling"))
	case "remove":
		change, next = roster.Change{RemovePeople: []string{person.ID}}, "/people?removed="+person.ID
	default:
		err = unknownAction(form)
	}
	return change, next, err
}

func savePerson(before roster.Person, form *rosterForm) (roster.Change, error) {
	name, err := form.edited("name", before.Name)
	if err != nil {
		return roster.Change{}, err
	}
	person := before.Renamed(name)
	if person.Email, err = form.edited("email", before.Email); err != nil {
		return roster.Change{}, err
	}
	// Only the boxes that the user has ticked or cleared count.
	person.Classes = slices.DeleteFunc(slices.Clone(person.Classes), func(class string) bool {
		return form.Chosen(wasPrefix+"class", class) && !form.Chosen("class", class)
	})
	ticked := form.Values["class"]
	for _, class := range ticked[:min(len(ticked), roster.MaxListed+1)] {
		if !form.Chosen(wasPrefix+"class", class) {
			person = person.WithClasses(class)
		}
	}
	if person.Equal(before) {
		return roster.Change{}, nil
	}
	return putPerson(person), nil
}

// mergeInto makes a text a spelling of a person. If it is another person's, the two become one.
func mergeInto(now *roster.Roster, person roster.Person, text string) (roster.Change, error) {
	other, isPerson := now.Resolve(text)
	former, isRemoved := now.ResolveRemoved(text)
	switch {
	case roster.Key(text) == "":
		return roster.Change{}, refuseField("other", "type a driver, or another person's name")
	case other.ID == person.ID:
		return roster.Change{}, refuseField("other", "%.80q already stands for this person", text)
	case isPerson:
		return roster.Merge(person, other), nil
	case isRemoved:
		return now.MergeRemoved(person, former), nil
	}
	return putPerson(person.WithSpellings(text)), nil
}

// unmergeFrom takes a spelling from a person. If it is the id of one who was merged, they come back.
func unmergeFrom(now *roster.Roster, person roster.Person, spelling string) roster.Change {
	for _, merged := range now.MergedInto(person) {
		if merged.ID == spelling {
			return now.Unmerge(person, merged)
		}
	}
	return putPerson(person.WithoutSpellings(spelling))
}
