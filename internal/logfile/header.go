package logfile

// This file finds where the rows of a delimited file start, and how they are split.

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxHeaderLine is the last line on which the header is looked for.
const maxHeaderLine = 100

// header is a line, and a way to split it, that gives the titles of the columns.
type header struct {
	line    int
	dialect *dialect
	titles  []string
	// isRow says that the file has no header. The line is its first row, and the titles are numbers.
	isRow bool
}

// headerSearch has the first lines of a file, as each dialect splits them.
type headerSearch struct {
	profile  *Profile
	dialects []*dialect
	cells    [][][]string // by dialect and then by line; nil for a line that cannot be split
	rows     [][]bool     // likewise, whether the profile's positions show that the line is a row
}

func newHeaderSearch(start string, p *Profile) *headerSearch {
	s := &headerSearch{profile: p}
	candidates := separators
	if p.Separator != "" {
		candidates = []rune(p.Separator)
	}
	lines := strings.SplitN(start, "\n", maxHeaderLine+1)
	lines = lines[:min(len(lines), maxHeaderLine)]
	for _, separator := range candidates {
		d := newDialect(separator)
		cells := make([][]string, len(lines))
		rows := make([]bool, len(lines))
		for i, line := range lines {
			line = strings.TrimLeft(toUTF8(line), "#% ") // Some programs write the header as a comment.
			if !d.endsInQuotes(line) {
				cells[i] = d.split(line)
				rows[i] = p.isRow(cells[i])
			}
		}
		s.dialects = append(s.dialects, d)
		s.cells = append(s.cells, cells)
		s.rows = append(s.rows, rows)
	}
	return s
}

// findHeader reports false only if no line looks like a header or a row.
func findHeader(start string, p *Profile) (header, bool) {
	s := newHeaderSearch(start, p)
	if p.Header == nil || *p.Header {
		if h, found := s.byTitles(); found {
			return h, true
		}
	}
	// Even if the file then lacks the profile's columns, its own can be listed.
	return s.byShape()
}

// byTitles returns the line and the separator that give the most of the profile's columns.
func (s *headerSearch) byTitles() (header, bool) {
	var best header
	bestScore := 0
	for line := range s.cells[0] {
		if s.isRow(line) {
			continue
		}
		for d, dialect := range s.dialects {
			score := s.profile.headerScore(s.cells[d][line])
			// A profile of positions finds its columns in a line of the title too, so the rows must follow.
			if score > bestScore && (!s.profile.isByPosition() || s.rowsFollow(d, line)) {
				best = header{line: line + 1, dialect: dialect, titles: withoutEmptyEnd(s.cells[d][line])}
				bestScore = score
			}
		}
	}
	return best, bestScore > 0
}

// isRow reports whether any separator makes a row of a line. The wrong one may leave what looks like a title.
func (s *headerSearch) isRow(line int) bool {
	return slices.ContainsFunc(s.rows, func(rows []bool) bool { return rows[line] })
}

// rowsFollow reports whether the first row in a dialect comes after a line, and is no wider.
func (s *headerSearch) rowsFollow(dialect, line int) bool {
	lines := s.cells[dialect]
	first := slices.Index(s.rows[dialect], true)
	return first > line && len(withoutEmptyEnd(lines[first])) <= len(withoutEmptyEnd(lines[line]))
}

// byShape takes the separator that gives a line the most numbers. The header is
// the first of the lines above that one which are as wide.
func (s *headerSearch) byShape() (header, bool) {
	bestDialect, row, most := 0, 0, 0
	for d := range s.dialects {
		for line, cells := range s.cells[d] {
			if count := s.countValues(cells); count > most {
				bestDialect, row, most = d, line, count
			}
		}
	}
	if most == 0 {
		return header{}, false
	}

	lines := s.cells[bestDialect]
	width := len(lines[row])
	h := header{line: row + 1, dialect: s.dialects[bestDialect], isRow: true}
	mayHaveHeader := s.profile.Header == nil || *s.profile.Header
	for line := row - 1; line >= 0; line-- {
		cells := lines[line]
		if allEmpty(cells) {
			if h.isRow {
				continue
			}
			break
		}
		isAsWide := len(cells) == width || len(withoutEmptyEnd(cells)) == len(withoutEmptyEnd(lines[row]))
		isRow := s.countValues(cells) > 0 && !countsColumns(cells)
		if !isAsWide || (isRow && !h.isRow) || (!isRow && !mayHaveHeader) {
			break
		}
		// Above a header, only its units may come between it and the rows.
		if !h.isRow && !slices.ContainsFunc(lines[h.line-1], isUnit) && lines[h.line-1][0] != "" {
			break
		}
		h.line = line + 1
		h.isRow = isRow
	}

	h.titles = withoutEmptyEnd(lines[h.line-1])
	if h.isRow {
		h.titles = make([]string, width)
		for i := range h.titles {
			h.titles[i] = strconv.Itoa(i + 1)
		}
	}
	return h, true
}

