// Package params carries a struct in the parameters of an HTTP request. The tags
// of its fields are the one declaration from which a server reads and checks the
// parameters, a client writes them, and the OpenAPI document describes them:
//
//	type window struct {
//		ID    string   `path:"id"`
//		Start *float64 `query:"start" minimum:"0" maximum:"60" doc:"In seconds"`
//		Names []string `query:"name,split"`
//	}
//
// A field is a string, a bool, a whole number, a float64, a pointer to one of
// those, or a slice of strings. The fields of an embedded struct count as the
// outer one's. A slice takes every value of its name. Any other field takes the
// first, and stays as it is if that is empty, since forms send empty fields.
//
// These options can follow the name:
//
//	split    Commas and spaces also separate a slice's values.
//	once     Two values that are not empty are an error.
//	bare     A name with no value counts as given: a bool is true, and a pointer points to zero.
//	lenient  A bool is true for the text "true", and false for any other.
//	integer  A float64 is described as an integer, but 10.0 and 1e1 are taken too.
package params

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// ErrInvalid marks an error in a request's parameters. The error's text names the parameter.
var ErrInvalid = errors.New("invalid parameter")

type invalidError struct{ error }

func (invalidError) Is(target error) bool { return target == ErrInvalid }

func invalid(name, format string, args ...any) error {
	return invalidError{fmt.Errorf("%s: %s", name, fmt.Sprintf(format, args...))}
}

// Place is the part of a request that carries a parameter. It is also the key of the field's tag.
type Place string

// The places.
const (
	Path   Place = "path"
	Query  Place = "query"
	Header Place = "header"
)

// largestFloat bounds a float64 that declares no bounds, so that none is NaN or
// infinite, and any can be a time in microseconds.
const largestFloat = 1e9

// Param is one field of a struct as a parameter.
type Param struct {
	Name  string
	In    Place
	Field reflect.StructField
	// Integer is the option of that name.
	Integer bool

	split, once, bare, lenient bool
	// minimum and maximum bound a number. They are infinite where it has no bound.
	minimum, maximum float64
}

// Of returns the parameters of a struct type, in the order of its fields. It
// panics if a tag is malformed.
func Of(t reflect.Type) []Param {
	var all []Param
	for _, field := range reflect.VisibleFields(t) {
		for _, place := range []Place{Path, Query, Header} {
			if tag, ok := field.Tag.Lookup(string(place)); ok {
				all = append(all, parseTag(field, place, tag))
			}
		}
	}
	return all
}

func parseTag(field reflect.StructField, place Place, tag string) Param {
	words := strings.Split(tag, ",")
	p := Param{Name: words[0], In: place, Field: field}
	for _, option := range words[1:] {
		switch option {
		case "split":
			p.split = true
		case "once":
			p.once = true
		case "bare":
			p.bare = true
		case "lenient":
			p.lenient = true
		case "integer":
			p.Integer = true
		default:
			panic(fmt.Sprintf("the field %s has the unknown option %q", field.Name, option))
		}
	}
	widest := math.Inf(1)
	if p.kind() == reflect.Float64 {
		widest = largestFloat
	}
	p.minimum = parseBound(field, "minimum", -widest)
	p.maximum = parseBound(field, "maximum", widest)
	return p
}

func parseBound(field reflect.StructField, key string, fallback float64) float64 {
	text, ok := field.Tag.Lookup(key)
	if !ok {
		return fallback
	}
	bound, err := strconv.ParseFloat(text, 64)
	if err != nil {
		panic(fmt.Sprintf("the %s of the field %s: %v", key, field.Name, err))
	}
	return bound
}

// kind returns the kind of the field, or of what it points to.
func (p Param) kind() reflect.Kind {
	if p.Field.Type.Kind() == reflect.Pointer {
		return p.Field.Type.Elem().Kind()
	}
	return p.Field.Type.Kind()
}
