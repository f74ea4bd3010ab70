//go:build outside

package cli_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// python runs a script in dir, with DuckDB, pyarrow and pandas, and decodes the
// JSON that it prints.
func python(t *testing.T, dir, script string, result any) {
	t.Helper()
	start := fmt.Sprintf("import json, os, duckdb\nos.chdir(%q)\nduckdb.sql('SET enable_progress_bar = false')\n", dir)
	testkit.Check(t, json.Unmarshal(testkit.Tool(t, []byte(start+script), cmp.Or(os.Getenv("TEST_PYTHON"), "python3"), "-"), result))
}

func demoServer(t *testing.T) *tacho {
	t.Parallel()
	s := newTacho(t)
	s.process = spawn(t, "demo", "--data", s.data, "--listen", s.listen, "--http", s.http)
	testkit.Eventually(t, "the demo", func() bool { return strings.Contains(s.stdout.String(), "ready") })
	return s
}

func TestDuckDBFindsThePointsOfTheProcessJSON(t *testing.T) {
	s := serve(t)
	check := func(t *testing.T, path string) {
		dir, id := t.TempDir(), strings.TrimSpace(s.send(t, path).ok(t))
		s.do(t, "export", "curves", "--session", id, "-o", filepath.Join(dir, "curves.parquet")).ok(t)
		var got []point
		python(t, dir, `print(json.dumps(duckdb.sql("SELECT channel, run, t, value FROM 'curves.parquet'").df().to_dict("records")))`, &got)
		if len(got) == 0 || !slices.Equal(got, pointsOf(t, s.do(t, "export", "process", "--session", id).ok(t))) {
			t.Errorf("DuckDB finds %d points, which differ", len(got))
		}
	}
	t.Run("simulated", func(t *testing.T) { check(t, testkit.WriteCSV(t, testkit.Drive("a", 5000, 1))) })
	for _, name := range []string{"rally-60hz", "circuit-9hz", "highway-multirate"} {
		t.Run(name, func(t *testing.T) { check(t, testkit.Shared(t, "drives/"+name+".csv")) })
	}
}

const readEveryTable = `
import glob, math, pyarrow as pa, pyarrow.csv, pyarrow.json, pyarrow.parquet as pq
rows = {}
for path in glob.glob("full-*.parquet"):
    name = path[5:-8]
    table, empty = pq.read_table(path), pq.read_table(f"empty-{name}.parquet")
    assert empty.num_rows == 0 and table.column_names[:3] == empty.column_names[:3], name
    assert duckdb.sql(f"FROM 'empty-{name}.parquet'").fetchall() == [], name
    assert pq.ParquetFile(path).metadata.row_group(0).column(0).compression == "ZSTD", name
    assert pq.read_metadata(path).metadata[b"tacho.table"] == name.encode(), name
    duck = duckdb.sql(f"FROM '{path}'").df()
    lines = [json.loads(line) for line in open(f"full-{name}.jsonl")]
    for field in table.schema:
        values = table[field.name].to_pylist()
        if field.name in ("timestamp", "started_at", "date", "written_at"):
            assert field.type == pa.timestamp("us", "UTC"), field
            values = [v.strftime("%Y-%m-%dT%H:%M:%S.%fZ") for v in values]
        elif field.name in ("metadata", "unavailable"):
            values = [json.loads(v) for v in values]
        elif field.type == pa.float64():
            assert values == [None if math.isnan(v) else v for v in duck[field.name].astype(float)], (name, field)
        assert values == [line[field.name] for line in lines], (name, field)
    counts = {table.num_rows, len(duck), pyarrow.csv.read_csv(f"full-{name}.csv").num_rows, pyarrow.json.read_json(f"full-{name}.jsonl").num_rows}
    counts |= {duckdb.sql(f"SELECT count(*) FROM 'full-{name}.{e}'").fetchone()[0] for e in ("csv", "jsonl")}
    assert len(counts) == 1, (name, counts)
    rows[name] = table.num_rows
print(json.dumps(rows))
`

