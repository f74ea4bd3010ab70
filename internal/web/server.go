// Package web serves the HTTP API and the pages.
package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Config is what the routes work on.
type Config struct {
	Service *ingest.Service
	Catalog *catalog.Catalog
	Wall    *Wall
	// Ready reports whether batches can be taken.
	Ready func() error
	Log   *slog.Logger

	// Gate checks tokens. With none, the server answers only as loopback.
	Gate *access.Gate
	// Denied, if set, hears of each request that is refused for its token.
	Denied func()
	// Metrics, if set, is served, and gains the count of requests.
	Metrics *prometheus.Registry
	// Stall replaces the time for which a client may send or take nothing.
	Stall time.Duration
}

type server struct {
	Config
	mux      *router
	requests *prometheus.CounterVec
}

// router remembers its patterns, so that a test can try every one.
type router struct {
	http.ServeMux
	patterns []string
}

func (m *router) HandleFunc(pattern string, h http.HandlerFunc) {
	m.patterns = append(m.patterns, pattern)
	m.ServeMux.HandleFunc(pattern, h)
}

// New returns the handler of every route.
func New(c Config) http.Handler {
	s := &server{c, new(router), prometheus.NewCounterVec(prometheus.CounterOpts{Name: "tacho_http_requests_total", Help: "Requests that were answered."}, []string{"route", "code"})}
	if s.Metrics = cmp.Or(s.Metrics, prometheus.NewRegistry()); s.Denied == nil {
		s.Denied = func() {}
	}
	s.Metrics.MustRegister(s.requests)
	s.mux.HandleFunc("GET /metrics", promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{}).ServeHTTP)
	s.mux.HandleFunc("GET /login", s.handle(s.loginPage))
	s.mux.HandleFunc("POST /login", s.handle(s.login))
	s.mux.HandleFunc("POST /logout", s.handle(logout))
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	s.mux.HandleFunc("GET /readyz", s.handle(func(w http.ResponseWriter, r *http.Request) error {
		if err := s.Ready(); err != nil && !userOf(r).Role.May(access.View) {
			return problem(http.StatusServiceUnavailable, "not ready")
		} else if err != nil {
			return problem(http.StatusServiceUnavailable, "not ready: %v", err)
		}
		fmt.Fprintln(w, "ready")
		return nil
	}))
	s.addAPI()
	s.addPages()
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, pattern := s.mux.Handler(r)
	x, r, done := s.limit(w, s.identify(r), pattern)
	defer done()
	s.handle(func(w http.ResponseWriter, r *http.Request) error { return s.guard(w, r, pattern) })(x, r)
	if !slices.Contains(s.mux.patterns, pattern) {
		pattern = "" // a redirect's is the client's own text
	}
	s.requests.WithLabelValues(pattern, strconv.Itoa(cmp.Or(x.status, http.StatusOK))).Inc()
}

// IsLoopback reports whether a host, with or without a port, is this machine.
func IsLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	ip, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") || err == nil && ip.IsLoopback()
}

// guard keeps out pages from other sites, which any browser on this machine
// could point at a loopback port. Where there are no tokens, checking Host
// defeats a name that an attacker resolves to 127.0.0.1.
func (s *server) guard(w http.ResponseWriter, r *http.Request, pattern string) error {
	h := w.Header()
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
	h.Set("Cache-Control", "private, no-cache")
	if s.Gate == nil && !IsLoopback(r.Host) {
		return problem(http.StatusForbidden, "the Host %.80q is not this machine: use localhost or 127.0.0.1", r.Host)
	}
	site := r.Header.Get("Sec-Fetch-Site")
	followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil || origin.String() != "" && origin.Host != r.Host || (site == "cross-site" || site == "same-site") && !followsLink {
		return problem(http.StatusForbidden, "a page from another origin may not use this server")
	}
	if err := s.require(r, rightFor(pattern)); err != nil {
		return err
	} else if pattern == "" {
		return s.noRoute(w, r)
	} else if size, _ := limitsFor(pattern); r.ContentLength > size {
		return problem(http.StatusRequestEntityTooLarge, "the body is too large: this route takes %d MiB", size>>20)
	}
	s.mux.ServeHTTP(w, r)
	return nil
}

