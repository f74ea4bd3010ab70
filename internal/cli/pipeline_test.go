package cli_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	core "github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
)

type point struct {
	Channel string  `parquet:"channel"`
	Run     int     `parquet:"run"`
	T       float64 `parquet:"t"`
	Value   float64 `parquet:"value"`
}

func exported[T any](t *testing.T, s *tacho, table, id string) []T {
	t.Helper()
	path := filepath.Join(t.TempDir(), table+".parquet")
	s.do(t, "export", table, "--session", id, "-o", path).ok(t)
	rows, err := parquet.ReadFile[T](path)
	testkit.Check(t, err)
	return rows
}

// checkCurve judges exported points as an analyst would, in seconds.
func checkCurve(t *testing.T, times []core.Micros, c core.Column, points []point) {
	var last core.Micros = -1
	for i, v := range c.Values {
		if math.IsNaN(v) {
			continue
		}
		last = max(times[i], last+1)
		at := last.Seconds()
		n := sort.Search(len(points), func(k int) bool { return points[k].T >= at })
		got := points[n].Value
		if a, b := points[max(n-1, 0)], points[n]; b.T != at && a.Run != b.Run {
			t.Fatalf("%s has no value at %v", c.Name, at)
		} else if b.T != at {
			got = a.Value + (b.Value-a.Value)*(at-a.T)/(b.T-a.T)
		}
		diff := got - v
		if c.Angle {
			diff = math.Remainder(diff, 360)
		}
		still := func(k int) bool { return k >= 0 && k < len(times) && math.Abs(c.Values[k]) <= c.Tolerance/100 }
		if !(math.Abs(diff) <= c.Tolerance) || c.Rest && still(i) && (still(i-1) || still(i+1)) && got != 0 {
			t.Fatalf("%s is %v at %v, where the sample is %v", c.Name, got, at, v)
		}
	}
}

func checkPipeline(t *testing.T, s *tacho, path string, drive *core.Batch, mostPoints, gears int) {
	id := strings.TrimSpace(s.send(t, path).ok(t))
	points := exported[point](t, s, "curves", id)
	if t.Logf("%d points", len(points)); len(points) > mostPoints {
		t.Errorf("%d points, want at most %d", len(points), mostPoints)
	}
	for _, c := range drive.Columns {
		checkCurve(t, drive.Times, c, slices.DeleteFunc(slices.Clone(points), func(p point) bool { return p.Channel != c.Name }))
	}
	type event struct {
		T     float64 `parquet:"t"`
		Value string  `parquet:"value"`
	}
	want := slices.CompactFunc(drive.Events, func(a, b core.Event) bool { return a.Value == b.Value })
	if got := exported[event](t, s, "events", id); len(got) != gears ||
		!slices.EqualFunc(got, want, func(got event, want core.Event) bool { return got == event{want.T.Seconds(), want.Value} }) {
		t.Errorf("%d gear events, want the file's %d", len(got), gears)
	}
	if !slices.Equal(points, pointsOf(t, s.do(t, "export", "process", "--session", id).ok(t))) {
		t.Error("the process JSON has other points")
	}
}

func pointsOf(t *testing.T, process string) (points []point) {
	var doc export.Document
	testkit.Check(t, json.Unmarshal([]byte(process), &doc))
	for _, c := range doc.Curves {
		for i, run := range c.Runs {
			for _, p := range run.ControlPoints {
				points = append(points, point{c.Channel, i, p[0], p[1]})
			}
		}
	}
	return points
}

func TestDrivesThroughTheWholePipeline(t *testing.T) {
	s := serve(t)
	t.Run("simulated", func(t *testing.T) {
		drive := testkit.Drive("simulated", 7000, 1)
		checkPipeline(t, s, testkit.WriteCSV(t, drive), drive, 1500, 47)
	})
	for name, want := range map[string][2]int{"rally-60hz": {11_890, 65}, "circuit-9hz": {13_790, 159}, "highway-multirate": {321, 0}} {
		t.Run(name, func(t *testing.T) {
			path := testkit.Shared(t, "drives/"+name+".csv")
			checkPipeline(t, s, path, testkit.ReadCSV(t, path), want[0], want[1])
		})
	}
	for name, want := range map[string][2]float64{"baseline": {12, 64.8}, "visual": {19.2, 93.6}, "cognitive": {19.2, 132}} {
		t.Run("steering "+name, func(t *testing.T) {
			s.send(t, testkit.Shared(t, "steering/"+name+".csv"), "--id", name).ok(t)
			var r perf.Report
			if s.api(t, "/sessions/"+name+"/performance", &r); [2]float64{*r.LargeReversals, *r.SmallReversals} != want {
				t.Errorf("%v and %v reversals a minute, want %v", *r.LargeReversals, *r.SmallReversals, want)
			}
		})
	}
	run(t, "", "verify", "--data", s.data).ok(t)
}

