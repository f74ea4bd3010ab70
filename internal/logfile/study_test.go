package logfile_test

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func fileOf(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

func profileOf(t testing.TB, text string) *logfile.Profile {
	t.Helper()
	p, err := logfile.ParseProfile([]byte(text))
	testkit.Check(t, err)
	return p
}

func checkWith(t testing.TB, text, profile string) (*logfile.Drive, error) {
	t.Helper()
	return logfile.Check(t.Context(), fileOf(text), logfile.Options{Profile: profileOf(t, profile)})
}

// listRows returns a line for each row, with its time, its road user, and all that it has.
func listRows(t testing.TB, d *logfile.Drive) string {
	t.Helper()
	var lines strings.Builder
	testkit.Check(t, d.Each(t.Context(), func(r *logfile.Row) error {
		lines.WriteString(strings.TrimSpace(fmt.Sprint(r.T.Seconds(), " ", r.RoadUser)))
		for i, v := range r.Values {
			if !math.IsNaN(v) {
				fmt.Fprintf(&lines, " %s=%.4g", d.Channels[i].Name, v)
			}
		}
		for i, state := range r.States {
			if state != "" {
				fmt.Fprintf(&lines, " %s=%s", d.States[i], state)
			}
		}
		for _, mark := range r.Marks {
			lines.WriteString(" !" + mark.Kind)
		}
		lines.WriteString("\n")
		return nil
	}))
	return lines.String()
}

func checkMentions(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v\nwant %s", got, want)
	}
}

const trucksProfile = `time: {column: t, unit: s}
frame: unity
channels:
  position_x: {column: x, unit: cm}
  position_z: {column: z, unit: cm}
states:
  weather: {value: rain}
road_users:
  lorry:
    name: Red lorry
    metadata: {length_m: 12}
    speed_from: position
    channels:
      position_x: {column: ax}
      position_z: {column: az}
    inputs:
      yaw: {column: ayaw, unit: deg}
    states:
      gear: {value: 4}
  van:
    optional: true
    skip: {column: b, values: ["(0.0, 0.0, 0.0)"]}
    channels:
      position_x: {column: b, part: 1, unit: m}
      position_z: {column: b, part: 3, unit: m}
      speed: {value: 36, unit: km/h}
`

const trucks = `t;x;z;ax;az;ayaw;b
0;0;0;100;5000;90;(0.0, 0.0, 0.0)
1;0;1000;100;5800;0;(-3.5, 0.4, 70.0)
2;0;2000;;;;(-3.5, 0.4, 80.0)
`

func TestRoadUsersInColumns(t *testing.T) {
	d, err := checkWith(t, trucks, trucksProfile)
	testkit.Check(t, err)
	// The lorry's positions are in the trainee's centimetres, and no constant keeps anybody in the scene.
	const want = `0 position_x=0 position_y=0 weather=rain
0 lorry position_x=1 position_y=50 direction_x=1 direction_y=6.123e-17 speed=8 gear=4
1 position_x=0 position_y=10 weather=rain
1 lorry position_x=1 position_y=58 direction_x=0 direction_y=1 speed=8 gear=4
1 van position_x=-3.5 position_y=70 speed=10
2 position_x=0 position_y=20 weather=rain
2 van position_x=-3.5 position_y=80 speed=10
`
	if got := listRows(t, d); got != want || d.Rows != 3 || len(d.Ignored)+len(d.Warnings) > 0 {
		t.Errorf("%d rows, ignoring %v, with the warnings %q:\n%s", d.Rows, d.Ignored, d.Warnings, got)
	}
	again, err := checkWith(t, trucks, d.Starter)
	if err != nil || again.Hash != d.Hash {
		t.Errorf("the starter profile reads it another way: %v\n%s", err, d.Starter)
	}
	longer, err := checkWith(t, trucks, strings.Replace(trucksProfile, "length_m: 12", "length_m: 16", 1))
	if err != nil || longer.Hash == d.Hash {
		t.Errorf("another length gives the same hash: %v", err)
	}

	d, err = checkWith(t, strings.TrimSuffix(trucks, "0.0)\n"), trucksProfile)
	checkMentions(t, fmt.Sprint(err, d.Warnings), "last line (4) was cut short")

	d, err = checkWith(t, "t,x,z,ax,az,ayaw\n0,0,0,100,5000,0\n", trucksProfile)
	testkit.Check(t, err)
	if got := listRows(t, d); strings.Contains(got, "van") || !strings.Contains(got, "lorry") {
		t.Errorf("a file without the optional van gives:\n%s", got)
	}
}

