package params_test

import (
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/params"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

type colour string

type embedded struct {
	Colours []colour `query:"colour"`
}

type sample struct {
	embedded
	ID     string   `path:"id"`
	Accept string   `header:"Accept"`
	Text   string   `query:"text"`
	Only   string   `query:"only,once"`
	Names  []string `query:"name,split"`
	Flag   bool     `query:"flag"`
	Purge  bool     `query:"purge,bare"`
	Part   bool     `query:"part,lenient"`
	URI    *string  `query:"uri,bare"`
	Limit  int      `query:"limit" minimum:"1" maximum:"10"`
	Size   int64    `query:"size"`
	Start  *float64 `query:"start" minimum:"0"`
}

func read(t *testing.T, rawQuery string) (sample, error) {
	t.Helper()
	if err := params.CheckNames[sample](rawQuery); err != nil {
		return sample{}, err
	}
	query, err := url.ParseQuery(rawQuery)
	testkit.Check(t, err)
	return params.FromQuery[sample](query)
}

func TestAQueryIsReadAndWrittenBack(t *testing.T) {
	for query, want := range map[string]sample{
		"text=&flag&limit=&start=&name=,": {},
		"text=a,b&text=c":                 {Text: "a,b"},
		"text=&text=c":                    {},
		"only=&only=c":                    {Only: "c"},
		"colour=a,b&colour=":              {embedded: embedded{Colours: []colour{"a,b", ""}}},
		"name=a,b+c&name=d":               {Names: []string{"a", "b", "c", "d"}},
		"flag=1&purge&uri":                {Flag: true, Purge: true, URI: new("")},
		"purge=false&part=yes":            {},
		"part=true":                       {Part: true},
		"limit=10&size=-9007199254740993": {Limit: 10, Size: -9007199254740993},
		"start=0":                         {Start: new(0.0)},
		"start=1.0000000000000002e-7":     {Start: new(1.0000000000000002e-7)},
	} {
		got, err := read(t, query)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v", query, got, err)
		}
		written := params.Encode(want, params.Query).Encode()
		got, err = read(t, written)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s is written as %s, which gives %+v, %v", query, written, got, err)
		}
	}
}

func TestAnErrorNamesItsParameter(t *testing.T) {
	for query, want := range map[string]string{
		"txet=a":        "txet: there is no such parameter; nearest: text, part, start",
		"text=%zz":      `the query: invalid URL escape "%zz"`,
		"only=a&only=b": "only: is given 2 times",
		"purge=maybe":   `purge: "maybe" is not true or false`,
		"limit=0":       `limit: "0" is not a whole number from 1 to 10`,
		"size=1.5":      `size: "1.5" is not a whole number`,
		"start=NaN":     `start: "NaN" is not a number from 0 to 1000000000`,
	} {
		_, err := read(t, query)
		if !errors.Is(err, params.ErrInvalid) || err.Error() != want {
			t.Errorf("%s: got %v, want %s", query, err, want)
		}
	}
}

func TestAQueryCannotStandInForThePath(t *testing.T) {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/?id=query&Accept=query&text=query", nil)
	r.SetPathValue("id", "path")
	r.Header.Set("Accept", "header")
	got, err := params.FromRequest[sample](r)
	if err != nil || !reflect.DeepEqual(got, sample{ID: "path", Accept: "header", Text: "query"}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if err := params.CheckNames[sample]("id=query"); !errors.Is(err, params.ErrInvalid) {
		t.Errorf("id in the query gives %v", err)
	}
}

func TestCheckBoundsTheNumbersThatAreSet(t *testing.T) {
	testkit.Check(t, params.Check(sample{Start: new(0.0)}))
	for _, bad := range []sample{{Limit: 11}, {Start: new(-1.0)}, {Start: new(math.NaN())}} {
		if err := params.Check(bad); !errors.Is(err, params.ErrInvalid) {
			t.Errorf("%+v gives %v", bad, err)
		}
	}
}