func TestSendWithEveryFlagAndAVideo(t *testing.T) {
	s := serve(t)
	s.send(t, testkit.WriteCSV(t, testkit.Drive("a", 100, 1)), "--id", "a1", "--name", "Line\x1b[2J\nbreak", "--driver", "d-9", "--scenario", "ring",
		"--started-at", "2026-02-03T04:05:06+01:00", "--tag", "a,b", "--meta", "rig=3", "--meta", "serial=007", "--tolerance", "steering=0",
		"--video", testkit.TinyVideo(), "--video-offset", "-1.5").ok(t)
	var info, onDisk session.Info
	s.api(t, "/sessions/a1", &info)
	video, err := os.ReadFile(testkit.TinyVideo())
	testkit.Check(t, err)
	got := fmt.Sprintln(info.Driver, info.Scenario, info.StartedAt.Format(time.RFC3339), info.Tags, string(info.Metadata), info.Channels[0].MaxError)
	if link := info.Videos[0]; got != "d-9 ring 2026-02-03T03:05:06Z [a,b] {\"rig\":3,\"serial\":\"007\"} 0\n" ||
		link.Offset != -1.5 || link.Size != int64(len(video)) || link.SHA256 != fmt.Sprintf("%x", sha256.Sum256(video)) {
		t.Errorf("%s%+v", got, link)
	}
	if _, served := s.get(t, "/api/v1/sessions/a1/videos/main"); string(served) != string(video) {
		t.Error("the video differs")
	}
	data, err := os.ReadFile(filepath.Join(s.data, "sessions", "a1", "session.json"))
	testkit.Check(t, err)
	testkit.Check(t, json.Unmarshal(data, &onDisk))
	if onDisk.Metadata = info.Metadata; !reflect.DeepEqual(onDisk, info) {
		t.Error("session.json differs from the API's")
	}
	for _, command := range [][]string{{"sessions", "list"}, {"sessions", "show", "a1"}} {
		if out := s.do(t, command...).ok(t); !strings.Contains(out, `Line\x1b[2J\nbreak`) || !strings.Contains(out, "d-9") {
			t.Error(out)
		}
	}
}

func TestSendingAgain(t *testing.T) {
	s := serve(t)
	path := testkit.WriteCSV(t, testkit.Drive("a", 7000, 1))
	first := s.send(t, path)
	id := strings.TrimSpace(first.ok(t))
	if !strings.Contains(first.stderr, "modification time") {
		t.Error(first.stderr)
	}
	s.send(t, path, "--id", id, "--video", testkit.TinyVideo()).ok(t)
	before := testkit.Snapshot(t, filepath.Join(s.data, "sessions", id))
	text, err := os.ReadFile(path)
	testkit.Check(t, err)
	if again := s.send(t, path, "--video", testkit.TinyVideo()).ok(t); again != first.stdout {
		t.Errorf("the id changed to %s", again)
	}
	run(t, string(text), s.sendArgs("-", "--id", id, "--name", "other")...).ok(t)
	rows := strings.SplitAfter(string(text), "\n")
	for _, other := range []string{strings.Join(rows[:6001], ""), string(text) + "999,1,1,1,1,1,\n"} {
		run(t, other, s.sendArgs("-", "--id", id)...).fails(t, 1, "belongs to another drive")
	}
	if !maps.Equal(before, testkit.Snapshot(t, filepath.Join(s.data, "sessions", id))) {
		t.Error("the session changed")
	}
}

