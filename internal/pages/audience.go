package pages

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// audience is who a page is for: what they may do, and whose names they may see.
type audience struct {
	role  access.Role
	scope access.Scope
	// people has only those whom the scope may know of.
	people *roster.Roster
}

// audienceOf knows nobody's name while the roster cannot be read, so that a page can still
// say what is wrong. Every query of the catalog then fails.
func (s *server) audienceOf(ctx context.Context) audience {
	people, err := s.Catalog.Roster()
	if err != nil {
		people = new(roster.Roster)
	}
	scope := access.ScopeOf(ctx)
	return audience{role: api.UserOf(ctx).Role, scope: scope, people: people.Within(scope)}
}

// MayEdit reports whether the user may change sessions.
func (a audience) MayEdit() bool { return a.role.May(access.Edit) }

// MayAdminister reports whether the user may erase sessions and change settings.
func (a audience) MayAdminister() bool { return a.role.May(access.Administer) }

// OnlyPerson returns the one person whose drives the user sees, or nil.
func (a audience) OnlyPerson() *roster.Person {
	if a.scope.Person == "" {
		return nil
	}
	if person, found := a.people.Person(a.scope.Person); found {
		return &person
	}
	return &roster.Person{ID: a.scope.Person, Name: a.scope.Person}
}

// SeesNobody reports whether the user's token is for a person or a class that is not on the roster.
func (a audience) SeesNobody() bool {
	_, hasPerson := a.people.Person(a.scope.Person)
	_, hasClass := a.people.Class(a.scope.Class)
	return a.scope.IsLimited() && !hasPerson && !hasClass
}

// OnlyOf names the person or the class whose drives the user sees. It is "" for a user who sees all.
func (a audience) OnlyOf() string {
	if person := a.OnlyPerson(); person != nil {
		return person.Name
	}
	class, _ := a.people.Class(a.scope.Class)
	return cmp.Or(class.Name, a.scope.Class)
}

// Peers is what to call those whom a driver is compared with. It is "" if the user sees nobody else.
func (a audience) Peers() string {
	switch {
	case a.scope.Person != "":
		return ""
	case a.scope.Class != "":
		return "the class"
	}
	return "everyone"
}

// namedDriver is a session's driver as a page shows them.
type namedDriver struct {
	// URL leads to the person's page, or to the driver's if they are no person.
	Name, URL string
	IsPerson  bool
}

// NameDriver returns who a spelling stands for.
func (a audience) NameDriver(spelling string) namedDriver {
	if person, found := a.people.Resolve(spelling); found {
		return namedDriver{Name: person.Name, URL: "/people/" + url.PathEscape(person.ID), IsPerson: true}
	}
	return namedDriver{Name: spelling, URL: driverURL(spelling)}
}

// sortNames orders names whatever their letter case, and drops repeats.
func sortNames(names []string) []string {
	slices.SortFunc(names, roster.CompareNames)
	return slices.Compact(names)
}

// knownNames are what the fields for a driver and a scenario suggest.
type knownNames struct{ Drivers, Scenarios []string }

// knownNames has the names that sessions have, and those of people and lessons with no drive yet.
func (s *server) knownNames(ctx context.Context) (knownNames, error) {
	a := s.audienceOf(ctx)
	drivers, err := s.Catalog.Choices(ctx, "driver")
	if err != nil {
		return knownNames{}, err
	}
	scenarios, err := s.Catalog.Choices(ctx, "scenario")
	if err != nil {
		return knownNames{}, err
	}
	for _, person := range a.people.People() {
		drivers = append(drivers, person.Name)
	}
	for _, course := range a.people.Courses() {
		for _, lesson := range course.Lessons {
			scenarios = append(scenarios, lesson.Scenario)
		}
	}
	return knownNames{Drivers: sortNames(drivers), Scenarios: sortNames(scenarios)}, nil
}
