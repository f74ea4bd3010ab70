package logfile

// This file finds the range of each column's numbers, whether or not the column is read.

import (
	"math"
	"slices"
)

// columnRange bounds a column's numbers. Before the first, low is above high.
type columnRange struct {
	low, high float64
	hasWords  bool
}

func (c *columnRange) add(cell string) {
	if c.hasWords || cell == "" {
		return
	}
	v, _, err := parseNumber(cell)
	switch {
	case err != nil:
		c.hasWords = true
	case !math.IsNaN(v):
		c.low = min(c.low, v)
		c.high = max(c.high, v)
	}
}

func (c *columnRange) isNumbers() bool { return !c.hasWords && c.low <= c.high }

func (c *columnRange) hasMoreThanZero() bool { return c.isNumbers() && c.high > 0 }

// rangeReader gives a table's records, and notes their ranges on the way.
type rangeReader struct {
	records recordReader
	columns []columnRange
	ended   bool // the last record has been read, or one could not be
}

func newRangeReader(t *table) *rangeReader {
	empty := columnRange{low: math.Inf(1), high: math.Inf(-1)}
	return &rangeReader{records: t.records, columns: slices.Repeat([]columnRange{empty}, len(t.header))}
}

func (r *rangeReader) next() (record, error) {
	next, err := r.records.next()
	if err != nil {
		r.ended = true
		return next, err
	}
	for i, cell := range next.cells {
		r.columns[i].add(cell)
	}
	return next, nil
}

// finish reads any records that are left, and returns the ranges. A nil reader has none.
func (r *rangeReader) finish() []columnRange {
	if r == nil {
		return nil
	}
	for !r.ended {
		_, _ = r.next() // An error only ends the ranges.
	}
	return r.columns
}

// columnRanges reads the file for its ranges alone. It returns nil if the file cannot be opened.
func (d *Drive) columnRanges() []columnRange {
	t, err := openTable(d.text, d.profile)
	if err != nil {
		return nil
	}
	return newRangeReader(t).finish()
}
