package export

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tacho-telemetry/tacho/internal/session"
)

// This file makes a column of each scalar in the sessions' metadata.

const (
	// metaPrefix comes before a key in the name of its column, and metaParameter in a request.
	metaPrefix    = "meta_"
	metaParameter = "meta."

	// A key beyond these limits gets no column.
	maxMetaColumns  = 200
	maxMetaKeyBytes = 100
)

// metaColumn is the column of one key.
type metaColumn struct {
	column
	key string
}

// metaKeys gathers the keys of some sessions. The zero value is empty.
type metaKeys struct {
	kinds map[string]kind
	// mixed has the keys whose values are of several kinds, which are all written as text.
	mixed map[string]bool
	// overLimit is the first key that was left out, cut short if it is long.
	overLimit string
}

// add takes a session's scalars. The keys in wanted count whatever the limits say.
func (m *metaKeys) add(scalars map[string]session.Scalar, wanted []string) {
	if m.kinds == nil {
		m.kinds = map[string]kind{}
		m.mixed = map[string]bool{}
	}
	for _, key := range slices.Sorted(maps.Keys(scalars)) {
		found := kindOf(scalars[key])
		known, isKnown := m.kinds[key]
		fits := len(m.kinds) < maxMetaColumns && len(key) <= maxMetaKeyBytes
		switch {
		case isKnown && known != found:
			m.kinds[key] = text
			m.mixed[key] = true
		case isKnown, fits, slices.Contains(wanted, key):
			m.kinds[key] = found
		case m.overLimit == "":
			m.overLimit = fmt.Sprintf("%.40q", key)
		}
	}
}

func kindOf(scalar session.Scalar) kind {
	switch scalar.Value.(type) {
	case float64:
		return number
	case bool:
		return boolean
	}
	return text
}

// metaColumns returns a column for each key, in the order of the keys.
//
// DuckDB and Spark take names that differ only in case for one name. So of such keys, only the
// one that sorts last keeps its name, and that is the one in lower case. The others get a number.
func metaColumns(kinds map[string]kind) []metaColumn {
	var columns []metaColumn
	owners := map[string]string{} // the key that has each name, by the name in lower case
	for _, key := range slices.Sorted(maps.Keys(kinds)) {
		name := metaPrefix + strings.Map(printable, key)
		columns = append(columns, metaColumn{column: optional(name, kinds[key]), key: key})
		owners[strings.ToLower(name)] = key
	}
	for i, c := range columns {
		name := c.name
		for n := 2; owners[strings.ToLower(name)] != c.key; n++ {
			name = fmt.Sprintf("%s_%d", c.name, n)
			owners[strings.ToLower(name)] = cmp.Or(owners[strings.ToLower(name)], c.key)
		}
		columns[i].name = name
	}
	return columns
}

// printable replaces a control character, at which some readers cut a name short.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return '_'
	}
	return r
}

// warnings tells of the columns that are not simply their key's.
func (m *metaKeys) warnings(columns []metaColumn) []string {
	var warnings []string
	for _, c := range columns {
		if c.name != metaPrefix+c.key {
			warnings = append(warnings, fmt.Sprintf(
				"the metadata %q is in the column %s, so that every reader can tell the columns apart", c.key, c.name))
		}
		if m.mixed[c.key] {
			warnings = append(warnings, fmt.Sprintf(
				"the metadata %q is not of one type in all the sessions, so its column is text", c.key))
		}
	}
	return warnings
}

// limitWarnings tells of the keys that have no column, if there are any.
func (m *metaKeys) limitWarnings() []string {
	if m.overLimit == "" {
		return nil
	}
	return []string{fmt.Sprintf("some metadata, such as %s, has no column: the limit is %d keys of %d bytes each",
		m.overLimit, maxMetaColumns, maxMetaKeyBytes)}
}

// scalars writes a cell for each column.
func (r *rowWriter) scalars(columns []metaColumn, scalars map[string]session.Scalar) {
	for _, c := range columns {
		r.scalar(c.column, scalars[c.key])
	}
}

// scalar writes the zero Scalar as null.
func (r *rowWriter) scalar(c column, scalar session.Scalar) {
	switch {
	case scalar.Value == nil:
		r.null()
	case c.kind == text:
		r.text(scalar.Text)
	case c.kind != kindOf(scalar):
		r.fail(changedError(r.sessionID, c.name))
		r.null()
	case c.kind == number:
		r.number(scalar.Value.(float64))
	default:
		r.boolean(scalar.Value.(bool))
	}
}

// changedError is for a value that does not fit the column that was planned for it.
func changedError(id, column string) error {
	return fmt.Errorf("the type of %s in the session %s has changed since the export began: run it again", column, id)
}
