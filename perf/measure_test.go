package perf_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

var null = math.NaN()

type values = map[string]float64

type fault struct {
	kind   string
	t, end float64
}

type scripted struct {
	script
	values values
	faults []fault
	tags   string
}

// A left turn of 90° from 20 s to 26 s at 5 m/s. It is 5° from its approach at
// 20⅓ s and from its exit at 25⅔ s.
const turnStart, turnEnd = 20 + 1.0/3, 25 + 2.0/3

func leftTurn(signal []tacho.Event, head func(float64) float64, marks ...tacho.Mark) script {
	return script{
		seconds: 60, channels: channels{"speed": level(5), "head_yaw": head}, heading: line(20, 150, 26, 240),
		events: signal, marks: marks,
	}
}

var (
	junction  = mark(19, "junction", "")
	looksLeft = line(17, 0, 17.5, 40, 18, 0)
	inTime    = states("turn_signal", 0.0, "off", 16.0, "left", 27.0, "off")
	never     = states("turn_signal", 0.0, "off")
)

func with(s script, rules string) script { s.rules = rules; return s }

// Every answer here is worked out by hand from the script.
var scripts = map[string]scripted{
	"starts, distance and speeds": {
		// Slowing to 0.5 m/s is no stop. 25 + 26.25 + 26.25 + 25 + 0 + 10 + 20 m.
		script: script{seconds: 35, channels: channels{"speed": line(0, 0, 5, 10, 10, 0.5, 15, 10, 20, 0, 25, 0, 30, -4)}},
		values: values{"start_count": 2, "distance_m": 132.5, "mean_speed_mps": 132.5 / 35, "max_speed_mps": 10, "completion_time_s": 35, "score": 100, "steering_count": null},
		tags:   "passed",
	},
	"start and finish marks": {
		script: script{
			seconds: 40, channels: channels{"speed": level(10)},
			events: slices.Concat(states("gear", 0.0, "1", 2.0, "2", 11.0, "3", 12.0, "2", 35.0, "1"), states("turn_signal", 0.0, "left", 11.0, "hazard", 12.0, "right", 13.0, "off")),
			marks:  []tacho.Mark{mark(3, "collision", ""), mark(10.01, "start", ""), mark(30.01, "finish", "")},
		},
		values: values{"completion_time_s": 20, "distance_m": 200, "start_count": 0, "gear_changes": 2, "signal_uses": 1},
	},
	"only completion time spans a gap": {
		script: script{seconds: 30, gap: [2]float64{10, 20}, channels: channels{"speed": line(10, 0, 20, 60), "steering": line(10, 0, 20, 40)}},
		values: values{"completion_time_s": 30, "distance_m": 600, "mean_speed_mps": 30, "start_count": 0, "steering_count": 0},
	},
	"steering count": {
		// Not the turn it starts in, nor the return to 8°, nor the 14°.
		script: script{seconds: 12, channels: channels{"steering": line(0, 20, 1, 0, 2, 20, 3, 8, 4, 20, 4.001, -20, 6, 0, 7, 14, 8, 0, 9, -30)}},
		values: values{"steering_count": 3, "score": null},
	},
	"reversals": {
		// Peaks of 10° at 2.5 s, 7.5 s ... 57.5 s.
		script: script{seconds: 60, channels: channels{"steering": func(t float64) float64 { return 10 * math.Sin(t*math.Pi/5) }}},
		values: values{"large_reversals_per_min": 12, "small_reversals_per_min": 12},
	},
	"small reversals": {
		script: script{seconds: 60, channels: channels{"steering": func(t float64) float64 { return 0.5 * math.Sin(t*2*math.Pi) }}},
		values: values{"large_reversals_per_min": 0, "small_reversals_per_min": 120},
	},
	"lane position": {
		// A sine of 0.3 m over whole periods, but for a lane change from 12 s to 18 s.
		script: script{seconds: 36, marks: []tacho.Mark{mark(15, "lane_change", "left")}, channels: channels{"lane_offset": func(t float64) float64 {
			return 0.3*math.Sin(t*math.Pi/3) + line(13, 0, 15, 1.7, 15.001, -1.7, 17, 0)(t)
		}}},
		values: values{"sdlp_m": 0.3 / math.Sqrt2},
	},
	"reactions": {
		script: script{seconds: 60, channels: channels{
			"speed":    level(10),
			"brake":    line(10.9, 0, 11.9, 0.5, 13, 0, 39, 0, 39.5, 0.3, 41, 0.3, 42, 0), // above 0.05 at 11 s
			"throttle": line(10.5, 0.12, 10.62, 0, 14, 0, 15, 0.3),                        // below 0.02 at 10.6 s
			"steering": line(21, 0, 23, -20, 25, 0),                                       // 10° at 22 s
		}, marks: []tacho.Mark{mark(10, "hazard", "dog"), mark(20, "hazard", ""), mark(30, "hazard", ""), mark(40, "hazard", ""), mark(58, "hazard", "")}},
		values: values{"reaction_time_s": 1.3, "hazards": 5, "hazards_missed": 1, "score": 80},
		faults: []fault{{"slow_reaction", 20, 22}, {"slow_reaction", 30, 34}},
		tags:   "passed",
	},
	"hazards that are not judged": {
		script: script{
			seconds: 60, gap: [2]float64{41, 43.5},
			channels: channels{"speed": line(12, 0, 20, 10), "brake": line(30.05, 0, 30.1, 1, 35, 1, 36, 0, 42, 0, 43, 1)},
			marks:    []tacho.Mark{mark(10, "hazard", "stopped"), mark(30, "hazard", "too soon"), mark(40, "hazard", "gap")},
		},
		values: values{"reaction_time_s": null, "hazards": 3, "hazards_missed": 0},
	},
	"harsh braking and acceleration": {
		// The rate is of 8.8 m/s², so half of it shows just as each ramp starts and
		// ends. The first two brakings are under 3 s apart; the last ramp is mild.
		script: script{seconds: 40, channels: channels{"speed": line(5, 30, 6, 21.2, 8, 21.2, 9, 12.4, 15, 12.4, 17, 30, 25, 30, 30, 9)}},
		values: values{"score": 94},
		faults: []fault{{"harsh_braking", 5, 9}, {"harsh_acceleration", 15, 17}},
	},
	"an emergency stop is right": {
		script: script{seconds: 20, channels: channels{"speed": line(11, 20, 13, 0)}, marks: []tacho.Mark{mark(10, "hazard", "")}},
		values: values{"score": 100, "hazards": 1, "hazards_missed": null},
	},
	"harsh cornering": {
		// 22 m/s at 0.5 rad/s is twice the limit. It crosses ±180°.
		script: script{seconds: 20, channels: channels{"speed": level(22)}, heading: line(5, -170, 7, -170-180/math.Pi)},
		faults: []fault{{"harsh_cornering", 5, 7}},
	},
	"a teleport gives no fault": {
		script: script{seconds: 20, heading: line(10, 0, 10.001, 120), rules: "all_turns: true", events: never, channels: channels{
			"speed": line(10, 20, 10.001, 5), "position_x": line(0, 0, 10, 200, 10.001, 900), "position_y": level(0),
		}},
		values: values{"score": 100},
	},
	"speeding": {
		// Over 10.5 m/s from 11 s to 19 s, and from 30.5 s to 31.5 s.
		script: script{seconds: 40, channels: channels{"speed": line(10, 10, 15, 12.5, 20, 10, 30, 10, 31, 11, 32, 10), "speed_limit": level(10)}},
		values: values{"speeding_s": 9, "score": 90},
		faults: []fault{{"speeding", 11, 19}},
	},
	"a good turn":  {script: leftTurn(inTime, looksLeft, junction), values: values{"score": 100, "signal_uses": 1}},
	"no signal":    {script: leftTurn(never, looksLeft, junction), faults: []fault{{"no_signal", turnStart, turnEnd}}},
	"wrong signal": {script: leftTurn(states("turn_signal", 0.0, "off", 16.0, "right", 27.0, "off"), looksLeft, junction), faults: []fault{{"no_signal", turnStart, turnEnd}}},
	"late signal":  {script: leftTurn(states("turn_signal", 0.0, "off", 19.0, "left", 27.0, "off"), looksLeft, junction), faults: []fault{{"late_signal", turnStart, turnEnd}}},
	"signal in the turn": {
		script: leftTurn(states("turn_signal", 0.0, "off", 22.0, "left", 27.0, "off"), looksLeft, junction), faults: []fault{{"late_signal", turnStart, turnEnd}},
	},
	"signal left on": {
		script: leftTurn(states("turn_signal", 0.0, "off", 16.0, "left", 50.0, "off"), looksLeft, junction), faults: []fault{{"signal_left_on", turnEnd, 50}},
	},
	"looks the other way":        {script: leftTurn(inTime, line(17, 0, 17.5, -40, 18, 0), junction), faults: []fault{{"no_head_check", turnStart, turnEnd}}},
	"looks too early":            {script: leftTurn(inTime, line(13, 0, 13.5, 40, 14, 0), junction), faults: []fault{{"no_head_check", turnStart, turnEnd}}},
	"a bend far from a junction": {script: leftTurn(never, level(0), mark(13, "junction", "")), values: values{"score": 100}},
	"every turn counts": {
		script: with(leftTurn(never, looksLeft), "scenarios: {town: {all_turns: true}}"), faults: []fault{{"no_signal", turnStart, turnEnd}},
	},
	"a required check is missing": {script: with(leftTurn(never, level(0)), "require: [no_signal]"), values: values{"score": null}},
	"lane changes": {
		// 2 s at 20 m/s is 40 m, which is notice enough.
		script: script{
			seconds: 40, channels: channels{"speed": level(20), "head_yaw": line(8, 0, 8.5, -30, 9, 0)},
			events: states("turn_signal", 0.0, "off", 8.0, "right", 12.0, "off"),
			marks:  []tacho.Mark{mark(10, "lane_change", "right"), mark(30, "lane_change", "left")},
		},
		faults: []fault{{"no_head_check", 30, 30}, {"no_signal", 30, 30}},
	},
	"a critical fault fails": {
		script: script{seconds: 20, channels: channels{"speed": level(10)}, tags: []string{"passed", "night"}, marks: []tacho.Mark{mark(5, "collision", ""), mark(6, "collision", "")}},
		values: values{"score": 100}, faults: []fault{{"collision", 5, 6}}, tags: "failed night",
	},
	"marks as faults": {
		script: script{seconds: 20, channels: channels{"speed": level(10)}, rules: "marks: {cone: minor, red_light: off}", marks: []tacho.Mark{
			mark(1, "stop_sign", ""), mark(2, "off_road", ""), mark(3, "cone", ""), mark(4, "red_light", ""),
		}},
		values: values{"score": 77}, faults: []fault{{"stop_sign", 1, 1}, {"off_road", 2, 2}, {"cone", 3, 3}}, tags: "failed",
	},
	"red light and wrong way": {
		script: script{seconds: 20, channels: channels{"speed": level(10)}, rules: "critical_points: 60", marks: []tacho.Mark{mark(1, "red_light", ""), mark(2, "wrong_way", "")}},
		values: values{"score": 0}, faults: []fault{{"red_light", 1, 1}, {"wrong_way", 2, 2}}, tags: "failed",
	},
	"the sampler's failed wins": {script: script{seconds: 20, channels: channels{"speed": level(10)}, tags: []string{"failed"}}, values: values{"score": 100}, tags: "failed"},

	"speed variation and the hardest changes of speed": {
		// From 10 m/s, 4 s at 2.5 m/s² and 2.5 s at 4 m/s² back. The 20 s hold 6.5 s of ramps, 3.5 s at 20 and 10 s at 10.
		// Less 10 m/s, the mean is (32.5 + 35) / 20, and the mean square is (6.5 * 100 / 3 + 350) / 20.
		script: script{seconds: 20, channels: channels{"speed": line(4, 10, 8, 20, 11.5, 20, 14, 10)}},
		values: values{"speed_sd_mps": math.Sqrt(85.0/3 - 3.375*3.375), "max_acceleration_mps2": 2.5, "max_deceleration_mps2": 4},
	},
	"a steady speed": {
		script: script{seconds: 20, channels: channels{"speed": level(10)}},
		values: values{"speed_sd_mps": 0, "max_acceleration_mps2": 0, "max_deceleration_mps2": 0, "brake_presses": null, "min_tlc_s": null},
	},
	"brake presses": {
		// Not the one it starts with, nor the touch of 0.04, nor the rise from 0.1.
		script: script{seconds: 12, channels: channels{"brake": line(0, 0.5, 1, 0, 2, 0.04, 3, 0, 4, 0.5, 5, 0.1, 6, 0.5, 7, 0, 9, 0, 10, 1)}},
		values: values{"brake_presses": 2},
	},
	"lane departures": {
		// The room is 0.9 m. It is out from 3 s to 5 s, and from 12.5 s to 14.5 s. The lane change does not count.
		script: script{seconds: 40, marks: []tacho.Mark{mark(30, "lane_change", "left")}, channels: channels{
			"lane_offset": line(0, 0, 4, 1.2, 8, 0, 10, 0, 13.5, -1.26, 17, 0, 28, 0, 29.9, 1.8, 30.1, -1.8, 32, 0),
		}},
		values: values{"lane_departures": 2, "out_of_lane_s": 4, "min_tlc_s": 0},
	},
	"mean lane offset": {
		script: script{seconds: 10, channels: channels{"lane_offset": line(0, 0, 4, 0.8, 10, 0.2)}},
		values: values{"mean_lane_offset_m": (1.6 + 3) / 10, "lane_departures": 0, "out_of_lane_s": 0},
	},
	"time to line crossing": {
		// In a lane of 3 m the room is 0.6 m. It drifts right at 0.1 m/s, and is 0.0125 m short of 0.4 m when the last whole 0.25 s is.
		script: script{seconds: 10, rules: "lane_width_m: 3", channels: channels{"lane_offset": line(2, 0, 6, -0.4)}},
		values: values{"min_tlc_s": 2.125, "lane_departures": 0},
	},
	"a car as wide as its lane": {
		script: script{seconds: 10, rules: "lane_width_m: 1.8", channels: channels{"lane_offset": level(0)}},
		values: values{"lane_departures": null, "sdlp_m": 0},
	},
	"steering entropy": {
		// The prediction is exact on a straight line. A bend of 10°/s on the grid gives the errors 1.5° and -0.75°, and 0 from then on.
		// So of 18 errors, 16 are in the middle bin, and the other two each in their own.
		script: script{seconds: 3, rules: "steering_entropy: {baseline: {alpha_deg: 1}}", channels: channels{"steering": line(1.5, 0, 3, 15)}},
		values: values{"steering_entropy": (16*math.Log(18.0/16) + 2*math.Log(18)) / 18 / math.Log(9)},
	},
	"no entropy with no baseline": {
		script: script{seconds: 10, channels: channels{"steering": math.Sin}},
		values: values{"steering_entropy": null},
	},
	"the rules' own measures": {
		// The rpm rises evenly from 1000 to 4000 in 6 s, and stays for 4 s. It is over 3000 for the last 6 s.
		script: script{seconds: 10, rules: ownMeasures, events: states("gear", 0.0, "1", 2.0, "0", 3.0, "1", 8.0, "0"), channels: channels{
			"rpm": line(0, 1000, 6, 4000), "speed": line(0, 10, 10, 20), "speed_limit": level(12),
		}},
		values: values{
			"rpm_mean": 3100, "rpm_sd": math.Sqrt(0.6*7e6 + 0.4*16e6 - 3100*3100), "rpm_median": 3500, "rpm_min": 1000, "rpm_max": 4000,
			"over_first": 2, "over_last": 8, "revving_s": 6, "neutrals": 2, "revving_share": 0.6, "gaze": null,
		},
		faults: []fault{{"speeding", 2.6, 10}},
	},
	"the rules' own faults": {
		// It coasts from 2 s to 3 s, which is too short, and from 10 s until it is down to 3 m/s at 17 s.
		script: script{
			seconds: 20, channels: channels{"speed": line(10, 10, 20, 0)}, events: states("gear", 0.0, "1", 2.0, "0", 3.0, "1", 10.0, "0"),
			rules: `faults: {coasting: {when: 'gear == "0" && speed > 3', for_s: 2, severity: serious, say: You coasted.}}` + "\nrequire: [coasting]",
		},
		values: values{"score": 90}, faults: []fault{{"coasting", 10, 17}},
	},
	"a fault of the rules' that cannot be checked": {
		script: script{seconds: 20, channels: channels{"speed": level(10)}, rules: "faults: {revving: {when: rpm > 6000, severity: minor}}\nrequire: [revving]"},
		values: values{"score": null},
	},
	"a mark with the name of a later measure": {
		script: script{seconds: 20, channels: channels{"speed": level(10)}, rules: "marks: {lane_departures: minor}", marks: []tacho.Mark{mark(5, "lane_departures", "")}},
		values: values{"score": 97, "lane_departures": null}, faults: []fault{{"lane_departures", 5, 5}},
	},
	"too short to score": {script: script{seconds: 4, channels: channels{"speed": level(10)}}, values: values{"score": null}},
}