// The speedometer holds some hundreds of rows, so the file must be longer than that.
func TestARoadUsersSpeedComesFromItsPositionsInEveryRow(t *testing.T) {
	text := "t,x,z,ax,az,ayaw\n"
	for i := range 1200 {
		text += fmt.Sprintf("%g,0,%d,0,%d,0\n", float64(i)/10, 100*i, 5000+70*i)
	}
	d, err := checkWith(t, text, trucksProfile)
	testkit.Check(t, err)
	if count := strings.Count(listRows(t, d), " speed=7 "); count != 1200 {
		t.Errorf("%d rows have the lorry's speed", count)
	}
}

func TestRoadUsersShareTheTraineesOrigin(t *testing.T) {
	d, err := checkWith(t, "t,lat,lon,lat2,lon2\n0,60,10,60.001,10\n", `time: {column: t}
inputs: {latitude: {column: lat}, longitude: {column: lon}}
road_users: {lead: {inputs: {latitude: {column: lat2}, longitude: {column: lon2}}}}`)
	testkit.Check(t, err)
	checkMentions(t, listRows(t, d), "0 lead position_x=0 position_y=111.4")
}

func TestARoadUserThatWouldBeMisread(t *testing.T) {
	const start = "time: {column: t, unit: s}\nchannels: {position_x: {column: x, unit: m}, oil: {column: x, unit: K}, " +
		"brake: {column: x, unit: byte, scale: 2}}\nroad_users:\n  a:\n    "
	text := rows("t,x,ax,ay,av,none", func(t float64) string { return fmt.Sprint(t, ",0,", 10*t, ",0,36,") })
	const placed = "channels: {position_x: {column: ax}, position_y: {column: ay, unit: m}"
	for user, want := range map[string]string{
		placed + ", speed: {column: av}}":                           `speed: {column: "av", unit: km/h} (under the road user a)`,
		placed + ", speed: {column: av, unit: mph}}":                "The road user a has a speed that is 1.6 times",
		placed + ", speed: {column: av, unit: kmhh}}":               `a.speed: the unit "kmhh" cannot be turned into m/s; nearest: km/h`,
		placed + ", oil: {column: av, unit: C}}":                    `oil is in "C" here, and in "K" elsewhere`,
		"channels: {position_x: {column: axx}}":                     `no column "axx" for a.position_x; nearest: ax, x, ay (line 5 of the profile)`,
		"channels: {position_x: {column: ax, tolerance: 1}}":        "a channel has one for all road users",
		"channels: {position_x: {column: none}}":                    "The road user a has no value in any row",
		placed + ", speed: {column: none}}":                         `has no value in the column "none"`,
		placed + ", speed_limit: {value: 9}}":                       "is assumed to have speed_limit in m/s",
		placed + ", brake: {column: x}}":                            "lacks the trainee's scale or offset for brake",
		"channels: {place_x: {column: ax}}":                         "has no position_x",
		"channels: {position_x: {column: ax, part: 2}}":             `line 2, column ax: "0" has no part 2`,
		"states: {oil: {column: av}}":                               "oil is a state here, and a channel elsewhere",
		"inputs: {latitude: {column: ax}, longitude: {column: ay}}": "no common origin",
	} {
		d, err := checkWith(t, text, start+user)
		checkMentions(t, fmt.Sprint(err, d.Warnings), want)
	}

	d, _ := checkWith(t, text, start+placed+", speed: {column: av}}")
	mended, err := checkWith(t, text, d.Starter)
	testkit.Check(t, err)
	checkMentions(t, listRows(t, mended), "0 a position_x=0 speed=10 ")
}

