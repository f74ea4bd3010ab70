package cli_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

const rampStudy = `channels:
  double: {expr: "2 * speed", unit: m/s}
measures:
  top: {of: double, stat: max}
  top_rpm: {of: rpm, stat: max}
faults:
  hurry: {when: "speed > 10", severity: minor}
regions:
  middle: {from: 1, to: 3}
  hazards: {around: hazard, before: 0, after: 1}
  flying: {when: "speed > 100"}
  revving: {when: "rpm > 100"}
`

// sendRamp sends six seconds in which the speed rises steadily from 0, with hazards at 2 s and 4 s.
func (s *tacho) sendRamp(t *testing.T, id string, acceleration float64, flags ...string) {
	t.Helper()
	drive := "time,speed,mark\n"
	for second, mark := range []string{"", "", "hazard", "", "hazard", "", ""} {
		drive += fmt.Sprintf("%d,%v,%s\n", second, acceleration*float64(second), mark)
	}
	run(t, drive, s.sendArgs(append([]string{"-", "--id", id, "--started-at", "2026-01-05T09:00:00Z"}, flags...)...)...).ok(t)
}

// sendWith sends two samples, with any JSON as the metadata.
func (s *tacho) sendWith(t *testing.T, id, metadata, channel string) {
	t.Helper()
	batch := rig.JSONBatch(id, fmt.Sprintf(`"last":true,"t_us":[0,1000000],"channels":[{"name":%q,"values":[1,2]}]`, channel))
	batch.Body = []byte(strings.Replace(string(batch.Body), `"session":{`, `"session":{"metadata":`+metadata+",", 1))
	broker := s.broker(t)
	broker.PublishMessage(t, id, batch)
	broker.Drain(t)
}

func checkColumns(t *testing.T, got map[string][]string, want map[string]string) {
	t.Helper()
	for name, cells := range want {
		if column, exists := got[name]; !exists || strings.Join(column, "|") != cells {
			t.Errorf("%s is %q, want %s", name, column, cells)
		}
	}
}

// fromBoth runs a test of an export against the server, and against its data folder.
func (s *tacho) fromBoth(t *testing.T, test func(export func(args ...string) outcome)) {
	for _, from := range [][]string{{"--server", s.http}, {"--data", s.data}} {
		test(func(args ...string) outcome { return run(t, "", slices.Concat([]string{"export"}, args, from)...) })
	}
}

func TestTheRegionsOfAStudy(t *testing.T) {
	s, study := serve(t), testkit.WriteFile(t, "study.yaml", rampStudy)
	s.sendRamp(t, "a", 3, "--driver", "ann", "--scenario", "ramp", "--meta", "task=none")
	s.sendWith(t, "engine", "{}", "rpm")
	s.broker(t).PublishMessage(t, "now", rig.JSONBatch("now", `"t_us":[0],"channels":[{"name":"speed","values":[1]}]`))
	s.broker(t).Drain(t)

	table := s.table(t, "regions", "--study", study, "--session", "a,engine,now")
	checkColumns(t, table, map[string]string{
		"session_id":     "a|a|a|a|engine",
		"region":         "all|middle|hazards|hazards|all",
		"visit":          "1|1|1|2|1",
		"start_s":        "0.0|1.0|2.0|4.0|0.0",
		"end_s":          "6.0|3.0|3.0|5.0|1.0",
		"mean_speed_mps": "9.0|6.0|7.5|13.5|",
		"top":            "36.0|18.0|18.0|30.0|",
		"top_rpm":        "||||2.0",
		"faults":         "1|0|0|1|0",
		"scenario":       "ramp|ramp|ramp|ramp|",
		"meta_task":      "none|none|none|none|",
	})
	var reasons map[string]string
	testkit.Check(t, json.Unmarshal([]byte(table["unavailable"][1]), &reasons))
	for _, name := range []string{"score", "sdlp_m", "top_rpm", "top", "distance_m"} {
		if isNull := table[name][1] == ""; isNull != (reasons[name] != "") {
			t.Errorf("%s is %q, with the reason %q", name, table[name][1], reasons[name])
		}
	}
	link := table["replay"][3]
	if status, _ := s.get(t, link); status != 200 || link != "/sessions/a/replay?t=4&loop=4-5" {
		t.Errorf("%s answers %d", link, status)
	}

	var files []string
	s.fromBoth(t, func(export func(...string) outcome) {
		result := export("regions", "--study", study)
		result.fails(t, 0, "no drive enters the region flying")
		result.fails(t, 0, "the region revving is unavailable in 1 drive (a): there are no rpm samples")
		result.fails(t, 0, "still being recorded cannot be measured, which leaves out 1 drive (now)")
		files = append(files, result.stdout)
	})
	file, err := parquet.OpenFile(strings.NewReader(files[0]), int64(len(files[0])))
	testkit.Check(t, err)
	if stored, _ := file.Lookup("tacho.study"); stored != rampStudy || files[0] != files[1] {
		t.Errorf("the server and the store differ, or the file's study is %q", stored)
	}
}

