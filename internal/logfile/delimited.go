package logfile

// This file reads CSV and its relatives: a title block, a header, a row of units
// and the records, of which only the header and the records need be there.

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxHeaderLine is the last line on which the header is looked for.
	maxHeaderLine = 100
	// maxTitleSize bounds the bytes of the title block that become metadata.
	maxTitleSize = 8 << 10
)

// delimitedReader reads the records of a delimited file.
type delimitedReader struct {
	lines   *lineReader
	dialect *dialect
	header  []string
	// width is the number of cells in the first record, or 0 before it. Records
	// may end in empty cells, but all in as many, because one more can be a
	// decimal comma that has shifted the rest.
	width int
	// unread is a result of next that was read too early, and is given again.
	unread *readResult
}

type readResult struct {
	record record
	err    error
}

func openDelimited(t text, p *Profile) (*table, error) {
	lines := t.lines()
	start := string(lines.peek(maxLine))
	if strings.TrimSpace(start) == "" {
		return nil, errors.New("the file is empty")
	}
	h, found := findHeader(start, p)
	if !found {
		return nil, fmt.Errorf("no line is a header with the column %q: "+
			"a profile can name another, as time: {column: NAME}", p.Time.Names[0].text)
	}

	r := &delimitedReader{lines: lines, dialect: h.dialect, header: h.titles}
	title, err := r.readTitle(h.line)
	if err != nil {
		return nil, err
	}
	units := r.readUnits()
	return &table{header: r.header, units: units, title: title, records: r}, nil
}

// header is a line, and a way to split it, that gives the titles of the columns.
type header struct {
	line    int
	dialect *dialect
	titles  []string
}

// findHeader tries each separator on each of the first lines, and returns the
// pair that gives the most of the profile's columns.
func findHeader(start string, p *Profile) (header, bool) {
	var dialects []*dialect
	for _, separator := range separators {
		dialects = append(dialects, newDialect(separator))
	}
	lines := strings.SplitN(start, "\n", maxHeaderLine+1)
	lines = lines[:min(len(lines), maxHeaderLine)]

	var best header
	bestScore := 0
	for i, line := range lines {
		line = strings.TrimLeft(toUTF8(line), "#% ") // Some programs write the header as a comment.
		for _, d := range dialects {
			if d.endsInQuotes(line) {
				continue
			}
			titles := d.split(line)
			if score := p.headerScore(titles); score > bestScore {
				best = header{line: i + 1, dialect: d, titles: titles}
				bestScore = score
			}
		}
	}
	if bestScore == 0 {
		return header{}, false
	}
	// The time's title is not empty, so this leaves at least one.
	for best.titles[len(best.titles)-1] == "" {
		best.titles = best.titles[:len(best.titles)-1]
	}
	return best, true
}

// titlePairCells are where a line of the title block has a name, with its value
// in the next cell. MoTeC has a second pair in the fifth cell.
var titlePairCells = []int{0, 4}

// readTitle reads up to and including the header, and returns the pairs above it.
func (r *delimitedReader) readTitle(headerLine int) (map[string]string, error) {
	pairs := map[string]string{}
	size := 0
	for {
		line, err := r.lines.next()
		if err != nil {
			return nil, err
		}
		if r.lines.number == headerLine {
			return pairs, nil
		}
		if r.dialect.endsInQuotes(line) {
			continue
		}
		cells := r.dialect.split(line)
		for _, i := range titlePairCells {
			if i+1 >= len(cells) {
				break
			}
			name, value := cells[i], cells[i+1]
			if name != "" && value != "" && size+len(name)+len(value) < maxTitleSize {
				pairs[name] = value
				size += len(name) + len(value)
			}
		}
	}
}

// readUnits takes the row of units that may follow the header, and the row of
// channel numbers that AiM puts after that. Neither sets the records' width.
func (r *delimitedReader) readUnits() []string {
	first, err := r.next()
	if err != nil || !isUnitRow(first.cells) {
		r.unread = &readResult{first, err}
		return nil
	}
	var units []string
	for _, cell := range first.cells {
		units = append(units, strings.Trim(cell, unitBrackets))
	}
	r.width = 0

	second, err := r.next()
	if err != nil || !isChannelNumberRow(second.cells) {
		r.unread = &readResult{second, err}
		return units
	}
	r.width = 0
	return units
}

// startsAsNumber matches a whole number, and the start of a fraction, a time or a date.
var startsAsNumber = regexp.MustCompile(`^[-+]?(\d+$|\d*[.,:]\d|\d{4}-)`)

func isUnitRow(cells []string) bool {
	if slices.ContainsFunc(cells, startsAsNumber.MatchString) {
		return false
	}
	return cells[0] == noUnit || slices.ContainsFunc(cells, isUnit)
}

// isChannelNumberRow reports whether the cells that are not empty count from 1.
// A row of only "1" or "1,2" that starts in the first column is taken for data.
func isChannelNumberRow(cells []string) bool {
	count := 0
	for _, cell := range cells {
		if cell == "" {
			continue
		}
		count++
		if cell != strconv.Itoa(count) {
			return false
		}
	}
	return cells[0] == "" || count > 2
}

// next passes over empty rows and repeats of the header.
func (r *delimitedReader) next() (record, error) {
	if unread := r.unread; unread != nil {
		r.unread = nil
		return unread.record, unread.err
	}
	for {
		text, line, err := r.dialect.readRecord(r.lines)
		if err != nil {
			return record{}, err
		}
		cells := r.dialect.split(text)
		if allEmpty(cells) || r.repeatsHeader(cells) {
			continue
		}
		if err := r.checkWidth(cells, line); err != nil {
			return record{}, err
		}
		r.width = len(cells)
		cells = cells[:len(r.header)]
		mayBeCut := r.lines.unterminated && isStartOfNumber(cells[len(cells)-1])
		return record{cells: cells, line: line, mayBeCut: mayBeCut}, nil
	}
}

func (r *delimitedReader) repeatsHeader(cells []string) bool {
	return len(cells) >= len(r.header) && slices.Equal(cells[:len(r.header)], r.header)
}

// checkWidth requires a cell for each column, and then only empty ones, as many
// as in the records before.
func (r *delimitedReader) checkWidth(cells []string, line int) error {
	columns := len(r.header)
	fillsHeader := len(cells) >= columns && allEmpty(cells[columns:])
	likeTheOthers := r.width == 0 || r.width == len(cells)
	if fillsHeader && likeTheOthers {
		return nil
	}
	want := max(columns, r.width)
	if len(cells) < want && r.lines.unterminated {
		return &cutShortError{line: line}
	}
	return &lineError{line: line, err: fmt.Errorf("has %d cells, and the lines before have %d", len(cells), want)}
}

func allEmpty(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

// isStartOfNumber reports whether a cell is no number but would be with one more
// digit, as "-" and "1e" would.
func isStartOfNumber(cell string) bool {
	return cell != "" && !isFloat(cell) && isFloat(cell+"0")
}

func isFloat(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}
