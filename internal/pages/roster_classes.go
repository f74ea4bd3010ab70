package pages

import (
	"net/http"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// classesView lists the classes that match the search.
type classesView struct {
	rosterView
	Classes []*classSummary
}

// classSummary counts a class's people, and those of them who have finished its course.
type classSummary struct {
	Class            roster.Class
	Course           roster.Course
	People, Finished int
}

func (s *server) classesPage(w http.ResponseWriter, r *http.Request, base rosterView) error {
	v := classesView{rosterView: base}
	summaries := map[string]*classSummary{}
	for _, class := range v.Roster.Classes() {
		course, _ := v.Roster.Course(class.Course)
		if v.matches(class.Name, course.Name) {
			summaries[class.ID] = &classSummary{Class: class, Course: course}
			v.Classes = append(v.Classes, summaries[class.ID])
		}
	}
	var attempts map[string][]roster.Attempt
	if len(summaries) > 0 {
		var err error
		if attempts, err = s.Catalog.Attempts(r.Context(), catalog.Filter{}); err != nil {
			return err
		}
	}
	for _, person := range v.Roster.People() {
		for _, class := range person.Classes {
			if summary := summaries[class]; summary != nil {
				summary.count(attempts[person.ID])
			}
		}
	}
	return s.renderStatus(w, r, v.Form.status(), "classes", "Classes", v)
}

// count adds the person who has made some attempts.
func (c *classSummary) count(attempts []roster.Attempt) {
	c.People++
	if c.Course.Progress(attempts).DoneBy != nil {
		c.Finished++
	}
}

// The stages of a person in a course, as the class's page has them in its address.
const (
	stageFinished = "finished"
	stageStarted  = "started"
	stageWaiting  = "waiting"
)

// classView is the grid of a class's people by its lessons.
type classView struct {
	rosterView
	Class  roster.Class
	Course roster.Course
	// Rows are the people who match the search, and are at the stage that Show names if it names one.
	Rows []api.PersonProgress
	Show string
	// People counts the whole class, and Stages those at each stage.
	People int
	Stages map[string]int
}

func courseStage(progress api.PersonProgress) string {
	switch {
	case progress.Complete:
		return stageFinished
	case slices.ContainsFunc(progress.Lessons, func(l api.LessonProgress) bool { return l.Attempts > 0 }):
		return stageStarted
	}
	return stageWaiting
}

func (s *server) classPage(w http.ResponseWriter, r *http.Request, base rosterView) error {
	class, err := api.FindClass(base.Roster, r.PathValue("id"))
	if err != nil {
		return err
	}
	everybody, err := s.ProgressIn(r.Context(), base.Roster, class)
	if err != nil {
		return err
	}
	v := classView{rosterView: base, Class: class, People: len(everybody), Show: r.URL.Query().Get("show")}
	v.Course, _ = v.Roster.Course(class.Course)
	v.Stages = map[string]int{stageFinished: 0, stageStarted: 0, stageWaiting: 0}
	if _, isStage := v.Stages[v.Show]; !isStage {
		v.Show = ""
	}
	for _, progress := range everybody {
		stage := courseStage(progress)
		v.Stages[stage]++
		if (v.Show == "" || v.Show == stage) && v.matches(progress.Name) {
			v.Rows = append(v.Rows, progress)
		}
	}
	v.Form.fill("name", class.Name)
	v.Form.fill("course", class.Course)
	return s.renderStatus(w, r, v.Form.status(), "class", class.Name, v)
}

func className(c roster.Class) string { return c.Name }

func addClass(now *roster.Roster, form *rosterForm) (roster.Change, string, error) {
	name := form.text("name")
	class := roster.Class{ID: roster.NewID(name), Name: name, Course: form.Get("course")}
	return roster.Change{Classes: []roster.Class{class}}, "/classes/" + class.ID, checkNewName(name, now.Classes(), className)
}

// changeClass decides on the forms of a class's page.
func changeClass(now *roster.Roster, form *rosterForm) (change roster.Change, next string, err error) {
	class, err := api.FindClass(now, form.id)
	if err != nil {
		return change, "", err
	}
	next = "/classes/" + class.ID
	switch form.Get("action") {
	case "save":
		change, err = saveClass(now, class, form)
	case "enrol":
		var person roster.Person
		person, err = form.person(now, "member")
		change = putPerson(person.WithClasses(class.ID))
	case "remove":
		change, next = roster.Change{RemoveClasses: []string{class.ID}}, "/classes"
	default:
		err = unknownAction(form)
	}
	return change, next, err
}

func saveClass(now *roster.Roster, before roster.Class, form *rosterForm) (change roster.Change, err error) {
	class := before
	if class.Name, err = form.edited("name", before.Name); err != nil {
		return change, err
	}
	if class.Course, err = form.edited("course", before.Course); err != nil || class == before {
		return change, err
	}
	if roster.Key(class.Name) != roster.Key(before.Name) {
		err = checkNewName(class.Name, now.Classes(), className)
	}
	return roster.Change{Classes: []roster.Class{class}}, err
}
