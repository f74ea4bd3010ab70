package logfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// maxColumns bounds what a header is searched through, and the keys of JSON Lines.
const maxColumns = 4096

// jsonLines is a table with an object for each sample, or in OpenXC's form with
// one for each value, where those of one moment make one row.
type jsonLines struct {
	lines
	header []string
	place  map[string]int
	held   map[string]string // read ahead
	heldAt int
	signal bool // held is in OpenXC's form
	cut    bool // the line after the last row was cut short
}

// openJSONLines reads the whole file once, since any line may bring a new key.
func openJSONLines(open func() *bufio.Reader) (*jsonLines, error) {
	first := &jsonLines{lines: lines{r: open()}}
	j := &jsonLines{lines: lines{r: open()}, place: map[string]int{}}
	for {
		cells, err := first.object()
		if errors.Is(err, io.EOF) || errors.Is(err, errCutShort) {
			return j, nil
		} else if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(cells)) {
			if _, known := j.place[name]; !known {
				j.place[name], j.header = len(j.header), append(j.header, name)
			}
		}
		if len(j.header) > maxColumns {
			return nil, &lineError{line: first.number, err: fmt.Errorf("the file has more than %d keys", maxColumns)}
		}
	}
}

// flatten gives a JSON object's values as cells. One within another is outer_inner.
func flatten(cells map[string]string, prefix string, object map[string]any) {
	for name, v := range object {
		switch v := v.(type) {
		case map[string]any:
			flatten(cells, prefix+name+"_", v)
		case nil:
			cells[prefix+name] = ""
		default:
			cells[prefix+name] = strings.TrimSpace(fmt.Sprint(v))
		}
	}
}

// ParseObject decodes one JSON object, and keeps its numbers as they are spelled.
func ParseObject(text []byte) (object map[string]any, err error) {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	if err = dec.Decode(&object); err == nil && (object == nil || int(dec.InputOffset()) != len(bytes.TrimSpace(text))) {
		err = errors.New("it is not one object")
	}
	return object, err
}

// Python writes a missing number as a bare NaN.
var bareNaN = regexp.MustCompile(`(":\s*)NaN(\s*[,}])`)

func (j *jsonLines) object() (map[string]string, error) {
	for {
		line, err := j.lines.next()
		if line = strings.TrimSpace(line); err != nil {
			return nil, err
		} else if line == "" {
			continue
		}
		object, err := ParseObject([]byte(line))
		if err != nil {
			object, err = ParseObject(bareNaN.ReplaceAll([]byte(line), []byte("${1}null$2")))
		}
		if err != nil && j.open {
			return nil, errCutShort
		} else if err != nil {
			return nil, &lineError{line: j.number, err: fmt.Errorf("is not a JSON object on a line of its own: %w", err)}
		}
		name, named := object["name"].(string)
		if _, valued := object["value"]; len(object) == 1 && object["metadata"] != nil {
			continue // the first line of an OpenXC trace
		} else if j.signal = named && valued; j.signal {
			object[name] = object["value"]
			delete(object, "name")
			delete(object, "value")
		}
		cells := map[string]string{}
		flatten(cells, "", object)
		return cells, nil
	}
}

func (j *jsonLines) next() (cells []string, line int, err error) {
	if j.cut {
		return nil, j.number, errCutShort
	}
	row := j.held
	if line, j.held = j.heldAt, nil; row == nil {
		if row, err = j.object(); err != nil {
			return nil, j.number, err
		}
		line = j.number
	}
	for j.signal && j.held == nil {
		more, err := j.object()
		if errors.Is(err, io.EOF) || errors.Is(err, errCutShort) {
			j.cut = errors.Is(err, errCutShort)
			break
		} else if err != nil {
			return nil, j.number, err
		}
		merged := maps.Clone(row)
		if maps.Copy(merged, more); j.signal && more["timestamp"] == row["timestamp"] && len(merged) == len(row)+len(more)-1 {
			row = merged
		} else {
			j.held, j.heldAt = more, j.number
		}
	}
	cells = make([]string, len(j.header))
	for name, cell := range row {
		cells[j.place[name]] = cell
	}
	return cells, line, nil
}
