package catalog

import (
	"context"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/hint"
)

// Table is an aggregate.
type Table struct {
	Columns []Column
	Items   []Row
}

// total is a column of an aggregate, with its SQL.
type total struct {
	Column
	sql statement
}

// totals are the columns that follow the keys in every aggregate but those by fault.
var totals = []total{
	{Column{"sessions", Integer}, statement{text: "count(*)"}},
	{Column{"passed", Integer}, statement{text: "count(*) FILTER (WHERE verdict = 'passed')"}},
	{Column{"failed", Integer}, statement{text: "count(*) FILTER (WHERE verdict = 'failed')"}},
	{Column{"pass_rate", Number}, statement{text: "NULL"}}, // sumTotals works it out, over the sessions with a verdict.
	{Column{"mean_score", Number}, statement{text: "round(avg(score), 6)"}},
	{Column{"mean_reaction_time_s", Number}, statement{text: "round(avg(reaction_time_s), 6)"}},
	{Column{"distance_m", Number}, statement{text: "round(sum(distance_m), 3)"}},
	{Column{"faults", Integer}, statement{text: "sum(faults)"}},
	{Column{"mixed_rules", Boolean}, statement{text: "coalesce(min(nullif(rules_id, '')) != max(rules_id), 0)"}},
}

// AggregateColumns returns every column with a fixed name that an aggregate can have.
func AggregateColumns() []Column {
	var columns []Column
	for _, by := range Groupings {
		g, _ := by.parse() // Each of those is valid.
		columns = append(columns, g.keyColumns()...)
	}
	for _, total := range totals {
		columns = append(columns, total.Column)
	}
	for _, measure := range builtInMeasures {
		columns = append(columns, meanOf(measure.Name).Column)
	}
	return append(columns, faultColumns...)
}

// Aggregate sums up the sessions that a filter chooses.
func (c *Catalog) Aggregate(ctx context.Context, by Grouping, f Filter) (Table, error) {
	chosen, g, err := c.checkAggregate(ctx, by, f)
	if err != nil {
		return Table{}, err
	}
	if g.byFault {
		return c.sumFaults(ctx, g, chosen)
	}
	return c.sumTotals(ctx, g, chosen, nil)
}

// AllMeasures stands for every measure where some are named.
const AllMeasures = "all"

// AggregateWithMeans is Aggregate with a column mean_NAME for each of some measures.
// With none named, those are the measures that the chosen sessions' rules define.
func (c *Catalog) AggregateWithMeans(ctx context.Context, by Grouping, f Filter, measures []string) (Table, error) {
	chosen, g, err := c.checkAggregate(ctx, by, f)
	if err != nil {
		return Table{}, err
	}
	if g.byFault {
		if len(measures) > 0 {
			return Table{}, badParam("measure", "does not go with by=fault")
		}
		return c.sumFaults(ctx, g, chosen)
	}
	fields, err := c.fieldsToAverage(ctx, chosen, measures)
	if err != nil {
		return Table{}, err
	}
	return c.sumTotals(ctx, g, chosen, fields)
}

func (c *Catalog) checkAggregate(ctx context.Context, by Grouping, f Filter) (selection, groups, error) {
	chosen, err := c.choose(ctx, f)
	if err != nil {
		return selection{}, groups{}, err
	}
	g, err := by.parse()
	return chosen, g, err
}

// fieldsToAverage checks the measures that a query names, and fills in those that it stands for.
func (c *Catalog) fieldsToAverage(ctx context.Context, chosen selection, named []string) ([]string, error) {
	if len(named) > maxListed {
		return nil, badParam("measure", "is given %d times", len(named))
	}
	if len(named) == 0 {
		return c.ownMeasuresOf(ctx, chosen)
	}
	measures, err := c.Measures(ctx)
	if err != nil {
		return nil, err
	}
	var known []string
	for _, measure := range measures {
		known = append(known, measure.Name)
	}
	for _, name := range named {
		if name != AllMeasures && !slices.Contains(known, name) {
			return nil, badParam("measure", "there is no measure %.40q%s", name, hint.Nearest(name, known))
		}
	}
	if !slices.Contains(named, AllMeasures) {
		return named, nil
	}
	own, err := c.ownMeasuresOf(ctx, chosen)
	return slices.Concat(known[:len(builtInMeasures)], own), err
}

// meanOf averages a measure over the sessions that have a value for it.
func meanOf(field string) total {
	mean := total{Column: Column{"mean_" + field, Number}}
	if isSessionColumn(field) {
		mean.sql = statement{text: "avg(" + field + ")"}
	} else {
		mean.sql = statement{"avg(" + extraCell("value") + ")", []any{field}}
	}
	return mean
}

func (c *Catalog) sumTotals(ctx context.Context, g groups, chosen selection, averaged []string) (Table, error) {
	table := Table{Columns: g.keyColumns(), Items: []Row{}}
	var sums []statement
	add := func(t total) {
		if !slices.Contains(table.Columns, t.Column) {
			table.Columns = append(table.Columns, t.Column)
			sums = append(sums, t.sql)
		}
	}
	for _, total := range totals {
		add(total)
	}
	for _, field := range averaged {
		add(meanOf(field))
	}

	p := g.project(sums)
	if !slices.ContainsFunc(averaged, isSessionColumn) {
		index := "scenario" // Unless the first key has its own, any index that carries the totals will do.
		if len(g.keys) > 0 && g.keys[0].index != "" {
			index = g.keys[0].index
		}
		p.index = chosen.sumIndex(index)
	}
	rows, err := c.selectRows(ctx, chosen, p)
	if err != nil {
		return Table{}, err
	}
	for _, cells := range rows {
		row := rowOf(table.Columns, cells)
		if judged := row.Int("passed") + row.Int("failed"); judged > 0 {
			row["pass_rate"] = float64(row.Int("passed")) / float64(judged)
		}
		table.Items = append(table.Items, row)
	}
	return table, nil
}
