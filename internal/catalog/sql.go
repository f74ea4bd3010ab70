package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"
)

// statement is SQL, or a part of it, with its arguments. Users' text reaches SQL only as arguments.
type statement struct {
	text string
	args []any
}

// commaList joins some expressions into a list.
func commaList(parts []statement) statement {
	var texts []string
	var args []any
	for _, part := range parts {
		texts = append(texts, part.text)
		args = append(args, part.args...)
	}
	return statement{strings.Join(texts, ", "), args}
}

// querier is a database, or a transaction in one.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// rows runs a query, and returns the cells of each row.
func (s statement) rows(ctx context.Context, db querier) ([][]any, error) {
	rows, err := db.QueryContext(ctx, s.text, s.args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	var all [][]any
	pointers := make([]any, len(columns))
	for rows.Next() {
		cells := make([]any, len(columns))
		for i := range cells {
			pointers[i] = &cells[i]
		}
		if err := rows.Scan(pointers...); err != nil {
			return nil, err
		}
		all = append(all, cells)
	}
	return all, rows.Err()
}

// transact commits what change does, unless that fails.
func transact(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // The first error says more.
		return err
	}
	return tx.Commit()
}

// placeholders returns "?, ?, ?" for 3.
func placeholders(n int) string { return strings.TrimSuffix(strings.Repeat("?, ", n), ", ") }

// asJSON is for text and whole numbers, which cannot fail to encode.
func asJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// searchableList writes each text as JSON between line ends. JSON has no line
// end of its own, so the list of one text is part of just the lists that hold it.
func searchableList(texts ...string) string {
	list := "\n"
	for _, text := range texts {
		list += asJSON(text) + "\n"
	}
	return list
}