const ownMeasures = `
channels:
  over: {expr: "abs(excess)", unit: m/s}
  excess: {expr: speed - speed_limit}
  revving: {expr: rpm > 3000}
measures:
  rpm_mean: {of: rpm, stat: mean}
  rpm_sd: {of: rpm, stat: sd}
  rpm_median: {of: rpm, stat: median}
  rpm_min: {of: rpm, stat: min}
  rpm_max: {of: rpm, stat: max, label: Top revs}
  over_first: {of: over, stat: first}
  over_last: {of: over, stat: last}
  revving_s: {when: revving, stat: time}
  revving_share: {of: revving, stat: mean}
  neutrals: {when: 'gear == "0"', stat: count}
  gaze: {of: gaze_x, stat: mean}
`

func TestScriptedDrives(t *testing.T) {
	for name, s := range scripts {
		for _, c := range clocks {
			t.Run(name+"/"+c.name, func(t *testing.T) {
				rules, err := perf.ParseRules([]byte(s.rules))
				testkit.Check(t, err)
				s.check(t, perf.Measure(s.drive(c), rules), c.longest+1e-6)
			})
		}
	}
}

// check wants counts equal, times within one sample and the rest within 1%.
func (s scripted) check(t *testing.T, r *perf.Report, sample float64) {
	checked := 0
	for _, got := range r.Scalars() {
		if (got.Value == nil) != (r.Unavailable[got.Name] != "") {
			t.Errorf("%s is %v, with the reason %q", got.Name, got.Value, r.Unavailable[got.Name])
		}
		want, ok := s.values[got.Name]
		if !ok {
			continue
		}
		checked++
		allowed := want / 100
		if got.Count || got.Name == "score" {
			allowed = 0
		} else if strings.HasSuffix(got.Name, "_s") {
			allowed = sample
		}
		if got.Value == nil && !math.IsNaN(want) {
			t.Errorf("%s is null, want %v", got.Name, want)
		} else if got.Value != nil && !(math.Abs(*got.Value-want) <= allowed) {
			t.Errorf("%s is %v, want %v", got.Name, *got.Value, want)
		}
	}
	if checked != len(s.values) {
		t.Error("the script names an unknown measure")
	}
	if !slices.EqualFunc(r.Faults, s.faults, func(got perf.Fault, want fault) bool {
		return got.Kind == want.kind && math.Abs(got.T-want.t) <= sample && math.Abs(got.End-want.end) <= sample &&
			strings.HasSuffix(got.Detail, ".") && slices.Contains(r.Checked, got.Kind)
	}) {
		t.Errorf("faults %v, want %v", r.Faults, s.faults)
	}
	if got := strings.Join(r.Tags, " "); s.tags != "" && got != s.tags {
		t.Errorf("tags %q, want %q", got, s.tags)
	}
}

