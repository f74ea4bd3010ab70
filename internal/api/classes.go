package api

import (
	"context"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// The operations on classes.
var (
	ListClasses = declare(Operation[struct{}, ClassList]{
		id:      "listClasses",
		route:   "GET /classes",
		summary: "The classes, in order of name",
		right:   access.View,
		handler: (*Server).listClasses,
	})
	GetClass = declare(Operation[RosterRef, Class]{
		id:      "getClass",
		route:   "GET /classes/{id}",
		summary: "One class",
		right:   access.View,
		find:    findInHandler,
		handler: (*Server).getClass,
	})
	PutClass = declare(Operation[PutClassRequest, Class]{
		id:      "putClass",
		route:   "PUT /classes/{id}",
		summary: "Add a class, or replace the one with this id",
		right:   access.Edit,
		find:    findRosterEditor,
		handler: (*Server).putClass,
	})
	DeleteClass = declare(Operation[RosterRef, NoContent]{
		id:      "deleteClass",
		route:   "DELETE /classes/{id}",
		summary: "Remove a class. Its people and their sessions stay",
		right:   access.Edit,
		find:    findRosterEditor,
		handler: (*Server).deleteClass,
	})
)

// Class is some people who take one course. Each person lists their classes.
type Class struct {
	ID     string `json:"id" required:"false" doc:"In a request it may be left out"`
	Name   string `json:"name"`
	Course string `json:"course" required:"false" doc:"The id of its course, or empty for none"`
}

func classOf(c roster.Class) Class { return Class{ID: c.ID, Name: c.Name, Course: c.Course} }

// ClassList has the classes that the caller may see.
type ClassList struct {
	Items []Class `json:"items"`
}

// PutClassRequest has the whole of a class.
type PutClassRequest struct {
	ID   string `path:"id"`
	Body Class  `body:"application/json"`
}

func (s *Server) listClasses(ctx context.Context, _ struct{}) (ClassList, error) {
	visible, err := s.VisibleRoster(ctx)
	if err != nil {
		return ClassList{}, err
	}
	return ClassList{Items: convertAll(visible.Classes(), classOf)}, nil
}

func (s *Server) getClass(ctx context.Context, in RosterRef) (Class, error) {
	visible, err := s.VisibleRoster(ctx)
	if err != nil {
		return Class{}, err
	}
	class, err := FindClass(visible, in.ID)
	return classOf(class), err
}

func (s *Server) putClass(ctx context.Context, in PutClassRequest) (Class, error) {
	if err := checkSameID(in.ID, in.Body.ID); err != nil {
		return Class{}, err
	}
	class := roster.Class{ID: in.ID, Name: in.Body.Name, Course: in.Body.Course}
	err := s.ChangeRoster(ctx, func(now *roster.Roster) (roster.Change, error) {
		if old, found := now.Class(in.ID); found && old == class {
			return roster.Change{}, nil
		}
		return roster.Change{Classes: []roster.Class{class}}, nil
	})
	return classOf(class), err
}

func (s *Server) deleteClass(ctx context.Context, in RosterRef) (NoContent, error) {
	return NoContent{}, s.ChangeRoster(ctx, func(now *roster.Roster) (roster.Change, error) {
		_, err := FindClass(now, in.ID)
		return roster.Change{RemoveClasses: []string{in.ID}}, err
	})
}
