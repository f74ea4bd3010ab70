package api

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Prefix begins the path of every operation.
const Prefix = "/api/v1"

// route is one operation of the API. The same entry serves it, checks its
// parameters and describes it, so the document cannot drift from the code.
type route struct {
	id, method, path, summary string
	params                    []catalog.Param
	// body and result are a value of the JSON type, a *huma.Schema, a media type
	// for what is not JSON, or nil.
	body, result any
	right        access.Right
	limits       Limits
	handler      Handler
}

type mediaTypes []string

func (s *Server) addOperations() {
	doc := &huma.OpenAPI{
		OpenAPI:    "3.1.0",
		Info:       &huma.Info{Title: "Tacho", Version: "1", Description: "Sessions, results and exports of a driver-training simulator."},
		Servers:    []*huma.Server{{URL: Prefix}},
		Components: &huma.Components{Schemas: huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer), SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}},
		Security:   []map[string][]string{{"token": {}}, {}},
	}
	routes := append(s.operations(), route{
		id: "openapi", right: access.View, method: "GET", path: "/openapi.json", summary: "This document", result: &huma.Schema{Type: "object"},
		handler: func(w http.ResponseWriter, _ *http.Request) error { return writeJSON(w, doc) },
	})
	for _, rt := range routes {
		doc.AddOperation(rt.operation(doc.Components.Schemas))
		s.Handle(Route{Pattern: rt.method + " " + Prefix + rt.path, Right: rt.right, Limits: rt.limits, Handler: func(w http.ResponseWriter, r *http.Request) error {
			if err := s.CheckRequest(r, rt.params); err != nil {
				return err
			}
			return rt.handler(w, r)
		}})
	}
}

// CheckRequest refuses an unknown parameter, since a mistyped filter that was
// ignored would give a wrong answer that looks right.
func (s *Server) CheckRequest(r *http.Request, params []catalog.Param) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return badRequest("the query: %v", err)
	}
	var known []string
	for _, p := range params {
		known = append(known, p.Name)
	}
	for name := range query {
		if !slices.Contains(known, name) {
			return badRequest("%.40s: there is no such parameter%s", name, hint.Nearest(name, known))
		}
	}
	if id := r.PathValue("id"); id != "" && query.Get("purge") != "true" {
		err := s.Archive.Exists(id)
		if errors.Is(err, session.ErrNotFound) && !UserOf(r.Context()).Role.May(access.View) {
			return fmt.Errorf("%w %.80q", session.ErrNotFound, id) // with no other ids offered
		}
		return err
	}
	return nil
}

var pathParam = regexp.MustCompile(`\{(\w+)\}`)

func (rt route) operation(schemas huma.Registry) *huma.Operation {
	content := func(v any, jsonType string) map[string]*huma.MediaType {
		out := map[string]*huma.MediaType{}
		switch v := v.(type) {
		case nil:
			return nil
		case mediaTypes:
			for _, name := range v {
				out[name] = &huma.MediaType{}
			}
		case *huma.Schema:
			out[jsonType] = &huma.MediaType{Schema: v}
		default:
			out[jsonType] = &huma.MediaType{Schema: schemas.Schema(reflect.TypeOf(v), true, "")}
		}
		return out
	}
	op := &huma.Operation{OperationID: rt.id, Method: rt.method, Path: rt.path, Summary: rt.summary, Responses: map[string]*huma.Response{
		map[bool]string{true: "204", false: "200"}[rt.result == nil]: {Description: "Done", Content: content(rt.result, "application/json")},
		"default": {Description: "An RFC 9457 problem", Content: content(huma.ErrorModel{}, "application/problem+json")},
	}}
	if rt.method == http.MethodDelete {
		op.Responses["204"] = &huma.Response{Description: "Done"}
	}
	if rt.body != nil {
		op.RequestBody = &huma.RequestBody{Required: true, Content: content(rt.body, "application/json")}
	}
	for _, match := range pathParam.FindAllStringSubmatch(rt.path, -1) {
		op.Parameters = append(op.Parameters, &huma.Param{Name: match[1], In: "path", Required: true, Schema: schemaOf("string")})
	}
	for _, p := range rt.params {
		op.Parameters = append(op.Parameters, &huma.Param{Name: p.Name, In: "query", Description: p.Doc, Schema: schemaOf(p.Type)})
		if strings.Contains(p.Doc, "csv") && p.Name == "format" {
			op.Responses["200"].Content["text/csv"] = &huma.MediaType{}
		}
	}
	return op
}

func schemaOf(typ string) *huma.Schema {
	switch typ {
	case "array":
		return &huma.Schema{Type: typ, Items: schemaOf("string")}
	case "time":
		return &huma.Schema{Type: "string", Format: "date-time"}
	}
	return &huma.Schema{Type: typ}
}

// itemsSchema describes {"items": [...]} with rows of these columns.
func itemsSchema(columns []catalog.Column, paged bool) *huma.Schema {
	row := &huma.Schema{Type: "object", Properties: map[string]*huma.Schema{}}
	for _, c := range columns {
		row.Properties[c.Name] = schemaOf(c.Type)
		row.Properties[c.Name].Nullable = c.Type == "number" || c.Type == "integer"
	}
	list := &huma.Schema{Type: "object", Required: []string{"items"}, Properties: map[string]*huma.Schema{"items": {Type: "array", Items: row}}}
	if paged {
		list.Properties["next_cursor"] = &huma.Schema{Type: "string", Nullable: true, Description: "Null on the last page"}
	}
	return list
}
