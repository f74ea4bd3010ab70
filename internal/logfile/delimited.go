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

// delimitedReader reads the records of a delimited file.
type delimitedReader struct {
	lines   *lineReader
	dialect *dialect
	header  []string
	// width is the number of cells in the first record, or 0 before it. Records
	// may end in empty cells, but all in as many, because one more can be a
	// decimal comma that has shifted the rest.
	width int
	// hasLooseEnd says that a record may have any cells after those of the header.
	hasLooseEnd bool
	// unread is a result of next that was read too early, and is given again.
	unread *readResult
}

type readResult struct {
	record record
	err    error
}

func openDelimited(t text, p *Profile) (*table, error) {
	lines := t.lines()
	peeked, err := lines.peek(maxLine)
	if err != nil {
		return nil, err
	}
	start := string(peeked)
	if strings.TrimSpace(start) == "" {
		return nil, errors.New("the file is empty")
	}
	h, found := findHeader(start, p)
	if !found {
		err := fmt.Errorf("none of the first %d lines is a header with a time, or a row of numbers", maxHeaderLine)
		return nil, withFix(err, fixSeparator(start))
	}
	if len(h.titles) > maxColumns {
		return nil, &lineError{line: h.line, err: fmt.Errorf("has more than %d columns", maxColumns)}
	}

	r := &delimitedReader{lines: lines, dialect: h.dialect, header: h.titles}
	result := &table{header: r.header, records: r, profile: recogniseProfile(start, h.titles), hasNoHeader: h.isRow}
	result.title, err = r.readTitle(h)
	if err != nil {
		return nil, err
	}
	if !h.isRow {
		result.units = r.readUnits()
	}
	return result, nil
}

// fixSeparator returns the fix that takes the commonest sign in a text for its separator.
func fixSeparator(text string) fix {
	return func(p *Profile, _ *sample) {
		most := 0
		for _, sign := range []string{":", "~", "^", "/", "&"} {
			if count := strings.Count(text, sign); count > most {
				most = count
				p.Separator = sign
			}
		}
	}
}

// titlePairCells are where a line of the title block has a name, with its value
// in the next cell. MoTeC has a second pair in the fifth cell.
var titlePairCells = []int{0, 4}

// readTitle reads up to the first record, and returns the pairs above the header.
func (r *delimitedReader) readTitle(h header) (map[string]string, error) {
	var title titleBlock
	for r.lines.number < h.line-1 {
		line, err := r.lines.next()
		if err != nil {
			return nil, err
		}
		if r.dialect.endsInQuotes(line) {
			continue
		}
		cells := r.dialect.split(line)
		for _, i := range titlePairCells {
			if i+1 < len(cells) {
				title.add(cells[i], cells[i+1])
			}
		}
	}
	if h.isRow {
		return title.pairs, nil
	}
	_, err := r.lines.next()
	return title.pairs, err
}

// readUnits takes the row of units that may follow the header, and after that the row
// of channel numbers that AiM has, or of sources that RaceChrono has. Neither sets the records' width.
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
	if err != nil || (!isChannelNumberRow(second.cells) && !isSourceRow(second.cells)) {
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
	hasOnlyDashes := strings.Trim(strings.Join(cells, ""), noUnit) == ""
	return cells[0] == noUnit || hasOnlyDashes || slices.ContainsFunc(cells, isUnit)
}

func isSourceRow(cells []string) bool {
	return cells[0] == "" && !slices.ContainsFunc(cells, startsAsNumber.MatchString)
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
		isUnterminated := r.lines.unterminated && len(cells) == len(r.header)
		if r.hasLooseEnd {
			cells = cells[:min(len(cells), len(r.header))]
		}
		if err := r.checkWidth(cells, line); err != nil {
			return record{}, err
		}
		r.width = len(cells)
		cells = cells[:len(r.header)]
		return record{cells: cells, line: line, isUnterminated: isUnterminated, lastCell: len(cells) - 1}, nil
	}
}

func (r *delimitedReader) repeatsHeader(cells []string) bool {
	// Titles that are only positions could be a row's own numbers.
	return len(cells) >= len(r.header) && slices.ContainsFunc(r.header, hasLetter) && slices.Equal(cells[:len(r.header)], r.header)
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
