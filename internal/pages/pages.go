// Package pages serves the pages: their templates, their scripts and their handlers.
package pages

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
)

//go:embed templates static
var assets embed.FS

// templates has each page with the layout and the parts, by the name of its file.
var templates = sync.OnceValue(func() map[string]*template.Template {
	all := map[string]*template.Template{}
	names, _ := fs.Glob(assets, "templates/*.html") // the pattern is well formed
	for _, name := range names {
		all[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.New("").Funcs(formats).ParseFS(assets, "templates/layout.html", "templates/parts/*.html", name))
	}
	return all
})

// server answers for the pages, with what the API's server holds.
type server struct{ *api.Server }

// Add adds the pages to a server, and has it show its problems to browsers as pages.
func Add(to *api.Server) {
	s := &server{to}
	for _, route := range []api.Route{
		{Pattern: "GET /static/{name}", Right: access.Public, Handler: serveAsset},
		{Pattern: "GET /login", Right: access.Public, Handler: s.loginPage},
		{Pattern: "POST /login", Right: access.Public, Handler: s.login},
		{Pattern: "POST /logout", Right: access.Public, Handler: logout},
		{Pattern: "POST /preferences", Right: access.Public, Handler: setPreference},

		{Pattern: "GET /{$}", Right: access.View, Handler: s.resultsPage},
		{Pattern: "GET /drivers", Right: access.View, Handler: s.driversPage},
		{Pattern: "GET /sessions/{id}", Right: access.View, Handler: s.sessionPage},
		{Pattern: "GET /sessions/{id}/replay", Right: access.View, Handler: s.replayPage},
		{Pattern: "GET /live", Right: access.View, Handler: s.livePage},

		{Pattern: "POST /sessions/{id}/edit", Right: access.Edit, Handler: s.form(s.editForm)},
		{Pattern: "POST /sessions/{id}/delete", Right: access.Edit, Handler: s.form(s.deleteForm)},
		{Pattern: "POST /sessions/{id}/restore", Right: access.Edit, Handler: s.form(s.restoreForm)},
		{Pattern: "POST /sessions/{id}/purge", Right: access.Administer, Handler: s.purgeForm},
	} {
		to.Handle(route)
	}
	to.ShowProblems(s.problemPage)
}

// problemPage sends a browser with no login to the login page, and shows it any
// other problem as a page. The API's own addresses keep their problems as JSON.
func (s *server) problemPage(w http.ResponseWriter, r *http.Request, problem *api.Problem) bool {
	if problem.Status == http.StatusUnauthorized {
		toLogin(w, r)
		return true
	}
	if strings.HasPrefix(r.URL.Path, api.Prefix) {
		return false
	}
	err := s.renderStatus(w, r, problem.Status, "problem", problem.Title, problem)
	return err == nil
}

// Embedded files have no modification time, so the ETag is of their content.
func serveAsset(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	data, err := assets.ReadFile("static/" + name)
	if err != nil {
		return api.Problemf(http.StatusNotFound, "there is no file %.80q", name)
	}
	// Windows' registry can give these other types, which browsers then refuse.
	w.Header().Set("Content-Type", map[string]string{".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}[path.Ext(name)]+"; charset=utf-8")
	w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	return nil
}

// view is what every template gets.
type view struct {
	preferences
	Title, Page string
	// Here is the page's own address.
	Here string
	Zone *time.Location
	User access.Token
	Data any
}

func (s *server) render(w http.ResponseWriter, r *http.Request, page, title string, data any) error {
	return s.renderStatus(w, r, http.StatusOK, page, title, data)
}

func (s *server) renderStatus(w http.ResponseWriter, r *http.Request, status int, page, title string, data any) error {
	v := view{preferencesOf(r), title, page, "/", s.Catalog.Zone(), api.UserOf(r.Context()), data}
	if r.Method == http.MethodGet {
		v.Here = r.URL.RequestURI()
	}
	var buf bytes.Buffer
	if err := templates()[page].ExecuteTemplate(&buf, "layout", v); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = buf.WriteTo(w) // fails only if the client has gone
	return nil
}

// preferences are each browser's own, and live in its cookies.
type preferences struct {
	Imperial bool
	// Theme is "light", "dark", or "" to follow the system.
	Theme string
}

func preferencesOf(r *http.Request) (p preferences) {
	for _, c := range r.Cookies() {
		if c.Name == "tacho-units" {
			p.Imperial = c.Value == "mph"
		} else if c.Name == "tacho-theme" && (c.Value == "light" || c.Value == "dark") {
			p.Theme = c.Value
		}
	}
	return p
}

func parseForm(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return api.Problemf(http.StatusBadRequest, "the form: %v", err)
	}
	return nil
}

func setPreference(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(r); err != nil {
		return err
	}
	for _, name := range []string{"units", "theme"} {
		if r.PostForm.Has(name) {
			http.SetCookie(w, &http.Cookie{Name: "tacho-" + name, Value: r.PostForm.Get(name), Path: "/", MaxAge: 400 * 24 * 3600, HttpOnly: true, SameSite: http.SameSiteLaxMode})
		}
	}
	goBack(w, r, r.PostForm.Get("back"))
	return nil
}
