package api

import (
	"context"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// The operations on courses.
var (
	ListCourses = declare(Operation[struct{}, CourseList]{
		id:      "listCourses",
		route:   "GET /courses",
		summary: "The courses, in order of name",
		right:   access.View,
		handler: (*Server).listCourses,
	})
	GetCourse = declare(Operation[RosterRef, Course]{
		id:      "getCourse",
		route:   "GET /courses/{id}",
		summary: "One course",
		right:   access.View,
		find:    findInHandler,
		handler: (*Server).getCourse,
	})
	PutCourse = declare(Operation[PutCourseRequest, Course]{
		id:      "putCourse",
		route:   "PUT /courses/{id}",
		summary: "Add a course, or replace the one with this id",
		right:   access.Edit,
		find:    findRosterEditor,
		handler: (*Server).putCourse,
	})
	DeleteCourse = declare(Operation[RosterRef, NoContent]{
		id:      "deleteCourse",
		route:   "DELETE /courses/{id}",
		summary: "Remove a course that no class takes",
		right:   access.Edit,
		find:    findRosterEditor,
		handler: (*Server).deleteCourse,
	})
)

// Course is the lessons that a person must pass.
type Course struct {
	ID      string   `json:"id" required:"false" doc:"In a request it may be left out"`
	Name    string   `json:"name"`
	Lessons []Lesson `json:"lessons"`
}

// Lesson is a scenario, and how many drives of it must pass.
type Lesson struct {
	Scenario string `json:"scenario"`
	Passes   *int   `json:"passes" required:"false" doc:"From 1 to 100. The default is 1"`
}

func courseOf(c roster.Course) Course {
	lessons := convertAll(c.Lessons, func(l roster.Lesson) Lesson { return Lesson{Scenario: l.Scenario, Passes: &l.Passes} })
	return Course{ID: c.ID, Name: c.Name, Lessons: lessons}
}

func (l Lesson) stored() roster.Lesson {
	if l.Passes == nil {
		return roster.Lesson{Scenario: l.Scenario, Passes: 1}
	}
	return roster.Lesson{Scenario: l.Scenario, Passes: *l.Passes}
}

// CourseList has the courses that the caller may see.
type CourseList struct {
	Items []Course `json:"items"`
}

// PutCourseRequest has the whole of a course.
type PutCourseRequest struct {
	ID   string `path:"id"`
	Body Course `body:"application/json"`
}

func (s *Server) listCourses(ctx context.Context, _ struct{}) (CourseList, error) {
	visible, err := s.VisibleRoster(ctx)
	if err != nil {
		return CourseList{}, err
	}
	return CourseList{Items: convertAll(visible.Courses(), courseOf)}, nil
}

func (s *Server) getCourse(ctx context.Context, in RosterRef) (Course, error) {
	visible, err := s.VisibleRoster(ctx)
	if err != nil {
		return Course{}, err
	}
	course, err := FindCourse(visible, in.ID)
	return courseOf(course), err
}

func (s *Server) putCourse(ctx context.Context, in PutCourseRequest) (Course, error) {
	if err := checkSameID(in.ID, in.Body.ID); err != nil {
		return Course{}, err
	}
	course := roster.Course{ID: in.ID, Name: in.Body.Name, Lessons: convertAll(in.Body.Lessons, Lesson.stored)}
	err := s.ChangeRoster(ctx, func(now *roster.Roster) (roster.Change, error) {
		if old, found := now.Course(in.ID); found && old.Name == course.Name && slices.Equal(old.Lessons, course.Lessons) {
			return roster.Change{}, nil
		}
		return roster.Change{Courses: []roster.Course{course}}, nil
	})
	return courseOf(course), err
}

func (s *Server) deleteCourse(ctx context.Context, in RosterRef) (NoContent, error) {
	return NoContent{}, s.ChangeRoster(ctx, func(now *roster.Roster) (roster.Change, error) {
		_, err := FindCourse(now, in.ID)
		return roster.Change{RemoveCourses: []string{in.ID}}, err
	})
}
