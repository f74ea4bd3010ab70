package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file finds out which extras there are.

const (
	// MaxExtraColumns bounds the own measures in a table, and the keys of metadata too.
	// Sessions may share none of those, and a table would then grow as their square.
	MaxExtraColumns = 500

	// These bound the suggestions for a filter of metadata.
	maxSuggestedKeys   = 50
	maxSuggestedValues = 20
	maxSuggestedBytes  = 80
)

// hopQuery gives in order each distinct value of a column of extras, in the rows that meet
// a condition. It hops from one value to the next in an index, and reads no duplicates.
func hopQuery(column, index, condition string, limit int) string {
	least := fmt.Sprintf("SELECT min(%s) FROM extras INDEXED BY %s WHERE %s", column, index, condition)
	return fmt.Sprintf(`
		WITH RECURSIVE hop(v) AS (
			SELECT (%s)
			UNION ALL
			SELECT (%[1]s AND %s > v) FROM hop WHERE v IS NOT NULL
		)
		SELECT v FROM hop WHERE v IS NOT NULL LIMIT %d`, least, column, limit)
}

// Measures returns the built-in measures, and then those that any session's rules define,
// by name. Each Name is a field of a Row. Where sessions differ on a unit, it is empty.
func (c *Catalog) Measures(ctx context.Context) ([]perf.Definition, error) {
	var measures []perf.Definition
	for _, m := range builtInMeasures {
		measures = append(measures, perf.Definition{Name: m.Name, Unit: m.Unit, Label: m.Label, Count: m.Count})
	}
	rows, err := c.ownMeasureRows(ctx)
	if err != nil {
		return nil, err
	}
	for _, cells := range rows {
		own := perf.Definition{Name: fmt.Sprint(cells[0]), Label: fmt.Sprint(cells[3])}
		if cells[1] == cells[2] {
			own.Unit = fmt.Sprint(cells[1])
		}
		measures = append(measures, own)
	}
	return measures, nil
}

// ownMeasureRows returns each one's field, its least and its greatest unit, and a label.
func (c *Catalog) ownMeasureRows(ctx context.Context) ([][]any, error) {
	if access.ScopeOf(ctx).IsLimited() {
		return c.seenExtras(ctx, ownMeasureKind, "field, min(unit), max(unit), min(label)", "field", maxChoices)
	}
	const ofField = " FROM extras INDEXED BY own_measures WHERE text IS NULL AND field = v)"
	query := "SELECT v, (SELECT min(unit)" + ofField + ", (SELECT max(unit)" + ofField + ", (SELECT label" + ofField +
		" FROM (" + hopQuery("field", "own_measures", ownMeasureKind.condition, maxChoices) + ")"
	return c.selectCells(ctx, statement{text: query})
}

// seenExtras groups the extras of one kind in the sessions of a limited scope. Those are
// few, so it reads them all, where the queries for every session hop along an index.
func (c *Catalog) seenExtras(ctx context.Context, kind extraKind, columns, groupBy string, limit int) ([][]any, error) {
	seen, err := c.everySeen(ctx)
	if err != nil {
		return nil, err
	}
	return c.selectRows(ctx, seen.where(kind.condition), projection{
		columns:     columns,
		extrasIndex: kind.index,
		suffix:      fmt.Sprintf("GROUP BY %s ORDER BY %[1]s LIMIT %d", groupBy, limit),
	})
}

// MetadataChoices returns some of the KEY=VALUE pairs that there are, in order, to suggest for a filter.
func (c *Catalog) MetadataChoices(ctx context.Context) ([]string, error) {
	rows, err := c.metadataRows(ctx)
	if err != nil {
		return nil, err
	}
	var pairs []string
	for _, cells := range rows {
		key := strings.TrimPrefix(fmt.Sprint(cells[0]), MetaPrefix)
		pair := key + "=" + ScalarText(extraValueOf(cells[1]))
		if len(pair) <= maxSuggestedBytes && !strings.Contains(key, "=") && !slices.Contains(pairs, pair) {
			pairs = append(pairs, pair)
		}
	}
	return pairs, nil
}

