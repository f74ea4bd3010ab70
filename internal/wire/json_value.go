package wire

// This file reads JSON values, and knows nothing of the batch's schema.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tacho-telemetry/tacho"
)

// jsonOptions accept what encoding/json does. Batches are stored as they came and
// are decoded again, so these can never become stricter.
var jsonOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// jsonReader reads a text in place. jsontext does not copy from a bytes.Buffer,
// so each value that it returns is a part of the text, and stays valid.
type jsonReader struct {
	jsontext.Decoder
	text bytes.Buffer
}

// jsonReaders saves making a reader for each object, of which a batch may have 200,000.
var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

func newJSONReader(text []byte) *jsonReader {
	r := jsonReaders.Get().(*jsonReader)
	r.text = *bytes.NewBuffer(text)
	r.Reset(&r.text, jsonOptions...)
	return r
}

// release returns the reader to the pool, where it must not keep the text alive.
func (r *jsonReader) release() {
	r.text = bytes.Buffer{}
	r.Reset(&r.text)
	jsonReaders.Put(r)
}

// jsonValue is the text of one JSON value, with no space around it. Each method
// that takes a pointer decodes the value into it.
type jsonValue []byte

func (v jsonValue) kind() jsontext.Kind { return jsontext.Value(v).Kind() }

func (v jsonValue) isNull() bool { return string(v) == "null" }

// isNot returns the error for a value of the wrong kind.
func (v jsonValue) isNot(wanted string) error {
	return fmt.Errorf("%.40s is not %s", []byte(v), wanted)
}

// eachRawMember visits every member of an object, with its name still in quotes.
// If the text is not valid JSON, it visits the members before the fault.
func (v jsonValue) eachRawMember(visit func(name, member jsonValue) error) error {
	if v.kind() != '{' {
		return v.isNot("an object")
	}
	r := newJSONReader(v)
	defer r.release()
	if _, err := r.ReadToken(); err != nil {
		return err
	}
	for r.PeekKind() != '}' {
		name, err := r.ReadValue()
		if err != nil {
			return err
		}
		member, err := r.ReadValue()
		if err != nil {
			return err
		}
		if err := visit(jsonValue(name), jsonValue(member)); err != nil {
			return err
		}
	}
	return nil
}

// eachMember visits the members of an object, and puts a member's name into the
// error that visit returns for it. A member that is null counts as absent.
func (v jsonValue) eachMember(visit func(name string, member jsonValue) error) error {
	return v.eachRawMember(func(quotedName, member jsonValue) error {
		if member.isNull() || len(quotedName) > maxQuotedText { // No known name is that long.
			return nil
		}
		name := quotedName.unquoted()
		return inField(name, visit(name, member))
	})
}

// decodeList replaces a list with the elements of an array, of which there may be at most limit.
func decodeList[T any](v jsonValue, list *[]T, limit int, decode func(jsonValue, *T) error) error {
	if v.kind() != '[' {
		return v.isNot("a list")
	}
	*list = nil
	r := newJSONReader(v)
	defer r.release()
	if _, err := r.ReadToken(); err != nil {
		return err
	}
	for r.PeekKind() != ']' {
		element, err := r.ReadValue()
		if err != nil {
			return err
		}
		err = appendDecoded(list, limit, func(to *T) error { return decode(jsonValue(element), to) })
		if err != nil {
			return err
		}
	}
	return nil
}

// maxQuotedText is the longest that a text within its limit can be in JSON, with
// every byte escaped. The exact limit is checked when the batch is validated.
const maxQuotedText = tacho.MaxText*len(`\u0000`) + len(`""`)

func (v jsonValue) text(to *string) error {
	if v.kind() != '"' {
		return v.isNot("text")
	}
	if len(v) > maxQuotedText {
		return overLimit(tacho.MaxText)
	}
	*to = v.unquoted()
	return nil
}

// unquoted returns the text of a string. Invalid UTF-8 stays as it is, for the
// batch's validation to refuse, but in a string with escapes it becomes U+FFFD.
func (v jsonValue) unquoted() string {
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, v) // The string is well-formed, so an error only reports a U+FFFD.
	return string(text)
}

// scalar reads text, and takes a number or a boolean as it is spelled.
func (v jsonValue) scalar(to *string) error {
	if v.kind() == '"' {
		return v.text(to)
	}
	if v.kind() == '[' || v.kind() == '{' || len(v) > tacho.MaxText {
		return v.isNot("text")
	}
	*to = string(v)
	return nil
}

func (v jsonValue) bool(to *bool) error {
	switch string(v) {
	case "true":
		*to = true
	case "false":
		*to = false
	default:
		return v.isNot("true or false")
	}
	return nil
}

func (v jsonValue) number(to *float64) error {
	number, ok := parseFloat(v)
	if !ok {
		return v.isNot("a finite number")
	}
	*to = number
	return nil
}

// parseFloat refuses a long text unread, since parsing it would copy it.
func parseFloat(text []byte) (float64, bool) {
	if len(text) > tacho.MaxText {
		return 0, false
	}
	number, err := strconv.ParseFloat(string(text), 64)
	return number, err == nil
}

// sample reads a channel's value, which may be missing.
func (v jsonValue) sample(to *float64) error {
	if v.isNull() || string(v) == `"NaN"` {
		*to = math.NaN()
		return nil
	}
	return v.number(to)
}

// maxExactInt is the size up to which a double holds every whole number.
const maxExactInt = 1 << 53

// int also takes 1e3 and 1.0, and the quotes that Protocol Buffers' JSON puts around an int64.
func (v jsonValue) int(to *int64) error {
	number, ok := parseFloat(bytes.Trim(v, `"`))
	if !ok || number != math.Trunc(number) || math.Abs(number) > maxExactInt {
		return v.isNot("a whole number")
	}
	*to = int64(number)
	return nil
}

func (v jsonValue) micros(to *tacho.Micros) error { return v.int((*int64)(to)) }

func (v jsonValue) timestamp(to *time.Time) error {
	const wanted = "a time with its zone, such as 2026-01-05T09:00:00Z"
	var text string
	if err := v.text(&text); err != nil {
		return v.isNot(wanted)
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return v.isNot(wanted)
	}
	*to = t.UTC().Truncate(time.Microsecond)
	return nil
}

func (v jsonValue) metadata(to *json.RawMessage) error {
	canonical, err := Metadata(v)
	if err != nil {
		return err
	}
	*to = canonical
	return nil
}
