package compat

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// The media types whose content is compared by its values, so that it may gain fields and columns.
const (
	jsonType      = "application/json"
	jsonLinesType = "application/jsonl"
	problemType   = "application/problem+json"
	csvType       = "text/csv"
	parquetType   = "application/vnd.apache.parquet"
)

// answer is what a server said to a request.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// promisedHeaders are those that a client acts on.
var promisedHeaders = []string{
	"Content-Type", "Content-Disposition", "Content-Range", "Location", "WWW-Authenticate",
}

// compareAnswers returns what today's answer lacks of the released one. The two servers have made their own edits since
// started, so later times need not agree.
func compareAnswers(released, today answer, started time.Time) []string {
	if today.status != released.status {
		return []string{fmt.Sprintf("the status is %d (%.200q), and was %d (%.200q)",
			today.status, today.body, released.status, released.body)}
	}
	var breaks []string
	for _, name := range promisedHeaders {
		before := released.header.Get(name)
		after := today.header.Get(name)
		if before != "" && after != before {
			breaks = append(breaks, fmt.Sprintf("the header %s is %q, and was %q", name, after, before))
		}
	}
	// A path may gain a method.
	allowed := strings.Split(today.header.Get("Allow"), ", ")
	for method := range strings.SplitSeq(released.header.Get("Allow"), ", ") {
		if method != "" && !slices.Contains(allowed, method) {
			breaks = append(breaks, "the header Allow has lost "+method)
		}
	}
	if len(today.header.Values("Tacho-Warning")) < len(released.header.Values("Tacho-Warning")) {
		breaks = append(breaks, "a Tacho-Warning header has gone")
	}
	mediaType, _, _ := strings.Cut(released.header.Get("Content-Type"), ";")
	if mediaType == "text/html" { // pages are for people, and free to change
		return breaks
	}
	return append(breaks, compareContent(mediaType, released.body, today.body, started)...)
}

// compareContent returns what today's content lacks of the released one. Content of any other media type than those
// above must be the same bytes.
func compareContent(mediaType string, released, today []byte, started time.Time) []string {
	if bytes.Equal(released, today) {
		return nil
	}
	before, err := decode(mediaType, released)
	if err != nil {
		return []string{fmt.Sprintf("cannot read the released %s: %v", mediaType, err)}
	}
	after, err := decode(mediaType, today)
	if err != nil {
		return []string{fmt.Sprintf("cannot read today's %s: %v", mediaType, err)}
	}
	return compareValues("body", before, after, started)
}

// decode turns content into maps, slices and plain values.
func decode(mediaType string, data []byte) (any, error) {
	switch mediaType {
	case jsonType:
		return decodeJSON(data)
	case problemType:
		return decodeProblem(data)
	case jsonLinesType:
		return decodeJSONLines(data)
	case csvType:
		return decodeCSV(data)
	case parquetType:
		return decodeParquet(data)
	}
	return string(data), nil
}

func decodeJSON(data []byte) (any, error) {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return nil, err
	}
	if object, isObject := value.(map[string]any); isObject {
		hideHashes(object)
		session, _ := object["session"].(map[string]any) // as a process has it
		hideHashes(session)
	}
	return value, nil
}

// hideHashes hides those that a session lists of its derived files. They change with any field that a file gains.
func hideHashes(session map[string]any) {
	files, _ := session["files"].(map[string]any)
	for name, hash := range files {
		files[name] = hideText(hash)
	}
}

func decodeProblem(data []byte) (any, error) {
	var problem map[string]any
	if err := json.Unmarshal(data, &problem); err != nil {
		return nil, err
	}
	if detail, exists := problem["detail"]; exists {
		problem["detail"] = hideText(detail)
	}
	return problem, nil
}

// hideText makes any two texts equal, as long as neither is empty.
func hideText(value any) any {
	if text, isText := value.(string); isText && text != "" {
		return "some text"
	}
	return value
}

