package params

import (
	"fmt"
	"net/url"
	"reflect"
)

// Encode returns the parameters of a struct that go in one place. Except in a
// path, it leaves out the fields that are zero. A pointer to zero is not left out.
func Encode(value any, in Place) url.Values {
	source := reflect.ValueOf(value)
	values := url.Values{}
	for _, p := range Of(source.Type()) {
		field := source.FieldByIndex(p.Field.Index)
		if p.In != in || field.IsZero() && in != Path {
			continue
		}
		if field.Kind() != reflect.Slice {
			values.Set(p.Name, format(reflect.Indirect(field)))
			continue
		}
		for i := range field.Len() {
			values.Add(p.Name, format(field.Index(i)))
		}
	}
	return values
}

// format writes a value so that it reads back the same.
func format(value reflect.Value) string { return fmt.Sprint(value.Interface()) }
