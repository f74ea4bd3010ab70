package pages

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file chooses what the table of results shows of each drive.

type heading struct {
	Label, URL, Class string
	// Order is the value of aria-sort.
	Order string
}

// resultColumn is a column of the table of results.
type resultColumn struct {
	field, label, class string
	// descendingFirst says that the first click on its heading puts the largest at the top.
	descendingFirst bool
}

// leadingColumns each have a cell of their own in the template. The measures follow them.
var leadingColumns = []resultColumn{
	{field: "started_at", label: "Date"},
	{field: "name", label: "Drive"},
	{field: "driver", label: "Driver"},
	{field: "scenario", label: "Scenario"},
	{field: "rig", label: "Rig", class: "wide"},
	{field: "verdict", label: "Result"},
	{field: "score", label: "Score", class: "num", descendingFirst: true},
	{field: "faults", label: "Faults", class: "num", descendingFirst: true},
}

// listedMeasures are always in the table. Only the first fits a narrow screen.
var listedMeasures = []string{"reaction_time_s", "max_speed_mps", "completion_time_s"}

// measureColumn is a column of the table that shows a measure.
type measureColumn struct {
	perf.Definition
	Class string
}

// Cell writes a drive's value in the reader's units.
func (c measureColumn) Cell(v view, row catalog.Row) string {
	return v.measure(c.Name, c.Unit, row[c.Name])
}

func (v resultsView) sort() string { return cmp.Or(v.Query.Get("sort"), "-started_at") }

// measureColumns returns the usual measures, and any other that the table is sorted by.
func (v resultsView) measureColumns() []measureColumn {
	sortedBy := strings.TrimPrefix(v.sort(), "-")
	names := listedMeasures
	if sortedBy != "score" && !slices.Contains(names, sortedBy) {
		names = append(slices.Clip(names), sortedBy)
	}
	var columns []measureColumn
	for i, name := range names {
		place := slices.IndexFunc(v.Measures, func(m perf.Definition) bool { return m.Name == name })
		if place < 0 {
			continue // The table is sorted by something that is no measure.
		}
		column := measureColumn{Definition: v.Measures[place], Class: "num wide"}
		if i == 0 || name == sortedBy {
			column.Class = "num"
		}
		columns = append(columns, column)
	}
	return columns
}

// Headings returns the table's columns, each with a link that sorts by it, or that reverses the order if it is sorted so.
func (v resultsView) Headings() []heading {
	columns := slices.Clone(leadingColumns)
	for _, m := range v.MeasureColumns {
		columns = append(columns, resultColumn{field: m.Name, label: m.Label, class: m.Class, descendingFirst: true})
	}
	var headings []heading
	for _, c := range columns {
		if c.field == "rig" && !v.HasRigs || c.field == "driver" && !v.HasDrivers {
			continue
		}
		ascending := c.field
		descending := "-" + c.field
		order := "none"
		next := ascending
		switch {
		case v.sort() == descending:
			order = "descending"
		case v.sort() == ascending:
			order = "ascending"
			next = descending
		case c.descendingFirst:
			next = descending
		}
		headings = append(headings, heading{Label: c.label, URL: v.With("sort", next), Class: c.class, Order: order})
	}
	return headings
}

// These bound the metadata that is shown of a row, and of all the rows together.
const (
	maxRowMetadata    = 3
	maxSharedMetadata = 8
	maxShownValue     = 40 // characters
)

// metadataOf returns a row's metadata as text, by key.
func metadataOf(row catalog.Row) map[string]string {
	metadata := map[string]string{}
	for field, value := range row {
		if key, ok := strings.CutPrefix(field, catalog.MetaPrefix); ok {
			metadata[key] = catalog.ScalarText(value)
		}
	}
	return metadata
}

// sharedMetadata returns what all the rows have alike. That is said once, below the table.
func sharedMetadata(rows []catalog.Row) map[string]string {
	if len(rows) == 0 {
		return nil
	}
	shared := metadataOf(rows[0])
	for _, row := range rows[1:] {
		maps.DeleteFunc(shared, func(key, text string) bool {
			value, ok := row[catalog.MetaPrefix+key]
			return !ok || catalog.ScalarText(value) != text
		})
	}
	return shared
}

// metadataSummary is the first few keys of some metadata, each with a link that filters by it.
type metadataSummary struct {
	Links []metadataLink
	// More counts the other keys.
	More int
}

// RowMetadata returns the metadata in which a drive differs from others in the table.
func (v resultsView) RowMetadata(row catalog.Row) *metadataSummary {
	metadata := metadataOf(row)
	for key := range v.shared {
		delete(metadata, key)
	}
	return v.summarize(metadata, maxRowMetadata)
}

// SharedMetadata returns the metadata that every drive in the table has.
func (v resultsView) SharedMetadata() *metadataSummary {
	return v.summarize(v.shared, maxSharedMetadata)
}

// summarize returns nil for no metadata.
func (v resultsView) summarize(metadata map[string]string, most int) *metadataSummary {
	if len(metadata) == 0 {
		return nil
	}
	keys := slices.Sorted(maps.Keys(metadata))
	shown := keys[:min(len(keys), most)]
	summary := &metadataSummary{More: len(keys) - len(shown)}
	for _, key := range shown {
		link := metadataLink{Key: key, Value: metadata[key]}
		if characters := []rune(link.Value); len(characters) > maxShownValue {
			link.Value = string(characters[:maxShownValue]) + "…"
		} else if canFilterBy(key) {
			link.URL = v.onlyMetadata(key, link.Value)
		}
		summary.Links = append(summary.Links, link)
	}
	return summary
}
