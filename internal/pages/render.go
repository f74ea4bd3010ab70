package pages

import (
	"bytes"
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

// templates has each page with the layout and the parts, by the name of its file.
var templates = sync.OnceValue(func() map[string]*template.Template {
	all := map[string]*template.Template{}
	files, _ := fs.Glob(assets, "templates/*.html") // Only a malformed pattern fails.
	for _, file := range files {
		name := strings.TrimSuffix(path.Base(file), ".html")
		page := template.New("").Funcs(templateFuncs)
		patterns := []string{"templates/layout.html", "templates/parts/*.html", "templates/analysis/*.html", file}
		all[name] = template.Must(page.ParseFS(assets, patterns...))
	}
	return all
})

// view is what every template gets.
type view struct {
	preferences
	audience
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

// renderStatus sends nothing until the whole page is made, so that a failure can still be answered as one.
func (s *server) renderStatus(w http.ResponseWriter, r *http.Request, status int, page, title string, data any) error {
	v := view{
		preferences: preferencesOf(r),
		audience:    s.audienceOf(r.Context()),
		Title:       title,
		Page:        page,
		Here:        returnAddress(r),
		Zone:        s.Catalog.Zone(),
		User:        api.UserOf(r.Context()),
		Data:        data,
	}
	var buf bytes.Buffer
	if err := templates()[page].ExecuteTemplate(&buf, "layout", v); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = buf.WriteTo(w) // This fails only if the client has gone.
	return nil
}

// returnAddress returns where a browser can come back to after a request: its own
// address if that can be asked for again, and otherwise the first page.
func returnAddress(r *http.Request) string {
	if r.Method == http.MethodGet {
		return r.URL.RequestURI()
	}
	return "/"
}

// goBack redirects to an address that the browser gave. It never leads to another site.
func goBack(w http.ResponseWriter, r *http.Request, back string) {
	isPath := strings.HasPrefix(back, "/") && !strings.HasPrefix(back, "//")
	// Browsers read a backslash as a slash and drop tabs and line ends, so those could hide a "//".
	if !isPath || strings.ContainsAny(back, "\\\t\r\n") {
		back = "/"
	}
	http.Redirect(w, r, back, http.StatusSeeOther)
}
