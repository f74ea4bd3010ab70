package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// document is the part of an OpenAPI document that a client depends on.
type document struct {
	Servers    []struct{ URL string }
	Paths      map[string]map[string]operation // by path, and then by method in lower case
	Components struct{ Schemas map[string]*schema }
}

type operation struct {
	Parameters  []parameter
	RequestBody message
	Responses   map[string]message // by status
}

type parameter struct {
	Name     string
	In       string
	Required bool
	Schema   *schema
}

// message is the body of a request or of an answer.
type message struct {
	Required bool
	Content  map[string]struct{ Schema *schema } // by media type
}

type schema struct {
	Ref                  string `json:"$ref"`
	Type                 any    // one name, a list of names, or nil if any value will do
	Enum                 []any
	Required             []string
	Properties           map[string]*schema
	Items                *schema
	AdditionalProperties *schema
}

// UnmarshalJSON also takes true and false, which may stand for a schema and say nothing of fields or types.
func (s *schema) UnmarshalJSON(data []byte) error {
	if string(data) == "true" || string(data) == "false" {
		return nil
	}
	type plain schema
	return json.Unmarshal(data, (*plain)(s))
}

func (s *schema) types() []string {
	switch names := s.Type.(type) {
	case string:
		return []string{names}
	case []any:
		var types []string
		for _, name := range names {
			types = append(types, fmt.Sprint(name))
		}
		return types
	}
	return nil
}

func parseDocument(t *testing.T, data []byte) *document {
	t.Helper()
	d := new(document)
	testkit.Check(t, json.Unmarshal(data, d))
	if len(d.Paths) == 0 {
		t.Fatalf("the OpenAPI document has no routes: %.200s", data)
	}
	return d
}

// routes returns the operations by method and whole path, such as "GET /api/v1/sessions/{id}".
func (d *document) routes() map[string]operation {
	prefix := ""
	if len(d.Servers) > 0 {
		prefix = d.Servers[0].URL
	}
	routes := map[string]operation{}
	for path, operations := range d.Paths {
		for method, op := range operations {
			routes[strings.ToUpper(method)+" "+prefix+path] = op
		}
	}
	return routes
}

// resolve follows a reference. A schema that is absent is one that says nothing.
func (d *document) resolve(s *schema) *schema {
	if s == nil {
		return new(schema)
	}
	if s.Ref == "" {
		return s
	}
	return d.resolve(d.Components.Schemas[strings.TrimPrefix(s.Ref, "#/components/schemas/")])
}

// direction says who writes a value, and so which changes to its schema are safe.
type direction int

const (
	inRequest direction = iota // today's server must take all that the release took
	inAnswer                   // today's server must give all that the release gave, and in no new form
)

