package api

import (
	"context"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tacho-telemetry/tacho/internal/params"
)

// description is the OpenAPI document as an answer.
type description struct{ *huma.OpenAPI }

// Schema keeps the document from describing the whole of OpenAPI.
func (description) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Type: huma.TypeObject} }

func (s *Server) getDescription(context.Context, struct{}) (description, error) {
	return s.description, nil
}

// describeOperations returns the OpenAPI document of all that is declared.
func describeOperations() description {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title:       "Tacho",
			Version:     "1",
			Description: "Sessions, results and exports of a driver-training simulator.",
		},
		Servers: []*huma.Server{{URL: Prefix}},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
		},
		// The empty choice is for a server that has no tokens.
		Security: []map[string][]string{{"token": {}}, {}},
	}
	for _, op := range operations {
		document.AddOperation(op.describe(schemas))
	}
	return description{document}
}

func (op *Operation[In, Out]) describe(schemas huma.Registry) *huma.Operation {
	method, path := op.methodAndPath()
	answers := describeAnswers(schemas, reflect.TypeFor[Out](), op.mediaTypes)
	if op.refusal != nil {
		either := &huma.Schema{AnyOf: []*huma.Schema{
			describeJSON(schemas, op.refusal).Schema,
			describeJSON(schemas, reflect.TypeFor[Problem]()).Schema,
		}}
		answers["400"] = &huma.Response{
			Description: "The body is refused, or a parameter is wrong",
			Content:     map[string]*huma.MediaType{problemType: {Schema: either}},
		}
	}
	return &huma.Operation{
		OperationID: op.id,
		Method:      method,
		Path:        path,
		Summary:     op.summary,
		Parameters:  describeParameters(schemas, reflect.TypeFor[In]()),
		RequestBody: describeBody(schemas, reflect.TypeFor[In]()),
		Responses:   answers,
	}
}

func describeParameters(schemas huma.Registry, in reflect.Type) []*huma.Param {
	var described []*huma.Param
	for _, p := range params.Of(in) {
		if p.In == params.Header {
			continue // The only one is Accept, which OpenAPI tells by the media types of the answer.
		}
		schema := huma.SchemaFromField(schemas, p.Field, "")
		param := &huma.Param{
			Name:        p.Name,
			In:          string(p.In),
			Required:    p.In == params.Path,
			Description: schema.Description,
			Schema:      schema,
		}
		schema.Description = ""
		schema.Nullable = false // A parameter may be absent, but a URL has no null.
		schema.Format = ""      // That would only say how many bits Go gives a number.
		if p.Integer {
			schema.Type = huma.TypeInteger
		}
		described = append(described, param)
	}
	return described
}

func describeBody(schemas huma.Registry, in reflect.Type) *huma.RequestBody {
	asJSON, asBytes := bodyFields(in)
	if asJSON == nil && asBytes == nil {
		return nil
	}
	content := map[string]*huma.MediaType{}
	if asJSON != nil {
		content[jsonType] = describeJSON(schemas, asJSON.Type)
	}
	if asBytes != nil {
		for mediaType := range strings.SplitSeq(asBytes.Tag.Get("body"), ",") {
			content[mediaType] = &huma.MediaType{}
		}
	}
	if asJSON != nil && asBytes != nil {
		content[formType] = describeForm(content[jsonType].Schema)
	}
	return &huma.RequestBody{Required: true, Content: content}
}

// describeAnswers follows what Server.answer does with each type.
func describeAnswers(schemas huma.Registry, out reflect.Type, mediaTypes []string) map[string]*huma.Response {
	problem := map[string]*huma.MediaType{problemType: describeJSON(schemas, reflect.TypeFor[Problem]())}
	answers := map[string]*huma.Response{"default": {Description: "An RFC 9457 problem", Content: problem}}

	neverHasContent := out == reflect.TypeFor[NoContent]()
	if neverHasContent || out.Kind() == reflect.Pointer {
		answers["204"] = &huma.Response{Description: "Done"}
	}
	if neverHasContent {
		return answers
	}
	content := map[string]*huma.MediaType{}
	for _, mediaType := range mediaTypes {
		content[mediaType] = &huma.MediaType{}
	}
	if out != reflect.TypeFor[Download]() && out != reflect.TypeFor[StoredFile]() {
		content[jsonType] = describeJSON(schemas, out)
	}
	answers["200"] = &huma.Response{Description: "Done", Content: content}
	return answers
}

func describeJSON(schemas huma.Registry, t reflect.Type) *huma.MediaType {
	const allowReference = true
	return &huma.MediaType{Schema: schemas.Schema(t, allowReference, "")}
}
