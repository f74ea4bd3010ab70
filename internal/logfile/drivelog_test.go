package logfile_test

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/sampler"
)

const cleanLog = `{"session": {"id": "a1", "driver": "Zoë"}, "frame": "unreal", "channels": [{"name": "oil", "unit": "bar"}], "states": ["seatbelt"]}
{"road_user": {"id": "lorry", "name": "Lorry", "metadata": {"length_m": 7}}}
{"time": 50, "timestamp": 1767603600.25, "speed": 0, "rpm": 800, "oil": 2.5, "gear": "1", "seatbelt": "on"}
{"time": 50, "road_user": "lorry", "position_x": 4000, "position_y": 200}
{"time": 50.5, "speed": 1000, "steering": 10, "mark": ["collision:lorry", "off_road"]}
{}
{"end": true, "tags": ["night"]}
`

const cleanLogStored = `trainee 0 speed=0 oil=2.5 rpm=800
trainee 500000 steering=-10 speed=10
trainee 0 gear:1
trainee 0 seatbelt:on
trainee 500000 !collision:lorry
trainee 500000 !off_road:
lorry 0 position_x=40 position_y=-2
`

// site is a broker with an ingester, which files are sent to.
type site struct {
	broker   *rig.Broker
	ingester *rig.Ingester
	sent     int
}

func newSite(t *testing.T) *site {
	t.Parallel()
	broker := rig.NewBroker(t)
	return &site{broker: broker, ingester: broker.Ingest(t, rig.Options{})}
}

func check(t testing.TB, text string) (*logfile.Drive, error) {
	options := logfile.Options{Name: "My Drive", Modified: time.Unix(1e9, 0)}
	return logfile.Check(t.Context(), io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), options)
}

// send sends a file under a new id.
func (s *site) send(t *testing.T, text string) *session.Result {
	t.Helper()
	drive, err := check(t, text)
	testkit.Check(t, err)
	s.sent++
	header, err := drive.Session(tacho.Session{ID: fmt.Sprint("sent-", s.sent)}, logfile.Labels{})
	testkit.Check(t, err)
	config := sampler.Config{URL: s.broker.URL, NoSpool: true, WaitForRoom: true, Session: header, Channels: drive.Channels}
	recording, err := sampler.Start(config)
	testkit.Check(t, err)
	testkit.Check(t, drive.Play(t.Context(), recording, nil))
	testkit.Check(t, recording.Wait(t.Context()).Err)
	return s.ingester.Result(t, header.ID)
}

// stored returns a line for each sample, event and mark that a session holds.
func (s *site) stored(t *testing.T, r *session.Result) string {
	var out strings.Builder
	testkit.Check(t, s.ingester.Batches(r.Session.ID, func(batch *tacho.Batch) error {
		for _, track := range batch.Tracks() {
			who := cmp.Or(track.ID, "trainee")
			for i, at := range track.Times {
				fmt.Fprint(&out, who, " ", at)
				for _, column := range track.Columns {
					if !math.IsNaN(column.Values[i]) {
						fmt.Fprintf(&out, " %s=%v", column.Name, column.Values[i])
					}
				}
				fmt.Fprintln(&out)
			}
			for _, event := range track.Events {
				fmt.Fprintf(&out, "%s %d %s:%s\n", who, event.T, event.Channel, event.Value)
			}
			for _, mark := range track.Marks {
				fmt.Fprintf(&out, "%s %d !%s:%s\n", who, mark.T, mark.Kind, mark.Label)
			}
		}
		return nil
	}))
	return strings.ReplaceAll(out.String(), "rpm=800 oil=2.5", "oil=2.5 rpm=800")
}

func editLog(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanLog) }

