package pages

import (
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
)

// peopleRoutes are the pages for people, classes and courses.
func (s *server) peopleRoutes() []api.Route {
	return []api.Route{
		{Pattern: "GET /people", Right: access.View, Handler: s.rosterPage(s.peoplePage)},
		{Pattern: "GET /people/{id}", Right: access.View, Handler: s.rosterPage(s.personPage)},
		{Pattern: "GET /people/{id}/transcript", Right: access.View, Handler: s.rosterPage(s.transcriptPage)},
		{Pattern: "GET /classes", Right: access.View, Handler: s.rosterPage(s.classesPage)},
		{Pattern: "GET /classes/{id}", Right: access.View, Handler: s.rosterPage(s.classPage)},
		{Pattern: "GET /courses", Right: access.View, Handler: s.rosterPage(s.coursesPage)},
		{Pattern: "GET /courses/{id}", Right: access.View, Handler: s.rosterPage(s.coursePage)},

		{Pattern: "POST /people", Right: access.Edit, Handler: s.rosterEdit(changePeople, s.peoplePage)},
		{Pattern: "POST /people/{id}", Right: access.Edit, Handler: s.rosterEdit(changePerson, s.personPage)},
		{Pattern: "POST /classes", Right: access.Edit, Handler: s.rosterEdit(addClass, s.classesPage)},
		{Pattern: "POST /classes/{id}", Right: access.Edit, Handler: s.rosterEdit(changeClass, s.classPage)},
		{Pattern: "POST /courses", Right: access.Edit, Handler: s.rosterEdit(addCourse, s.coursesPage)},
		{Pattern: "POST /courses/{id}", Right: access.Edit, Handler: s.rosterEdit(changeCourse, s.coursePage)},

		{Pattern: "GET /roster/import", Right: access.Edit, Handler: s.rosterPage(s.sheetPage)},
		{Pattern: "POST /roster/import", Right: access.Edit, Limits: sheetLimits, Handler: s.sheetForm},
		{Pattern: "GET /rigs", Right: access.View, Handler: s.rosterPage(s.rigsPage)},
		{Pattern: "POST /rigs", Right: access.Edit, Handler: s.seatForm},
	}
}
