package api

import (
	"bytes"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// A request that takes either JSON or bytes can have both, as a form with two parts in this order.
const (
	formType = "multipart/form-data"
	jsonPart = "json"
	filePart = "file"
)

// readForm decodes a form's JSON, and leaves its file for the handler to read.
func readForm(w http.ResponseWriter, r *http.Request, asJSON, asBytes reflect.Value) error {
	form, err := r.MultipartReader()
	if err != nil {
		return badRequest("the body: %v", err)
	}
	part, err := nextPart(form, jsonPart)
	if err != nil {
		return err
	}
	if err := readJSON(w, part, asJSON.Addr().Interface()); err != nil {
		return err
	}
	part, err = nextPart(form, filePart)
	if err != nil {
		return err
	}
	asBytes.Set(reflect.ValueOf(part))
	return nil
}

func nextPart(form *multipart.Reader, name string) (*multipart.Part, error) {
	part, err := form.NextRawPart()
	if err != nil || part.FormName() != name {
		return nil, badRequest("the body: a form needs the part %s, and then the part %s", jsonPart, filePart)
	}
	return part, nil
}

// encodeForm returns a form that reads content only as it is sent.
func encodeForm(v any, content io.Reader) (body io.Reader, contentType string, err error) {
	var text bytes.Buffer
	form := multipart.NewWriter(&text)
	part, err := form.CreateFormField(jsonPart)
	if err != nil {
		return nil, "", err
	}
	if err := json.NewEncoder(part).Encode(v); err != nil {
		return nil, "", err
	}
	if _, err := form.CreateFormFile(filePart, filePart); err != nil {
		return nil, "", err
	}
	beforeFile := strings.NewReader(text.String())
	text.Reset()
	if err := form.Close(); err != nil {
		return nil, "", err
	}
	return io.MultiReader(beforeFile, content, &text), form.FormDataContentType(), nil
}

func describeForm(asJSON *huma.Schema) *huma.MediaType {
	return &huma.MediaType{Schema: &huma.Schema{
		Type:        huma.TypeObject,
		Description: "The part " + jsonPart + " comes first",
		Properties:  map[string]*huma.Schema{jsonPart: asJSON, filePart: {Type: huma.TypeString, Format: "binary"}},
		Required:    []string{jsonPart, filePart},
	}}
}