func TestALogGivesTheSameDriveHoweverItIsSaved(t *testing.T) {
	s := newSite(t)
	forms := map[string]string{
		"clean":             cleanLog,
		"CRLF":              editLog("\n", "\r\n"),
		"BOM":               "\xef\xbb\xbf" + cleanLog,
		"UTF-16":            must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanLog)),
		"Windows-1252":      must(charmap.Windows1252.NewEncoder().String(cleanLog)),
		"empty lines":       "\n" + editLog("\n", "\n  \n"),
		"no last line end":  strings.TrimSpace(cleanLog),
		"zeros at the end":  cleanLog + "\x00\x00\x00",
		"the end twice":     cleanLog + "{}\n" + `{"end": true}` + "\n",
		"numbers as text":   editLog(`1000`, `"1000"`, `50.5`, `"50.5"`),
		"a gear as number":  editLog(`"gear": "1"`, `"gear": 1.0`),
		"NaN and null":      editLog(`"speed": 0,`, `"speed": 0, "brake": NaN, "throttle": null, "mark": null,`),
		"a nested position": editLog(`"position_x": 4000, "position_y": 200`, `"position": {"x": 4000, "y": 200}`),
		"another case":      editLog(`"road_user": "lorry"`, `"road_user": "{LORRY}"`, "off_road", "Off_Road"),
		"marks by themselves": editLog(`, "mark": ["collision:lorry", "off_road"]}`,
			"}\n"+`{"mark": "collision:lorry"}`+"\n"+`{"time": 50.5, "mark": ["off_road", ""]}`),
		"a timestamp by itself": editLog("{}", `{"time": 50.5, "timestamp": 1767603601}`),
		"a repeated header":     editLog(`{"time": 50.5,`, `{"session": {"id": "A1"}, "time": 50.5,`),
	}
	for name, text := range forms {
		r := s.send(t, text)
		if got := s.stored(t, r); got != cleanLogStored {
			t.Errorf("%s:\n%s", name, got)
		}
		info := r.Session
		got := fmt.Sprintf("%s %s %s %s %s", info.Status, info.Driver, info.StartedAt.Format(time.RFC3339Nano),
			info.Children[0].Name, strings.Join(strings.Fields(string(info.Children[0].Metadata)), ""))
		if got != `complete Zoë 2026-01-05T09:00:00.25Z Lorry {"length_m":7}` || !slices.Contains(info.Tags, "night") {
			t.Errorf("%s: %s with the tags %q", name, got, info.Tags)
		}
	}
}

func TestALogGivesTheSameSessionAsItsBatches(t *testing.T) {
	s := newSite(t)
	scene := testkit.Scene("batches", 7000, 3)
	s.broker.Send(t, scene)
	fromLog := s.send(t, strings.Join(testkit.LogLines(t, scene), ""))
	if rig.Essence(t, fromLog) != rig.Essence(t, s.ingester.Result(t, "batches")) || len(fromLog.Children) != 3 {
		t.Error("the sessions differ")
	}
}

func TestALineThatCannotBeReadIsMarkedAndTheDriveGoesOn(t *testing.T) {
	s := newSite(t)
	for line, want := range map[string]string{
		`{"time": 51, "speed": 1`:                   "it is not JSON from column",
		`{"time": 51, "speed": 1,5}`:                "it is not JSON from column",
		`{"time": 51} {"time": 52}`:                 "it is not one JSON object",
		`[1, 2]`:                                    "it is not one JSON object",
		"\x00\x00" + `{"time": 51}`:                 "it is not one JSON object",
		`{"time": 51, "speed": "1,5"}`:              "numbers must be JSON numbers",
		`{"time": 51, "speed": 1e999}`:              "is infinite",
		`{"time": 51, "gear": "D"}`:                 "is not a gear",
		`{"time": "noon", "speed": 1}`:              `time: "noon" is not a number`,
		`{"time": 50.1, "speed": 1}`:                "time goes back",
		`{"time": 49, "speed": 1}`:                  "before the log's first",
		`{"time": 1e9, "speed": 1}`:                 "more than 7 days",
		`{"mark": {"kind": "collision"}}`:           "is not kind, kind:label, or a list",
		`{"mark": ":lorry"}`:                        "needs a kind",
		`{"tags": "night"}`:                         "tags: must be a list of texts",
		`{"road_user": {"name": "Van"}}`:            "id: is missing",
		`{"road_user": {"id": "b", "parent": "c"}}`: "must be declared before",
		`{"time": 51, "frame": "godot"}`:            "is not tacho, unreal or unity",
		strings.Repeat("x", 3<<20):                  "over the limit of 1 MiB",
	} {
		r := s.send(t, editLog("{}", line+"\n"+`{"time": 52, "speed": 100}`))
		last := r.Trainee.Marks[len(r.Trainee.Marks)-1]
		isMarked := last.Kind == tacho.MarkLost && strings.HasPrefix(last.Label, "1 line (line 6: ")
		if !isMarked || !strings.Contains(last.Label, want) || r.Session.Samples != 3 {
			t.Errorf("%.40s: %d samples, and the mark %v", line, r.Session.Samples, last)
		}
	}
}

func TestManyLossesTakeFewMarksAndAreAllCounted(t *testing.T) {
	r := newSite(t).send(t, editLog("{}\n", strings.Repeat("junk\n", 5000)))
	lost := 0
	for _, mark := range r.Trainee.Marks {
		var count int
		if _, err := fmt.Sscan(mark.Label, &count); err == nil && mark.Kind == tacho.MarkLost {
			lost += count
		}
	}
	if lost != 5000 || len(r.Trainee.Marks) > 70 {
		t.Errorf("%d marks count %d lines", len(r.Trainee.Marks), lost)
	}
}

