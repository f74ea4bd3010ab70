// Package api is the HTTP API: its operations, the server that answers them and
// the client that calls them. operations.go declares most of them, and says how to
// add another. The requests and the answers are types of this package, so that
// what is stored can change apart from what is served.
//
// The Server also carries the routes of the pages, so that every request passes
// the same guard, rights and limits.
package api

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/live"
	"github.com/tacho-telemetry/tacho/internal/outbox"
	"github.com/tacho-telemetry/tacho/sampler"
)

// Config is what the routes work on.
type Config struct {
	Archive *archive.Archive
	Catalog *catalog.Catalog
	Wall    *live.Wall
	// Follower follows the wall's drives.
	Follower *live.Follower
	// Ready reports whether batches can be taken.
	Ready func() error
	Log   *slog.Logger
	// Sampler says how imported files reach the broker. With none, they can only be tried.
	Sampler *sampler.Config

	// Outbox has the results that are on their way to other systems. It may be nil.
	Outbox *outbox.Outbox
	// EraseInBroker, if set, erases what the broker holds of some sessions, and interrupts it meanwhile.
	// Of the sessions that are hidden, it leaves not even the id.
	EraseInBroker func(ctx context.Context, purged, hidden []string) error

	// Gate checks tokens. With none, the server answers only as loopback.
	Gate *access.Gate
	// Denied, if set, is called for each request that is refused for its token.
	Denied func()
	// Metrics, if set, is served, and gains the count of requests.
	Metrics *prometheus.Registry
	// Stall, if set, replaces the time for which a client may send or take nothing.
	Stall time.Duration
}

// Server is the handler of every HTTP request. Call Handle and ShowProblems
// before it serves the first.
type Server struct {
	Config
	// Tokens are those in the store, whether or not this server asks for one.
	Tokens *access.TokenFiles
	// Logins is nil where there is no access control.
	Logins *access.Logins

	mux         *http.ServeMux
	routes      map[string]Route // by pattern
	problemPage ProblemPage      // nil when there are no pages
	requests    *prometheus.CounterVec
	description description // the OpenAPI document
	importer    *importer
}

// Route declares an address, who may use it, and how far.
type Route struct {
	// Pattern is a method and a path, as http.ServeMux takes them.
	Pattern string
	// Right is what the caller's role must have. The zero value admits only admins.
	Right   access.Right
	Limits  Limits
	Handler Handler
}

// Handler answers a request. It returns an error only before it has written
// anything, and the server then answers with a problem.
type Handler func(http.ResponseWriter, *http.Request) error

// New returns a server with the API, the probes and the metrics.
func New(c Config) *Server {
	if c.Denied == nil {
		c.Denied = func() {}
	}
	if c.Metrics == nil {
		c.Metrics = prometheus.NewRegistry()
	}
	if c.Stall == 0 {
		c.Stall = defaultStall
	}
	requests := prometheus.NewCounterVec(
		prometheus.CounterOpts{Name: "tacho_http_requests_total", Help: "Requests that were answered."},
		[]string{"route", "code"},
	)
	c.Metrics.MustRegister(requests)

	s := &Server{
		Config:      c,
		mux:         http.NewServeMux(),
		routes:      map[string]Route{},
		requests:    requests,
		description: describeOperations(),
		importer:    newImporter(),
	}
	s.Tokens = access.NewTokenFiles(c.Archive.Store().Blobs())
	if c.Gate != nil {
		s.Logins = access.NewLogins(c.Archive.Store().Blobs(), c.Gate)
	}
	s.Handle(Route{Pattern: "GET /healthz", Right: access.Public, Handler: serveHealth})
	s.Handle(Route{Pattern: "GET /readyz", Right: access.Public, Handler: s.serveReadiness})
	s.Handle(Route{Pattern: "GET /metrics", Right: access.View, Handler: s.metricsHandler()})
	for _, op := range operations {
		s.Handle(op.routeOn(s))
	}
	return s
}

// Handle adds a route. If its path has /sessions/{id}, a limited token reaches it only for its own sessions.
func (s *Server) Handle(route Route) {
	s.routes[route.Pattern] = route
	handler := s.withinScope(route)
	s.mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
		if err := handler(w, r); err != nil {
			s.writeError(w, r, err)
		}
	})
}

// Patterns returns the pattern of every route, in order.
func (s *Server) Patterns() []string { return slices.Sorted(maps.Keys(s.routes)) }

// ServeHTTP identifies the caller, applies the route's limits, checks that the
// request may go ahead, answers it and counts it.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route, found := s.routeOf(r)
	r = s.identify(r)
	exchange, r := newExchange(w, r, route.Limits, s.Stall)
	defer exchange.finish()

	err := s.admit(exchange, r, route)
	switch {
	case err != nil:
		s.writeError(exchange, r, err)
	case !found:
		s.writeError(exchange, r, s.noRoute(exchange, r))
	case r.ContentLength > route.Limits.bodyBytes():
		mebibytes := route.Limits.bodyBytes() >> 20
		tooLarge := Problemf(http.StatusRequestEntityTooLarge, "the body is too large: this route takes %d MiB", mebibytes)
		s.writeError(exchange, r, tooLarge)
	default:
		s.replaceTokenCookie(exchange, r)
		s.mux.ServeHTTP(exchange, r)
	}
	s.requests.WithLabelValues(route.Pattern, strconv.Itoa(exchange.status)).Inc()
}

// routeOf returns the route of a request, and reports whether the mux has an answer to it.
func (s *Server) routeOf(r *http.Request) (route Route, found bool) {
	_, pattern := s.mux.Handler(r)
	if pattern == "" {
		// Only those who may look learn which addresses there are.
		return Route{Right: access.View}, false
	}
	// For some redirects the mux gives the client's own text as the pattern. That
	// finds the zero Route, so the text does not become a label of the metrics.
	return s.routes[pattern], true
}

// noRoute returns the problem of a request that no route takes. If another
// method would do, it also sets the Allow header.
func (s *Server) noRoute(w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		other := *r
		other.Method = method
		if _, found := s.routeOf(&other); found {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return Problemf(http.StatusNotFound, "there is nothing at %.200q", r.URL.Path)
	}
	methods := strings.Join(allowed, ", ")
	w.Header().Set("Allow", methods)
	return Problemf(http.StatusMethodNotAllowed, "this address takes %s", methods)
}

func serveHealth(w http.ResponseWriter, _ *http.Request) error {
	fmt.Fprintln(w, "ok")
	return nil
}

// serveReadiness answers anybody, but gives the reason only to those who may view everything.
func (s *Server) serveReadiness(w http.ResponseWriter, r *http.Request) error {
	err := s.Ready()
	if err == nil {
		fmt.Fprintln(w, "ready")
		return nil
	}
	if !UserOf(r.Context()).SeesEverything() {
		return Problemf(http.StatusServiceUnavailable, "not ready")
	}
	return Problemf(http.StatusServiceUnavailable, "not ready: %v", err)
}

func (s *Server) metricsHandler() Handler {
	metrics := promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{})
	return func(w http.ResponseWriter, r *http.Request) error {
		if user := UserOf(r.Context()); !user.SeesEverything() {
			s.Denied()
			return Problemf(http.StatusForbidden, "denied: the token %s is limited to the %s, and the metrics count everybody",
				user.Name, user.Scope)
		}
		metrics.ServeHTTP(w, r)
		return nil
	}
}