func TestDuckDBAndPyarrowReadEveryTable(t *testing.T) {
	s, dir := demoServer(t), t.TempDir()
	s.send(t, testkit.WriteCSV(t, testkit.Drive("a", 500, 1)), "--id", "other", "--name", "a \"b\", c").ok(t)
	s.do(t, "journal", "note", "other", "1", "Mirror, \"signal\"").ok(t)
	s.do(t, "journal", "note", "other", "2", "Too close", "--end", "3").ok(t)
	tables := slices.DeleteFunc(export.Tables(), func(table string) bool { return table == export.Process })
	for _, table := range tables {
		for _, extension := range []string{".parquet", ".csv", ".jsonl"} {
			s.do(t, append(tableArgs(table), "--session", "sim-careless-1,other", "-o", filepath.Join(dir, "full-"+table+extension))...).ok(t)
		}
		s.do(t, append(tableArgs(table), "--driver", "nobody", "-o", filepath.Join(dir, "empty-"+table+".parquet"))...).ok(t)
	}
	var rows map[string]int
	python(t, dir, readEveryTable, &rows)
	for _, table := range tables {
		if rows[table] < 2 {
			t.Errorf("%s has %d rows", table, rows[table])
		}
	}
}

func TestTheRecipesInTheDocs(t *testing.T) {
	s, dir := demoServer(t), t.TempDir()
	doc, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "tables.md"))
	testkit.Check(t, err)
	results := map[string][][][]any{} // by language, recipe and row
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(doc), -1) {
		if block[1] == "sh" {
			for command := range strings.Lines(block[2]) {
				args := strings.Fields(command)[1:]
				args[len(args)-1] = filepath.Join(dir, args[len(args)-1])
				s.do(t, args...).ok(t)
			}
			continue
		} else if block[1] == "sql" {
			block[2] = fmt.Sprintf("result = duckdb.sql(%q).df()", block[2])
		}
		var rows [][]any
		python(t, dir, block[2]+"\nprint(result.to_json(orient='values', double_precision=6))", &rows)
		results[block[1]] = append(results[block[1]], rows)
	}
	sql := results["sql"]
	if len(sql) != 3 || fmt.Sprint(sql) != fmt.Sprint(results["python"]) || len(sql[0]) < 300 || len(sql[1]) != 30 || len(sql[2]) != 7 {
		t.Fatalf("SQL and pandas differ:\n%.500s\n%.500s", fmt.Sprint(sql), fmt.Sprint(results["python"]))
	}
	for _, row := range sql[0] {
		var state struct{ Values map[string]float64 }
		if s.api(t, fmt.Sprintf("/sessions/%s/state?t=%v", row[0], row[1]), &state); math.Abs(state.Values["speed"]-row[3].(float64)) > 1e-5 {
			t.Fatalf("the gear change %v was at %v m/s", row, state.Values["speed"])
		}
	}
	judged := 0
	for _, row := range sql[1] { // the simulated pedal passes 0.05 in its first sample
		var report perf.Report
		s.api(t, fmt.Sprintf("/sessions/%s/performance", row[0]), &report)
		if brake := report.Reactions[int(row[1].(float64))].Brake; brake != nil {
			if judged++; math.Abs(*brake-row[2].(float64)-1.0/60) > 1e-5 {
				t.Errorf("the onset %v is not a sample before the reaction at %v s", row, *brake)
			}
		}
	}
	if judged < 24 {
		t.Errorf("only %d onsets have a reaction", judged)
	}
	if _, page := s.get(t, "/drivers?name=sim-learner"); !strings.Contains(string(page), fmt.Sprintf("%.1f a drive", sql[2][0][2])) {
		t.Errorf("the driver's page does not have the trend %v", sql[2][0][2])
	}
}