func TestEachResponseIsTimed(t *testing.T) {
	got := perf.Measure(scripts["reactions"].drive(clocks[1]), nil).Reactions
	near := func(v *float64, want float64) bool { return v != nil && math.Abs(*v-want) <= 1.001/120 }
	if r := got[0]; !near(r.Brake, 1) || !near(r.ThrottleRelease, 0.6) || r.Steer != nil || !near(r.Reaction, 0.6) || r.Label != "dog" {
		t.Errorf("%+v", r)
	}
	if !near(got[1].Steer, 2) || !got[2].Missed || !strings.Contains(got[3].NotJudged, "braking") || !strings.Contains(got[4].NotJudged, "end") {
		t.Errorf("%+v", got)
	}
}

func TestUncheckedIsNotPassed(t *testing.T) {
	d := leftTurn(never, level(0)).drive(clocks[0])
	d.Interrupted = true
	r := perf.Measure(d, nil)
	for _, kind := range []string{"no_signal", "late_signal", "signal_left_on", "no_head_check", "speeding", "slow_reaction"} {
		if slices.Contains(r.Checked, kind) || r.Unavailable[kind] == "" {
			t.Errorf("%s counts as checked", kind)
		}
	}
	if r.Score != nil || r.Verdict() != "" {
		t.Errorf("an interrupted drive has the verdict %q", r.Verdict())
	}
}

