package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/tacho-telemetry/tacho"
)

// value is one JSON value with no space around it, from a text that
// encoding/json has found valid. Walking it allocates nothing.
type value []byte

func (v value) null() bool { return string(v) == "null" }

func (v value) isNot(what string) error { return fmt.Errorf("%.40s is not %s", []byte(v), what) }

// next splits off the first value in text, after any spaces and separator. It
// returns nil at the end of an array or object.
func next(text []byte) (v value, rest []byte) {
	text = bytes.TrimLeft(text, " \t\r\n,:")
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted:
			if c == '\\' {
				i++
			}
			quoted = c != '"'
		case c == '"':
			quoted = true
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			if depth--; depth < 0 {
				return nonEmpty(text[:i]), text[i:]
			}
		case depth == 0 && (c == ',' || c == ':' || c <= ' '):
			return text[:i], text[i:]
		}
	}
	return nonEmpty(text), nil
}

func nonEmpty(v value) value {
	if len(v) == 0 {
		return nil
	}
	return v
}

// members visits an object. A member that is null counts as absent.
func (v value) members(visit func(key string, v value) error) error {
	if v[0] != '{' {
		return v.isNot("an object")
	}
	for key, rest := next(v[1:]); key != nil; key, rest = next(rest) {
		var member value
		var name string
		if member, rest = next(rest); member.null() || key.text(&name) != nil {
			continue // no known key is too long to read
		}
		if err := visit(name, member); err != nil {
			return in(name, err)
		}
	}
	return nil
}

// list reads an array of at most limit elements.
func list[T any](v value, to *[]T, limit int, decode func(value, *T) error) error {
	if v[0] != '[' {
		return v.isNot("a list")
	}
	*to = nil
	for element, rest := next(v[1:]); element != nil; element, rest = next(rest) {
		if err := add(to, limit, func(e *T) error { return decode(element, e) }); err != nil {
			return err
		}
	}
	return nil
}

func (v value) text(to *string) error {
	switch {
	case v[0] != '"':
		return v.isNot("text")
	case len(v) > 6*tacho.MaxText+2: // an escape takes up to 6 bytes
		return overLimit(tacho.MaxText)
	case bytes.IndexByte(v, '\\') < 0:
		*to = string(v[1 : len(v)-1])
		return nil
	}
	return json.Unmarshal(v, to)
}

// scalar reads text, and takes a number or a boolean as it is spelled.
func (v value) scalar(to *string) error {
	if v[0] == '"' || v[0] == '[' || v[0] == '{' || len(v) > tacho.MaxText {
		return v.text(to)
	}
	*to = string(v)
	return nil
}

func (v value) bool(to *bool) error {
	if *to = string(v) == "true"; !*to && string(v) != "false" {
		return v.isNot("true or false")
	}
	return nil
}

func (v value) number(to *float64) (err error) {
	if len(v) <= tacho.MaxText {
		if *to, err = strconv.ParseFloat(string(v), 64); err == nil {
			return nil
		}
	}
	return v.isNot("a finite number")
}

// sample reads a channel's value, which may be missing.
func (v value) sample(to *float64) error {
	if v.null() || string(v) == `"NaN"` {
		*to = math.NaN()
		return nil
	}
	return v.number(to)
}

// int also takes the quotes that Protocol Buffers' JSON puts around an int64.
func (v value) int(to *int64) error {
	var f float64
	if digits := value(bytes.Trim(v, `"`)); digits.number(&f) != nil || f != math.Trunc(f) || math.Abs(f) > 1<<53 {
		return v.isNot("a whole number")
	}
	*to = int64(f)
	return nil
}

func (v value) time(to *tacho.Micros) error { return v.int((*int64)(to)) }
