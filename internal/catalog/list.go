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

	"github.com/tacho-telemetry/tacho/internal/roster"
)

// The sizes of a page.
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// Query asks for one page of a list of sessions.
type Query struct {
	Filter
	Sort   string `query:"sort" doc:"A field to sort by, such as a measure or meta_KEY, with - before it for descending; the default is -started_at. Nulls come last"`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" doc:"Items on a page, from 1 to 1000; the default is 50"`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before"`
}

// Page is part of a list.
type Page struct {
	// Items have the SessionColumns, and whichever of the ExtraColumns their session has.
	Items []Row
	// NextCursor is nil on the last page.
	NextCursor *string
}

// List returns a page of the sessions that a query chooses.
func (c *Catalog) List(ctx context.Context, q Query) (Page, error) {
	chosen, err := c.choose(ctx, q.Filter)
	if err != nil {
		return Page{}, err
	}
	p, err := q.paging()
	if err != nil {
		return Page{}, err
	}
	people, err := c.Roster()
	if err != nil {
		return Page{}, err
	}
	p.byPersonsName = p.column == "driver" && people.HasPeople()
	if p.after != nil && p.after.Text != nil && slices.Contains(namedColumns, p.column) {
		name := *p.after.Text
		if p.byPersonsName {
			name = people.NameOf(name)
		}
		p.after.Text = new(roster.Plain(name))
	}
	if p.byExtra {
		if err := c.checkExtra(ctx, p.column); err != nil {
			return Page{}, err
		}
	}
	var page Page
	err = c.query(ctx, func(db *sql.DB) error {
		// The sessions and their extras must be read as of one moment.
		tx, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }() // It has written nothing.
		page, err = p.readPage(ctx, tx, chosen)
		return err
	})
	if err != nil {
		return Page{}, err
	}
	addPeople(page.Items, people)
	return page, nil
}

func (p paging) readPage(ctx context.Context, db querier, chosen selection) (Page, error) {
	rows, err := p.read(ctx, db, chosen)
	if err != nil {
		return Page{}, err
	}
	page := Page{Items: []Row{}}
	if len(rows) > p.limit {
		rows = rows[:p.limit]
		page.NextCursor = new(p.cursorAt(rows[p.limit-1]))
	}
	byNumber := map[int64]Row{}
	for _, cells := range rows {
		row := rowOf(SessionColumns, cells)
		n, _ := cells[len(SessionColumns)].(int64)
		byNumber[n] = row
		page.Items = append(page.Items, row)
	}
	if err := addExtras(ctx, db, byNumber); err != nil {
		return Page{}, err
	}
	return page, nil
}

// paging is the order and the place of a page, once they are checked.
type paging struct {
	// sort is the order as it was asked for, such as "-score".
	sort string
	// column is what to sort by. Equal values go by id.
	column string
	// byExtra says that the column is a field of the extras. That is users' text.
	byExtra bool
	// byPersonsName says that a driver is sorted by what the roster calls them.
	byPersonsName bool
	descending    bool
	limit         int
	// after is nil for the first page.
	after *cursor
}

func (q Query) paging() (paging, error) {
	p := paging{sort: cmp.Or(q.Sort, "-started_at"), limit: cmp.Or(q.Limit, DefaultLimit)}
	p.column, p.descending = strings.CutPrefix(p.sort, "-")
	if p.column == dateAlias {
		p.column = "started_at"
	}
	if key, ok := strings.CutPrefix(p.column, metaKeyPrefix); ok {
		p.column = MetaPrefix + key
	}
	p.byExtra = !slices.Contains(SortKeys(), p.column)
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

// read returns the rows of the page, and one more if there is a next page. Each has
// the SessionColumns, then its number n, and last the value that it is sorted by.
func (p paging) read(ctx context.Context, db querier, chosen selection) ([][]any, error) {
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
		order := part.id + " " + direction
		if part.value != "NULL" {
			order = part.value + " " + direction + ", " + order
		}
		part.along.columns = strings.Join(columnNames(SessionColumns), ", ") + ", n, " + part.value
		part.along.suffix = fmt.Sprintf("ORDER BY %s LIMIT %d", order, wanted)
		found, err := part.rows(ctx, db, part.along)
		if err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	return rows, nil
}

// listPart is some sessions that are a range of one index.
type listPart struct {
	selection
	// along names that index.
	along projection
	// value and id are the SQL of what the sessions are sorted by.
	value, id string
}

// split returns the sessions that have a value to sort by, and those that have none.
func (p paging) split(chosen selection) (values, nulls listPart) {
	if p.byExtra {
		withValue := chosen.where("field = ? AND value IS NOT NULL", p.column)
		without := chosen.where(extraCell("value")+" IS NULL", p.column)
		return listPart{withValue, projection{extrasIndex: "extras_by_value"}, "value", "session"},
			listPart{without, projection{index: "by_id"}, "NULL", "id"}
	}
	column := orderColumn(p.column)
	along := projection{index: "by_" + column}
	if p.byPersonsName {
		column, along = "shown_key", projection{join: " " + joinDrivers}
	}
	return listPart{chosen.where(column + " IS NOT NULL"), along, column, "id"},
		listPart{chosen.where(column + " IS NULL"), along, "NULL", "id"}
}

// remaining returns the sessions after the cursor: those that have a value to
// sort by, and then those that have null.
func (p paging) remaining(chosen selection) []listPart {
	values, nulls := p.split(chosen)
	if p.after == nil {
		return []listPart{values, nulls}
	}
	later := ">"
	if p.descending {
		later = "<"
	}
	if p.after.value() == nil {
		nulls.selection = nulls.where("id "+later+" ?", p.after.ID)
		return []listPart{nulls}
	}
	isLater := fmt.Sprintf("(%s, %s) %s (?, ?)", values.value, values.id, later)
	values.selection = values.where(isLater, p.after.value(), p.after.ID)
	return []listPart{values, nulls}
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
	Truth  *bool    `json:",omitempty"`
}

func (c cursor) value() any {
	switch {
	case c.Text != nil:
		return *c.Text
	case c.Int != nil:
		return *c.Int
	case c.Number != nil:
		return *c.Number
	case c.Truth != nil:
		return truthValue(*c.Truth)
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
	sortedBy := cells[len(cells)-1]
	if slices.Contains(namedColumns, p.column) {
		sortedBy = cells[slices.Index(names, p.column)] // A cursor has the name as it is listed.
	}
	switch value := extraValueOf(sortedBy).(type) {
	case string:
		next.Text = &value
	case int64:
		next.Int = &value
	case float64:
		next.Number = &value
	case bool:
		next.Truth = &value
	}
	return base64.RawURLEncoding.EncodeToString([]byte(asJSON(next)))
}
