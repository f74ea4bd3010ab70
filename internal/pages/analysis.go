package pages

import (
	"context"
	"encoding/csv"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/study"
)

// This file has what the Scenario page and the Find page share: a study, and tables as files.

// parseStudy undoes the line ends of a browser's form, so that a file's size is its own.
func parseStudy(text string) (*study.Study, error) {
	return study.Parse(strings.ReplaceAll(text, "\r\n", "\n"))
}

// unreadableIDs returns the damaged sessions that the request may be told of.
func (s *server) unreadableIDs(ctx context.Context) []string {
	return slices.Sorted(maps.Keys(s.Catalog.UnreadableFor(ctx)))
}

// unreadableWarnings tells of the sessions of which nobody can say whether they meet a filter.
func (s *server) unreadableWarnings(ctx context.Context) []string {
	const maxNamed = 10
	ids := s.unreadableIDs(ctx)
	if len(ids) == 0 {
		return nil
	}
	named := strings.Join(ids[:min(len(ids), maxNamed)], ", ")
	return []string{"some sessions cannot be read, and are left out, among them " + named}
}

// setWarnings tells a program what a download leaves out, as the API does.
func setWarnings(w http.ResponseWriter, warnings []string) {
	for _, warning := range warnings {
		w.Header().Add(api.WarningHeader, url.QueryEscape(warning))
	}
}

func setDownload(w http.ResponseWriter, mediaType, fileName string) {
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fileName}))
}

// csvFile is an answer that is a table. A write fails only if the client has gone.
type csvFile struct{ out *csv.Writer }

// startCSV writes the header. The caller calls finish after the rows.
func startCSV(w http.ResponseWriter, name string, header ...any) csvFile {
	setDownload(w, "text/csv", name+".csv")
	file := csvFile{csv.NewWriter(w)}
	file.row(header...)
	return file
}

// row takes texts, numbers, and nil for an empty cell.
func (f csvFile) row(cells ...any) {
	record := make([]string, len(cells))
	for i, cell := range cells {
		if text, isText := cell.(string); isText {
			record[i] = export.CellText(text)
		} else if value, isNumber := number(cell); isNumber {
			record[i] = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	_ = f.out.Write(record)
}

func (f csvFile) finish() { f.out.Flush() }