func TestAnySamplesGiveAReport(t *testing.T) {
	rules, err := perf.ParseRules([]byte("all_turns: true"))
	testkit.Check(t, err)
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 0))
		d := &perf.Drive{Events: states("turn_signal", 0.0, "left", 9.0, "right")}
		pool := []float64{0, 1, -1, 30, null, 1e308, -1e308}[:2+r.IntN(6)]
		var times []tacho.Micros
		var now tacho.Micros
		for range r.IntN(80) {
			now += []tacho.Micros{0, 1, 100_000, 500_000, 1_900_000, 3_000_000}[r.IntN(5+int(seed%2))]
			if times = append(times, now); r.IntN(6) == 0 {
				kind := []string{"start", "finish", "hazard", "junction", "lane_change"}[r.IntN(5)]
				d.Marks = append(d.Marks, tacho.Mark{T: now, Kind: kind, Label: "left"})
			}
		}
		var columns []tacho.Column
		for _, ch := range tacho.StandardChannels() {
			column := tacho.Column{Channel: ch}
			for range times {
				column.Values = append(column.Values, pool[r.IntN(len(pool))])
			}
			if r.IntN(8) > 0 {
				columns = append(columns, column)
			}
		}
		d.Samples.Add(times, columns)
		report := perf.Measure(d, rules)
		if _, err := json.Marshal(report); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, s := range report.Scalars() {
			if (s.Value == nil) != (report.Unavailable[s.Name] != "") {
				t.Fatalf("seed %d: %s is %v, with the reason %q", seed, s.Name, s.Value, report.Unavailable[s.Name])
			}
		}
	}
}

