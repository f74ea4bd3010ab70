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

func newSink(w io.Writer, format string, columns []column, metadata map[string]string) sink {
	switch format {
	case CSV:
		s := &csvSink{csv.NewWriter(w), columns, make([]string, len(columns))}
		for i, c := range columns {
			s.record[i] = c.name
		}
		_ = s.writer.Write(s.record) // close reports it
		return s
	case JSON:
		return &jsonSink{bufio.NewWriter(w), columns}
	}
	return newParquetSink(w, columns, metadata)
}

// TimeLayout is how text formats give an instant, always in UTC.
const TimeLayout = "2006-01-02T15:04:05.000000Z"

// plain writes a cell that is not null with no quoting. A whole double keeps a
// decimal point, so that readers that guess types take it for one.
func plain(b []byte, v parquet.Value, k kind) []byte {
	switch k {
	case number:
		if f := v.Double(); f == math.Trunc(f) && math.Abs(f) < 1e15 {
			return strconv.AppendFloat(b, f, 'f', 1, 64)
		} else if size := math.Abs(f); size >= 1e-6 && size < 1e15 {
			return strconv.AppendFloat(b, f, 'f', -1, 64)
		}
		return strconv.AppendFloat(b, v.Double(), 'g', -1, 64)
	case integer:
		return strconv.AppendInt(b, v.Int64(), 10)
	case boolean:
		return strconv.AppendBool(b, v.Boolean())
	case instant:
		return time.UnixMicro(v.Int64()).UTC().AppendFormat(b, TimeLayout)
	}
	return append(b, v.ByteArray()...)
}

var negativeNumber = regexp.MustCompile(`^-[0-9]+(\.[0-9]+)?$`)

// CellText puts an apostrophe before text that a spreadsheet would run as a
// formula. A negative number, such as the reverse gear, stays as it is.
func CellText(s string) string {
	if start := strings.TrimLeft(s, " \n"); start != "" && strings.IndexByte("=+-@\t\r", start[0]) >= 0 && !negativeNumber.MatchString(s) {
		return "'" + s
	}
	return s
}

type csvSink struct {
	writer  *csv.Writer
	columns []column
	record  []string
}

func (s *csvSink) write(b block) error {
	var scratch []byte
	for row := range b[0] {
		for i, c := range s.columns {
			if s.record[i] = ""; b[i][row].IsNull() {
				continue
			}
			scratch = plain(scratch[:0], b[i][row], c.kind)
			if s.record[i] = string(scratch); c.kind == text {
				s.record[i] = CellText(s.record[i])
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

type jsonSink struct {
	writer  *bufio.Writer
	columns []column
}

func (s *jsonSink) write(b block) error {
	var line []byte
	for row := range b[0] {
		line = line[:0]
		for i, c := range s.columns {
			line = append(append(append(line, "{,"[min(i, 1)], '"'), c.name...), '"', ':')
			switch v := b[i][row]; {
			case v.IsNull():
				line = append(line, "null"...)
			case c.kind == text && bytes.ContainsFunc(v.ByteArray(), func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }):
				quoted, _ := marshal(string(v.ByteArray())) // text cannot fail
				line = append(line, quoted...)
			case c.kind == text || c.kind == instant:
				line = append(plain(append(line, '"'), v, c.kind), '"')
			default:
				line = plain(line, v, c.kind)
			}
		}
		if _, err := s.writer.Write(append(line, '}', '\n')); err != nil {
			return err
		}
	}
	return nil
}

func (s *jsonSink) close() error { return s.writer.Flush() }

// marshal writes compact JSON that leaves <, > and & as they are.
func marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}
