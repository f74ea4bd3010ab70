package web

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

func (s *server) addPages() {
	for pattern, h := range map[string]handler{
		"GET /{$}":                    s.resultsPage,
		"GET /drivers":                s.driversPage,
		"GET /sessions/{id}":          s.sessionPage,
		"GET /sessions/{id}/replay":   s.replayPage,
		"GET /live":                   s.livePage,
		"POST /sessions/{id}/edit":    s.form(s.editForm),
		"POST /sessions/{id}/delete":  s.form(func(r *http.Request) error { return s.setDeleted(r, true) }),
		"POST /sessions/{id}/restore": s.form(func(r *http.Request) error { return s.setDeleted(r, false) }),
		"POST /sessions/{id}/purge":   s.purgeForm,
		"POST /preferences":           setPreference,
		"GET /static/{name}":          serveAsset,
	} {
		s.mux.HandleFunc(pattern, s.handle(h))
	}
}

// Embedded files have no modification time, so the ETag is of their content.
func serveAsset(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	data, err := assets.ReadFile("static/" + name)
	if err != nil {
		return problem(http.StatusNotFound, "there is no file %.80q", name)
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
	v := view{preferencesOf(r), title, page, "/", s.Catalog.Zone(), userOf(r), data}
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

func parseForm(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	if err := r.ParseForm(); err != nil {
		return problem(http.StatusBadRequest, "the form: %v", err)
	}
	return nil
}

func setPreference(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(w, r); err != nil {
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
