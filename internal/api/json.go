package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
)

func writeJSON(w http.ResponseWriter, v any) error {
	data, err := json.Marshal(v)
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(append(data, '\n')) // fails only if the client has gone
	}
	return err
}

func readJSON(w http.ResponseWriter, r *http.Request, v any) error {
	dec := json.NewDecoder(http.MaxBytesReader(w, r.Body, defaultBodyBytes))
	dec.DisallowUnknownFields()
	err := dec.Decode(v)
	if err == nil && dec.More() {
		return badRequest("the body: has more than one JSON value")
	}
	if field, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return badRequest("%s: cannot be a JSON %s", cmp.Or(field.Field, "the body"), field.Value)
	} else if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err != nil && !tooLarge && !errors.Is(err, io.EOF) {
		return badRequest("the body: %s", strings.TrimPrefix(err.Error(), "json: "))
	} else if tooLarge {
		return err
	}
	return nil
}
