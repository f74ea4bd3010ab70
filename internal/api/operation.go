package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/params"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Prefix begins the path of every operation.
const Prefix = "/api/v1"

// Operation is one route of the API. The server, the OpenAPI document and the
// Client all work from it, so none can drift from the others.
//
// In is a struct. Its fields with the tags of package params are the parameters.
// A field with the tag body, which lists media types, is the body: an io.Reader
// for bytes, or any other type for JSON. If there is one of each, the request's
// Content-Type chooses between them, or says that it is a form with both.
//
// Out is answered as JSON, unless it is NoContent, a Download or a StoredFile.
// A nil pointer is answered as NoContent is.
type Operation[In, Out any] struct {
	// id and summary are for the OpenAPI document.
	id, summary string
	// route is a method and a path below Prefix, such as "GET /sessions/{id}".
	route  string
	right  access.Right
	limits Limits
	// mediaTypes are those that it can answer with, other than Out as JSON.
	mediaTypes []string
	// refusal, if set, is a problem with more members, which a 400 may be.
	refusal reflect.Type
	// find fails if what the path names does not exist. It runs before the request
	// is read, so that a 404 comes before a 400. The default is findSession.
	find    func(*Server, *http.Request) error
	handler func(*Server, context.Context, In) (Out, error)
	// stream stands in for handler where an Out can be too large to hold. What it
	// returns writes the JSON of an Out.
	stream func(*Server, context.Context, In) (streamedJSON, error)
}

// declared is an Operation of any types.
type declared interface {
	routeOn(*Server) Route
	describe(huma.Registry) *huma.Operation
}

// operations has all that is declared. It does not change once the package is initialised.
var operations []declared

// declare adds an operation to the API.
func declare[In, Out any](op Operation[In, Out]) *Operation[In, Out] {
	if op.find == nil {
		op.find = (*Server).findSession
	}
	operations = append(operations, &op)
	return &op
}

func (op *Operation[In, Out]) methodAndPath() (method, path string) {
	method, path, _ = strings.Cut(op.route, " ")
	return method, path
}

func (op *Operation[In, Out]) routeOn(s *Server) Route {
	serve := func(w http.ResponseWriter, r *http.Request) error {
		if err := params.CheckNames[In](r.URL.RawQuery); err != nil {
			return err
		}
		if err := op.find(s, r); err != nil {
			return err
		}
		return op.run(s, w, r)
	}
	method, path := op.methodAndPath()
	return Route{Pattern: method + " " + Prefix + path, Right: op.right, Limits: op.limits, Handler: serve}
}

// run reads the request, calls the handler and writes its answer.
func (op *Operation[In, Out]) run(s *Server, w http.ResponseWriter, r *http.Request) error {
	in, err := params.FromRequest[In](r)
	if err != nil {
		return err
	}
	if err := readBody(w, r, &in); err != nil {
		return err
	}
	var out any
	if op.stream != nil {
		out, err = op.stream(s, r.Context(), in)
	} else {
		out, err = op.handler(s, r.Context(), in)
	}
	if err != nil {
		return err
	}
	return s.answer(w, r, out)
}

// findSession fails if the path has the id of a session that does not exist.
func (s *Server) findSession(r *http.Request) error {
	id := r.PathValue("id")
	if id == "" {
		return nil
	}
	err := s.Archive.ExistsFor(r.Context(), id)
	if errors.Is(err, session.ErrNotFound) && !UserOf(r.Context()).Role.May(access.View) {
		// The archive's error offers the nearest ids, which this caller may not see.
		return fmt.Errorf("%w %.80q", session.ErrNotFound, id)
	}
	return err
}