// countValues returns how many of a line's cells are numbers or times.
func (s *headerSearch) countValues(cells []string) int {
	count := 0
	for _, cell := range cells[:min(len(cells), maxColumns)] {
		if isValue(cell) {
			count++
		}
	}
	if s.profile.isRow(cells) {
		count++
	}
	return count
}

var looksLikeTime = regexp.MustCompile(`^[\d/.T -]*\d:\d\d[\d:.,]*\s*[A-Z+\d:-]*$`)

func isValue(cell string) bool {
	_, _, err := parseNumber(cell)
	return (err == nil && !isMissing(cell)) || looksLikeTime.MatchString(cell)
}

// countsColumns reports whether a line is 0, 1, 2 and so on, as pandas titles columns that have no names.
func countsColumns(cells []string) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(i) {
			return false
		}
	}
	return len(cells) > 2
}

func withoutEmptyEnd(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// headerScore returns how many of the profile's columns are among the cells of a
// line. It is 0 for a line that cannot be the header, as when no cell names the time.
func (p *Profile) headerScore(cells []string) int {
	cells = cells[:min(len(cells), maxColumns)]
	if !slices.ContainsFunc(cells, hasLetter) {
		return 0
	}
	score := 0
	if p.Time.Rate == 0 {
		times := p.Time.Names.indexesIn(cells)
		// A position finds a cell in any line, so that cell must look like a title.
		if len(times) == 0 || !hasLetter(cells[times[0]]) {
			return 0
		}
		score++
	}
	for _, names := range p.wantedTitles() {
		if len(names.indexesIn(cells)) > 0 {
			score++
		}
	}
	return score
}

// wantedTitles returns the names of each column but the time that a header may have.
func (p *Profile) wantedTitles() []columnNames {
	if p.Signals != nil {
		return []columnNames{p.Signals.Name, p.Signals.Value}
	}
	wanted := []columnNames{p.Mark.Names}
	for _, columns := range []map[string]Column{p.Channels, p.States, p.Inputs} {
		for _, c := range columns {
			wanted = append(wanted, c.Names)
		}
	}
	for _, user := range p.RoadUsers {
		wanted = append(wanted, p.ofRoadUser(user).wantedTitles()...)
	}
	return wanted
}

// isByPosition reports whether the profile knows no column by its title.
func (p *Profile) isByPosition() bool {
	for _, names := range append(p.wantedTitles(), p.Time.Names) {
		if slices.ContainsFunc(names, func(name columnName) bool { return name.position == 0 }) {
			return false
		}
	}
	return true
}

// isRow reports whether a line has a value where the profile gives the position of the
// time. If it knows no column by title, a channel's will do. Such a line is no header.
func (p *Profile) isRow(cells []string) bool {
	columns := []Column{p.Time}
	if p.isByPosition() {
		columns = slices.AppendSeq(columns, maps.Values(p.Channels))
	}
	for _, c := range columns {
		if len(c.Names) == 0 || c.Names[0].position == 0 || c.Names[0].position > len(cells) {
			continue
		}
		cell := cells[c.Names[0].position-1]
		if c.fitsFormat(cell) || (isValue(cell) && !countsColumns(cells)) {
			return true
		}
	}
	return false
}

func (c *Column) fitsFormat(cell string) bool {
	if c.Format == "" {
		return false
	}
	pattern, err := compileFormat(c.Format)
	return err == nil && pattern.MatchString(cell)
}
