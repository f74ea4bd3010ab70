package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
)

const (
	jsonType  = "application/json"
	bytesType = "application/octet-stream"
)

// bodyFields returns the fields of a request type that can hold its body. Either may be nil.
func bodyFields(in reflect.Type) (asJSON, asBytes *reflect.StructField) {
	for _, field := range reflect.VisibleFields(in) {
		if field.Tag.Get("body") == "" {
			continue
		}
		if field.Type == reflect.TypeFor[io.Reader]() {
			asBytes = &field
		} else {
			asJSON = &field
		}
	}
	return asJSON, asBytes
}

// readBody fills in the body field of the struct that in points to, if it has
// one. A reader is left for the handler to read, and is http.NoBody if the request
// says that it has none.
func readBody(w http.ResponseWriter, r *http.Request, in any) error {
	target := reflect.ValueOf(in).Elem()
	asJSON, asBytes := bodyFields(target.Type())
	saysJSON := strings.HasPrefix(r.Header.Get("Content-Type"), jsonType)
	saysForm := strings.HasPrefix(r.Header.Get("Content-Type"), formType)
	if asJSON != nil && asBytes != nil && saysForm {
		return readForm(w, r, target.FieldByIndex(asJSON.Index), target.FieldByIndex(asBytes.Index))
	}
	if asJSON != nil && (asBytes == nil || saysJSON) {
		return readJSON(w, r.Body, target.FieldByIndex(asJSON.Index).Addr().Interface())
	}
	if asBytes != nil {
		content := r.Body
		if r.ContentLength == 0 {
			content = http.NoBody
		}
		target.FieldByIndex(asBytes.Index).Set(reflect.ValueOf(content))
	}
	return nil
}

// jsonChecker is a body with a rule that its Go type cannot express, such as that a number must be present.
type jsonChecker interface {
	// checkJSON gets the text that the body was decoded from.
	checkJSON(data []byte) error
}

// readJSON decodes one value with no unknown fields. An empty body leaves v as it is.
func readJSON(w http.ResponseWriter, body io.ReadCloser, v any) error {
	var text bytes.Buffer
	// The route's own limit may be that of an upload.
	decoder := json.NewDecoder(io.TeeReader(http.MaxBytesReader(w, body, defaultBodyBytes), &text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(v)
	if err != nil && !errors.Is(err, io.EOF) {
		return explainJSONError(err)
	}
	if err == nil && decoder.More() {
		return badRequest("the body: has more than one JSON value")
	}
	if checker, ok := v.(jsonChecker); ok {
		return checker.checkJSON(text.Bytes())
	}
	return nil
}

func explainJSONError(err error) error {
	if isTooLarge(err) {
		return err
	}
	if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return badRequest("%s: cannot be a JSON %s", cmp.Or(wrongType.Field, "the body"), wrongType.Value)
	}
	return badRequest("the body: %s", strings.TrimPrefix(err.Error(), "json: "))
}
