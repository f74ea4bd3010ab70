package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"maps"
	"slices"
)

// Groupings are what sessions can be aggregated by. "all" gives one row.
var Groupings = []string{"all", "driver", "scenario", "day", "fault"}

// Table is an aggregate.
type Table struct {
	Columns []Column `json:"-"`
	Items   []Row    `json:"items"`
}

// TotalColumns follow the key in every aggregate but that by fault. A pass
// rate is over the sessions with a verdict.
var TotalColumns = []Column{
	{"sessions", "integer"}, {"passed", "integer"}, {"failed", "integer"}, {"pass_rate", "number"}, {"mean_score", "number"},
	{"mean_reaction_time_s", "number"}, {"distance_m", "number"}, {"faults", "integer"}, {"mixed_rules", "boolean"},
}

const totals = `count(*), count(*) FILTER (WHERE verdict = 'passed'), count(*) FILTER (WHERE verdict = 'failed'), NULL,
	round(avg(score), 6), round(avg(reaction_time_s), 6), round(sum(distance_m), 3), sum(faults),
	coalesce(min(nullif(rules_id, '')) != max(rules_id), 0)`

// FaultColumns are those of the aggregate by fault: how many there were, in
// how many sessions, and that as a share of the sessions checked for the kind.
var FaultColumns = []Column{{"fault", "string"}, {"faults", "integer"}, {"sessions", "integer"}, {"checked", "integer"}, {"share", "number"}}

// Aggregate sums up the sessions that a filter chooses.
func (c *Catalog) Aggregate(ctx context.Context, by string, f Filter) (t Table, err error) {
	if !slices.Contains(Groupings, by) {
		return t, badParam("by", "%.40q is not driver, scenario, day, fault or all", by)
	} else if by == "fault" {
		return c.faults(ctx, f)
	}
	t.Columns = TotalColumns
	columns, index, rest := totals, f.sumIndex("scenario"), ""
	if by != "all" {
		t.Columns = append([]Column{{by, "string"}}, TotalColumns...)
		columns, index, rest = by+", "+totals, f.sumIndex(by), "GROUP BY 1 ORDER BY 1"
	}
	err = c.query(ctx, func(db *sql.DB) error {
		t.Items = []Row{}
		return f.scan(ctx, db, columns, index, rest, func(cells []any) {
			row := rowOf(t.Columns, cells)
			if passed, failed := row.Int("passed"), row.Int("failed"); passed+failed > 0 {
				row["pass_rate"] = float64(passed) / float64(passed+failed)
			}
			t.Items = append(t.Items, row)
		})
	})
	return t, err
}

// Int returns a whole number, or 0 for null.
func (r Row) Int(name string) int64 {
	n, _ := r[name].(int64)
	return n
}

// faults lists the kinds that were checked, those in the most sessions first.
func (c *Catalog) faults(ctx context.Context, f Filter) (Table, error) {
	var faults, sessions, checked map[string]int64
	err := c.query(ctx, func(db *sql.DB) error {
		faults, sessions, checked = map[string]int64{}, map[string]int64{}, map[string]int64{}
		groups := func(column string, visit func(set []byte, n int64)) error {
			return f.scan(ctx, db, column+", count(*)", f.sumIndex(column), "GROUP BY 1", func(cells []any) {
				set, _ := cells[0].(string)
				n, _ := cells[1].(int64)
				visit([]byte(set), n)
			})
		}
		return cmp.Or(groups("found", func(set []byte, n int64) {
			var found map[string]int64
			_ = json.Unmarshal(set, &found) // put wrote it
			for kind, count := range found {
				faults[kind], sessions[kind] = faults[kind]+n*count, sessions[kind]+n
			}
		}), groups("checked", func(set []byte, n int64) {
			var kinds []string
			_ = json.Unmarshal(set, &kinds)
			for _, kind := range kinds {
				checked[kind] += n
			}
		}))
	})
	t := Table{FaultColumns, []Row{}}
	for _, kind := range slices.SortedFunc(maps.Keys(checked), func(a, b string) int {
		return cmp.Or(cmp.Compare(sessions[b], sessions[a]), cmp.Compare(a, b))
	}) {
		t.Items = append(t.Items, rowOf(FaultColumns, []any{kind, faults[kind], sessions[kind], checked[kind], float64(sessions[kind]) / float64(checked[kind])}))
	}
	return t, err
}
