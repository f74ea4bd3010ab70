package catalog

import (
	"context"
	"database/sql"
	"fmt"
)

// maxChoices bounds a menu.
const maxChoices = 2000

// IDs returns every session that a filter chooses, oldest first.
func (c *Catalog) IDs(ctx context.Context, f Filter) ([]string, error) {
	chosen, err := c.choose(ctx, f)
	if err != nil {
		return nil, err
	}
	oldestFirst := projection{columns: "id", index: "by_started_at", suffix: "ORDER BY started_at, id"}
	rows, err := c.selectRows(ctx, chosen, oldestFirst)
	if err != nil {
		return nil, err
	}
	return firstColumn(rows), nil
}

// Copies returns the forks that hold a copy of some of a session's samples.
func (c *Catalog) Copies(ctx context.Context, id string) ([]string, error) {
	const query = "SELECT id FROM sessions INDEXED BY forks WHERE origins IS NOT NULL AND instr(origins, ?) ORDER BY id"
	return c.selectTexts(ctx, statement{query, []any{searchableList(id)}})
}

// Choices returns the values that there are of "driver", "scenario", "rig" or "tag", in order, for a menu.
func (c *Catalog) Choices(ctx context.Context, column string) ([]string, error) {
	var table string
	switch column {
	case "driver", "scenario", "rig":
		table = "sessions"
	case "tag":
		table = "tags"
	default:
		return nil, badParam(column, "has no choices")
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