func measureFile(t *testing.T, name string) *perf.Report {
	b := testkit.ReadCSV(t, testkit.Shared(t, name))
	d := &perf.Drive{Session: b.Session, Events: b.Events}
	d.Samples.Add(b.Times, b.Columns)
	return perf.Measure(d, nil)
}

func TestReferenceEntropy(t *testing.T) {
	driveOf := func(name string) *perf.Drive {
		b := testkit.ReadCSV(t, testkit.Shared(t, "steering/"+name+".csv"))
		d := &perf.Drive{Session: b.Session}
		d.Samples.Add(b.Times, b.Columns)
		return d
	}
	alpha := perf.SteeringAlpha(slices.Values([]*perf.Drive{driveOf("baseline")}))
	if math.Abs(*alpha-1.835) > 0.001 {
		t.Errorf("alpha is %v", *alpha)
	}
	rules, err := perf.ParseRules([]byte("steering_entropy: {baseline: {meta: {task: none}}}"))
	testkit.Check(t, err)
	for name, want := range map[string]float64{"baseline": 0.484, "visual": 0.604, "cognitive": 0.766} {
		d := driveOf(name)
		d.SteeringAlpha = alpha
		got := *perf.Measure(d, rules).SteeringEntropy
		t.Logf("%s: %v", name, got)
		if math.Abs(got-want) > 0.01 {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
}

func TestReferenceReversalRates(t *testing.T) {
	for name, want := range map[string][2]float64{"baseline": {12, 64.8}, "visual": {19.2, 93.6}, "cognitive": {19.2, 132}} {
		r := measureFile(t, "steering/"+name+".csv")
		if got := [2]float64{*r.LargeReversals, *r.SmallReversals}; got != want {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
}

func TestRealHighwayDriveHasNoFault(t *testing.T) {
	if r := measureFile(t, "drives/highway-multirate.csv"); len(r.Faults) > 0 || !slices.Contains(r.Checked, "harsh_cornering") {
		t.Errorf("faults %v, checked %v", r.Faults, r.Checked)
	}
}

func Example() {
	var drive perf.Drive
	drive.Samples.Add(
		[]tacho.Micros{0, 2 * tacho.Second, 4 * tacho.Second, 6 * tacho.Second},
		[]tacho.Column{{Channel: tacho.DefaultChannel(tacho.Speed), Values: []float64{20, 20, 8, 8}}},
	)
	report := perf.Measure(&drive, nil)
	fmt.Println(*report.Distance, *report.Score, report.Verdict())
	fmt.Println(report.Faults[0].Detail)
	fmt.Println(report.Unavailable["sdlp_m"])
	// Output:
	// 84 97 passed
	// You braked harshly: 6.0 m/s², where the limit is 4.4.
	// there are no lane_offset samples
}

func TestTwoSamplesAWeekApartAreNotResampled(t *testing.T) {
	d := &perf.Drive{Session: tacho.Session{MaxGap: tacho.MaxDuration}}
	var columns []tacho.Column
	for _, ch := range tacho.StandardChannels() {
		columns = append(columns, tacho.Column{Channel: ch, Values: []float64{1, 2}})
	}
	d.Samples.Add([]tacho.Micros{0, tacho.MaxDuration}, columns)
	r := perf.Measure(d, nil)
	if *r.Distance != 1.5*7*24*3600 || !strings.Contains(r.Unavailable["harsh_braking"], "24 hours") || !strings.Contains(r.Unavailable["small_reversals_per_min"], "24 hours") {
		t.Error(r.Unavailable)
	}
}

// Beyond a few megabytes the samples are held in another form.
func TestALongDriveMeasuresTheSameInOnePieceOrMany(t *testing.T) {
	drive := testkit.Drive("long", 300_000, 1)
	var reports []string
	for _, size := range []int{len(drive.Times), 3000} {
		d := &perf.Drive{Session: drive.Session, Marks: drive.Marks[:3]}
		for _, b := range testkit.Cut(drive, testkit.Every(size)) {
			d.Samples.Add(b.Times, b.Columns)
		}
		data, err := json.Marshal(perf.Measure(d, nil))
		testkit.Check(t, err)
		reports = append(reports, string(data))
	}
	if reports[0] != reports[1] || !strings.Contains(reports[0], `"completion_time_s":59`) {
		t.Errorf("%.900s\n%.900s", reports[0], reports[1])
	}
}
