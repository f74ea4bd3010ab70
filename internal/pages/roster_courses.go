package pages

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

const (
	// lessonsField stands for all of a form's rows of a scenario and its passes.
	lessonsField = "lessons"
	// spareLessons is how many empty rows the form has.
	spareLessons = 6
)

// coursesView is the list of courses with the form for a new one, or one course with its own form.
type coursesView struct {
	rosterView
	Courses []roster.Course
	Course  roster.Course
	// Scenarios are those that have been driven.
	Scenarios []string
}

// lessonRow is a lesson as it is typed.
type lessonRow struct {
	Number           int
	Scenario, Passes string
}

// LessonRows returns the form's lessons, and some empty rows after them.
func (v coursesView) LessonRows() []lessonRow {
	rows := typedLessons(v.Form)
	for range min(spareLessons, roster.MaxListed-len(rows)) {
		rows = append(rows, lessonRow{Number: len(rows) + 1, Passes: "1"})
	}
	return rows
}

// typedLessons leaves out the rows with no scenario.
func typedLessons(form *rosterForm) []lessonRow {
	var rows []lessonRow
	scenarios, passes := form.Values["scenario"], form.Values["passes"]
	for i := range min(len(scenarios), len(passes)) {
		if roster.Key(scenarios[i]) != "" {
			rows = append(rows, lessonRow{Number: len(rows) + 1, Scenario: scenarios[i], Passes: strings.TrimSpace(passes[i])})
		}
	}
	return rows
}

// IsDriven reports whether any drive counts for a lesson's scenario.
func (v coursesView) IsDriven(scenario string) bool {
	key := roster.Key(scenario)
	return slices.ContainsFunc(v.Scenarios, func(driven string) bool { return roster.Key(driven) == key })
}

// Takers returns the classes that take a course.
func (v coursesView) Takers(course roster.Course) []roster.Class {
	return slices.DeleteFunc(v.Roster.Classes(), func(class roster.Class) bool { return class.Course != course.ID })
}

func (s *server) showCourses(w http.ResponseWriter, r *http.Request, page, title string, v coursesView) (err error) {
	if v.MayEdit {
		if v.Scenarios, err = s.Catalog.Choices(r.Context(), "scenario"); err != nil {
			return err
		}
	}
	return s.renderStatus(w, r, v.Form.status(), page, title, v)
}

func (s *server) coursesPage(w http.ResponseWriter, r *http.Request, base rosterView) error {
	v := coursesView{rosterView: base}
	v.Courses = slices.DeleteFunc(v.Roster.Courses(), func(c roster.Course) bool {
		return !v.matches(c.Name) && !slices.ContainsFunc(c.Lessons, func(l roster.Lesson) bool { return v.matches(l.Scenario) })
	})
	return s.showCourses(w, r, "courses", "Courses", v)
}

func (s *server) coursePage(w http.ResponseWriter, r *http.Request, base rosterView) error {
	course, err := api.FindCourse(base.Roster, r.PathValue("id"))
	if err != nil {
		return err
	}
	form := base.Form
	if !form.Has(wasPrefix + lessonsField) {
		for _, lesson := range course.Lessons {
			form.Add("scenario", lesson.Scenario)
			form.Add("passes", strconv.Itoa(lesson.Passes))
		}
	}
	form.fill(lessonsField, lessonsText(course.Lessons))
	form.fill("name", course.Name)
	return s.showCourses(w, r, "course", course.Name, coursesView{rosterView: base, Course: course})
}

// lessonsText writes lessons as one value, by which a form can tell whether they have changed.
func lessonsText(lessons []roster.Lesson) string {
	var text strings.Builder
	for _, lesson := range lessons {
		fmt.Fprintf(&text, "%q%d", lesson.Scenario, lesson.Passes)
	}
	return text.String()
}

func readLessons(form *rosterForm) []roster.Lesson {
	var lessons []roster.Lesson
	for _, row := range typedLessons(form) {
		passes, _ := strconv.Atoi(row.Passes) // The roster refuses 0, and says what it takes.
		lessons = append(lessons, roster.Lesson{Scenario: row.Scenario, Passes: passes})
	}
	return lessons
}

func courseName(c roster.Course) string { return c.Name }

func addCourse(now *roster.Roster, form *rosterForm) (roster.Change, string, error) {
	name := form.text("name")
	course := roster.Course{ID: roster.NewID(name), Name: name, Lessons: readLessons(form)}
	return roster.Change{Courses: []roster.Course{course}}, "/courses/" + course.ID, checkNewName(name, now.Courses(), courseName)
}

// changeCourse decides on the forms of a course's page.
func changeCourse(now *roster.Roster, form *rosterForm) (change roster.Change, next string, err error) {
	course, err := api.FindCourse(now, form.id)
	if err != nil {
		return change, "", err
	}
	switch form.Get("action") {
	case "save":
		change, err = saveCourse(now, course, form)
		return change, "/courses/" + course.ID, err
	case "remove":
		return roster.Change{RemoveCourses: []string{course.ID}}, "/courses", nil
	}
	return change, "", unknownAction(form)
}

func saveCourse(now *roster.Roster, before roster.Course, form *rosterForm) (change roster.Change, err error) {
	course := before
	if course.Name, err = form.edited("name", before.Name); err != nil {
		return change, err
	}
	typed := readLessons(form)
	form.Set(lessonsField, lessonsText(typed))
	lessons, err := form.edited(lessonsField, lessonsText(before.Lessons))
	switch {
	case err != nil:
		return change, err
	case lessons != lessonsText(before.Lessons):
		course.Lessons = typed
	case course.Name == before.Name:
		return change, nil
	}
	if roster.Key(course.Name) != roster.Key(before.Name) {
		err = checkNewName(course.Name, now.Courses(), courseName)
	}
	return roster.Change{Courses: []roster.Course{course}}, err
}
