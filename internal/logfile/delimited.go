package logfile

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// lineError is a fault at one place in a file.
type lineError struct {
	line   int
	column string
	err    error
}

func (e *lineError) Error() string {
	if e.column == "" {
		return fmt.Sprintf("line %d: %v", e.line, e.err)
	}
	return fmt.Sprintf("line %d, column %s: %v", e.line, e.column, e.err)
}

func (e *lineError) Unwrap() error { return e.err }

// errCutShort marks a last line that a crash may have cut off.
var errCutShort = errors.New("the last line is cut short")

// separators are tried in this order. A space stands for any run of blanks.
const separators = ",;\t|# "

// maxTitle is how many lines may come before the header.
const maxTitle = 100

// delimited is a table in CSV or one of its relatives.
type delimited struct {
	lines
	separator byte
	header    []string
	// width is that of the first row. Rows may end in empty cells, but all in as
	// many: one more can be a decimal comma that has shifted the rest.
	width int
	held  *heldRow   // read ahead
	title [][]string // the lines before the header
}

// openDelimited finds the header: the line, and the way to split it, that
// rate gives the most for. 0 is for what cannot be the header.
func openDelimited(r *bufio.Reader, rate func(names []string) int) (*delimited, error) {
	start, _ := r.Peek(maxLine) // an error comes again when it is read
	if len(strings.TrimSpace(string(start))) == 0 {
		return nil, errors.New("the file is empty")
	} else if strings.HasPrefix(string(start), "PK\x03\x04") {
		return nil, errors.New("this is a workbook or an archive: save it as CSV")
	}
	d := &delimited{lines: lines{r: r}}
	best, headerLine := 0, 0
	top := strings.SplitN(string(start), "\n", maxTitle+1)
	for i, line := range top[:min(len(top), maxTitle)] {
		for _, separator := range []byte(separators) {
			names, _ := split(strings.TrimLeft(toUTF8(line), "#% "), separator)
			if score := rate(names); score > best {
				best, headerLine, d.separator, d.header = score, i+1, separator, names
			}
		}
	}
	if best == 0 {
		return nil, errNoHeader
	}
	for d.number < headerLine {
		line, err := d.lines.next()
		if err != nil {
			return nil, err
		}
		if cells, _ := split(line, d.separator); d.number < headerLine && !blank(cells) {
			d.title = append(d.title, cells)
		}
	}
	for d.header[len(d.header)-1] == "" {
		d.header = d.header[:len(d.header)-1]
	}
	return d, nil
}

var (
	errNoHeader  = errors.New("no header")
	errOpenQuote = errors.New("a quote is not closed")
)

// split returns the cells of a record without the spaces around them.
func split(record string, separator byte) (cells []string, err error) {
	switch quoted := strings.Contains(record, `"`); {
	case !quoted && separator == ' ':
		return strings.Fields(record), nil
	case !quoted:
		cells = strings.Split(record, string(separator))
	default:
		r := csv.NewReader(strings.NewReader(strings.TrimRight(record, " ")))
		r.Comma, r.TrimLeadingSpace = rune(separator), separator != '\t'
		if cells, err = r.Read(); errors.Is(err, csv.ErrQuote) && strings.Count(record, `"`)%2 == 1 {
			return nil, errOpenQuote
		} else if err != nil { // a quote within a cell, or spaces after one
			r = csv.NewReader(strings.NewReader(spaceAfterQuote.ReplaceAllString(record, `"$1`)))
			r.Comma, r.TrimLeadingSpace, r.LazyQuotes = rune(separator), separator != '\t', true
			cells, err = r.Read()
		}
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells, err
}

var spaceAfterQuote = regexp.MustCompile(`" +([,;|#\t])`)

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

type heldRow struct {
	cells []string
	line  int
	err   error
}

// readUnits takes the row of units that may follow the header, and the row of
// channel numbers that AiM puts after that.
func (d *delimited) readUnits() (units []string) {
	cells, line, err := d.next()
	if err == nil && (cells[0] == "-" || slices.ContainsFunc(cells, isUnit)) && !slices.ContainsFunc(cells, func(cell string) bool { return startsAsNumber.MatchString(cell) }) {
		for _, cell := range cells {
			units = append(units, strings.Trim(cell, "()[]"))
		}
		d.width = 0
		if cells, line, err = d.next(); err == nil && channelNumbers(cells) {
			d.width = 0
			return units
		}
	}
	d.held = &heldRow{cells, line, err}
	return units
}

var startsAsNumber = regexp.MustCompile(`^[-+]?(\d+$|\d*[.,:]\d|\d{4}-)`)

func channelNumbers(cells []string) bool {
	numbered := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" })
	for i, cell := range numbered {
		if cell != strconv.Itoa(i+1) {
			return false
		}
	}
	return cells[0] == "" || len(numbered) > 2
}

// titlePairs reads the title block. MoTeC has a second pair in the fifth cell.
func (d *delimited) titlePairs() map[string]string {
	pairs, size := map[string]string{}, 0
	for _, cells := range d.title {
		for _, i := range []int{0, 4} {
			if i+1 < len(cells) && cells[i] != "" && cells[i+1] != "" && size+len(cells[i])+len(cells[i+1]) < 8<<10 {
				pairs[cells[i]], size = cells[i+1], size+len(cells[i])+len(cells[i+1])
			}
		}
	}
	return pairs
}

// next returns the next row, with a cell for each column, and its first line.
func (d *delimited) next() (cells []string, line int, err error) {
	if held := d.held; held != nil {
		d.held = nil
		return held.cells, held.line, held.err
	}
	for {
		record, err := d.lines.next()
		if line = d.number; err != nil {
			return nil, line, err
		}
		if d.separator != '#' && strings.HasPrefix(record, "#") && (strings.HasPrefix(record, "# ") || !strings.Contains(record, string(d.separator))) {
			continue // a comment, where #DIV/0! would be a row that is wrong
		}
		if cells, err = d.wholeRecord(record); err != nil {
			return nil, line, err
		}
		n := len(d.header)
		switch {
		case blank(cells), len(cells) >= n && slices.Equal(cells[:n], d.header):
		case len(cells) >= n && blank(cells[n:]) && (d.width == 0 || d.width == len(cells)):
			d.width = len(cells)
			return cells[:n], line, nil
		case len(cells) < max(n, d.width) && d.open:
			return nil, line, errCutShort
		default:
			return nil, line, &lineError{line: line, err: fmt.Errorf("has %d cells, and the lines before have %d", len(cells), max(n, d.width))}
		}
	}
}

// wholeRecord reads on while a quoted cell spans lines.
func (d *delimited) wholeRecord(record string) ([]string, error) {
	first := d.number
	cells, err := split(record, d.separator)
	for text := []byte(record); errors.Is(err, errOpenQuote); {
		more, readErr := d.lines.next()
		if errors.Is(readErr, io.EOF) && d.open && d.number == first {
			return nil, errCutShort
		} else if readErr != nil || len(text) > maxLine {
			break
		}
		if text = append(append(text, '\n'), more...); strings.Count(more, `"`)%2 == 1 {
			cells, err = split(string(text), d.separator)
		}
	}
	if err != nil {
		return nil, &lineError{line: first, err: err}
	}
	return cells, nil
}
