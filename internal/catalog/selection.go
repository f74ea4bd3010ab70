package catalog

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// fewRows is how many rows are quicker to fetch and sort than to find along another index.
const fewRows = 2000

// selection is a Filter as SQL. Its methods return a changed copy, so several
// queries can build on one.
type selection struct {
	// conditions must all hold.
	conditions []statement
	// shortcuts are queries that each give, from an index, the row numbers of a
	// superset of the sessions.
	shortcuts []statement
	// needsTable is set if a condition reads a column that the aggregates' indexes lack.
	needsTable bool
}

func (s selection) where(condition string, args ...any) selection {
	s.conditions = append(slices.Clip(s.conditions), statement{condition, args})
	return s
}

func (s selection) withShortcut(query string, args ...any) selection {
	s.shortcuts = append(slices.Clip(s.shortcuts), statement{query, args})
	return s
}

// whereIndexed adds a condition whose rows the column's own index can find.
func (s selection) whereIndexed(column, test string, args ...any) selection {
	condition := column + " " + test
	s = s.withShortcut(fmt.Sprintf("SELECT n FROM sessions INDEXED BY by_%s WHERE %s", column, condition), args...)
	return s.where(condition, args...)
}

// whereIn adds the condition that a column has one of some values, if there are any.
func (s selection) whereIn(column string, values []any) selection {
	if len(values) == 0 {
		return s
	}
	return s.whereIndexed(column, "IN ("+placeholders(len(values))+")", values...)
}

// sumIndex returns the index for an aggregate by a column, or "" if none covers the conditions.
func (s selection) sumIndex(column string) string {
	if s.needsTable {
		return ""
	}
	return "sum_" + column
}

// projection is the rest of a query on a selection.
type projection struct {
	// columns is what follows SELECT.
	columns string
	// index is the one to read along, or "" to read the table.
	index string
	// suffix is what follows the conditions, such as ORDER BY.
	suffix string
	// columnArgs and suffixArgs are the arguments of those parts.
	columnArgs, suffixArgs []any
	// join is what follows the table sessions.
	join string
	// extrasIndex, if set, joins each session with its extras, and is the index to read those along.
	extrasIndex string
}

// tables returns what follows FROM. With few set, a condition gives the rows' numbers.
func (p projection) tables(few bool) string {
	// A CROSS JOIN reads its tables in the order that they are written.
	switch {
	case p.extrasIndex != "" && few:
		return "sessions NOT INDEXED CROSS JOIN extras USING (n)"
	case p.extrasIndex != "":
		return "extras INDEXED BY " + p.extrasIndex + " CROSS JOIN sessions NOT INDEXED USING (n)"
	case p.index != "" && !few:
		return "sessions INDEXED BY " + p.index + p.join
	}
	return "sessions NOT INDEXED" + p.join
}

// rows runs a query on the selected sessions. It reads along the projection's
// index, or else just the rows of a condition that few sessions meet. The plan is
// not left to SQLite, whose statistics cannot tell a rare driver or tag from a
// common one.
func (s selection) rows(ctx context.Context, db querier, p projection) ([][]any, error) {
	shortcut, err := s.shortcutToFew(ctx, db)
	if err != nil {
		return nil, err
	}
	if shortcut != nil {
		s = s.where("n IN ("+shortcut.text+")", shortcut.args...)
	}
	var conditions []string // never empty, since there is always one on the status
	args := slices.Clone(p.columnArgs)
	for _, condition := range s.conditions {
		conditions = append(conditions, condition.text)
		args = append(args, condition.args...)
	}
	where := strings.Join(conditions, " AND ")
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %s %s", p.columns, p.tables(shortcut != nil), where, p.suffix)
	return statement{query, append(args, p.suffixArgs...)}.rows(ctx, db)
}

// shortcutToFew returns the first shortcut that gives few rows, or nil.
func (s selection) shortcutToFew(ctx context.Context, db querier) (*statement, error) {
	for _, shortcut := range s.shortcuts {
		var count int
		query := fmt.Sprintf("SELECT count(*) FROM (%s LIMIT %d)", shortcut.text, fewRows)
		if err := db.QueryRowContext(ctx, query, shortcut.args...).Scan(&count); err != nil {
			return nil, err
		}
		if count < fewRows {
			return &shortcut, nil
		}
	}
	return nil, nil
}

// selectRows runs a query on some sessions in the current database.
func (c *Catalog) selectRows(ctx context.Context, s selection, p projection) ([][]any, error) {
	var rows [][]any
	err := c.query(ctx, func(db *sql.DB) (err error) {
		rows, err = s.rows(ctx, db, p)
		return err
	})
	return rows, err
}