func TestANameThatIsNotDeclaredIsWarnedOfOnce(t *testing.T) {
	s := newSite(t)
	r := s.send(t, editLog(`"speed":`, `"boost": 1, "children": [], "speed":`, "1767603600.25", "1767603600250"))
	var warnings []string
	for _, mark := range r.Trainee.Marks {
		if mark.Kind == tacho.MarkWarning {
			warnings = append(warnings, mark.Label)
		}
	}
	all := strings.Join(warnings, " ")
	for _, want := range []string{`"boost" was left out`, `with "road_user"`, "not Unix time in seconds"} {
		if !strings.Contains(all, want) || len(warnings) != 3 {
			t.Errorf("no %q in %q", want, warnings)
		}
	}
}

func TestALogWithNoEndIsInterrupted(t *testing.T) {
	s := newSite(t)
	for _, last := range []string{"", `{"end": tr`, `{"end": true, "interrupted": true}` + "\n"} {
		r := s.send(t, editLog(`{"end": true, "tags": ["night"]}`+"\n", last))
		if r.Session.Status != tacho.Interrupted || s.stored(t, r) != cleanLogStored {
			t.Errorf("after %q it is %s:\n%s", last, r.Session.Status, s.stored(t, r))
		}
	}
}

func TestLogsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		editLog(`"a1"`, `"a/b"`):                    "line 1: session.id",
		editLog(`"Zoë"`, `17`):                      "session: driver: cannot be a JSON number",
		editLog("unreal", "godot"):                  "is not tacho, unreal or unity",
		editLog(`"oil", "unit"`, `"speed", "unit"`): "speed is always in m/s",
		editLog(`"oil", "unit"`, `"end", "unit"`):   `"end" is reserved`,
		editLog(`["seatbelt"]`, `["oil"]`):          "oil is a channel",
		editLog(`"time"`, `"t"`):                    `line 3: it has no "time"`,
		cleanLog + cleanLog:                         "line 8: the log goes on after its drive has ended",
		editLog("{}\n", cleanLog):                   "line 6: the log goes on after its drive has ended",
	} {
		if _, err := check(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, and not %q", err, want)
		}
	}
}

func TestALogsID(t *testing.T) {
	const guid = "6f9619ff-8b86-d011-b42d-00c04fc964ff"
	for header, want := range map[string]string{
		`"id": "{` + strings.ToUpper(guid) + `}",`: guid,
		``: "my-drive-",
	} {
		drive, err := check(t, editLog(`"id": "a1",`, header))
		testkit.Check(t, err)
		s, err := drive.Session(tacho.Session{}, logfile.Labels{})
		if err != nil || !strings.HasPrefix(s.ID, want) || s.Validate() != nil {
			t.Errorf("%s gives the id %q, %v", header, s.ID, err)
		}
	}
}

func TestJSONLinesWithASessionInEachRowAreStillATable(t *testing.T) {
	s := newSite(t)
	r := s.send(t, `{"session": {"run": 3}, "time": 0, "speed_kmh": 36, "mark": ["a:b", "c"]}`+"\n")
	const want = "trainee 0 speed=10\ntrainee 0 !a:b\ntrainee 0 !c:\n"
	if got := s.stored(t, r); got != want || r.Session.Status != tacho.Complete {
		t.Errorf("it is %s:\n%s", r.Session.Status, got)
	}
}

func TestATablesRoadUsersAreKeptApartFromTheTrainee(t *testing.T) {
	s := newSite(t)
	const want = "trainee 0 speed=1\ntrainee 1500000 speed=2\nlorry 0 speed=8\nlorry 1500000 speed=9\nlorry 1500000 !horn:\n"
	for name, rows := range map[string]string{
		"by time":        "0,,1,\n0,lorry,8,\n1.5,,2,\n1.5,lorry,9,horn\n",
		"by road user":   "0,,1,\n1.5,,2,\n0,lorry,8,\n1.5,lorry,9,horn\n",
		"trainee last":   "0,Lorry,8,\n1.5,Lorry,9,horn\n0,NA,1,\n1.5,NA,2,\n",
		"a list of mark": "0,,1,[]\n0,lorry,8,\n1.5,,2,\n1.5,lorry,9,\"[\"\"horn\"\"]\"\n",
	} {
		if got := s.stored(t, s.send(t, "time,road_user,speed,mark\n"+rows)); got != want {
			t.Errorf("%s:\n%s", name, got)
		}
	}
	if got := s.stored(t, s.send(t, "time,Road User,speed\n0,ego,1\n")); got != "trainee 0 speed=1\n" {
		t.Errorf("the only road user is not the trainee:\n%s", got)
	}
	if users := s.send(t, "time,road_user,speed\n0,,1\n0,Red Van,1\n").Session.Children; users[0].Name != "Red Van" {
		t.Errorf("the road users are %+v", users)
	}

	for rows, want := range map[string]string{
		"0,ego,1\n0,lorry,2\n":      "road_user: {column: \"road_user\", values: [\"ego\"]}",
		"5,,1\n9,,1\n0,lorry,2\n":   "line 4, column time: is before the file's first row",
		"0,,1\n9,,1\n0,a,2\n1,,1\n": "line 5, column time: is before the file's first row, or an earlier row",
	} {
		if _, err := check(t, "time,road_user,speed\n"+rows); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, and not %q", err, want)
		}
	}
}

