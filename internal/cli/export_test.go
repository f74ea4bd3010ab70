package cli_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/parquet-go/parquet-go"

	core "github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/cli"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// table exports as CSV, and returns the cells by column.
func (s *tacho) table(t *testing.T, args ...string) map[string][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(s.do(t, append([]string{"export", "--format", "csv"}, args...)...).ok(t))).ReadAll()
	testkit.Check(t, err)
	columns := map[string][]string{}
	for i, name := range rows[0] {
		columns[name] = []string{}
		for _, row := range rows[1:] {
			columns[name] = append(columns[name], row[i])
		}
	}
	return columns
}

func cell(t *testing.T, text string) float64 {
	if text == "" {
		return math.NaN()
	}
	v, err := strconv.ParseFloat(text, 64)
	testkit.Check(t, err)
	return v
}

func tableArgs(table string) []string {
	if table == "resampled" {
		return []string{"export", table, "--rate", "7"}
	}
	return []string{"export", table}
}

func checkRawAndResampled(t *testing.T, s *tacho, path string, drive *core.Batch) {
	id := strings.TrimSpace(s.send(t, path).ok(t))
	raw, resampled := s.table(t, "raw", "--session", id), s.table(t, "resampled", "--session", id, "--rate", "23")
	gear := ""
	for i, at := range drive.Times {
		for ; len(drive.Events) > 0 && drive.Events[0].T <= at; drive.Events = drive.Events[1:] {
			gear = drive.Events[0].Value
		}
		if cell(t, raw["t"][i]) != at.Seconds() || gear != "" && raw["gear"][i] != gear || len(raw["t"]) != len(drive.Times) {
			t.Fatalf("raw row %d has another time or gear", i)
		}
	}
	for _, c := range drive.Columns {
		var samples []point
		for i, v := range c.Values {
			if got := cell(t, raw[c.Name][i]); got != v && (!math.IsNaN(got) || !math.IsNaN(v)) {
				t.Fatalf("raw %s is %v in row %d, want %v", c.Name, got, i, v)
			} else if !math.IsNaN(v) {
				samples = append(samples, point{T: drive.Times[i].Seconds(), Value: v})
			}
			if n := len(samples); n > 1 && samples[n-1].T <= samples[n-2].T {
				samples[n-1].T = samples[n-2].T + 1e-6
			}
		}
		for i, text := range resampled["t"] {
			at, got, want := cell(t, text), cell(t, resampled[c.Name][i]), math.NaN()
			n, found := slices.BinarySearchFunc(samples, at, func(p point, at float64) int { return int(math.Round((p.T - at) * 1e6)) })
			if found {
				want = samples[n].Value
			} else if n > 0 && n < len(samples) && samples[n].T-samples[n-1].T <= 2 {
				a, b := samples[n-1], samples[n]
				want = a.Value + turn(c, b.Value-a.Value)*(at-a.T)/(b.T-a.T)
			}
			if math.IsNaN(got) != math.IsNaN(want) || math.Abs(turn(c, got-want)) > c.Tolerance {
				t.Fatalf("resampled %s is %v at %v, want %v", c.Name, got, at, want)
			}
		}
	}
	if n := int(drive.Times[len(drive.Times)-1].Seconds()*23) + 1; len(resampled["t"]) != n {
		t.Errorf("%d resampled rows, want %d", len(resampled["t"]), n)
	}
}

func turn(c core.Column, diff float64) float64 {
	if c.Angle {
		return math.Remainder(diff, 360)
	}
	return diff
}

func TestRawIsExactAndResampledIsWithinTolerance(t *testing.T) {
	s := serve(t)
	t.Run("simulated", func(t *testing.T) {
		drive := testkit.Drive("simulated", 7000, 1)
		checkRawAndResampled(t, s, testkit.WriteCSV(t, drive), drive)
	})
	for _, name := range []string{"rally-60hz", "circuit-9hz", "highway-multirate"} {
		t.Run(name, func(t *testing.T) {
			path := testkit.Shared(t, "drives/"+name+".csv")
			checkRawAndResampled(t, s, path, testkit.ReadCSV(t, path))
		})
	}
}

const rampDrive = "time,speed,gear,mark\n0,0,-1,\n2,8,1,hazard:=dog\n4,16,2,\n6,24,,hazard:@cat\n"

