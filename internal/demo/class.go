package demo

import "github.com/tacho-telemetry/tacho/internal/roster"

// Class returns the change that puts the simulated drivers in a class, part of the way through
// a course, with one more who has not started. It leaves alone a roster that has ever been used.
func Class(now *roster.Roster) (roster.Change, error) {
	if now.Version() > 0 {
		return roster.Change{}, nil
	}
	course := roster.Course{ID: "sim-course", Name: "Simulated town course", Lessons: []roster.Lesson{{Scenario: "town", Passes: 4}}}
	class := roster.Class{ID: "sim-class", Name: "Simulated class", Course: course.ID}
	change := roster.Change{Courses: []roster.Course{course}, Classes: []roster.Class{class}}
	for _, driver := range []string{"sim-careful", "sim-learner", "sim-careless", "sim-newcomer"} {
		person := roster.Person{ID: driver, Name: driver, Email: driver + "@example.org", Classes: []string{class.ID}}
		change.People = append(change.People, person)
	}
	return change, nil
}