// metadataRows returns some fields of the metadata, each with some of its values.
func (c *Catalog) metadataRows(ctx context.Context) ([][]any, error) {
	if access.ScopeOf(ctx).IsLimited() {
		return c.seenExtras(ctx, metadataKind, "field, value", "field, value", maxSuggestedKeys*maxSuggestedValues)
	}
	query := hopQuery("field", "metadata_keys", metadataKind.condition, maxSuggestedKeys)
	fields, err := c.selectTexts(ctx, statement{text: query})
	if err != nil {
		return nil, err
	}
	var all [][]any
	for _, field := range fields {
		values := statement{hopQuery("value", "extras_by_value", "field = ?1", maxSuggestedValues), []any{field}}
		rows, err := c.selectCells(ctx, values)
		if err != nil {
			return nil, err
		}
		for _, cells := range rows {
			all = append(all, []any{field, cells[0]})
		}
	}
	return all, nil
}

// checkExtra returns an error about sort unless some session has the field.
func (c *Catalog) checkExtra(ctx context.Context, field string) error {
	seen, err := c.everySeen(ctx)
	if err != nil {
		return err
	}
	anyOne := projection{columns: "1", extrasIndex: "extras_by_value", suffix: "LIMIT 1"}
	found, err := c.selectRows(ctx, seen.where("field = ?", field), anyOne)
	if err != nil || len(found) > 0 {
		return err
	}
	extras, _, err := c.ExtraColumns(ctx, Filter{})
	if err != nil {
		return err
	}
	known := append(SortKeys(), columnNames(extras)...)
	return badParam("sort", "there is no field %.40q%s", field, hint.Nearest(field, known))
}

// ExtraColumns returns the fields beside the SessionColumns that the sessions of a filter
// have: their rules' own measures and then their metadata, each by name. Of either kind it
// keeps the MaxExtraColumns that most sessions have, and counts those that it leaves out.
func (c *Catalog) ExtraColumns(ctx context.Context, f Filter) (columns []Column, leftOut int, err error) {
	chosen, err := c.choose(ctx, f)
	if err != nil {
		return nil, 0, err
	}
	for _, kind := range []extraKind{ownMeasureKind, metadataKind} {
		fields, others, err := c.commonestFields(ctx, chosen, kind)
		if err != nil {
			return nil, 0, err
		}
		for _, field := range fields {
			columns = append(columns, Column{field, kind.columnType})
		}
		leftOut += others
	}
	return columns, leftOut, nil
}

// ownMeasuresOf returns the fields of the measures that the rules of some sessions define.
func (c *Catalog) ownMeasuresOf(ctx context.Context, chosen selection) ([]string, error) {
	fields, _, err := c.commonestFields(ctx, chosen, ownMeasureKind)
	return fields, err
}

// extraKind tells the rows of one kind of extra from the others.
type extraKind struct {
	condition, index string
	columnType       ColumnType
}

var (
	ownMeasureKind = extraKind{condition: "text IS NULL", index: "own_measures", columnType: Number}
	metadataKind   = extraKind{condition: "text IS NOT NULL", index: "metadata_keys", columnType: Scalar}
)

func (c *Catalog) commonestFields(
	ctx context.Context, chosen selection, kind extraKind,
) (fields []string, leftOut int, err error) {
	rows, err := c.selectRows(ctx, chosen.where(kind.condition), projection{
		columns:     "field, count(*) OVER ()",
		extrasIndex: kind.index,
		suffix:      fmt.Sprintf("GROUP BY field ORDER BY count(*) DESC, field LIMIT %d", MaxExtraColumns),
	})
	if err != nil || len(rows) == 0 {
		return nil, 0, err
	}
	all, _ := rows[0][1].(int64)
	fields = firstColumn(rows)
	slices.Sort(fields)
	return fields, int(all) - len(fields), nil
}
