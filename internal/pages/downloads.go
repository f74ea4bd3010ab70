package pages

import (
	"net/url"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/export"
)

// downloadRow is one table of the export, with a link for each format.
type downloadRow struct {
	Table string
	Links []link
}

type link struct{ Label, URL string }

// downloads lists the tables for a query that is empty or starts with "?". One that names
// a session gets no summary, which is of many drives.
func downloads(query string) []downloadRow {
	prefix := "?" // for more parameters to follow
	if query != "" {
		prefix = query + "&"
	}
	parameters, _ := url.ParseQuery(strings.TrimPrefix(query, "?")) // The pages have made it.
	var rows []downloadRow
	for _, table := range export.Tables() {
		if table == export.Process || (table == export.Summary && parameters.Has("session")) {
			continue
		}
		label := table
		address := api.Prefix + "/export/" + table + prefix
		if table == "resampled" {
			label += ", 10 Hz"
			address += "rate=10&"
		}
		rows = append(rows, downloadRow{Table: label, Links: []link{
			{Label: "Parquet", URL: address + "format=" + export.Parquet},
			{Label: "CSV", URL: address + "format=" + export.CSV},
			{Label: "JSON Lines", URL: address + "format=" + export.JSON},
		}})
	}
	return rows
}