func TestTheWholeDriveRunsFromItsStartToItsFinish(t *testing.T) {
	s := serve(t)
	for id, marks := range map[string][2]string{"a": {"start", "finish"}, "b": {"start", ""}, "c": {"", "finish"}, "d": {}} {
		drive := fmt.Sprintf("time,speed,mark\n0,1,\n1,1,\n2,1,%s\n3,1,%s\n4,1,\n5,1,\n", marks[0], marks[1])
		run(t, drive, s.sendArgs("-", "--id", id)...).ok(t)
	}
	args := []string{"regions", "--session", "a,b,c,d"}
	whole := map[string]string{"start_s": "2.0|2.0|0.0|0.0", "end_s": "3.0|5.0|3.0|5.0", "distance_m": "1.0|3.0|3.0|5.0"}
	checkColumns(t, s.table(t, args...), whole)
	for _, id := range []string{"b", "c", "d"} {
		s.do(t, "journal", "trim", id, "--start", "1", "--end", "4").ok(t)
	}
	checkColumns(t, s.table(t, args...), map[string]string{"start_s": "2.0|2.0|1.0|1.0", "end_s": "3.0|4.0|3.0|4.0"})
	checkColumns(t, s.table(t, append(args, "--as-driven")...), whole)
}

func TestASummaryCountsEachDriverOnce(t *testing.T) {
	s := serve(t)
	s.sendRamp(t, "a1", 1, "--driver", "ann", "--meta", "task=none")
	s.sendRamp(t, "a2", 3, "--driver", "ann", "--meta", "task=none")
	s.sendRamp(t, "b", 4, "--driver", "bo", "--meta", "task=none")
	s.sendRamp(t, "c", 5, "--meta", "task=phone")
	s.sendRamp(t, "d", 6, "--driver", "di")
	meanSpeeds := func(args ...string) map[string][]string {
		table, rows := s.table(t, append([]string{"summary"}, args...)...), map[string][]string{}
		for i, measure := range table["measure"] {
			for name, cells := range table {
				if measure == "mean_speed_mps" {
					rows[name] = append(rows[name], cells[i])
				}
			}
		}
		return rows
	}
	checkColumns(t, meanSpeeds("--by", "meta.task"), map[string]string{
		"meta_task": "none|phone|", "region": "all|all|all", "n": "2|1|1", "mean": "9.0|15.0|18.0",
		"sd": "4.242640687119285||", "unit": "m/s|m/s|m/s",
	})
	checkColumns(t, meanSpeeds("--by", "meta.task,driver"), map[string]string{
		"meta_task": "none|none|phone|", "driver": "ann|bo||di", "mean": "6.0|12.0|15.0|18.0",
	})
	checkColumns(t, meanSpeeds(), map[string]string{"n": "4", "mean": "12.75"})

	s.fromBoth(t, func(export func(...string) outcome) {
		result := export("summary", "--by", "meta.task")
		result.fails(t, 0, "no driver is named in 1 drive (c)")
		result.fails(t, 0, "meta.task is missing in 1 drive (d)")
		export("summary", "--by", "meta.tsk").fails(t, 1, `has the metadata "tsk"; nearest: task`)
		export("summary", "--by", "rig").fails(t, 1, "none of the chosen drives has a rig")
		export("summary", "--by", "task").fails(t, 2, "meta.KEY")
		export("regions", "--by", "driver").fails(t, 2, "only the table summary")
	})
}

