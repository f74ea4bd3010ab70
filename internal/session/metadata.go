package session

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// Scalar is one text, number or truth value at the top level of a session's metadata.
type Scalar struct {
	// Text is what filters and groups compare. Every spelling of a number, such as
	// 2 and 2.0, has the same one, and that is the Text of "2" too.
	Text string
	// Value is a string, a float64 or a bool.
	Value any
}

// Scalars returns the scalars of some metadata, by key. Null, lists and objects are
// none, and metadata that is not an object has none.
func Scalars(metadata json.RawMessage) map[string]Scalar {
	var members map[string]any
	decoder := json.NewDecoder(bytes.NewReader(metadata))
	decoder.UseNumber()
	if err := decoder.Decode(&members); err != nil {
		return nil
	}
	scalars := make(map[string]Scalar, len(members))
	for key, member := range members {
		if scalar, ok := scalarOf(member); ok {
			scalars[key] = scalar
		}
	}
	return scalars
}

// ParseScalar returns the scalar that some JSON is, and false if it is none or is not JSON.
func ParseScalar(text string) (Scalar, bool) {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return Scalar{}, false
	}
	return scalarOf(value)
}

func scalarOf(decoded any) (Scalar, bool) {
	switch value := decoded.(type) {
	case string:
		return Scalar{Text: value, Value: value}, true
	case bool:
		return Scalar{Text: strconv.FormatBool(value), Value: value}, true
	case json.Number:
		return numberScalar(value), true
	}
	return Scalar{}, false
}

// numberScalar keeps a number as text if a float64 may not hold it, as with a long id.
func numberScalar(number json.Number) Scalar {
	const leastInexact = 1 << 53
	value, err := number.Float64()
	if err != nil || math.Abs(value) >= leastInexact {
		return Scalar{Text: number.String(), Value: number.String()}
	}
	if value == 0 {
		value = 0 // and not -0
	}
	return Scalar{Text: strconv.FormatFloat(value, 'f', -1, 64), Value: value}
}
