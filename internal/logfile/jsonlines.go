package logfile

// This file reads JSON Lines. A file has an object for each sample or, in
// OpenXC's form, one for each value, where those of one moment make one record.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonLinesStart looks past comments, so that they are refused by their line and
// the objects are not taken for delimited text.
var jsonLinesStart = regexp.MustCompile("^\\s*((#|//|```).*\\n\\s*)*\\{")

func isJSONLines(start []byte) bool { return jsonLinesStart.Match(start) }

// jsonLinesReader reads the records of a JSON Lines file.
type jsonLinesReader struct {
	lines   *lineReader
	columns map[string]int // the place of each key in the header
	// unread is a result of nextObject that was read too early, and is given again.
	unread *objectResult
}

type objectResult struct {
	object jsonLine
	err    error
}

// jsonLine is the object on one line.
type jsonLine struct {
	cells    map[string]string // by key
	line     int
	isSignal bool // it was in OpenXC's form, {"name": ..., "value": ...}
}

// openJSONLines reads the whole file once for its header, since any line may bring a new key.
func openJSONLines(t text, _ *Profile) (*table, error) {
	var header []string
	columns := map[string]int{}
	lines := t.lines()
	for {
		object, err := readJSONLine(lines)
		_, cutShort := errors.AsType[*cutShortError](err)
		if cutShort || errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(object.cells)) {
			if _, known := columns[key]; !known {
				columns[key] = len(header)
				header = append(header, key)
			}
		}
		if len(header) > maxColumns {
			return nil, &lineError{line: object.line, err: fmt.Errorf("the file has more than %d keys", maxColumns)}
		}
	}
	if len(header) == 0 {
		return nil, errors.New("the file has no whole line with a value")
	}
	records := &jsonLinesReader{lines: t.lines(), columns: columns}
	return &table{header: header, records: records, profile: recogniseProfile("", header)}, nil
}

func (r *jsonLinesReader) next() (record, error) {
	object, err := r.nextObject()
	if err != nil {
		return record{}, err
	}
	if object.isSignal {
		r.addSignalsOfSameMoment(object)
	}
	cells := make([]string, len(r.columns))
	for key, cell := range object.cells {
		cells[r.columns[key]] = cell
	}
	return record{cells: cells, line: object.line}, nil
}

func (r *jsonLinesReader) nextObject() (jsonLine, error) {
	if unread := r.unread; unread != nil {
		r.unread = nil
		return unread.object, unread.err
	}
	return readJSONLine(r.lines)
}

// addSignalsOfSameMoment adds the lines that follow to a signal's cells, for as
// long as they bring other signals with the same timestamp.
func (r *jsonLinesReader) addSignalsOfSameMoment(signal jsonLine) {
	for {
		following, err := r.nextObject()
		if err != nil || !following.isSignal || !shareOnlyTimestamp(signal.cells, following.cells) {
			r.unread = &objectResult{following, err}
			return
		}
		maps.Copy(signal.cells, following.cells)
	}
}

func shareOnlyTimestamp(a, b map[string]string) bool {
	shared := 0
	for key := range b {
		if _, ok := a[key]; ok {
			shared++
		}
	}
	return shared == 1 && a["timestamp"] == b["timestamp"]
}

// readJSONLine returns the next object that holds data.
func readJSONLine(lines *lineReader) (jsonLine, error) {
	for {
		object, err := readJSONObject(lines)
		if err != nil {
			return jsonLine{}, err
		}
		if len(object) == 1 && object["metadata"] != nil {
			continue // This is the first line of an OpenXC trace.
		}
		isSignal := unwrapSignal(object)
		return jsonLine{cells: flatten(object), line: lines.number, isSignal: isSignal}, nil
	}
}

// readJSONObject returns the object on the next line that is not empty.
func readJSONObject(lines *lineReader) (map[string]any, error) {
	for {
		line, err := lines.next()
		if err != nil {
			return nil, err
		}
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		object, err := parseObject(nullForNaN([]byte(line)))
		if err != nil && lines.unterminated {
			return nil, &cutShortError{line: lines.number, namesMark: strings.Contains(line, `"`+markName)}
		}
		if err != nil {
			err = fmt.Errorf("is not a JSON object on a line of its own: %w", err)
			return nil, &lineError{line: lines.number, err: err}
		}
		return object, nil
	}
}

// unwrapSignal turns {"name": "a", "value": 1} into {"a": 1}, and reports whether it did.
func unwrapSignal(object map[string]any) bool {
	name, hasName := object["name"].(string)
	value, hasValue := object["value"]
	if !hasName || !hasValue {
		return false
	}
	object[name] = value
	delete(object, "name")
	delete(object, "value")
	return true
}

// nullForNaN puts null for each bare NaN, which is how Python writes a missing
// number. Strings stay as they are.
func nullForNaN(line []byte) []byte {
	nan, null := []byte("NaN"), []byte("null")
	if !bytes.Contains(line, nan) {
		return line
	}
	var out []byte
	var dec jsontext.Decoder
	for {
		quote := bytes.IndexByte(line, '"')
		if quote < 0 {
			return append(out, bytes.ReplaceAll(line, nan, null)...)
		}
		out = append(out, bytes.ReplaceAll(line[:quote], nan, null)...)
		line = line[quote:]

		dec.Reset(bytes.NewBuffer(line), jsontext.AllowInvalidUTF8(true))
		quoted, err := dec.ReadValue()
		if err != nil {
			return append(out, line...) // The parser says what is wrong with the string.
		}
		out = append(out, quoted...)
		line = line[len(quoted):]
	}
}

// parseObject decodes a text that is one JSON object. It keeps numbers as they are spelled.
func parseObject(text []byte) (map[string]any, error) {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	var object map[string]any
	if err := dec.Decode(&object); err != nil {
		return nil, err
	}
	if object == nil || int(dec.InputOffset()) != len(bytes.TrimSpace(text)) {
		return nil, errors.New("it is not one object")
	}
	return object, nil
}

// flatten returns an object's values as cells. The member b of the member a has the key a_b.
func flatten(object map[string]any) map[string]string {
	cells := map[string]string{}
	addMembers(cells, "", object)
	return cells
}

func addMembers(cells map[string]string, prefix string, object map[string]any) {
	for name, value := range object {
		switch value := value.(type) {
		case map[string]any:
			addMembers(cells, prefix+name+"_", value)
		case []any:
			list, _ := json.Marshal(value) // It was just decoded.
			cells[prefix+name] = string(list)
		case nil:
			cells[prefix+name] = ""
		default:
			cells[prefix+name] = strings.TrimSpace(fmt.Sprint(value))
		}
	}
}
