package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Grouping is what sessions are summed up by.
type Grouping string

// The groupings. All gives one row.
const (
	All        Grouping = "all"
	ByDriver   Grouping = "driver"
	ByScenario Grouping = "scenario"
	ByRig      Grouping = "rig"
	ByDay      Grouping = "day"
	ByFault    Grouping = "fault"
)

// Groupings lists every Grouping.
var Groupings = []Grouping{All, ByDriver, ByScenario, ByRig, ByDay, ByFault}

// Table is an aggregate.
type Table struct {
	Columns []Column
	Items   []Row
}

// totals are the columns that follow the key in every aggregate but that by
// fault, each with its SQL.
var totals = []struct {
	Column
	sql string
}{
	{Column{"sessions", Integer}, "count(*)"},
	{Column{"passed", Integer}, "count(*) FILTER (WHERE verdict = 'passed')"},
	{Column{"failed", Integer}, "count(*) FILTER (WHERE verdict = 'failed')"},
	{Column{"pass_rate", Number}, "NULL"}, // sumTotals works it out, over the sessions with a verdict.
	{Column{"mean_score", Number}, "round(avg(score), 6)"},
	{Column{"mean_reaction_time_s", Number}, "round(avg(reaction_time_s), 6)"},
	{Column{"distance_m", Number}, "round(sum(distance_m), 3)"},
	{Column{"faults", Integer}, "sum(faults)"},
	{Column{"mixed_rules", Boolean}, "coalesce(min(nullif(rules_id, '')) != max(rules_id), 0)"},
}

// faultColumns are those of the aggregate by fault.
var faultColumns = []Column{
	{"fault", Text},       // the kind
	{"faults", Integer},   // how many there were
	{"sessions", Integer}, // how many sessions had any
	{"checked", Integer},  // how many sessions were checked for the kind
	{"share", Number},     // sessions, as a share of checked
}

// Columns returns the columns of an aggregate by the grouping.
func (g Grouping) Columns() []Column {
	if g == ByFault {
		return faultColumns
	}
	var columns []Column
	if g != All {
		columns = append(columns, Column{string(g), Text})
	}
	for _, total := range totals {
		columns = append(columns, total.Column)
	}
	return columns
}

// Aggregate sums up the sessions that a filter chooses.
func (c *Catalog) Aggregate(ctx context.Context, by Grouping, f Filter) (Table, error) {
	chosen, err := f.selection(c.zone)
	if err != nil {
		return Table{}, err
	}
	switch by {
	case All, ByDriver, ByScenario, ByRig, ByDay:
		return c.sumTotals(ctx, by, chosen)
	case ByFault:
		return c.sumFaults(ctx, chosen)
	}
	return Table{}, badParam("by", "%.40q is not driver, scenario, rig, day, fault or all", by)
}

func (c *Catalog) sumTotals(ctx context.Context, by Grouping, chosen selection) (Table, error) {
	var expressions []string
	for _, total := range totals {
		expressions = append(expressions, total.sql)
	}
	// With no groups, any index that carries the totals will do.
	p := projection{columns: strings.Join(expressions, ", "), index: chosen.sumIndex("scenario")}
	if by != All {
		key := string(by)
		p = projection{columns: key + ", " + p.columns, index: chosen.sumIndex(key), suffix: "GROUP BY 1 ORDER BY 1"}
	}
	rows, err := c.selectRows(ctx, chosen, p)
	if err != nil {
		return Table{}, err
	}
	table := Table{Columns: by.Columns(), Items: []Row{}}
	for _, cells := range rows {
		row := rowOf(table.Columns, cells)
		if judged := row.Int("passed") + row.Int("failed"); judged > 0 {
			row["pass_rate"] = float64(row.Int("passed")) / float64(judged)
		}
		table.Items = append(table.Items, row)
	}
	return table, nil
}

// sumFaults lists the kinds that were checked, those in the most sessions first.
func (c *Catalog) sumFaults(ctx context.Context, chosen selection) (Table, error) {
	foundGroups, err := groupByJSON[map[string]int64](ctx, c, chosen, "found")
	if err != nil {
		return Table{}, err
	}
	checkedGroups, err := groupByJSON[[]string](ctx, c, chosen, "checked")
	if err != nil {
		return Table{}, err
	}

	// Each of these counts is by kind.
	faults := map[string]int64{}
	sessions := map[string]int64{}
	checked := map[string]int64{}
	for _, group := range foundGroups {
		for kind, count := range group.value {
			faults[kind] += group.sessions * count
			sessions[kind] += group.sessions
		}
	}
	for _, group := range checkedGroups {
		for _, kind := range group.value {
			checked[kind] += group.sessions
		}
	}

	kinds := slices.SortedFunc(maps.Keys(checked), func(a, b string) int {
		return cmp.Or(cmp.Compare(sessions[b], sessions[a]), cmp.Compare(a, b))
	})
	table := Table{Columns: faultColumns, Items: []Row{}}
	for _, kind := range kinds {
		table.Items = append(table.Items, Row{
			"fault":    kind,
			"faults":   faults[kind],
			"sessions": sessions[kind],
			"checked":  checked[kind],
			"share":    float64(sessions[kind]) / float64(checked[kind]),
		})
	}
	return table, nil
}

// jsonGroup counts the sessions that have one value in a column of JSON.
type jsonGroup[T any] struct {
	value    T
	sessions int64
}

func groupByJSON[T any](ctx context.Context, c *Catalog, chosen selection, column string) ([]jsonGroup[T], error) {
	counted := projection{columns: column + ", count(*)", index: chosen.sumIndex(column), suffix: "GROUP BY 1"}
	rows, err := c.selectRows(ctx, chosen, counted)
	if err != nil {
		return nil, err
	}
	groups := make([]jsonGroup[T], len(rows))
	for i, cells := range rows {
		text, _ := cells[0].(string)
		_ = json.Unmarshal([]byte(text), &groups[i].value) // cellsOf wrote it.
		groups[i].sessions, _ = cells[1].(int64)
	}
	return groups, nil
}
