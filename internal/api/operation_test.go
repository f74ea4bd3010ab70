package api

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
)

func TestEachWildcardOfARouteHasAField(t *testing.T) {
	schemas := describeOperations().Components.Schemas
	for _, op := range operations {
		described := op.describe(schemas)
		var fields []string
		for _, p := range described.Parameters {
			if p.In == "path" {
				fields = append(fields, "{"+p.Name+"}")
			}
		}
		if !slices.Equal(fields, wildcard.FindAllString(described.Path, -1)) {
			t.Errorf("%s %s has fields for %q", described.Method, described.Path, fields)
		}
	}
}

// fill gives a value, and all that it holds, something other than zero.
func fill(v reflect.Value) {
	if v.Type() == reflect.TypeFor[time.Time]() {
		v.Set(reflect.ValueOf(time.Unix(1, 0)))
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

func TestAConversionFillsEveryField(t *testing.T) {
	var info session.Info
	var entry journal.Entry
	fill(reflect.ValueOf(&info).Elem())
	fill(reflect.ValueOf(&entry).Elem())
	served := entryOf(entry, time.UTC)

	for _, converted := range []any{sessionOf(&info), served, served.Correction, served.stored()} {
		for field, value := range reflect.ValueOf(converted).Fields() {
			if value.IsZero() {
				t.Errorf("%T.%s is not filled in", converted, field.Name)
			}
		}
	}
}
