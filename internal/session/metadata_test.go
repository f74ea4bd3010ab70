package session

import (
	"encoding/json"
	"maps"
	"testing"
)

func TestScalars(t *testing.T) {
	got := Scalars(json.RawMessage(`{"task": "none", "run": 2.0, "zero": -0, "wet": true,
		"id": 12345678901234567891, "nothing": null, "list": [1], "object": {"a": 1}}`))
	want := map[string]Scalar{
		"task": {"none", "none"},
		"run":  {"2", 2.0},
		"zero": {"0", 0.0},
		"wet":  {"true", true},
		"id":   {"12345678901234567891", "12345678901234567891"},
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, metadata := range []string{"", "null", "[1]", `"text"`} {
		if got := Scalars(json.RawMessage(metadata)); len(got) != 0 {
			t.Errorf("%q has the scalars %v", metadata, got)
		}
	}
}
