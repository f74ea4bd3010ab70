package api

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/export"
)

// WarningHeader carries an export's warnings, URL-encoded.
const WarningHeader = "Tacho-Warning"

func wantsCSV(r *http.Request) (bool, error) {
	switch format := r.URL.Query().Get("format"); format {
	case "csv", "json":
		return format == "csv", nil
	case "":
		return strings.HasPrefix(r.Header.Get("Accept"), "text/csv"), nil
	default:
		return false, badRequest("format: %.40q is not json or csv", format)
	}
}

func download(w http.ResponseWriter, mediaType, name string) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// abort breaks the connection, so that a client cannot take the part of a
// table that it has for the whole.
func (s *Server) abort(r *http.Request, err error) {
	s.logFailure(r.Context(), err)
	panic(http.ErrAbortHandler)
}

func writeCSV(w http.ResponseWriter, columns []catalog.Column, rows []catalog.Row, header bool) error {
	out, record := csv.NewWriter(w), make([]string, len(columns))
	for i, c := range columns {
		record[i] = c.Name
	}
	if header {
		_ = out.Write(record) // Error reports it
	}
	for _, row := range rows {
		for i, c := range columns {
			record[i] = csvCell(row[c.Name])
		}
		_ = out.Write(record)
	}
	out.Flush()
	return out.Error()
}

func csvCell(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return export.CellText(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.Format(export.TimeLayout)
	case []string:
		list, _ := json.Marshal(v) // text cannot fail
		return string(list)
	}
	return fmt.Sprint(v)
}

func (s *Server) listSessions(w http.ResponseWriter, r *http.Request) error {
	asCSV, err := wantsCSV(r)
	if err != nil {
		return err
	}
	query := r.URL.Query()
	all := asCSV && query.Get("limit") == ""
	if all {
		query.Set("limit", strconv.Itoa(catalog.MaxLimit))
	}
	page, err := s.Catalog.List(r.Context(), query)
	if err != nil {
		return err
	} else if !asCSV {
		return writeJSON(w, page)
	}
	download(w, "text/csv; charset=utf-8", "results.csv")
	for err = writeCSV(w, catalog.SessionColumns, page.Items, true); err == nil && all && page.NextCursor != nil; {
		query.Set("cursor", *page.NextCursor)
		if page, err = s.Catalog.List(r.Context(), query); err == nil {
			err = writeCSV(w, catalog.SessionColumns, page.Items, false)
		}
	}
	if err != nil {
		s.abort(r, err)
	}
	return nil
}

func (s *Server) sum(r *http.Request, by string, query url.Values) (catalog.Table, error) {
	filter, err := s.Catalog.ParseFilter(query)
	if err != nil {
		return catalog.Table{}, err
	}
	return s.Catalog.Aggregate(r.Context(), by, filter)
}

func (s *Server) aggregate(w http.ResponseWriter, r *http.Request) error {
	asCSV, err := wantsCSV(r)
	if err != nil {
		return err
	}
	by := cmp.Or(r.URL.Query().Get("by"), "all")
	table, err := s.sum(r, by, r.URL.Query())
	if err != nil {
		return err
	} else if !asCSV {
		return writeJSON(w, table)
	}
	download(w, "text/csv; charset=utf-8", "results-by-"+by+".csv")
	_ = writeCSV(w, table.Columns, table.Items, true) // fails only if the client has gone
	return nil
}

func (s *Server) job(r *http.Request) (*export.Job, error) {
	index := func() (*catalog.Catalog, error) { return s.Catalog, nil }
	return export.Choose(r.Context(), s.Archive, index, r.PathValue("table"), r.URL.Query())
}

func (s *Server) planExport(w http.ResponseWriter, r *http.Request) error {
	job, err := s.job(r)
	if err != nil {
		return err
	}
	return writeJSON(w, job.Plan)
}

// lazyWriter notes whether the response has begun.
type lazyWriter struct {
	http.ResponseWriter
	begun bool
}

func (w *lazyWriter) Write(p []byte) (int, error) {
	w.begun = true
	return w.ResponseWriter.Write(p)
}

func (s *Server) export(w http.ResponseWriter, r *http.Request) error {
	job, err := s.job(r)
	if err != nil {
		return err
	}
	for _, warning := range job.Warnings[:min(len(job.Warnings), 50)] {
		w.Header().Add(WarningHeader, url.QueryEscape(warning))
	}
	name := job.Request().Table
	if len(job.Sessions) == 1 {
		name = job.Sessions[0].ID + "-" + name
	}
	mediaType, extension := job.Request().MediaType()
	download(w, mediaType, name+extension)
	out := &lazyWriter{ResponseWriter: w}
	if err = job.Write(r.Context(), out, func() {}); err != nil && out.begun {
		s.abort(r, err)
	} else if err != nil {
		w.Header().Del("Content-Disposition")
	}
	return err
}