func (s *server) noRoute(w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		other := *r
		other.Method = method
		if _, pattern := s.mux.Handler(&other); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return problem(http.StatusNotFound, "there is nothing at %.200q", r.URL.Path)
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return problem(http.StatusMethodNotAllowed, "this address takes %s", strings.Join(allowed, ", "))
}

// handler returns an error only before it has written anything.
type handler func(http.ResponseWriter, *http.Request) error

func problem(status int, format string, args ...any) *huma.ErrorModel {
	return &huma.ErrorModel{Type: "about:blank", Status: status, Title: http.StatusText(status), Detail: fmt.Sprintf(format, args...)}
}

func (s *server) problemOf(r *http.Request, err error) *huma.ErrorModel {
	if p, ok := errors.AsType[*huma.ErrorModel](err); ok {
		return p
	}
	status := http.StatusInternalServerError
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		status = http.StatusRequestEntityTooLarge
	case errors.Is(err, session.ErrNotFound), errors.Is(err, ingest.ErrNoVideo), errors.Is(err, ingest.ErrNoAttachment):
		status = http.StatusNotFound
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, blob.ErrUnreachable):
		status = http.StatusServiceUnavailable
	case errors.Is(err, os.ErrDeadlineExceeded):
		status = http.StatusRequestTimeout
	case errors.Is(err, ingest.ErrReplaces):
		status = http.StatusForbidden
	case errors.Is(err, session.ErrPurged):
		status = http.StatusGone
	case errors.Is(err, ingest.ErrInvalid), errors.Is(err, catalog.ErrQuery), errors.Is(err, export.ErrRequest):
		status = http.StatusBadRequest
	case errors.Is(err, ingest.ErrInputsLost), errors.Is(err, blob.ErrNewer):
		status = http.StatusConflict
	case !errors.Is(err, context.Canceled):
		s.Log.Error("a request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	return problem(status, "%v", err)
}

// handle answers an error with an RFC 9457 problem, or a browser with a page.
func (s *server) handle(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := h(w, r); err != nil {
			p := s.problemOf(r, err)
			switch browser := strings.HasPrefix(r.Header.Get("Accept"), "text/html"); {
			case p.Status == http.StatusUnauthorized && browser:
				toLogin(w, r)
				return
			case p.Status == http.StatusUnauthorized:
				w.Header().Set("WWW-Authenticate", `Bearer realm="Tacho"`)
			case browser && !strings.HasPrefix(r.URL.Path, apiPrefix) && s.renderStatus(w, r, p.Status, "problem", p.Title, p) == nil:
				return
			}
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(p.Status)
			_ = json.NewEncoder(w).Encode(p) // fails only if the client has gone
		}
	}
}

func writeJSON(w http.ResponseWriter, v any) error {
	data, err := json.Marshal(v)
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(append(data, '\n')) // fails only if the client has gone
	}
	return err
}

const maxBody = 1 << 20

func readJSON(w http.ResponseWriter, r *http.Request, v any) error {
	dec := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody))
	dec.DisallowUnknownFields()
	err := dec.Decode(v)
	if err == nil && dec.More() {
		return problem(http.StatusBadRequest, "the body: has more than one JSON value")
	}
	if field, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return problem(http.StatusBadRequest, "%s: cannot be a JSON %s", cmp.Or(field.Field, "the body"), field.Value)
	} else if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err != nil && !tooLarge && !errors.Is(err, io.EOF) {
		return problem(http.StatusBadRequest, "the body: %s", strings.TrimPrefix(err.Error(), "json: "))
	} else if tooLarge {
		return err
	}
	return nil
}
