package logfile

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"strings"
)

// separators are what may stand between cells. Of two that give as good a header,
// the earlier is chosen.
var separators = []rune{',', ';', '\t', '|', '#', anyBlanks}

// anyBlanks is the separator of columns that are aligned with runs of blanks.
const anyBlanks = ' '

// dialect is how one delimited file writes its cells. It is chosen with the
// header, and encoding/csv then parses every record by it.
//
// Quoting has one rule for all files: that of RFC 4180, except that a stray quote
// is text, and that spaces may stand around a quoted cell. The decimal mark is
// fixed by the file's first number that has one, since only the columns that are
// read as numbers can tell it. See numberReader.
type dialect struct {
	separator rune

	record strings.Reader // holds the record that is being parsed
	buffer *bufio.Reader  // feeds record to the two parsers, so that neither needs a new buffer
	parser *csv.Reader    // gives the cells, and takes a quote within a cell as text
	strict *csv.Reader    // only tells how a record departs from RFC 4180
}

func newDialect(separator rune) *dialect {
	d := &dialect{separator: separator}
	d.buffer = bufio.NewReader(&d.record)
	d.strict = d.newParser()
	d.parser = d.newParser()
	d.parser.LazyQuotes = true
	return d
}

func (d *dialect) newParser() *csv.Reader {
	r := csv.NewReader(d.buffer)
	r.Comma = d.separator
	r.FieldsPerRecord = -1
	r.TrimLeadingSpace = d.separator != '\t' // It would trim the tabs around an empty cell.
	return r
}

func (d *dialect) parseWith(parser *csv.Reader, record string) ([]string, error) {
	d.record.Reset(strings.TrimRight(record, " "))
	d.buffer.Reset(&d.record)
	return parser.Read()
}

// split returns the cells of one whole record, without the spaces around them.
func (d *dialect) split(record string) []string {
	// Blanks may be a mix of spaces and tabs, which is no separator that encoding/csv can have.
	if d.separator == anyBlanks && !strings.Contains(record, `"`) {
		return strings.Fields(record)
	}
	record = d.withoutPadding(record)
	cells, _ := d.parseWith(d.parser, record) // With lazy quotes only an empty record fails, and it has no cells.
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

// endsInQuotes reports whether a line stops within a quoted cell.
func (d *dialect) endsInQuotes(line string) bool {
	if !hasOddQuotes(line) {
		return false
	}
	_, err := d.parseWith(d.strict, line)
	return errors.Is(err, csv.ErrQuote)
}

func hasOddQuotes(line string) bool { return strings.Count(line, `"`)%2 == 1 }

// padding matches a quote and the spaces from it to a separator.
var padding = regexp.MustCompile(`" +([,;:|#\t])`)

// withoutPadding removes the spaces after closing quotes, because encoding/csv
// would read on past such a quote.
func (d *dialect) withoutPadding(record string) string {
	if !strings.Contains(record, `" `) {
		return record
	}
	if _, err := d.parseWith(d.strict, record); err == nil {
		return record // In a well-formed record, what looks like padding is the text of a cell.
	}
	return padding.ReplaceAllString(record, `"$1`)
}

// readRecord returns the next record that is no comment, and the number of its
// first line. A record goes on over several lines while a quoted cell does.
func (d *dialect) readRecord(lines *lineReader) (string, int, error) {
	for {
		line, err := lines.next()
		if err != nil {
			return "", 0, err
		}
		if d.isComment(line) {
			continue
		}
		first := lines.number
		if !d.endsInQuotes(line) {
			return line, first, nil
		}
		record, err := readToClosingQuote(lines, line)
		return record, first, err
	}
}

// isComment tells a comment from a row that starts with a spreadsheet's error,
// such as #DIV/0!, which must be refused.
func (d *dialect) isComment(line string) bool {
	if d.separator == '#' || !strings.HasPrefix(line, "#") {
		return false
	}
	return strings.HasPrefix(line, "# ") || !strings.ContainsRune(line, d.separator)
}

var errOpenQuote = errors.New("a quote is not closed")

// readToClosingQuote completes a record whose first line stops within a quoted cell.
func readToClosingQuote(lines *lineReader, firstLine string) (string, error) {
	first := lines.number
	record := []byte(firstLine)
	for {
		line, err := lines.next()
		if errors.Is(err, io.EOF) && lines.unterminated && lines.number == first {
			return "", &cutShortError{line: first}
		}
		if err != nil || len(record) > maxLine {
			return "", &lineError{line: first, err: errOpenQuote}
		}
		record = append(record, '\n')
		record = append(record, line...)
		if hasOddQuotes(line) {
			return string(record), nil
		}
	}
}