func FuzzDriveLog(f *testing.F) {
	f.Add(cleanLog)
	f.Add(editLog("{}", `{"time": 1e9, "road_user": 7, "position": {"x": {"y": [1]}}, "mark": "[a]"}`))
	f.Fuzz(func(t *testing.T, text string) {
		log := logfile.NewLog(strings.NewReader(text), "fuzz")
		if log.ReadHead() != nil {
			return
		}
		testkit.Check(t, logfile.CheckHeader(log.Session))
		log.OnLine = func(at tacho.Micros, line *logfile.Line) {
			testkit.Check(t, tacho.CheckTime(at))
			for _, value := range line.Values {
				if math.IsNaN(value.V) || math.IsInf(value.V, 0) {
					t.Errorf("%s is %v", value.Channel, value.V)
				}
			}
		}
		if err := log.Play(nil); (err == nil) != log.Ended {
			t.Errorf("Play returned %v, and Ended is %v", err, log.Ended)
		}
	})
}

func TestALogsWrongUnitOrFrameIsWarnedOf(t *testing.T) {
	s := newSite(t)
	for name, c := range map[string]struct {
		header            string
		step, speed, x, z float64 // x and z are the move in each step
		warning           string
	}{
		"right":           {header: `{}`, step: 1, speed: 10, x: 10},
		"in Unreal's":     {header: `{}, "frame": "unreal"`, step: 1, speed: 1000, x: 1000},
		"centimetres":     {header: `{}`, step: 1, speed: 1000, x: 1000, warning: "mostly over 125 m/s"},
		"km/h":            {header: `{}`, step: 1, speed: 36, x: 10, warning: "3.6 times what the positions say"},
		"Y up":            {header: `{}`, step: 1, speed: 10, z: 10, warning: "up and down"},
		"milliseconds":    {header: `{}`, step: 100, speed: 10, x: 1, warning: "in seconds"},
		"a frame inside":  {header: `{"frame": "unity"}`, step: 1, speed: 10, x: 10, warning: `belongs beside "session"`},
		"a mistyped name": {header: `{"drivr": "a"}`, step: 1, speed: 10, x: 10, warning: `"session.drivr" was left out`},
	} {
		text := `{"session": ` + c.header + "}\n"
		for i := range 20 {
			n := float64(i)
			text += fmt.Sprintf(`{"time": %g, "speed": %g, "position": {"x": %g, "y": 0, "z": %g}}`+"\n", n*c.step, c.speed, n*c.x, n*c.z)
		}
		text += `{"end": true}` + "\n"
		drive, err := check(t, text)
		testkit.Check(t, err)
		for _, warnings := range [][]string{drive.Warnings, s.send(t, text).Session.Warnings} {
			said := strings.Join(warnings, " ")
			if !strings.Contains(said, c.warning) || (said == "") != (c.warning == "") {
				t.Errorf("%s: the warnings are %q", name, warnings)
			}
		}
	}
}

func TestAWrongMemberCostsThePassAndNotTheRestOfItsLine(t *testing.T) {
	s := newSite(t)
	for members, want := range map[string]string{
		`"gear": "D", "mark": "collision"`: "failed",
		`"gear": "D"`:                      "",
		`"marks": ["collision"]`:           "",
		`"collision": true`:                "",
		`"collision": false`:               "passed",
	} {
		r := s.send(t, `{"session": {}}`+"\n"+`{"time": 0, "speed": 40}`+"\n"+`{"time": 2, `+members+`, "speed": 40}`+"\n"+`{"end": true}`+"\n")
		if r.Session.Samples != 2 || r.Performance.Verdict() != want {
			t.Errorf("%s: %d samples, and the tags %q", members, r.Session.Samples, r.Performance.Tags)
		}
	}
}
