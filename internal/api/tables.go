package api

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/export"
)

const csvType = "text/csv; charset=utf-8"

// TableFormat chooses between JSON and CSV.
type TableFormat struct {
	Format string `query:"format" doc:"json (the default) or csv"`
	// Accept counts only if there is no Format.
	Accept string `header:"Accept"`
}

func (f TableFormat) wantsCSV() (bool, error) {
	switch f.Format {
	case "csv":
		return true, nil
	case "json":
		return false, nil
	case "":
		return strings.HasPrefix(f.Accept, "text/csv"), nil
	}
	return false, badRequest("format: %.40q is not json or csv", f.Format)
}

// ListRequest asks for a page of sessions.
type ListRequest struct {
	catalog.Query
	TableFormat
}

// SessionList is a page of sessions. Its rows are maps, since each measure of a report is a column.
type SessionList struct {
	Items []catalog.Row `json:"items"`
	// NextCursor is nil on the last page.
	NextCursor *string `json:"next_cursor"`

	csv *Download
}

func (l SessionList) asCSV() *Download { return l.csv }

// Schema describes the rows by the catalog's columns.
func (SessionList) Schema(huma.Registry) *huma.Schema {
	schema := itemsSchema(catalog.SessionColumns)
	schema.Properties["next_cursor"] = &huma.Schema{
		Type:        huma.TypeString,
		Nullable:    true,
		Description: "Null on the last page",
	}
	return schema
}

func (s *Server) listSessions(ctx context.Context, in ListRequest) (SessionList, error) {
	asCSV, err := in.wantsCSV()
	if err != nil {
		return SessionList{}, err
	}
	query := in.Query
	everyPage := asCSV && query.Limit == 0
	if everyPage {
		query.Limit = catalog.MaxLimit
	}
	page, err := s.Catalog.List(ctx, query)
	if err != nil {
		return SessionList{}, err
	}
	if !asCSV {
		return SessionList{Items: page.Items, NextCursor: page.NextCursor}, nil
	}
	columns, warnings, err := s.listColumns(ctx, query.Filter)
	if err != nil {
		return SessionList{}, err
	}
	write := func(w io.Writer) error {
		out := newCSVTable(w, columns)
		for {
			if err := out.write(page.Items); err != nil {
				return err
			}
			if !everyPage || page.NextCursor == nil {
				return nil
			}
			query.Cursor = *page.NextCursor
			page, err = s.Catalog.List(ctx, query)
			if err != nil {
				return err
			}
		}
	}
	return SessionList{csv: &Download{mediaType: csvType, fileName: "results.csv", warnings: warnings, write: write}}, nil
}

// listColumns returns the columns of a list in CSV. They follow from the filter, so every page has the same.
func (s *Server) listColumns(ctx context.Context, f catalog.Filter) (columns []catalog.Column, warnings []string, err error) {
	extras, leftOut, err := s.Catalog.ExtraColumns(ctx, f)
	if err != nil {
		return nil, nil, err
	}
	if leftOut > 0 {
		const warning = "The table lacks %d of the rarest keys of metadata or measures, since it has room for %d of each."
		warnings = append(warnings, fmt.Sprintf(warning, leftOut, catalog.MaxExtraColumns))
	}
	people, err := s.Catalog.Roster()
	if err != nil {
		return nil, nil, err
	}
	columns = catalog.SessionColumns
	if people.HasPeople() {
		columns = append(slices.Clip(columns), catalog.Column{Name: catalog.PersonField, Type: catalog.Text})
	}
	return slices.Concat(columns, extras), warnings, nil
}

// AggregateRequest asks for some sessions summed up.
type AggregateRequest struct {
	By       catalog.Grouping `query:"by" doc:"Any of driver, person, class, scenario, rig, day, tag, meta.KEY and fault, with commas between them; or all (the default)"`
	Measures []string         `query:"measure,split" doc:"Measures to average, as mean_NAME, or all. The default is those that the sessions' rules define"`
	catalog.Filter
	TableFormat
}

// Aggregates has a row for each group of sessions.
type Aggregates struct {
	Items []catalog.Row `json:"items"`

	csv *Download
}

func (a Aggregates) asCSV() *Download { return a.csv }

// Schema describes the rows by the columns of every grouping.
func (Aggregates) Schema(huma.Registry) *huma.Schema {
	return itemsSchema(catalog.AggregateColumns())
}

func (s *Server) aggregate(ctx context.Context, in AggregateRequest) (Aggregates, error) {
	asCSV, err := in.wantsCSV()
	if err != nil {
		return Aggregates{}, err
	}
	by := cmp.Or(in.By, catalog.All)
	sums, err := s.Catalog.AggregateWithMeans(ctx, by, in.Filter, in.Measures)
	if err != nil {
		return Aggregates{}, err
	}
	if !asCSV {
		return Aggregates{Items: sums.Items}, nil
	}
	return Aggregates{csv: &Download{
		mediaType: csvType,
		fileName:  "results-by-" + notInFileName.ReplaceAllString(string(by), "-") + ".csv",
		write:     func(w io.Writer) error { return newCSVTable(w, sums.Columns).write(sums.Items) },
	}}, nil
}

var notInFileName = regexp.MustCompile(`[^\pL\pN_]+`)

// itemsSchema describes {"items": [...]} with rows of some columns, which may have others too.
func itemsSchema(columns []catalog.Column) *huma.Schema {
	row := &huma.Schema{
		Type:        huma.TypeObject,
		Description: "It also has fields for the metadata, named meta_KEY, and for the measures that a rules file defines",
		Properties:  map[string]*huma.Schema{},
	}
	for _, column := range columns {
		row.Properties[column.Name] = columnSchema(column.Type)
	}
	return &huma.Schema{
		Type:       huma.TypeObject,
		Required:   []string{"items"},
		Properties: map[string]*huma.Schema{"items": {Type: huma.TypeArray, Items: row}},
	}
}

func columnSchema(t catalog.ColumnType) *huma.Schema {
	switch t {
	case catalog.Integer:
		return &huma.Schema{Type: huma.TypeInteger, Nullable: true}
	case catalog.Number:
		return &huma.Schema{Type: huma.TypeNumber, Nullable: true}
	case catalog.Boolean:
		return &huma.Schema{Type: huma.TypeBoolean}
	case catalog.Time:
		return &huma.Schema{Type: huma.TypeString, Format: "date-time"}
	case catalog.TextList:
		return &huma.Schema{Type: huma.TypeArray, Items: columnSchema(catalog.Text)}
	}
	return &huma.Schema{Type: huma.TypeString}
}

// csvTable writes rows under one header. Its writer keeps the first error, and write returns that.
type csvTable struct {
	out     *csv.Writer
	columns []catalog.Column
}

func newCSVTable(w io.Writer, columns []catalog.Column) csvTable {
	header := make([]string, len(columns))
	for i, column := range columns {
		header[i] = export.CellText(column.Name)
	}
	out := csv.NewWriter(w)
	_ = out.Write(header)
	return csvTable{out: out, columns: columns}
}

func (t csvTable) write(rows []catalog.Row) error {
	record := make([]string, len(t.columns))
	for _, row := range rows {
		for i, column := range t.columns {
			record[i] = csvCell(row[column.Name])
		}
		_ = t.out.Write(record)
	}
	t.out.Flush()
	return t.out.Error()
}

func csvCell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return export.CellText(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case time.Time:
		return value.Format(export.TimeLayout)
	case []string:
		list, _ := json.Marshal(value) // Text cannot fail to encode.
		return string(list)
	}
	return fmt.Sprint(value)
}
