package export

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
)

// TimeLayout is how text formats give an instant, always in UTC.
const TimeLayout = "2006-01-02T15:04:05.000000Z"

// appendCell appends a cell that is not null, with no quoting.
func appendCell(b []byte, v parquet.Value, k kind) []byte {
	switch k {
	case number:
		return appendNumber(b, v.Double())
	case integer:
		return strconv.AppendInt(b, v.Int64(), 10)
	case boolean:
		return strconv.AppendBool(b, v.Boolean())
	case instant:
		return time.UnixMicro(v.Int64()).UTC().AppendFormat(b, TimeLayout)
	}
	return append(b, v.ByteArray()...)
}

// appendNumber appends the shortest text that reads back as f. A whole number keeps
// a decimal point, so that readers that guess types take it for a double.
func appendNumber(b []byte, f float64) []byte {
	// A size outside these bounds, other than 0, is written with an exponent.
	const smallest, largest = 1e-6, 1e15
	size := math.Abs(f)
	switch {
	case size < largest && f == math.Trunc(f):
		return strconv.AppendFloat(b, f, 'f', 1, 64)
	case size < largest && size >= smallest:
		return strconv.AppendFloat(b, f, 'f', -1, 64)
	}
	return strconv.AppendFloat(b, f, 'g', -1, 64)
}

// formulaStarts holds the characters with which a spreadsheet's formula can start.
const formulaStarts = "=+-@\t\r"

var negativeNumber = regexp.MustCompile(`^-[0-9]+(\.[0-9]+)?$`)

// CellText puts an apostrophe before text that a spreadsheet would run as a
// formula. A negative number, such as the reverse gear, stays as it is.
func CellText(s string) string {
	trimmed := strings.TrimLeft(s, " \n")
	looksLikeFormula := trimmed != "" && strings.IndexByte(formulaStarts, trimmed[0]) >= 0
	if looksLikeFormula && !negativeNumber.MatchString(s) {
		return "'" + s
	}
	return s
}

// csvSink writes a header, and then a record for each row. A null is an empty field.
type csvSink struct {
	writer  *csv.Writer
	columns []column
	record  []string // reused for each row
}

func newCSVSink(w io.Writer, columns []column) *csvSink {
	s := &csvSink{writer: csv.NewWriter(w), columns: columns, record: make([]string, len(columns))}
	for i, c := range columns {
		s.record[i] = c.name
	}
	_ = s.writer.Write(s.record) // The writer keeps its error, which close reports.
	return s
}

func (s *csvSink) write(b block) error {
	var scratch []byte
	for row := range b.rows() {
		for i, c := range s.columns {
			cell := b[i][row]
			switch {
			case cell.IsNull():
				s.record[i] = ""
			case c.kind == text:
				s.record[i] = CellText(string(cell.ByteArray()))
			default:
				scratch = appendCell(scratch[:0], cell, c.kind)
				s.record[i] = string(scratch)
			}
		}
		if err := s.writer.Write(s.record); err != nil {
			return err
		}
	}
	return nil
}

func (s *csvSink) close() error {
	s.writer.Flush()
	return s.writer.Error()
}

// jsonSink writes JSON Lines: an object for each row.
type jsonSink struct {
	writer  *bufio.Writer
	columns []column
	// keys holds the text that comes before each column's value, such as `,"speed":`.
	keys []string
}

func newJSONSink(w io.Writer, columns []column) *jsonSink {
	s := &jsonSink{writer: bufio.NewWriter(w), columns: columns}
	separator := "{"
	for _, c := range columns {
		name, _ := marshal(c.name) // Text cannot fail.
		s.keys = append(s.keys, separator+string(name)+":")
		separator = ","
	}
	return s
}

func (s *jsonSink) write(b block) error {
	var line []byte
	for row := range b.rows() {
		line = line[:0]
		for i, c := range s.columns {
			line = append(line, s.keys[i]...)
			line = appendJSONCell(line, b[i][row], c.kind)
		}
		line = append(line, "}\n"...)
		if _, err := s.writer.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func appendJSONCell(b []byte, v parquet.Value, k kind) []byte {
	switch {
	case v.IsNull():
		return append(b, "null"...)
	case k == text && bytes.ContainsFunc(v.ByteArray(), needsJSONEscape):
		quoted, _ := marshal(string(v.ByteArray())) // Text cannot fail.
		return append(b, quoted...)
	case k == text || k == instant:
		b = append(b, '"')
		b = appendCell(b, v, k)
		return append(b, '"')
	}
	return appendCell(b, v, k)
}

func needsJSONEscape(r rune) bool { return r < ' ' || r == '"' || r == '\\' }

func (s *jsonSink) close() error { return s.writer.Flush() }

// marshal writes compact JSON that leaves <, > and & as they are.
func marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}
