package logfile

import (
	"bytes"
	"errors"
	"fmt"
)

// formats lists the kinds of file. The first that matches a file opens it, and a
// file that none matches is read as delimited text.
//
// To add a file format, write its two functions in a file of its own, as
// jsonlines.go does, and add a line here. A format only turns text into named
// columns of cells. Profiles, units, clocks, frames and checks then work for it
// as they do for the others.
var formats = []format{
	{matches: isJSONLines, open: openJSONLines},
	{matches: isGPX, open: openGPX},
	{matches: isVBOX, open: openVBOX},
	{matches: isOpenDS, open: openOpenDS},
	{matches: isXML, open: refuse("this is XML but not GPX: save it as CSV or GPX")},
	{matches: isGzip, open: refuse("this is gzip within gzip: unpack it once")},
	{matches: isJSONArray, open: refuse("this is one JSON array: write it as JSON Lines, with an object on each line")},
	{matches: isZip, open: refuse("this is a workbook or an archive: save it as CSV")},
}

// format is one kind of file.
type format struct {
	// matches reports whether a text that starts with these bytes has this format.
	// It is given startSize bytes, or all of a shorter text.
	matches func(start []byte) bool
	// open returns the text as a table. The profile names the columns that are
	// wanted, which helps a format that has to search for its header.
	open func(t text, p *Profile) (*table, error)
}

// startSize is how many bytes of a text its format is told by.
const startSize = 4096

// table is a file as named columns of text cells.
type table struct {
	header  []string          // the title of each column
	units   []string          // the unit of each column, if the file states them apart from the titles
	title   map[string]string // what the file says of the whole drive, which becomes metadata
	records recordReader
	// profile names the built-in profile that goes with the file, or is "".
	profile string
	// hasNoHeader says that the titles are only the columns' positions.
	hasNoHeader bool
}

// unitOf returns what the table's row of units has for a column, or "".
func (t *table) unitOf(column int) string {
	if column < len(t.units) {
		return t.units[column]
	}
	return ""
}

// maxTitleSize bounds the bytes of a title block that become metadata.
const maxTitleSize = 8 << 10

// titleBlock gathers what a file says above its header.
type titleBlock struct {
	pairs map[string]string
	size  int
}

func (b *titleBlock) add(name, value string) {
	size := len(name) + len(value)
	if name == "" || value == "" || b.size+size >= maxTitleSize {
		return
	}
	if b.pairs == nil {
		b.pairs = map[string]string{}
	}
	b.pairs[name] = value
	b.size += size
}

// recordReader gives a table's records in the file's order.
type recordReader interface {
	// next returns io.EOF after the last record, a *cutShortError for a last line
	// that is not whole, and a *lineError for any other line that it cannot read.
	next() (record, error)
}

// record is one row of a table.
type record struct {
	cells []string // a cell for each column, with no spaces around it; "" is no value
	line  int      // where the record starts in the file, counted from 1
	// isUnterminated says that the file stops with no line end in the cell at lastCell, which may be cut short.
	isUnterminated bool
	lastCell       int
}

// openTable opens a text in the format that it has. With an error, it may still
// return a table, whose header can be shown.
func openTable(t text, p *Profile) (*table, error) {
	start, err := t.lines().peek(startSize)
	if err != nil {
		return nil, err
	}
	open := openDelimited
	for _, f := range formats {
		if f.matches(start) {
			open = f.open
			break
		}
	}
	if p.Signals != nil {
		return openSignals(func() (*table, error) { return open(t, p) }, p.Signals)
	}
	return open(t, p)
}

// refuse stands in for the open function of a format that is known but not read.
func refuse(advice string) func(text, *Profile) (*table, error) {
	return func(text, *Profile) (*table, error) { return nil, errors.New(advice) }
}

func isJSONArray(start []byte) bool {
	withoutSpaces := bytes.Join(bytes.Fields(start), nil)
	return bytes.HasPrefix(withoutSpaces, []byte("[{"))
}

func isGzip(start []byte) bool { return bytes.HasPrefix(start, []byte("\x1f\x8b")) }

func isZip(start []byte) bool { return bytes.HasPrefix(start, []byte("PK\x03\x04")) }

// lineError is a fault at one place in a file.
type lineError struct {
	line   int
	column string // the column's title, or "" if the whole line is wrong
	err    error
}

func (e *lineError) Error() string {
	if e.column == "" {
		return fmt.Sprintf("line %d: %v", e.line, e.err)
	}
	return fmt.Sprintf("line %d, column %s: %v", e.line, e.column, e.err)
}

func (e *lineError) Unwrap() error { return e.err }

// cutShortError marks a last line that a crash may have cut off.
type cutShortError struct {
	line int
	// namesMark says that the line has the key of a mark, which no whole line need have.
	namesMark bool
}

func (e *cutShortError) Error() string {
	return fmt.Sprintf("the last line (%d) is cut short", e.line)
}
