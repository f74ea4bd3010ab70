package catalog

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/perf"
)

// ColumnType is the kind of value in a column.
type ColumnType int

// The types of column, each with its Go type in a Row. Any number may be nil.
const (
	Text     ColumnType = iota // string
	Integer                    // int64
	Number                     // float64
	Boolean                    // bool
	Time                       // time.Time, in UTC
	TextList                   // []string
	Scalar                     // a string, a float64, a bool or nil, as metadata has
)

// Column is one field of a listed session or of an aggregate.
type Column struct {
	Name string
	Type ColumnType
}

// Row is a listed session or an aggregate, by the names of its columns.
type Row map[string]any

// Int returns a whole number, or 0 for null.
func (r Row) Int(name string) int64 {
	n, _ := r[name].(int64)
	return n
}

// rowOf turns the cells that SQLite gives into the types of their columns.
func rowOf(columns []Column, cells []any) Row {
	row := make(Row, len(columns))
	for i, column := range columns {
		row[column.Name] = column.valueOf(cells[i])
	}
	return row
}

func (c Column) valueOf(cell any) any {
	whole, isWhole := cell.(int64)
	text, isText := cell.(string)
	switch {
	case c.Type == Scalar:
		return extraValueOf(cell)
	case c.Type == Time && isWhole:
		return time.UnixMicro(whole).UTC()
	case c.Type == Boolean && isWhole:
		return whole != 0
	case c.Type == TextList && isText:
		list := []string{}
		if err := json.Unmarshal([]byte(text), &list); err == nil {
			return list
		}
	}
	return cell
}

// builtInMeasures are those that every report has.
var builtInMeasures = new(perf.Report).Scalars()

// dateAlias is another name to sort by started_at.
const dateAlias = "date"

// SessionColumns are the fields that every listed session has, in order. Each
// built-in measure is one.
var SessionColumns = sessionColumns()

func sessionColumns() []Column {
	columns := []Column{
		{"id", Text},
		{"name", Text},
		{"driver", Text},
		{"scenario", Text},
		{"started_at", Time},
		{"status", Text},
		{"tags", TextList},
		{"verdict", Text},
		{"rules_id", Text},
		{"samples", Integer},
		{"duration_s", Number},
		{"revision", Integer},
		{"faults", Integer},
	}
	for _, scalar := range builtInMeasures {
		column := Column{scalar.Name, Number}
		if scalar.Count {
			column.Type = Integer
		}
		columns = append(columns, column)
	}
	// A new column goes last, so that those of a CSV file keep their places. These
	// two were released when min_ttc_s was the last measure.
	place := slices.Index(columnNames(columns), "min_ttc_s") + 1
	columns = slices.Insert(columns, place, Column{"score_as_driven", Number}, Column{"rig", Text})
	return append(columns, Column{"day", Text}) // of the start, in the catalog's time zone
}

// privateColumns serve queries, and are never listed. Few sessions differ in
// found and checked, so grouping by those makes few groups.
var privateColumns = []string{
	"search",  // the id, name, driver, scenario and rig in lower case
	"found",   // a JSON object with the number of faults of each kind
	"checked", // a JSON list of the kinds of fault that were checked
	"labels",  // the tags, as a searchableList
	"origins", // what a fork holds samples of, as a searchableList; null for other sessions
	"stamp",   // the Source's stamp when the row was written
}

// namedColumns are sorted whatever their letter case and accents, by a column of their own.
var namedColumns = []string{"name", "driver", "scenario", "rig"}

// orderColumn returns the column that gives the order of another.
func orderColumn(column string) string {
	if slices.Contains(namedColumns, column) {
		return column + "_plain"
	}
	return column
}

// storedColumns are those of the table sessions, but for its row number n.
var storedColumns = func() []string {
	columns := slices.Concat(columnNames(SessionColumns), privateColumns)
	for _, column := range namedColumns {
		columns = append(columns, orderColumn(column))
	}
	return columns
}()

func columnNames(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

func isSessionColumn(name string) bool {
	return slices.ContainsFunc(SessionColumns, func(c Column) bool { return c.Name == name })
}

// SortKeys returns the SessionColumns that a list can be sorted by.
func SortKeys() []string {
	var keys []string
	for _, column := range SessionColumns {
		if column.Type != TextList {
			keys = append(keys, column.Name)
		}
	}
	return keys
}

// The index that an aggregate groups by carries what the usual filters read, and
// what the aggregate sums, so that it never goes to the table.
const (
	filteredColumns = "status, started_at, scenario, driver, rig, labels"
	summedColumns   = "verdict, score, reaction_time_s, distance_m, faults, rules_id"
)

// schema returns the SQL that makes the tables. Each sort key has an index
// by_KEY, and each grouping has an index sum_COLUMN.
func schema() string {
	var b strings.Builder
	fmt.Fprintf(&b, "CREATE TABLE sessions (n INTEGER PRIMARY KEY, %s);\n", strings.Join(storedColumns, ", "))
	b.WriteString(`CREATE TABLE tags (tag, n INTEGER, PRIMARY KEY (tag, n)) WITHOUT ROWID;
		CREATE INDEX tags_of ON tags (n);
		CREATE UNIQUE INDEX by_id ON sessions (id);
		CREATE INDEX forks ON sessions (id, origins) WHERE origins IS NOT NULL;
		CREATE INDEX by_started_at ON sessions (started_at, id, search, status, scenario, driver, rig, labels, found);
	`)
	b.WriteString(extrasSchema)
	b.WriteString(peopleSchema)
	for _, key := range []string{"driver", "scenario", "rig", "day"} {
		fmt.Fprintf(&b, "CREATE INDEX sum_%s ON sessions (%[1]s, %s, %s);\n", key, filteredColumns, summedColumns)
	}
	for _, key := range []string{"found", "checked"} {
		fmt.Fprintf(&b, "CREATE INDEX sum_%s ON sessions (%[1]s, %s);\n", key, filteredColumns)
	}
	for _, key := range SortKeys() {
		if key != "id" && key != "started_at" { // Theirs are above.
			fmt.Fprintf(&b, "CREATE INDEX by_%s ON sessions (%[1]s, id);\n", orderColumn(key))
		}
	}
	for _, filtered := range []string{"driver", "scenario", "rig"} {
		fmt.Fprintf(&b, "CREATE INDEX by_%s ON sessions (%[1]s);\n", filtered)
	}
	return b.String()
}

// schemaVersion changes with the schema, and with the time zone that days
// follow. The name of a zone may be just "Local", so it is told by its offset in
// each week of forty years.
func schemaVersion(zone *time.Location) int32 {
	text := []byte(schema())
	for t := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC); t.Year() < 2040; t = t.AddDate(0, 0, 7) {
		text = t.In(zone).AppendFormat(text, "-0700")
	}
	// The version is positive, and never the 0 that a new file has.
	return int32(crc32.ChecksumIEEE(text)>>1) | 1
}