func TestBadInputLeavesNoSession(t *testing.T) {
	s := serve(t)
	good := testkit.WriteCSV(t, testkit.Drive("a", 4000, 1))
	text, err := os.ReadFile(good)
	testkit.Check(t, err)
	run(t, string(text)+"999,1,1,fast,1,1,\n", s.sendArgs("-")...).fails(t, 1, `line 4002, column speed: "fast"`)
	s.send(t, good, "--video", good).fails(t, 1, "a.csv: ")
	s.send(t, good, "--tolerance", "sped=1").fails(t, 1, "nearest: speed")
	s.send(t, good+".none").fails(t, 1, "a.csv.none")
	s.send(t, good, "--id", "../a").fails(t, 2, "--id")
	s.send(t, good, "--meta", "x").fails(t, 2, "--meta")
	s.send(t, good, "--dry-run").ok(t)
	s.send(t).fails(t, 2, "name a file")
	var page catalog.Page
	if s.api(t, "/sessions", &page); len(page.Items) > 0 || len(testkit.Snapshot(t, s.spool)) > 0 {
		t.Errorf("left %v", page.Items)
	}
	s.do(t, "sessions", "show", "nope").fails(t, 1, `no session "nope"`)
	s.do(t, "sessions", "list", "--from", "yesterday").fails(t, 1, "from:")
	run(t, "", "launch").fails(t, 2, "launch")
	run(t, "", "ingest", "--data", t.TempDir(), "--http", "0.0.0.0:0").fails(t, 2, "loopback")
	run(t, "", "ingest", "--data", t.TempDir(), "--http", "127.0.0.1:0", "--listen", s.listen).fails(t, 1, "the broker cannot start")
	run(t, "", "ingest", "--data", s.data, "--http", "127.0.0.1:0", "--listen", "127.0.0.1:0").fails(t, 1, "--nats")
	run(t, "", "ingest", "--rules", testkit.WriteFile(t, "r.yaml", "\npass: 1")).fails(t, 1, "r.yaml: line 2")
	run(t, "", "verify", "--data", t.TempDir()).fails(t, 1, "not a Tacho data folder")
	if help := run(t, "", "send", "--help").ok(t); !strings.Contains(help, "--video") {
		t.Error(help)
	}
}

func TestAnExternalBroker(t *testing.T) {
	b := rig.NewBroker(t)
	s := serve(t, "--nats", b.URL)
	s.listen = strings.TrimPrefix(b.URL, "nats://")
	s.send(t, testkit.WriteCSV(t, testkit.Drive("a", 100, 1)), "--id", "a").ok(t)
	if _, err := os.Stat(filepath.Join(s.data, "nats")); err == nil {
		t.Error("it embedded a broker too")
	}
	b.Stop()
	testkit.Eventually(t, "not ready", func() bool { status, _ := s.get(t, "/readyz"); return status == 503 })
	if status, _ := s.get(t, "/healthz"); status != 200 {
		t.Errorf("/healthz gives %d", status)
	}
	s.do(t, "sessions", "rename", "a", "with no broker").ok(t)
}

func TestSettingsComeFromFlagsThenVariablesThenTheFile(t *testing.T) {
	s := newTacho(t)
	s.start(t)
	s.ready(t)
	config := testkit.WriteFile(t, "tacho.yaml", fmt.Sprintf("nats: nats://%s\nspool: %q\ndriver: 17\nscenario: file\nmeta: {rig: 3}\ntag: [x]\nstale_after: 1m\n", s.listen, s.spool))
	t.Setenv("TACHO_SCENARIO", "variable")
	t.Setenv("TACHO_SERVER", s.http)
	path := testkit.WriteCSV(t, testkit.Drive("a", 10, 1))
	run(t, "", "send", path, "--config", config, "--id", "a").ok(t)
	run(t, "", "--config="+config, "send", path, "--id", "b", "--scenario", "flag").ok(t)
	out := run(t, "", "export", "sessions", "--format", "csv", "--config", config).ok(t)
	if !strings.Contains(out, "a,a,17,variable,") || !strings.Contains(out, "b,a,17,flag,") || !strings.Contains(out, `""rig"":3`) {
		t.Error(out)
	}
	run(t, "", "version", "--config", testkit.WriteFile(t, "c.yaml", "servr: x")).fails(t, 2, "nearest: server")
}

func TestDemo(t *testing.T) {
	t.Parallel()
	s := newTacho(t)
	for range 2 { // the second time on a folder that has the drives
		s.process = spawn(t, "demo", "--data", s.data, "--listen", s.listen, "--http", s.http)
		testkit.Eventually(t, "the drives", func() bool { return strings.Contains(s.stdout.String(), "http://"+s.http) })
		var all, simulated, careful, careless catalog.Table
		s.api(t, "/aggregates", &all)
		s.api(t, "/aggregates?tag=simulated&q=Simulated", &simulated)
		s.api(t, "/aggregates?driver=sim-careful", &careful)
		s.api(t, "/aggregates?driver=sim-careless", &careless)
		if got := fmt.Sprint(all.Items[0]["sessions"], simulated.Items[0]["sessions"], careful.Items[0]["faults"], careless.Items[0]["pass_rate"]); got != "15 15 0 0" {
			t.Error(got)
		}
		if _, report := s.get(t, "/api/v1/sessions/sim-learner-again/performance"); !strings.Contains(string(report), `"rules_id":"demo-`) {
			t.Errorf("the report is %.200s", report)
		}
		if _, scenario := s.get(t, "/api/v1/sessions/sim-learner-again/attachments/scenario"); !strings.Contains(string(scenario), `"hazard": "cyclist"`) {
			t.Errorf("the scenario is %.200s", scenario)
		}
		s.kill(t)
	}
}
