package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// faultColumns follow the other keys in an aggregate by fault.
var faultColumns = []Column{
	{"fault", Text},       // the kind
	{"faults", Integer},   // how many there were
	{"sessions", Integer}, // how many sessions had any
	{"checked", Integer},  // how many sessions were checked for the kind
	{"share", Number},     // sessions, as a share of checked
}

// faultTally is one group's counts, each by the kind of fault.
type faultTally struct {
	keys                      []any
	faults, sessions, checked map[string]int64
}

// sumFaults lists the kinds that were checked in each group, those in the most sessions first.
func (c *Catalog) sumFaults(ctx context.Context, g groups, chosen selection) (Table, error) {
	foundGroups, err := groupByJSON[map[string]int64](ctx, c, g, chosen, "found")
	if err != nil {
		return Table{}, err
	}
	checkedGroups, err := groupByJSON[[]string](ctx, c, g, chosen, "checked")
	if err != nil {
		return Table{}, err
	}

	var inOrder []*faultTally
	tallies := map[string]*faultTally{}
	tallyOf := func(keys []any) *faultTally {
		name := groupName(keys)
		if tallies[name] == nil {
			tallies[name] = &faultTally{keys, map[string]int64{}, map[string]int64{}, map[string]int64{}}
			inOrder = append(inOrder, tallies[name])
		}
		return tallies[name]
	}
	for _, group := range foundGroups {
		tally := tallyOf(group.keys)
		for kind, count := range group.value {
			tally.faults[kind] += group.sessions * count
			tally.sessions[kind] += group.sessions
		}
	}
	for _, group := range checkedGroups {
		tally := tallyOf(group.keys)
		for _, kind := range group.value {
			tally.checked[kind] += group.sessions
		}
	}

	table := Table{Columns: slices.Concat(g.keyColumns(), faultColumns), Items: []Row{}}
	for _, tally := range inOrder {
		table.Items = append(table.Items, tally.rows(table.Columns)...)
	}
	return table, nil
}

// groupName returns a text that is the same for keys which compare as equal, as 2 and "2" do.
func groupName(keys []any) string {
	texts := make([]*string, len(keys))
	for i, key := range keys {
		if key != nil {
			texts[i] = new(ScalarText(extraValueOf(key)))
		}
	}
	return asJSON(texts)
}

func (t *faultTally) rows(columns []Column) []Row {
	kinds := slices.SortedFunc(maps.Keys(t.checked), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.sessions[b], t.sessions[a]), cmp.Compare(a, b))
	})
	var rows []Row
	for _, kind := range kinds {
		share := float64(t.sessions[kind]) / float64(t.checked[kind])
		counts := []any{kind, t.faults[kind], t.sessions[kind], t.checked[kind], share}
		rows = append(rows, rowOf(columns, slices.Concat(t.keys, counts)))
	}
	return rows
}

// jsonGroup counts the sessions of a group that have one value in a column of JSON.
type jsonGroup[T any] struct {
	keys     []any
	value    T
	sessions int64
}

func groupByJSON[T any](
	ctx context.Context, c *Catalog, g groups, chosen selection, column string,
) ([]jsonGroup[T], error) {
	counted := g.project([]statement{{text: column}, {text: "count(*)"}}, statement{text: column})
	counted.index = chosen.sumIndex(column)
	rows, err := c.selectRows(ctx, chosen, counted)
	if err != nil {
		return nil, err
	}
	keys := len(g.keys)
	found := make([]jsonGroup[T], len(rows))
	for i, cells := range rows {
		found[i].keys = cells[:keys]
		_ = json.Unmarshal(fmt.Append(nil, cells[keys]), &found[i].value) // cellsOf wrote it.
		found[i].sessions, _ = cells[keys+1].(int64)
	}
	return found, nil
}
