// Package pages serves the pages: their templates, their scripts and their handlers.
package pages

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/study"
)

// server answers for the pages, with what the API's server holds.
type server struct {
	*api.Server
	// studies spares the Scenario page from measuring the drives again for each view.
	studies *study.Cache
}

// Add adds the pages to a server, and has it show its problems to browsers as pages.
func Add(to *api.Server) {
	s := &server{Server: to, studies: study.NewCache()}
	routes := []api.Route{
		{Pattern: "GET /static/{name}", Right: access.Public, Handler: serveAsset},
		{Pattern: "GET /login", Right: access.Public, Handler: s.loginPage},
		{Pattern: "POST /login", Right: access.Public, Handler: s.login},
		{Pattern: "POST /logout", Right: access.Public, Handler: s.logout},
		{Pattern: "POST /preferences", Right: access.Public, Handler: setPreference},

		{Pattern: "GET /{$}", Right: access.View, Handler: s.resultsPage},
		{Pattern: "GET /drivers", Right: access.View, Handler: s.driversPage},
		{Pattern: "GET /scenarios", Right: access.View, Handler: s.scenariosPage},
		{Pattern: "GET /find", Right: access.View, Handler: s.findPage},
		{Pattern: "GET /sessions/{id}", Right: access.View, Handler: s.sessionPage},
		{Pattern: "GET /sessions/{id}/replay", Right: access.View, Handler: s.replayPage},
		{Pattern: "GET /live", Right: access.View, Handler: s.livePage},

		{Pattern: "GET /live/stream", Right: access.View, Limits: streamLimits, Handler: s.wallStream},
		{Pattern: "GET /sessions/{id}/stream", Right: access.View, Limits: streamLimits, Handler: s.sessionStream},

		{Pattern: "POST /sessions/{id}/edit", Right: access.Edit, Handler: s.form(s.editForm)},
		{Pattern: "POST /sessions/{id}/delete", Right: access.Edit, Handler: s.form(s.deleteForm)},
		{Pattern: "POST /sessions/{id}/restore", Right: access.Edit, Handler: s.form(s.restoreForm)},
		{Pattern: "POST /sessions/{id}/purge", Right: access.Administer, Handler: s.purgeForm},
	}
	routes = slices.Concat(routes, s.peopleRoutes(), s.erasureRoutes(), s.tokenRoutes(), s.rulesRoutes(), s.outboxRoutes())
	for _, route := range routes {
		to.Handle(route)
	}
	to.ShowProblems(s.problemPage)
}

// problemPage sends a browser with no login to the login page, and shows it any
// other problem as a page. The API's own addresses keep their problems as JSON.
// It reports whether it has answered.
func (s *server) problemPage(w http.ResponseWriter, r *http.Request, problem *api.Problem) bool {
	if problem.Status == http.StatusUnauthorized {
		redirectToLogin(w, r)
		return true
	}
	if strings.HasPrefix(r.URL.Path, api.Prefix) {
		return false
	}
	err := s.renderStatus(w, r, problem.Status, "problem", problem.Title, problem)
	return err == nil
}