func TestRangesWindowsAndMistakes(t *testing.T) {
	s := serve(t)
	run(t, rampDrive, s.sendArgs("-", "--id", "ramp", "--started-at", "2026-01-05T09:00:00Z")...).ok(t)
	run(t, "time,rpm\n0,-800\n", s.sendArgs("-", "--id", "other", "--tolerance", "rpm=0", "--started-at", "2026-01-06T09:00:00Z")...).ok(t)
	for args, want := range map[string]map[string]string{
		"curves --session ramp --start 0.5 --end 1.25":      {"t": "[0.5 1.25]", "value": "[2.0 5.0]", "timestamp": "[2026-01-05T09:00:00.500000Z 2026-01-05T09:00:01.250000Z]"},
		"curves --around hazard --before 1 --after 0.5":     {"window": "[0 0 1 1]", "t_relative": "[-1.0 0.5 -1.0 0.0]", "value": "[4.0 10.0 20.0 24.0]"},
		"resampled --rate 0.8 --around gear:2 --after 1.25": {"t_relative": "[-1.25 0.0 1.25]", "speed": "[11.0 16.0 21.0]", "gear": "[1 2 2]"},
		"raw --end 2":                               {"session_id": "[ramp ramp other]", "rpm": "[  -800.0]", "gear": "[-1 1 ]", "road_user": "[  ]"},
		"raw --channel rpm --from 2026-01-06":       {"rpm": "[-800.0]", "speed": "[]"},
		"events --around gear --before 0 --after 0": {"value": "[1 2]"},
		"marks": {"label": "['=dog '@cat]"},
	} {
		got := s.table(t, strings.Fields(args)...)
		for name, cells := range want {
			if fmt.Sprint(got[name]) != cells {
				t.Errorf("%s: %s is %v, want %s", args, name, got[name], cells)
			}
		}
	}
	for _, from := range [][]string{{"--server", s.http}, {"--data", s.data}} {
		try := func(args string) outcome {
			return run(t, "", slices.Concat([]string{"export"}, strings.Fields(args), from)...)
		}
		try("curvs").fails(t, 2, "nearest: curves")
		try("curves --session rmp").fails(t, 1, `"rmp"; nearest: ramp`)
		try("curves --channel sped").fails(t, 1, `"sped"; nearest: speed`)
		try("resampled").fails(t, 2, "rate")
		try("process").fails(t, 1, "one session")
		try("curves -o x.xlsx").fails(t, 2, "--format")
		try("curves --driver nobody --format csv").fails(t, 0, "session_id,road_user,channel,unit,run,t,timestamp,value\nwarning: no session matches")
		try("marks --around hazzard --format csv").fails(t, 0, "nearest: hazard")
	}
	b := s.broker(t)
	b.PublishMessage(t, "feet", wire.Message{Body: []byte(`{"format":1,"session":{"id":"feet","started_at":"2026-01-07T00:00:00Z"},"last":true,
		"t_us":[0],"channels":[{"name":"rpm","unit":"Hz","values":[1]}]}`)})
	b.Drain(t)
	s.do(t, "export", "curves").fails(t, 1, `rpm is in "Hz" in the session feet and in "" in other`)
	s.do(t, "export", "curves", "--channel", "speed").ok(t)
}

func TestResamplingOverTheLimitWritesNothing(t *testing.T) {
	s := serve(t)
	run(t, "time,speed\n0,1\n604800,2\n", s.sendArgs("-", "--id", "week")...).ok(t)
	const refusal = "the limit is 100 million: lower the rate"
	status, body := s.get(t, "/api/v1/export/resampled?rate=1000000")
	if status != 400 || !strings.Contains(string(body), refusal) {
		t.Errorf("got %d %.200s", status, body)
	}
	dir := t.TempDir()
	for _, from := range [][]string{{"--server", s.http}, {"--data", s.data}} {
		args := slices.Concat([]string{"export", "resampled", "--rate", "1000000"}, from)
		run(t, "", append(args, "-o", filepath.Join(dir, "a.csv"))...).fails(t, 1, refusal)
		run(t, "", append(args, "--dataset", filepath.Join(dir, "set"))...).fails(t, 1, refusal)
		run(t, "", append(args, "--end", "0.001")...).ok(t)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("written: %v, %v", left, err)
	}
}