func TestAMistakeInAProfileNamesItsLine(t *testing.T) {
	const user = "road_users:\n  a:\n    channels: {speed: {column: v}}\n"
	for rest, want := range map[string]string{
		"road_usres: {}":                         `line 2: unknown field "road_usres"; nearest: road_user, road_users`,
		user + "    metdata: {}":                 `line 5: unknown field "metdata"; nearest: metadata`,
		user + "    states: {gear: {colum: g}}":  `line 5: unknown field "colum"; nearest: column`,
		user + "    states: {gear: {value: D}}":  `line 5: road_users: a: gear: value: "D" is not a gear`,
		user + "    inputs:\n      yaww: {}":     `line 6: road_users: a: inputs: there is no input "yaww"; nearest: yaw`,
		user + "    parent: aa":                  `line 5: road_users: a: parent: there is no road user "aa"; nearest: a`,
		user + "    parent: a":                   "line 5: road_users: a: parent: the parents form a loop",
		user + "    metadata: {length_m: .nan}":  "line 5: road_users: a: metadata:",
		user + "  Truck 2: {}":                   "line 5: road_users: Truck 2: the id",
		user + "  b:":                            "line 5: road_users: b: needs channels",
		"channels:\n  speed_limit: {value: 5o}":  `line 3: speed_limit: value: "5o" is not a number`,
		"channels:\n  Speed: {column: v}":        "line 3: channels: Speed:",
		"frame: unty":                            "line 2: frame:",
		`path: "P{drivr}.txt"`:                   "line 2: path: there is no field {drivr}; nearest: driver",
		`path: "{run}.txt"`:                      "meta.run",
		`path: "{driver.txt"`:                    "line 2: path: \"{driver.txt\" has a brace with no partner",
		`path: "{driver}{scenario}.txt"`:         "needs some text before {scenario}",
		"signals: {name: a, value: b, units: c}": `line 2: unknown field "units"; nearest: unit`,
	} {
		_, err := logfile.ParseProfile([]byte("time: {column: t}\n" + rest))
		checkMentions(t, err, want)
	}
}

func TestHeaderFieldsFromThePath(t *testing.T) {
	headerOf := func(pattern, path string, given tacho.Session) (tacho.Session, error) {
		p := profileOf(t, "time: {column: t, unit: s}\nchannels: {brake: {column: brake, unit: byte}}\npath: '"+pattern+"'")
		fields, err := p.ReadPath(path)
		if err != nil {
			return tacho.Session{}, err
		}
		d, err := logfile.Check(t.Context(), fileOf("t,brake\n0,1\n"), logfile.Options{Name: "x", Profile: p, FromPath: fields})
		testkit.Check(t, err)
		return d.Session(given, logfile.Labels{})
	}
	const usual = "Participant_{driver}/experiment_{meta.run}.txt"
	for _, c := range []struct{ pattern, path, want string }{
		{usual, "/data/Participant_7/experiment_2.txt", `7||{"run":2}|[]`},
		{usual, `C:\Study (new)\participant_Ab\Experiment_02.TXT.gz`, `Ab||{"run":"02"}|[]`},
		{`{scenario}\{driver} *\log.csv`, "/a/wet/Jose\u0301 2026/log.csv", "José|wet||[]"},
		{"{driver}_{scenario}.csv", "/a_b_c.csv", `a|b_c||[The name "a_b_c.csv" fits the profile's path in more than one way`},
		{"bac{meta.bac}.csv", "/bac0.10.csv", `{"bac":0.1}`},
		{"{meta.a} {meta.b} {meta.c}.csv", "/2.0 -0.5 1767603600.csv", `{"a":2,"b":-0.5,"c":1767603600}`},
		{"{meta.a} {meta.b} {meta.c}.csv", "/007 null true.csv", `{"a":"007","b":"null","c":true}`},
		{"{meta.a} {meta.b}.csv", "/12345678901234567 [1].csv", `{"a":"12345678901234567","b":"[1]"}`},
		{"{driver}/{driver}.csv", "/7/8.csv", `the path gives {driver} as both "7" and "8"`},
		{usual, "/data/OldParticipant_7/experiment_2.txt", `"OldParticipant_7/experiment_2.txt", which does not fit`},
		{usual, "/experiment_2.txt", "does not fit"},
	} {
		s, err := headerOf(c.pattern, c.path, tacho.Session{})
		checkMentions(t, fmt.Sprintf("%s|%s|%s|%v %v", s.Driver, s.Scenario, s.Metadata, s.Warnings, err), c.want)
	}

	first, _ := headerOf(usual, "/a/Participant_7/experiment_2.txt", tacho.Session{})
	moved, _ := headerOf(usual, "/b/Participant_7/experiment_2.txt", tacho.Session{})
	other, _ := headerOf(usual, "/a/Participant_8/experiment_2.txt", tacho.Session{Driver: "Ann"})
	if first.ID != moved.ID || first.ID == other.ID || other.Driver != "Ann" {
		t.Errorf("the ids are %s, %s and %s, and the driver that was given is %q", first.ID, moved.ID, other.ID, other.Driver)
	}
}
