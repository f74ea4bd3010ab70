package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/hint"
)

// The sizes of a page.
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// Query asks for one page of a list of sessions.
type Query struct {
	Filter
	Sort   string `query:"sort" doc:"A field to sort by, with - before it for descending; the default is -started_at. Nulls come last"`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" doc:"Items on a page, from 1 to 1000; the default is 50"`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before"`
}

// Page is part of a list.
type Page struct {
	// Items have the SessionColumns.
	Items []Row
	// NextCursor is nil on the last page.
	NextCursor *string
}

// List returns a page of the sessions that a query chooses.
func (c *Catalog) List(ctx context.Context, q Query) (Page, error) {
	chosen, err := q.selection(c.zone)
	if err != nil {
		return Page{}, err
	}
	p, err := q.paging()
	if err != nil {
		return Page{}, err
	}
	var rows [][]any
	err = c.query(ctx, func(db *sql.DB) (err error) {
		rows, err = p.read(ctx, db, chosen)
		return err
	})
	if err != nil {
		return Page{}, err
	}
	page := Page{Items: []Row{}}
	if len(rows) > p.limit {
		rows = rows[:p.limit]
		page.NextCursor = new(p.cursorAt(rows[p.limit-1]))
	}
	for _, cells := range rows {
		page.Items = append(page.Items, rowOf(SessionColumns, cells))
	}
	return page, nil
}

// paging is the order and the place of a page, once they are checked.
type paging struct {
	// sort is the order as it was asked for, such as "-score".
	sort string
	// column is what to sort by. Equal values go by id.
	column     string
	descending bool
	limit      int
	// after is nil for the first page.
	after *cursor
}

func (q Query) paging() (paging, error) {
	p := paging{sort: cmp.Or(q.Sort, "-started_at"), limit: cmp.Or(q.Limit, DefaultLimit)}
	p.column, p.descending = strings.CutPrefix(p.sort, "-")
	if p.column == dateAlias {
		p.column = "started_at"
	}
	if !slices.Contains(SortKeys(), p.column) {
		return p, badParam("sort", "there is no field %.40q%s", p.column, hint.Nearest(p.column, SortKeys()))
	}
	if p.limit < 1 || p.limit > MaxLimit {
		return p, badParam("limit", "%d is not from 1 to %d", p.limit, MaxLimit)
	}
	if q.Cursor == "" {
		return p, nil
	}
	after, err := parseCursor(q.Cursor)
	if err != nil || after.Sort != p.sort {
		return p, badParam("cursor", "is not the next_cursor of a page with this sort")
	}
	p.after = &after
	return p, nil
}

// read returns the rows of the page, and one more if there is a next page.
func (p paging) read(ctx context.Context, db *sql.DB, chosen selection) ([][]any, error) {
	direction := "ASC"
	if p.descending {
		direction = "DESC"
	}
	var rows [][]any
	for _, part := range p.remaining(chosen) {
		wanted := p.limit + 1 - len(rows)
		if wanted == 0 {
			break
		}
		found, err := part.rows(ctx, db, projection{
			columns: strings.Join(columnNames(SessionColumns), ", "),
			index:   "by_" + p.column,
			suffix:  fmt.Sprintf("ORDER BY %s %s, id %[2]s LIMIT %d", p.column, direction, wanted),
		})
		if err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	return rows, nil
}

// remaining returns the sessions after the cursor: those that have a value to
// sort by, and then those that have null. The two are read apart, so that each is
// a range of one index.
func (p paging) remaining(chosen selection) []selection {
	nulls := chosen.where(p.column + " IS NULL")
	if p.after == nil {
		return []selection{chosen.where(p.column + " IS NOT NULL"), nulls}
	}
	later := ">"
	if p.descending {
		later = "<"
	}
	if p.after.value() == nil {
		return []selection{nulls.where("id "+later+" ?", p.after.ID)}
	}
	values := chosen.where(fmt.Sprintf("(%s, id) %s (?, ?)", p.column, later), p.after.value(), p.after.ID)
	return []selection{values, nulls}
}

// cursor is the last item of a page, so that the next page is right whatever was
// added or deleted meanwhile. Clients hold it as JSON in base64.
type cursor struct {
	Sort string
	ID   string
	// One of these holds the value that the item was sorted by, unless that is null.
	Text   *string  `json:",omitempty"`
	Int    *int64   `json:",omitempty"`
	Number *float64 `json:",omitempty"`
}

func (c cursor) value() any {
	switch {
	case c.Text != nil:
		return *c.Text
	case c.Int != nil:
		return *c.Int
	case c.Number != nil:
		return *c.Number
	}
	return nil
}

func parseCursor(text string) (cursor, error) {
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return cursor{}, err
	}
	var c cursor
	err = json.Unmarshal(data, &c)
	return c, err
}

// cursorAt returns the cursor of a page that ends with a row.
func (p paging) cursorAt(cells []any) string {
	names := columnNames(SessionColumns)
	next := cursor{Sort: p.sort}
	next.ID, _ = cells[slices.Index(names, "id")].(string)
	switch value := cells[slices.Index(names, p.column)].(type) {
	case string:
		next.Text = &value
	case int64:
		next.Int = &value
	case float64:
		next.Number = &value
	}
	return base64.RawURLEncoding.EncodeToString([]byte(asJSON(next)))
}