// documentDiff collects what a client of the released document would miss in today's.
type documentDiff struct {
	released *document
	today    *document
	open     map[[2]*schema]bool // the pairs of schemas that are being compared, since a schema may contain itself
	breaks   []string
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// compareDocuments returns the breaking changes. The names of schemas and of path parameters are never sent, so they
// are free to change.
func compareDocuments(released, today *document) []string {
	diff := &documentDiff{released: released, today: today, open: map[[2]*schema]bool{}}
	todayRoutes := map[string]operation{}
	for route, op := range today.routes() {
		todayRoutes[pathParameter.ReplaceAllString(route, "{}")] = op
	}
	for route, before := range released.routes() {
		after, exists := todayRoutes[pathParameter.ReplaceAllString(route, "{}")]
		if !exists {
			diff.add(route, "the route has gone")
			continue
		}
		diff.compareParameters(route, before.Parameters, after.Parameters)
		diff.compareBodies(route, before, after)
	}
	slices.Sort(diff.breaks)
	return diff.breaks
}

func (d *documentDiff) add(place, format string, args ...any) {
	d.breaks = append(d.breaks, place+": "+fmt.Sprintf(format, args...))
}

func (d *documentDiff) compareParameters(route string, released, today []parameter) {
	before := parametersByName(released)
	after := parametersByName(today)
	for name, p := range before {
		if _, exists := after[name]; !exists {
			d.add(route, "the %s has gone", name)
			continue
		}
		d.compareSchemas(route+", "+name, inRequest, p.Schema, after[name].Schema)
	}
	for name, p := range after {
		if p.Required && !before[name].Required {
			d.add(route, "the %s has become required", name)
		}
	}
}

// parametersByName leaves out the parameters of the path, which are matched with the route.
func parametersByName(parameters []parameter) map[string]parameter {
	byName := map[string]parameter{}
	for _, p := range parameters {
		if p.In != "path" {
			byName[p.In+" parameter "+p.Name] = p
		}
	}
	return byName
}

func (d *documentDiff) compareBodies(route string, released, today operation) {
	if today.RequestBody.Required && !released.RequestBody.Required {
		d.add(route, "a body has become required")
	}
	d.compareMessages(route+", request", inRequest, released.RequestBody, today.RequestBody)
	for status, before := range released.Responses {
		after, exists := today.Responses[status]
		if !exists {
			d.add(route, "the answer %s has gone", status)
			continue
		}
		d.compareMessages(route+", answer "+status, inAnswer, before, after)
	}
}

func (d *documentDiff) compareMessages(place string, way direction, released, today message) {
	for mediaType, before := range released.Content {
		after, exists := today.Content[mediaType]
		if !exists {
			d.add(place, "the media type %s has gone", mediaType)
			continue
		}
		d.compareSchemas(place+", body", way, before.Schema, after.Schema)
	}
}

func (d *documentDiff) compareSchemas(place string, way direction, released, today *schema) {
	released = d.released.resolve(released)
	today = d.today.resolve(today)
	pair := [2]*schema{released, today}
	if released.Type == nil || d.open[pair] {
		return
	}
	d.open[pair] = true
	defer delete(d.open, pair)

	if !typesAgree(way, released.types(), today.types()) {
		d.add(place, "the type has changed from %v to %v", released.types(), today.types())
		return
	}
	for _, value := range released.Enum {
		if today.Enum != nil && !slices.Contains(today.Enum, value) {
			d.add(place, "the value %v has gone", value)
		}
	}
	d.compareFields(place, way, released, today)
	d.compareSchemas(place+"[]", way, released.Items, today.Items)
	d.compareSchemas(place+".*", way, released.AdditionalProperties, today.AdditionalProperties)
}

func (d *documentDiff) compareFields(place string, way direction, released, today *schema) {
	for _, name := range slices.Sorted(maps.Keys(released.Properties)) {
		field := place + "." + name
		if _, exists := today.Properties[name]; !exists {
			d.add(field, "the field has gone")
			continue
		}
		if way == inAnswer && slices.Contains(released.Required, name) && !slices.Contains(today.Required, name) {
			d.add(field, "the field may now be absent")
		}
		d.compareSchemas(field, way, released.Properties[name], today.Properties[name])
	}
	for _, name := range today.Required {
		if way == inRequest && !slices.Contains(released.Required, name) {
			d.add(place+"."+name, "the field has become required")
		}
	}
}

// typesAgree reports whether the side that reads a value knows every type that the other side may write.
func typesAgree(way direction, released, today []string) bool {
	written, known := released, today
	if way == inAnswer {
		written, known = today, released
	}
	for _, name := range written {
		isKnownAsNumber := name == "integer" && slices.Contains(known, "number")
		if !slices.Contains(known, name) && !isKnownAsNumber {
			return false
		}
	}
	return len(written) > 0
}

const sampleDocument = `{
  "servers": [{"url": "/api/v1"}],
  "paths": {"/drives/{id}": {"patch": {
    "parameters": [
      {"name": "id", "in": "path", "required": true},
      {"name": "limit", "in": "query", "schema": {"type": "integer"}}],
    "requestBody": {"content": {"application/json": {"schema": {
      "type": "object", "properties": {"name": {"type": "string"}}, "additionalProperties": false}}}},
    "responses": {"200": {"content": {
      "text/csv": {}, "application/json": {"schema": {"$ref": "#/components/schemas/Drive"}}}}}
  }}},
  "components": {"schemas": {
    "Drive": {"type": "object", "required": ["status"], "properties": {
      "status": {"type": "string", "enum": ["complete", "deleted"]},
      "original": {"$ref": "#/components/schemas/Drive"},
      "sizes": {"type": "object", "additionalProperties": {"type": "number"}},
      "faults": {"type": ["array", "null"], "items": {"$ref": "#/components/schemas/Fault"}}}},
    "Fault": {"type": "object", "properties": {"points": {"type": "integer"}}}}}
}`

func TestAChangeToTheOpenAPIDocumentIsFound(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`"points": {`, `"added": {"type": "string"}, "points": {`, ""},
		{`/drives/{id}`, `/drives/{drive}`, ""},
		{`["array", "null"]`, `"array"`, ""},
		{`"schema": {"type": "integer"}`, `"schema": {"type": "number"}`, ""},
		{`"patch"`, `"put"`, "PATCH /api/v1/drives/{id}: the route has gone"},
		{`/api/v1`, `/api/v2`, "the route has gone"},
		{`"limit"`, `"most"`, "the query parameter limit has gone"},
		{`"in": "query"`, `"in": "query", "required": true`, "the query parameter limit has become required"},
		{`"schema": {"type": "integer"}`, `"schema": {"type": "boolean"}`, "limit: the type has changed"},
		{`"requestBody": {`, `"requestBody": {"required": true, `, "a body has become required"},
		{`{"name": {`, `{"title": {`, "request, body.name: the field has gone"},
		{`"additionalProperties": false`, `"required": ["name"]`, "body.name: the field has become required"},
		{`"200"`, `"201"`, "the answer 200 has gone"},
		{`"text/csv": {}, `, ``, "the media type text/csv has gone"},
		{`"points"`, `"cost"`, "body.faults[].points: the field has gone"},
		{`"points": {"type": "integer"}`, `"points": {"type": "number"}`, "points: the type has changed"},
		{`"points": {"type": "integer"}`, `"points": {"type": ["integer", "null"]}`, "points: the type has changed"},
		{`"points": {"type": "integer"}`, `"points": {}`, "points: the type has changed"},
		{`{"type": "number"}`, `{"type": "string"}`, "body.sizes.*: the type has changed"},
		{`"required": ["status"], `, ``, "body.status: the field may now be absent"},
		{`, "deleted"`, ``, "the value deleted has gone"},
	} {
		released := parseDocument(t, []byte(sampleDocument))
		today := parseDocument(t, []byte(replaceOnce(t, sampleDocument, c.from, c.to)))
		expectBreak(t, compareDocuments(released, today), c.want)
	}
}

func TestASchemaMayChangeItsName(t *testing.T) {
	released := parseDocument(t, []byte(sampleDocument))
	today := parseDocument(t, []byte(strings.ReplaceAll(sampleDocument, "Drive", "DriveAnswer")))
	expectBreak(t, compareDocuments(released, today), "")
}
