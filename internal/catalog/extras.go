package catalog

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// An extra is a field that only some sessions have: a scalar of the metadata, or a
// measure that a rules file defines. Each is a row of the table extras.

// MetaPrefix starts the name of the field for a key of the metadata.
const MetaPrefix = "meta_"

// extrasSchema has these columns:
//
//	field    the name of the field in a Row
//	session  the session's id, by which equal values are sorted
//	value    a number, a text, a truthValue, or null for a measure that is unavailable
//	text     what groups of metadata compare; null for a measure
//	unit     a measure's, as is label
const extrasSchema = `
	CREATE TABLE extras (n INTEGER, field, session, value, text, unit, label, PRIMARY KEY (n, field)) WITHOUT ROWID;
	CREATE INDEX extras_by_value ON extras (field, value, session);
	CREATE INDEX own_measures ON extras (field, unit) WHERE text IS NULL;
	CREATE INDEX metadata_keys ON extras (field) WHERE text IS NOT NULL;
`

// extra is the part of a row of that table that differs within a session.
type extra struct {
	field       string
	value, text any
	unit, label string
}

// extraCell returns the SQL for a column of one of a session's extras. Its one argument is the field.
func extraCell(column string) string {
	return "(SELECT " + column + " FROM extras WHERE extras.n = sessions.n AND field = ?)"
}

// truthValue is how true and false are stored. SQLite has no type for them, and
// as numbers they would equal 1 and 0.
func truthValue(truth bool) []byte { return []byte(strconv.FormatBool(truth)) }

// extraValueOf turns a cell of the column value into what a Row has.
func extraValueOf(cell any) any {
	if truth, ok := cell.([]byte); ok {
		return string(truth) == "true"
	}
	return cell
}

// ScalarText writes a value of a Scalar column as a filter takes it.
func ScalarText(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// addExtras gives each row the extras of its session. The rows are by their number n.
func addExtras(ctx context.Context, db querier, rows map[int64]Row) error {
	var numbers []any
	for n := range rows {
		numbers = append(numbers, n)
	}
	query := "SELECT n, field, value FROM extras WHERE n IN (" + placeholders(len(numbers)) + ")"
	extras, err := statement{query, numbers}.rows(ctx, db)
	if err != nil {
		return err
	}
	for _, cells := range extras {
		n, _ := cells[0].(int64)
		field, _ := cells[1].(string)
		rows[n][field] = extraValueOf(cells[2])
	}
	return nil
}

// extrasOf returns a session's metadata and its rules' own measures.
func extrasOf(summary *session.Result) []extra {
	var extras []extra
	for key, scalar := range session.Scalars(summary.Session.Metadata) {
		value := scalar.Value
		if truth, ok := value.(bool); ok {
			value = truthValue(truth)
		}
		extras = append(extras, extra{field: MetaPrefix + key, value: value, text: scalar.Text})
	}
	if summary.Performance == nil {
		return extras
	}
	for _, scalar := range summary.Performance.Scalars()[len(builtInMeasures):] {
		extras = append(extras, extra{
			field: ownMeasureField(scalar.Name),
			value: measureCell(scalar),
			unit:  scalar.Unit,
			label: scalar.Label,
		})
	}
	return extras
}

// ownMeasureField returns the field for a measure that a rules file defines. That is
// its name, unless the name could be taken for another field.
func ownMeasureField(name string) string {
	const prefix = "measure_"
	isTaken := isSessionColumn(name) || name == dateAlias || name == AllMeasures
	if isTaken || strings.HasPrefix(name, MetaPrefix) || strings.HasPrefix(name, prefix) {
		return prefix + name
	}
	return name
}

func measureCell(scalar perf.Scalar) any {
	switch {
	case scalar.Value == nil:
		return nil
	case scalar.Count:
		return int64(*scalar.Value)
	}
	return *scalar.Value
}

// whereMetadata adds the conditions of a filter's KEY=VALUE pairs.
func (s selection) whereMetadata(pairs []string) (selection, error) {
	var keys []string
	values := map[string][]any{}
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return selection{}, badParam("meta", "%.40q is not KEY=VALUE", pair)
		}
		if values[key] == nil {
			keys = append(keys, key)
		}
		values[key] = append(values[key], valuesWrittenAs(text)...)
	}
	for _, key := range keys {
		query := "SELECT n FROM extras INDEXED BY extras_by_value" +
			" WHERE field = ? AND value IN (" + placeholders(len(values[key])) + ")"
		args := append([]any{MetaPrefix + key}, values[key]...)
		// The + keeps SQLite from making this condition its plan.
		s = s.where("+n IN ("+query+")", args...)
		s = s.withShortcut(query, args...)
	}
	return s, nil
}

// valuesWrittenAs returns the stored values that a filter's text stands for: that
// very text, and the number or the truth value that it spells.
func valuesWrittenAs(text string) []any {
	values := []any{text}
	scalar, _ := session.ParseScalar(text)
	switch value := scalar.Value.(type) {
	case float64:
		values = append(values, value)
	case bool:
		values = append(values, truthValue(value))
	}
	return values
}