func decodeJSONLines(data []byte) (any, error) {
	var rows []any
	for line := range bytes.Lines(data) {
		row, err := decodeJSON(line)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// decodeCSV returns an object for each row, the header included, keyed by the names of the columns.
func decodeCSV(data []byte) (any, error) {
	records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		return nil, err
	}
	var rows []any
	for _, record := range records {
		row := map[string]any{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// decodeParquet returns a file's metadata, the type of each column, and each column's values as text.
func decodeParquet(data []byte) (any, error) {
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	metadata := map[string]any{}
	for _, pair := range file.Metadata().KeyValueMetadata {
		metadata[pair.Key] = pair.Value
	}
	types := map[string]any{}
	for _, field := range file.Schema().Fields() {
		types[field.Name()] = field.Type().String()
	}
	columns, err := readParquetColumns(file)
	if err != nil {
		return nil, err
	}
	return map[string]any{"metadata": metadata, "types": types, "columns": columns}, nil
}

func readParquetColumns(file *parquet.File) (map[string]any, error) {
	paths := file.Schema().Columns()
	columns := map[string]any{}
	reader := parquet.NewReader(file)
	rows := make([]parquet.Row, 1024)
	for {
		n, err := reader.ReadRows(rows)
		for _, value := range slices.Concat(rows[:n]...) {
			name := strings.Join(paths[value.Column()], ".")
			values, _ := columns[name].([]any)
			columns[name] = append(values, fmt.Sprintf("%t %x", value.IsNull(), value.Bytes()))
		}
		if errors.Is(err, io.EOF) {
			return columns, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// compareValues returns where today's value does not hold the released one. An object may have gained fields. A list
// must have the same items in the same order.
func compareValues(place string, released, today any, started time.Time) []string {
	var breaks []string
	switch before := released.(type) {
	case map[string]any:
		after, isObject := today.(map[string]any)
		if !isObject {
			return []string{place + " is no longer an object"}
		}
		for _, name := range slices.Sorted(maps.Keys(before)) {
			if _, exists := after[name]; !exists {
				breaks = append(breaks, place+"."+name+" has gone")
				continue
			}
			breaks = append(breaks, compareValues(place+"."+name, before[name], after[name], started)...)
		}
	case []any:
		after, isList := today.([]any)
		if !isList || len(after) != len(before) {
			return []string{fmt.Sprintf("%s is no longer a list of %d", place, len(before))}
		}
		for i := range before {
			breaks = append(breaks, compareValues(fmt.Sprintf("%s[%d]", place, i), before[i], after[i], started)...)
		}
	default:
		bothAreNew := isTimeSince(released, started) && isTimeSince(today, started)
		if released != today && !bothAreNew {
			return []string{fmt.Sprintf("%s is %.200s, and was %.200s", place, quote(today), quote(released))}
		}
	}
	return breaks
}

func quote(value any) string {
	return fmt.Sprintf("%#v", value)
}

// isTimeSince reports whether a value is a time between started and now. It may have been cut to a whole second.
func isTimeSince(value any, started time.Time) bool {
	text, _ := value.(string)
	at, err := time.Parse(time.RFC3339, text)
	return err == nil && !at.Before(started.Truncate(time.Second)) && !at.After(time.Now())
}

func TestAChangeToAnAnswerIsFound(t *testing.T) {
	started := time.Date(2020, 6, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct{ mediaType, released, today, want string }{
		{jsonType, `{"a": 1}`, `{"added": 2, "a": 1.0}`, ""},
		{jsonType, `{"a": [{"b": null}]}`, `{"a": [{}]}`, "body.a[0].b has gone"},
		{jsonType, `{"a": 1}`, `{"a": "1"}`, `body.a is "1", and was 1`},
		{jsonType, `{"a": 1}`, `{"a": {}}`, "body.a is"},
		{jsonType, `{"a": []}`, `{"a": null}`, "no longer a list of 0"},
		{jsonType, `{"a": [1]}`, `{"a": [1, 2]}`, "no longer a list of 1"},
		{jsonType, `{"a": {}}`, `{"a": null}`, "no longer an object"},
		{jsonType, `{}`, `{`, "cannot read today's"},
		{jsonType, `{"at": "2020-06-01T00:00:01Z"}`, `{"at": "2020-06-01T00:00:02Z"}`, ""},
		{jsonType, `{"at": "2020-05-01T00:00:00Z"}`, `{"at": "2020-06-01T00:00:02Z"}`, "body.at is"},
		{jsonType, `{"files": {"a": "12", "b": "34"}}`, `{"files": {"a": "56"}}`, "body.files.b has gone"},
		{jsonType, `{"session": {"files": {"a": "12", "b": "34"}}}`, `{"session": {"files": {"a": "56"}}}`, "files.b has gone"},
		{jsonType, `{"detail": "too fast"}`, `{"detail": "too slow"}`, "body.detail is"},
		{problemType, `{"status": 400, "detail": "no"}`, `{"status": 400, "detail": "other words"}`, ""},
		{problemType, `{"status": 400, "detail": "no"}`, `{"status": 400, "detail": ""}`, "body.detail is"},
		{problemType, `{"title": "Gone", "detail": "no"}`, `{"detail": "no"}`, "body.title has gone"},
		{jsonLinesType, "{\"a\":1}\n{\"a\":2}\n", "{\"a\":1}\n{\"a\":3}\n", "body[1].a is 3"},
		{csvType, "a,b\n1,2\n", "a,added,b\n1,0,2\n", ""},
		{csvType, "a,b\n1,2\n", "a,b\n1,3\n", `body[1].b is "3"`},
		{csvType, "a,b\n", "a\n", "body[0].b has gone"},
		{"video/webm", "frames", "other frames", "body is"},
		{"text/html", "<p>", "<div>", ""},
	} {
		header := http.Header{"Content-Type": {c.mediaType + "; charset=utf-8"}}
		released := answer{http.StatusOK, header, []byte(c.released)}
		today := answer{http.StatusOK, header, []byte(c.today)}
		expectBreak(t, compareAnswers(released, today, started), c.want)
	}
}

func TestAChangeToAStatusOrAHeaderIsFound(t *testing.T) {
	compare := func(released, today answer) []string { return compareAnswers(released, today, time.Now()) }
	with := func(name, value string) answer { return answer{header: http.Header{name: {value}}} }
	expectBreak(t, compare(answer{status: 400}, answer{status: 422}), "the status is 422")
	expectBreak(t, compare(with("Content-Type", jsonType), with("Content-Type", csvType)), "Content-Type")
	expectBreak(t, compare(with("Tacho-Warning", "late"), answer{}), "Tacho-Warning")
	expectBreak(t, compare(with("Allow", "GET, PUT"), with("Allow", "GET, POST")), "has lost PUT")
	expectBreak(t, compare(with("Allow", "GET"), with("Allow", "GET, POST")), "")
}

func TestAChangeToAParquetFileIsFound(t *testing.T) {
	type point struct{ T, Value float64 }
	type widerPoint struct{ T, Added, Value float64 }
	released := parquetOf(t, point{1, 0.1}, point{2, 0.2})
	compare := func(today []byte) []string { return compareContent(parquetType, released, today, time.Now()) }

	expectBreak(t, compare(parquetOf(t, widerPoint{1, 9, 0.1}, widerPoint{2, 9, 0.2})), "")
	expectBreak(t, compare(parquetOf(t, point{1, 0.1}, point{2, 0.2 + 1e-15})), "body.columns.Value[1] is")
}

func parquetOf[Row any](t *testing.T, rows ...Row) []byte {
	t.Helper()
	var file bytes.Buffer
	testkit.Check(t, parquet.Write(&file, rows))
	return file.Bytes()
}
