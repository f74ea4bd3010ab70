package params

import (
	"fmt"
	"math"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/hint"
)

// CheckNames refuses a query that is malformed, or that has a name which T
// lacks. A mistyped filter that was ignored would give a wrong answer that
// looks right.
func CheckNames[T any](rawQuery string) error {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return invalid("the query", "%v", err)
	}
	known := queryNames[T]()
	for name := range query {
		if !slices.Contains(known, name) {
			return invalid(fmt.Sprintf("%.40s", name), "there is no such parameter%s", hint.Nearest(name, known))
		}
	}
	return nil
}

// Known returns the parameters of a query that T has. It passes over all others, even
// malformed ones, since mail programs add their own to the address of a page. With an
// error it still returns those that could be read.
func Known[T any](rawQuery string) (url.Values, error) {
	names := queryNames[T]()
	var kept []string
	for pair := range strings.SplitSeq(rawQuery, "&") {
		escaped, _, _ := strings.Cut(pair, "=")
		if name, err := url.QueryUnescape(escaped); err == nil && slices.Contains(names, name) {
			kept = append(kept, pair)
		}
	}
	query, err := url.ParseQuery(strings.Join(kept, "&"))
	if err != nil {
		return query, invalid("the query", "%v", err)
	}
	return query, nil
}

func queryNames[T any]() []string {
	var names []string
	for _, p := range Of(reflect.TypeFor[T]()) {
		if p.In == Query {
			names = append(names, p.Name)
		}
	}
	return names
}

// FromRequest reads a T from the path, the query and the headers of a request.
func FromRequest[T any](r *http.Request) (T, error) {
	query := r.URL.Query()
	return decode[T](func(p Param) []string {
		switch p.In {
		case Path:
			return []string{r.PathValue(p.Name)}
		case Header:
			return r.Header.Values(p.Name)
		}
		return query[p.Name]
	})
}

// FromQuery reads the query parameters of a T.
func FromQuery[T any](query url.Values) (T, error) {
	return decode[T](func(p Param) []string {
		if p.In != Query {
			return nil
		}
		return query[p.Name]
	})
}

func decode[T any](textsOf func(Param) []string) (T, error) {
	var result T
	target := reflect.ValueOf(&result).Elem()
	for _, p := range Of(target.Type()) {
		if err := p.set(target.FieldByIndex(p.Field.Index), textsOf(p)); err != nil {
			return result, err
		}
	}
	return result, nil
}

// Split returns the names in some texts, which commas or spaces separate. It returns nil for none.
func Split(texts []string) []string {
	var names []string
	for _, text := range texts {
		names = append(names, strings.FieldsFunc(text, func(c rune) bool { return c == ',' || c == ' ' })...)
	}
	return names
}

// set gives a field the texts that a request has for it.
func (p Param) set(field reflect.Value, texts []string) error {
	if p.split {
		texts = Split(texts)
	}
	if p.once {
		texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" })
		if len(texts) > 1 {
			return invalid(p.Name, "is given %d times", len(texts))
		}
	}
	if field.Kind() == reflect.Slice {
		for _, text := range texts {
			field.Set(reflect.Append(field, reflect.ValueOf(text).Convert(field.Type().Elem())))
		}
		return nil
	}
	if len(texts) == 0 || texts[0] == "" && !p.bare {
		return nil
	}
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	if texts[0] != "" {
		return p.parse(field, texts[0])
	}
	if field.Kind() == reflect.Bool {
		field.SetBool(true)
	}
	return nil
}

// parse sets a field that is neither a slice nor a pointer.
func (p Param) parse(field reflect.Value, text string) error {
	switch field.Kind() {
	case reflect.Bool:
		if p.lenient {
			field.SetBool(text == "true")
			return nil
		}
		value, err := strconv.ParseBool(text)
		if err != nil {
			return invalid(p.Name, "%.40q is not true or false", text)
		}
		field.SetBool(value)
	case reflect.Int, reflect.Int64:
		value, err := strconv.ParseInt(text, 10, field.Type().Bits())
		if err != nil || !p.allows(float64(value)) {
			return p.badNumber(text)
		}
		field.SetInt(value)
	case reflect.Float64:
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || !p.allows(value) {
			return p.badNumber(text)
		}
		field.SetFloat(value)
	default:
		field.SetString(text)
	}
	return nil
}

// Check makes the checks of reading on a struct that a program has filled in:
// each number that is set must be within its bounds.
func Check(value any) error {
	source := reflect.ValueOf(value)
	for _, p := range Of(source.Type()) {
		field := source.FieldByIndex(p.Field.Index)
		if field.IsZero() {
			continue
		}
		field = reflect.Indirect(field)
		if field.CanFloat() && !p.allows(field.Float()) || field.CanInt() && !p.allows(float64(field.Int())) {
			return p.badNumber(format(field))
		}
	}
	return nil
}

// allows reports whether a number is within the bounds. NaN never is.
func (p Param) allows(number float64) bool { return number >= p.minimum && number <= p.maximum }

func (p Param) badNumber(text string) error {
	wanted := "a whole number"
	if p.kind() == reflect.Float64 && !p.Integer {
		wanted = "a number"
	}
	if !math.IsInf(p.minimum, 0) {
		wanted += " from " + strconv.FormatFloat(p.minimum, 'f', -1, 64)
	}
	if !math.IsInf(p.maximum, 0) {
		wanted += " to " + strconv.FormatFloat(p.maximum, 'f', -1, 64)
	}
	return invalid(p.Name, "%.40q is not %s", text, wanted)
}
