package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/hint"
)

// The sizes of a page.
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// PageParams lists what List reads beside the FilterParams.
var PageParams = []Param{
	{"sort", "string", "A field to sort by, with - before it for descending; the default is -started_at. Nulls come last"},
	{"limit", "integer", "Items on a page, from 1 to 1000; the default is 50"},
	{"cursor", "string", "The next_cursor of the page before"},
}

// Page is part of a list.
type Page struct {
	Items []Row `json:"items"`
	// NextCursor is nil on the last page.
	NextCursor *string `json:"next_cursor"`
}

// cursor is the last item of a page, so that the next is right whatever was
// added or deleted meanwhile.
type cursor struct {
	Sort   string
	ID     string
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

type paging struct {
	sort, key        string
	direction, later string
	limit            int
	after            *cursor
}

func parsePaging(v url.Values) (p paging, err error) {
	p = paging{sort: cmp.Or(v.Get("sort"), "-started_at"), direction: "ASC", later: ">", limit: DefaultLimit}
	var descending bool
	if p.key, descending = strings.CutPrefix(p.sort, "-"); descending {
		p.direction, p.later = "DESC", "<"
	}
	if p.key == "date" {
		p.key = "started_at"
	}
	if !slices.Contains(SortKeys(), p.key) {
		return p, badParam("sort", "there is no field %.40q%s", p.key, hint.Nearest(p.key, SortKeys()))
	}
	if text := v.Get("limit"); text != "" {
		if p.limit, err = strconv.Atoi(text); err != nil || p.limit < 1 || p.limit > MaxLimit {
			return p, badParam("limit", "%.40q is not a whole number from 1 to %d", text, MaxLimit)
		}
	}
	if text := v.Get("cursor"); text != "" {
		data, err := base64.RawURLEncoding.DecodeString(text)
		if err != nil || json.Unmarshal(data, &p.after) != nil || p.after == nil || p.after.Sort != p.sort {
			return p, badParam("cursor", "is not the next_cursor of a page with this sort")
		}
	}
	return p, nil
}

// List returns a page of the sessions that the URL parameters choose.
func (c *Catalog) List(ctx context.Context, v url.Values) (Page, error) {
	f, err := c.ParseFilter(v)
	if err != nil {
		return Page{}, err
	}
	p, err := parsePaging(v)
	if err != nil {
		return Page{}, err
	}
	// Values and nulls are read apart, so that each is a range of one index.
	parts := []Filter{f.and(p.key + " IS NOT NULL"), f.and(p.key + " IS NULL")}
	if p.after != nil && p.after.value() != nil {
		parts[0] = f.and(fmt.Sprintf("(%s, id) %s (?, ?)", p.key, p.later), p.after.value(), p.after.ID)
	} else if p.after != nil {
		parts = []Filter{parts[1].and("id "+p.later+" ?", p.after.ID)}
	}
	var found [][]any
	err = c.query(ctx, func(db *sql.DB) (err error) {
		found = nil
		for i := 0; err == nil && i < len(parts) && len(found) <= p.limit; i++ {
			order := fmt.Sprintf("ORDER BY %s %s, id %[2]s LIMIT %d", p.key, p.direction, p.limit+1-len(found))
			err = parts[i].scan(ctx, db, strings.Join(names(SessionColumns), ", "), "by_"+p.key, order, func(cells []any) { found = append(found, cells) })
		}
		return err
	})
	page := Page{Items: []Row{}}
	for _, cells := range found[:min(len(found), p.limit)] {
		page.Items = append(page.Items, rowOf(SessionColumns, cells))
	}
	if len(found) > p.limit {
		page.NextCursor = new(p.cursorAt(found[p.limit-1]))
	}
	return page, err
}

func (p paging) cursorAt(cells []any) string {
	next := cursor{Sort: p.sort}
	next.ID, _ = cells[0].(string)
	switch v := cells[slices.Index(names(SessionColumns), p.key)].(type) {
	case string:
		next.Text = &v
	case int64:
		next.Int = &v
	case float64:
		next.Number = &v
	}
	return base64.RawURLEncoding.EncodeToString([]byte(asJSON(next)))
}

func rowOf(columns []Column, cells []any) Row {
	row := make(Row, len(columns))
	for i, c := range columns {
		row[c.Name] = cells[i]
		switch v := cells[i].(type) {
		case int64:
			switch c.Type {
			case "time":
				row[c.Name] = time.UnixMicro(v).UTC()
			case "boolean":
				row[c.Name] = v != 0
			}
		case string:
			if list := []string{}; c.Type == "array" && json.Unmarshal([]byte(v), &list) == nil {
				row[c.Name] = list
			}
		}
	}
	return row
}

// IDs returns every session that a filter chooses, oldest first.
func (c *Catalog) IDs(ctx context.Context, f Filter) ([]string, error) {
	return c.texts(ctx, func(db *sql.DB, visit func([]any)) error {
		return f.scan(ctx, db, "id", "by_started_at", "ORDER BY started_at, id", visit)
	})
}

// Copies returns the forks that hold a copy of some of a session's samples.
func (c *Catalog) Copies(ctx context.Context, id string) ([]string, error) {
	return c.texts(ctx, func(db *sql.DB, visit func([]any)) error {
		return scan(ctx, db, "SELECT id FROM sessions INDEXED BY forks WHERE origins IS NOT NULL AND instr(origins, ?) ORDER BY id", []any{labels(id)}, visit)
	})
}

// Choices returns the drivers, scenarios or tags that there are, for a menu.
func (c *Catalog) Choices(ctx context.Context, field string) ([]string, error) {
	table, ok := map[string]string{"driver": "sessions", "scenario": "sessions", "tag": "tags"}[field]
	if !ok {
		return nil, badParam(field, "has no choices")
	}
	// It hops from one value to the next in the index, and reads no duplicates.
	query := fmt.Sprintf(`WITH RECURSIVE hop(v) AS (SELECT '' UNION ALL
		SELECT (SELECT min(%s) FROM %s WHERE %[1]s > v) FROM hop WHERE v IS NOT NULL)
		SELECT v FROM hop WHERE v != '' LIMIT 2000`, field, table)
	return c.texts(ctx, func(db *sql.DB, visit func([]any)) error { return scan(ctx, db, query, nil, visit) })
}

func (c *Catalog) texts(ctx context.Context, run func(*sql.DB, func([]any)) error) (out []string, err error) {
	err = c.query(ctx, func(db *sql.DB) error {
		out = nil
		return run(db, func(cells []any) { out = append(out, fmt.Sprint(cells[0])) })
	})
	return out, err
}