func (s *tacho) broker(t *testing.T) *rig.Broker {
	conn, err := nats.Connect(s.listen)
	testkit.Check(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	testkit.Check(t, err)
	return &rig.Broker{JS: js}
}

func TestTheServerAndTheStoreGiveTheSameTables(t *testing.T) {
	s := serve(t)
	for i := range 3 {
		s.send(t, testkit.WriteCSV(t, testkit.Drive("a", 1000+i, uint64(i))), "--id", fmt.Sprint("s", i), "--tag", fmt.Sprint("t", i%2), "--name", "a \"b\"\n").ok(t)
	}
	s.publish(t, testkit.Scene("scene", 1000, 1))
	s.do(t, "sessions", "tag", "scene", "t0").ok(t)
	s.do(t, "journal", "note", "scene", "1", "a \"note\"\n").ok(t)
	for _, table := range export.Tables() {
		for _, format := range []string{"parquet", "csv", "json"} {
			args := append(tableArgs(table), "--format", format, "--tag", "t0")
			if table == export.Process {
				args = []string{"export", table, "--session", "s1"}
			}
			served := s.do(t, args...).ok(t)
			if served != run(t, "", append(args, "--data", s.data)...).ok(t) || served == "" && table != "faults" {
				t.Errorf("%s as %s differs", table, format)
			}
			for line := range strings.Lines(served) {
				if format == "json" && !json.Valid([]byte(line)) {
					t.Fatalf("%s has the line %s", table, line)
				}
			}
		}
	}
	served := s.do(t, "export", "resampled", "--rate", "2500").ok(t)
	file, err := parquet.OpenFile(strings.NewReader(served), int64(len(served)))
	testkit.Check(t, err)
	var channels map[string]struct {
		Unit      string
		Tolerance float64
		MaxError  float64 `json:"max_error"`
	}
	text, _ := file.Lookup("tacho.channels")
	testkit.Check(t, json.Unmarshal([]byte(text), &channels))
	if c := channels["speed"]; c.Unit != "m/s" || c.Tolerance != 0.05 || c.MaxError < 0.04 || c.MaxError > 0.05 || len(file.RowGroups()) != 2 || file.RowGroups()[0].NumRows() != 122_880 {
		t.Errorf("%s; %d row groups", text, len(file.RowGroups()))
	}
}

func TestADatasetFollowsTheStore(t *testing.T) {
	s, dir := serve(t), filepath.Join(t.TempDir(), "set")
	send := func(id, day string) {
		run(t, rampDrive, s.sendArgs("-", "--id", id, "--started-at", "2026-01-0"+day+"T23:00:00Z")...).ok(t)
	}
	sync := func(want string, layout ...string) map[string]string {
		t.Helper()
		out, files := s.do(t, "export", "curves", "--dataset", dir).ok(t), testkit.Snapshot(t, dir)
		var got []string
		for _, name := range slices.Sorted(maps.Keys(files))[1:] { // The first is the marker.
			got = append(got, strings.Split(name, ".")[0])
		}
		if out != want+"\n" || !slices.Equal(got, layout) {
			t.Errorf("%s%v", out, got)
		}
		return files
	}
	send("a", "1")
	send("b", "2")
	send("c", "2")
	first := sync("3 written, 0 unchanged, 0 removed", "date=2026-01-01/a", "date=2026-01-02/b", "date=2026-01-02/c")
	local := t.TempDir()
	if run(t, "", "export", "curves", "--dataset", local, "--data", s.data).ok(t); !maps.Equal(first, testkit.Snapshot(t, local)) {
		t.Error("the store gives another dataset")
	}
	send("d", "2")
	s.do(t, "sessions", "delete", "a").ok(t)
	s.do(t, "sessions", "edit", "b", "--started-at", "2026-01-03T00:00:00Z").ok(t)
	sync("2 written, 1 unchanged, 1 removed", "date=2026-01-02/c", "date=2026-01-02/d", "date=2026-01-03/b")
	s.do(t, "export", "events", "--dataset", dir).fails(t, 1, "another table")
	s.do(t, "export", "curves", "--dataset", s.data).fails(t, 1, "other files")
	if _, err := os.Stat(filepath.Join(dir, "date=2026-01-01")); err == nil {
		t.Error("an empty date is left")
	}
}

func TestAnExportThatIsCutOffLeavesTheOldFile(t *testing.T) {
	t.Parallel()
	for _, interrupt := range []bool{true, false} {
		ctx, ctrlC := context.WithCancel(t.Context())
		path := testkit.WriteFile(t, "out.csv", "old")
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = w.Write(make([]byte, 16<<20)) // more than any buffer, so the file has begun
			if interrupt {
				ctrlC()
				<-r.Context().Done()
			}
			panic(http.ErrAbortHandler)
		}))
		var out output
		code := cli.Run(ctx, []string{"export", "raw", "-o", path, "--server", server.URL}, nil, &out, &out)
		server.Close()
		if ctrlC(); code != 1 || fmt.Sprint(testkit.Snapshot(t, filepath.Dir(path))) != "map[out.csv:old]" {
			t.Errorf("exit code %d: %s", code, out.String())
		}
	}
}

