package api

import (
	"context"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// The operations on people.
var (
	ListPeople = declare(Operation[struct{}, PersonList]{
		id:      "listPeople",
		route:   "GET /people",
		summary: "Everybody in the roster, in order of name",
		right:   access.View,
		handler: (*Server).listPeople,
	})
	GetPerson = declare(Operation[RosterRef, Person]{
		id:      "getPerson",
		route:   "GET /people/{id}",
		summary: "One person",
		right:   access.View,
		find:    findInHandler,
		handler: (*Server).getPerson,
	})
	PutPerson = declare(Operation[PutPersonRequest, Person]{
		id:      "putPerson",
		route:   "PUT /people/{id}",
		summary: "Add a person, or replace the one with this id",
		right:   access.Edit,
		find:    findRosterEditor,
		handler: (*Server).putPerson,
	})
)

// Person is somebody who drives.
type Person struct {
	ID      string   `json:"id" required:"false" doc:"In a request it may be left out"`
	Name    string   `json:"name"`
	Email   string   `json:"email" required:"false"`
	Aliases []string `json:"aliases" required:"false" doc:"Other drivers whose sessions are theirs, beside their id and their name"`
	Classes []string `json:"classes" required:"false" doc:"The ids of their classes"`
}

func personOf(p roster.Person) Person {
	return Person{ID: p.ID, Name: p.Name, Email: p.Email, Aliases: neverNil(p.Aliases), Classes: neverNil(p.Classes)}
}

// PersonList has everybody whom the caller may see.
type PersonList struct {
	Items []Person `json:"items"`
}

// PutPersonRequest has the whole of a person.
type PutPersonRequest struct {
	ID   string `path:"id"`
	Body Person `body:"application/json"`
}

func (s *Server) listPeople(ctx context.Context, _ struct{}) (PersonList, error) {
	visible, err := s.VisibleRoster(ctx)
	if err != nil {
		return PersonList{}, err
	}
	return PersonList{Items: convertAll(visible.People(), personOf)}, nil
}

func (s *Server) getPerson(ctx context.Context, in RosterRef) (Person, error) {
	visible, err := s.VisibleRoster(ctx)
	if err != nil {
		return Person{}, err
	}
	person, err := FindPerson(visible, in.ID)
	return personOf(person), err
}

func (s *Server) putPerson(ctx context.Context, in PutPersonRequest) (Person, error) {
	if err := checkSameID(in.ID, in.Body.ID); err != nil {
		return Person{}, err
	}
	person := roster.Person{ID: in.ID, Name: in.Body.Name, Email: in.Body.Email, Aliases: in.Body.Aliases, Classes: in.Body.Classes}
	err := s.ChangeRoster(ctx, func(now *roster.Roster) (roster.Change, error) {
		if old, found := now.Person(in.ID); found && old.Equal(person) {
			return roster.Change{}, nil
		}
		return roster.Change{People: []roster.Person{person}}, nil
	})
	return personOf(person), err
}
