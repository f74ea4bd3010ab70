package catalog

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// maxChoices bounds a menu.
const maxChoices = 2000

// IDs returns every session that a filter chooses, oldest first.
func (c *Catalog) IDs(ctx context.Context, f Filter) ([]string, error) {
	chosen, err := c.choose(ctx, f)
	if err != nil {
		return nil, err
	}
	return c.oldestFirst(ctx, chosen)
}

func (c *Catalog) oldestFirst(ctx context.Context, chosen selection) ([]string, error) {
	rows, err := c.selectRows(ctx, chosen, projection{columns: "id", index: "by_started_at", suffix: "ORDER BY started_at, id"})
	if err != nil {
		return nil, err
	}
	return firstColumn(rows), nil
}

// ScoredByOthers is IDs for the sessions that have been scored, and not by some rules.
func (c *Catalog) ScoredByOthers(ctx context.Context, f Filter, rulesID string) ([]string, error) {
	chosen, err := c.choose(ctx, f)
	if err != nil {
		return nil, err
	}
	return c.oldestFirst(ctx, chosen.where("rules_id NOT IN ('', ?)", rulesID))
}

// Copies returns the forks that hold a copy of some of a session's samples.
func (c *Catalog) Copies(ctx context.Context, id string) ([]string, error) {
	seen, err := c.everySeen(ctx)
	if err != nil {
		return nil, err
	}
	forks := seen.where("origins IS NOT NULL AND instr(origins, ?)", searchableList(id))
	rows, err := c.selectRows(ctx, forks, projection{columns: "id", index: "forks", suffix: "ORDER BY id"})
	return firstColumn(rows), err
}

// Choices returns the values that there are of "driver", "scenario", "rig" or "tag", for a menu. They are
// in order whatever their letter case, and all the spellings of a driver are one choice.
func (c *Catalog) Choices(ctx context.Context, column string) ([]string, error) {
	if !slices.Contains([]string{"driver", "scenario", "rig", "tag"}, column) {
		return nil, badParam(column, "has no choices")
	}
	values, err := c.distinct(ctx, column)
	if err != nil {
		return nil, err
	}
	if column == "driver" {
		people, err := c.Roster()
		if err != nil {
			return nil, err
		}
		namer := people.NewNamer()
		for i, driver := range values {
			values[i] = namer.Name(driver)
		}
	}
	slices.SortFunc(values, roster.CompareNames)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" }), nil
}

// distinct returns some of a column's values in the sessions that the request may see.
func (c *Catalog) distinct(ctx context.Context, column string) ([]string, error) {
	table, join := "sessions", ""
	if column == "tag" {
		table, join = "tags", " CROSS JOIN tags USING (n)"
	}
	if access.ScopeOf(ctx).IsLimited() {
		seen, err := c.everySeen(ctx)
		if err != nil {
			return nil, err
		}
		rows, err := c.selectRows(ctx, seen, projection{
			columns: "DISTINCT " + column,
			join:    join,
			suffix:  fmt.Sprintf("ORDER BY 1 LIMIT %d", maxChoices),
		})
		return firstColumn(rows), err
	}
	// The query hops from one value to the next in the index, and reads no duplicates.
	query := fmt.Sprintf(`
		WITH RECURSIVE hop(v) AS (
			SELECT ''
			UNION ALL
			SELECT (SELECT min(%s) FROM %s WHERE %[1]s > v) FROM hop WHERE v IS NOT NULL
		)
		SELECT v FROM hop WHERE v != '' LIMIT %[3]d`, column, table, maxChoices)
	return c.selectTexts(ctx, statement{text: query})
}

// selectCells runs a query in the current database.
func (c *Catalog) selectCells(ctx context.Context, query statement) ([][]any, error) {
	var rows [][]any
	err := c.query(ctx, func(db *sql.DB) (err error) {
		rows, err = query.rows(ctx, db)
		return err
	})
	return rows, err
}

// selectTexts is selectCells for a query of one column.
func (c *Catalog) selectTexts(ctx context.Context, query statement) ([]string, error) {
	rows, err := c.selectCells(ctx, query)
	if err != nil {
		return nil, err
	}
	return firstColumn(rows), nil
}

func firstColumn(rows [][]any) []string {
	var texts []string
	for _, cells := range rows {
		texts = append(texts, fmt.Sprint(cells[0]))
	}
	return texts
}
