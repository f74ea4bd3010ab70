package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// Column is one field of a listed session or of an aggregate.
type Column struct {
	Name string
	// Type is "string", "integer", "number", "boolean", "time" or "array" (of
	// strings). Any number may be null.
	Type string
}

// Row is a listed session or an aggregate, by the names of its columns.
type Row map[string]any

// SessionColumns are the fields of a listed session, in order.
var SessionColumns = func() []Column {
	columns := []Column{
		{"id", "string"}, {"name", "string"}, {"driver", "string"}, {"scenario", "string"}, {"started_at", "time"},
		{"status", "string"}, {"tags", "array"}, {"verdict", "string"}, {"rules_id", "string"},
		{"samples", "integer"}, {"duration_s", "number"}, {"revision", "integer"}, {"faults", "integer"},
	}
	for _, s := range new(perf.Report).Scalars() {
		columns = append(columns, Column{s.Name, map[bool]string{true: "integer", false: "number"}[s.Count]})
	}
	return append(columns, Column{"score_as_driven", "number"})
}()

// privateColumns serve queries. found and checked are sets of fault kinds as
// JSON. Few sessions differ in them, so grouping by them makes few groups.
// labels has each tag as JSON, between line ends, and origins likewise.
var privateColumns = []string{"day", "search", "found", "checked", "labels", "origins", "stamp"}

func names(columns []Column) (out []string) {
	for _, c := range columns {
		out = append(out, c.Name)
	}
	return out
}

// SortKeys returns the columns that a list can be sorted by.
func SortKeys() []string {
	return slices.DeleteFunc(names(SessionColumns), func(name string) bool { return name == "tags" })
}

// The index that an aggregate groups by carries what it reads, and what the
// usual filters read, so that it never goes to the table.
const (
	filtered = "status, started_at, scenario, driver, labels"
	summed   = "verdict, score, reaction_time_s, distance_m, faults, rules_id"
)

func schema() string {
	var b strings.Builder
	fmt.Fprintf(&b, "CREATE TABLE sessions (n INTEGER PRIMARY KEY, %s);\n", strings.Join(slices.Concat(names(SessionColumns), privateColumns), ", "))
	b.WriteString(`CREATE TABLE tags (tag, n INTEGER, PRIMARY KEY (tag, n)) WITHOUT ROWID;
		CREATE INDEX tags_of ON tags (n);
		CREATE UNIQUE INDEX by_id ON sessions (id);
		CREATE INDEX forks ON sessions (id, origins) WHERE origins IS NOT NULL;
		CREATE INDEX by_started_at ON sessions (started_at, id, search, status, scenario, driver, labels, found);
	`)
	for _, key := range []string{"driver", "scenario", "day"} {
		fmt.Fprintf(&b, "CREATE INDEX sum_%s ON sessions (%[1]s, %s, %s);\n", key, filtered, summed)
	}
	for _, key := range []string{"found", "checked"} {
		fmt.Fprintf(&b, "CREATE INDEX sum_%s ON sessions (%[1]s, %s);\n", key, filtered)
	}
	for _, key := range SortKeys() {
		if key != "id" && key != "started_at" {
			fmt.Fprintf(&b, "CREATE INDEX by_%s ON sessions (%[1]s, id);\n", key)
		}
	}
	return b.String()
}

func labels(tags ...string) string {
	text := "\n"
	for _, tag := range tags {
		text += asJSON(tag) + "\n"
	}
	return text
}

// version changes with the schema, and with the time zone that days follow.
func version(zone *time.Location) int32 {
	text := schema()
	for t := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC); t.Year() < 2040; t = t.AddDate(0, 0, 7) {
		text += t.In(zone).Format("-0700")
	}
	return int32(crc32.ChecksumIEEE([]byte(text))>>1) | 1
}

var insertSession = func() string {
	columns := slices.Concat(names(SessionColumns), privateColumns)
	marks := strings.TrimSuffix(strings.Repeat("?,", len(columns)), ",")
	return fmt.Sprintf("INSERT INTO sessions (%s) VALUES (%s)", strings.Join(columns, ", "), marks)
}()

func asJSON(v any) string {
	data, _ := json.Marshal(v) // text and whole numbers cannot fail
	return string(data)
}

// writer changes rows within one transaction.
type writer struct {
	zone                             *time.Location
	insert, insertTag, remove, untag *sql.Stmt
}

func newWriter(ctx context.Context, tx *sql.Tx, zone *time.Location) (w writer, err error) {
	prepare := func(query string) *sql.Stmt {
		stmt, prepareErr := tx.PrepareContext(ctx, query)
		err = cmp.Or(err, prepareErr)
		return stmt
	}
	w = writer{
		zone: zone, insert: prepare(insertSession), insertTag: prepare("INSERT INTO tags VALUES (?, ?)"),
		remove: prepare("DELETE FROM sessions WHERE id = ?"),
		untag:  prepare("DELETE FROM tags WHERE n = (SELECT n FROM sessions WHERE id = ?)"),
	}
	return w, err
}

// put replaces a session's rows, or deletes them if r is nil. It reports
// whether there were any.
func (w writer) put(ctx context.Context, id, stamp string, r *session.Result) (had bool, err error) {
	_, untagErr := w.untag.ExecContext(ctx, id)
	removed, err := w.remove.ExecContext(ctx, id)
	if err = cmp.Or(untagErr, err); err != nil {
		return false, err
	}
	n, err := removed.RowsAffected()
	if err == nil && r != nil {
		err = w.add(ctx, stamp, r)
	}
	return n > 0, err
}

func (w writer) add(ctx context.Context, stamp string, r *session.Result) error {
	s, p := r.Session, cmp.Or(r.Performance, new(perf.Report))
	found, checked := map[string]int{}, slices.Clone(p.Checked)
	for _, f := range p.Faults {
		if found[f.Kind]++; !slices.Contains(checked, f.Kind) { // an instructor added it
			checked = append(checked, f.Kind)
		}
	}
	values := []any{
		s.ID, s.Name, s.Driver, s.Scenario, s.StartedAt.UnixMicro(), string(s.Status), asJSON(s.Tags), p.Verdict(), p.RulesID,
		s.Samples, s.Duration, s.Revision, len(p.Faults),
	}
	if r.Performance == nil {
		values[10], values[12] = nil, nil // not known until it is sealed
	}
	for _, scalar := range p.Scalars() {
		if scalar.Count && scalar.Value != nil {
			values = append(values, int(*scalar.Value))
		} else {
			values = append(values, scalar.Value)
		}
	}
	search := strings.ToLower(strings.Join([]string{s.ID, s.Name, s.Driver, s.Scenario}, "\n"))
	var origins *string
	if len(s.Origins) > 0 {
		origins = new(labels(s.Origins...))
	}
	values = append(values, cmp.Or(p.AsDriven, p).Score, s.StartedAt.In(w.zone).Format(time.DateOnly), search, asJSON(found), asJSON(checked), labels(s.Tags...), origins, stamp)
	result, err := w.insert.ExecContext(ctx, values...)
	if err != nil {
		return err
	}
	n, err := result.LastInsertId()
	for _, tag := range s.Tags {
		_, tagErr := w.insertTag.ExecContext(ctx, tag, n)
		err = cmp.Or(err, tagErr)
	}
	return err
}