func TestAMistakeInAStudyWritesNothing(t *testing.T) {
	s, dir := serve(t), t.TempDir()
	s.sendRamp(t, "a", 1)
	for text, want := range map[string]string{
		"measures:\n  top: {of: sped, stat: max}\n":  `study.yaml: line 2: top: the drives have no channel or state "sped"; nearest: speed`,
		"regions:\n  near: {around: hazrd}\n":        `study.yaml: line 2: near: the drives have no mark or state "hazrd"; nearest: hazard`,
		"measures:\n  top: {of: speed, stat: mux}\n": "study.yaml: line 2: ",
		"": "study.yaml: the study is empty",
	} {
		study := testkit.WriteFile(t, "study.yaml", text)
		s.fromBoth(t, func(export func(...string) outcome) {
			export("regions", "--study", study, "-o", filepath.Join(dir, "a.csv")).fails(t, 1, want)
			export("raw", "--study", study, "--dataset", filepath.Join(dir, "set")).fails(t, 1, want)
		})
		if status, body := s.get(t, "/api/v1/export/summary?study="+url.QueryEscape(text)); status != 400 && text != "" {
			t.Errorf("the API answers %d: %.200s", status, body)
		}
	}
	s.do(t, "export", "regions", "--dataset", filepath.Join(dir, "set")).fails(t, 2, "cannot be a dataset")
	s.do(t, "export", "events", "--study", testkit.WriteFile(t, "study.yaml", rampStudy)).fails(t, 2, "takes none")
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("written: %v, %v", left, err)
	}
}

func TestDerivedChannelsAndOwnMeasuresInTheTables(t *testing.T) {
	const rules = `channels:
  double: {expr: "2 * speed", unit: m/s}
  geared: {expr: 'gear == "2"'}
measures:
  bursts: {when: "speed > 2", stat: count}
`
	s := serve(t, "--rules", testkit.WriteFile(t, "rules.yaml", rules))
	broker := s.broker(t)
	// The speed is missing at 1 s, and has two samples at 2 s, after a row of that time with none.
	broker.PublishMessage(t, "a", rig.JSONBatch("a", `"last":true,"t_us":[0,1000000,2000000,2000000,2000000,3000000],
		"channels":[{"name":"speed","values":[1,null,null,3,4,5]},{"name":"rpm","values":[10,20,30,null,null,40]}],
		"events":[{"t_us":0,"channel":"gear","value":"1"},{"t_us":2000000,"channel":"gear","value":"2"}]`))
	broker.Drain(t)

	checkColumns(t, s.table(t, "raw"), map[string]string{"double": "2.0|||6.0|8.0|10.0", "geared": "0.0|0.0|1.0|1.0|1.0|1.0"})
	checkColumns(t, s.table(t, "resampled", "--rate", "1", "--channel", "double"), map[string]string{"double": "2.0|4.0|6.0|10.0"})
	checkColumns(t, s.table(t, "curves", "--channel", "double", "--end", "1"), map[string]string{"value": "2.0|4.0", "unit": "m/s|m/s"})
	if process := s.do(t, "export", "process").ok(t); !strings.Contains(process, `{"channel":"double","unit":"m/s"`) {
		t.Errorf("the process has no derived curve: %s", process)
	}

	study := testkit.WriteFile(t, "study.yaml", "channels:\n  sum: {expr: speed + rpm}\n")
	underStudy := s.table(t, "raw", "--study", study, "--start", "1")
	checkColumns(t, underStudy, map[string]string{"sum": "22.0|33.0|33.0|34.00001|45.0"})
	if _, has := underStudy["double"]; has {
		t.Error("a study leaves the session's own channels in")
	}

	checkColumns(t, s.table(t, "regions"), map[string]string{"bursts": "1"})
	checkColumns(t, s.table(t, "performance"), map[string]string{"bursts": "1", "max_speed_mps": "5.0"})
	header, _, _ := strings.Cut(s.do(t, "export", "performance", "--format", "csv").ok(t), "\n")
	const released = ",min_ttc_s,min_headway_road_user,min_headway_t,min_ttc_road_user,min_ttc_t,score_as_driven,rig,why_no_score,"
	if !strings.Contains(header, released+"speed_sd_mps,") || !strings.HasSuffix(header, ",bursts") {
		t.Errorf("the new columns are not last: %s", header)
	}
}