// Each session is a simulated drive of about 12,000 control points, as the real
// rally drive has. No two are alike, which would flatter the compression.
func BenchmarkExportCurves(b *testing.B) {
	broker, dir := rig.NewBroker(b), b.TempDir()
	in, stored, points := broker.Ingest(b, rig.Options{Dir: dir}), 0, 0
	for _, sessions := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(sessions, " sessions"), func(b *testing.B) {
			for from := stored; stored < sessions; stored++ {
				drive := testkit.Drive(fmt.Sprint("s", stored), 10_000, uint64(stored))
				for i := range drive.Times {
					drive.Columns[0].Values[i] += 30 * math.Sin(float64(i*i+stored))
					drive.Columns[2].Values[i] += 0.1 * math.Sin(float64(i*(i+stored)))
				}
				if broker.Publish(b, drive); stored%100 < 99 {
					continue
				}
				for broker.Drain(b); from <= stored; from++ {
					for _, c := range in.Result(b, fmt.Sprint("s", from)).Session.Channels {
						points += c.Points
					}
				}
			}
			var peak int64
			for b.Loop() {
				p := spawn(b, "export", "curves", "--data", dir, "-o", filepath.Join(b.TempDir(), "curves.parquet"))
				if peak = max(peak, p.peakMemory()); p.wait() != 0 {
					b.Fatal(p.stderr.String())
				}
			}
			b.ReportMetric(float64(points*b.N)/b.Elapsed().Seconds()/1e6, "Mpoints/s")
			b.ReportMetric(float64(points/sessions), "points/session")
			b.ReportMetric(float64(peak)/1e6, "peak-MB")
		})
	}
}

// The drives are five simulated minutes at 60 Hz. The time and the memory are those of the command alone.
func BenchmarkExportRegions(b *testing.B) {
	broker, dir := rig.NewBroker(b), b.TempDir()
	broker.Ingest(b, rig.Options{Dir: dir})
	studyFile := testkit.WriteFile(b, "study.yaml", rig.FleetStudy)
	stored := 0
	for _, drives := range []int{100, 1000} {
		b.Run(fmt.Sprint(drives, " drives"), func(b *testing.B) {
			broker.SendFleet(b, stored, drives)
			stored = drives
			table := filepath.Join(b.TempDir(), "regions.parquet")
			var peak int64
			var cpu time.Duration
			for b.Loop() {
				p := spawn(b, "export", "regions", "--study", studyFile, "--data", dir, "-o", table)
				if peak = max(peak, p.peakMemory()); p.wait() != 0 || p.stderr.String() != "" {
					b.Fatal(p.stderr.String())
				}
				cpu += p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
			}
			type row struct {
				Entropy *float64 `parquet:"steering_entropy"`
			}
			rows, err := parquet.ReadFile[row](table)
			testkit.Check(b, err)
			if len(rows) < 5*drives || rows[0].Entropy == nil {
				b.Fatalf("%d rows, or no entropy", len(rows))
			}
			b.ReportMetric(float64(len(rows)), "rows")
			b.ReportMetric(cpu.Seconds()/float64(b.N), "CPU-s")
			b.ReportMetric(float64(peak)/1e6, "peak-MB")
		})
	}
}

// peakMemory follows a process to its end. It needs Linux, and is 0 elsewhere.
func (p *process) peakMemory() (bytes int64) {
	for ; ; time.Sleep(5 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
		_, rest, running := strings.Cut(string(status), "VmHWM:")
		if !running {
			return bytes
		}
		kib, _ := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
		bytes = kib << 10
	}
}