// sendMixed sends drives whose channels and metadata differ in every way that can trouble a reader.
func (s *tacho) sendMixed(t *testing.T) {
	s.sendWith(t, "a", `{"Run": 1, "run": 2, "run_2": true, "seat": 3, "list": [1]}`, "speed")
	s.sendWith(t, "b", `{"RUN": "x", "seat": "=left", "a \"b\"\u0000": 1.5}`, "rpm")
	s.sendWith(t, "c", `[1]`, "clutch")
}

func TestMetadataAsColumns(t *testing.T) {
	s := serve(t)
	s.sendMixed(t)
	for _, table := range []string{"sessions", "performance", "regions"} {
		checkColumns(t, s.table(t, table), map[string]string{
			"meta_run": "2.0||", "meta_run_2": "true||", "meta_RUN_3": "|x|", "meta_Run_4": "1.0||",
			"meta_seat": "3|'=left|", `meta_a "b"_`: "|1.5|",
		})
		result := s.do(t, "export", table, "--format", "json")
		result.fails(t, 0, `the metadata "Run" is in the column meta_Run_4`)
		result.fails(t, 0, `the metadata "seat" is not of one type`)
		for line := range strings.Lines(result.stdout) {
			if !json.Valid([]byte(line)) || strings.Contains(line, "meta_list") {
				t.Errorf("%s has the line %s", table, line)
			}
		}
	}

	many := map[string]int{}
	for n := range 300 {
		many[fmt.Sprintf("key_%03d", n)] = n
	}
	metadata, err := json.Marshal(many)
	testkit.Check(t, err)
	s.sendWith(t, "many", string(metadata), "speed")
	s.do(t, "export", "sessions", "--session", "many").fails(t, 0, `such as "key_200", has no column: the limit is 200 keys`)
	if groups := s.table(t, "summary", "--session", "many", "--by", "meta.key_299")["meta_key_299"]; groups[0] != "299.0" {
		t.Errorf("the group is %s", groups[0])
	}
}

// schemasOf returns the different schemas of a dataset's files. It fails for a file that Polars would refuse.
func schemasOf(t *testing.T, dir string) []string {
	t.Helper()
	schemas := map[string]bool{}
	for name, content := range testkit.Snapshot(t, dir) {
		if content == "" {
			continue
		}
		file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
		if err != nil || filepath.Ext(name) != ".parquet" {
			t.Fatalf("the dataset has %s: %v", name, err)
		}
		schemas[file.Schema().String()] = true
	}
	return slices.Collect(maps.Keys(schemas))
}

func TestTheFilesOfADatasetHaveTheSameColumns(t *testing.T) {
	s, dir := serve(t), t.TempDir()
	sync := func(table, want, column string, flags ...string) {
		t.Helper()
		folder := filepath.Join(dir, table)
		printed := s.do(t, append([]string{"export", table, "--dataset", folder}, flags...)...).ok(t)
		if schemas := schemasOf(t, folder); !strings.HasPrefix(printed, want) || len(schemas) != 1 || !strings.Contains(schemas[0], column) {
			t.Errorf("%s: %swith the schemas %s", table, printed, schemas)
		}
	}
	s.sendMixed(t)
	sync("raw", "3 written", "double clutch")
	sync("sessions", "3 written", "binary meta_seat")

	s.sendWith(t, "d", `{"seat": 1}`, "speed")
	sync("raw", "1 written, 3 unchanged", "double clutch")
	s.sendWith(t, "e", `{"run": "last"}`, "boost")
	sync("raw", "5 written", "double boost")
	sync("sessions", "5 written", "binary meta_run ")

	for _, factor := range []string{"2", "3"} {
		study := testkit.WriteFile(t, "study.yaml", "channels:\n  scaled: {expr: speed * "+factor+"}\n")
		sync("raw", "5 written", "double scaled", "--study", study)
		sync("raw", "0 written", "double scaled", "--study", study)
	}

	for _, query := range []string{
		"sessions?part=true&column=number:speed", "raw?part=true&column=text:meta.a", "raw?part=true&column=text:speed",
		"raw?part=true&column=integer:laps", "raw?part=true&column=speed", "raw?column=number:speed",
		"curves?part=true&column=number:speed", "regions?part=true",
	} {
		if status, body := s.get(t, "/api/v1/export/"+query); status != 400 {
			t.Errorf("%s answers %d: %.100q", query, status, body)
		}
	}
}
