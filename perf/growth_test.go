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

// crowded is a drive with very many of some things.
type crowded struct {
	script
	rulings []perf.Ruling
	others  []tacho.Track // the road users, whose samples are all in the first batch
	holes   int           // how many batches are missing after that, one at a time

	// count returns the number of something in the report, which shows that the drive
	// has reached the step that it is meant for. It must be at least a tenth of the size.
	count func(r *perf.Report) int
}

var tenHertz = clock{"10 Hz", 0.1, func(i int, _ float64, _ *rand.Rand) float64 { return float64(i) / 10 }}

// prepare returns what Measure takes. The rules are JSON, as they are stored.
func (c crowded) prepare(tb testing.TB) (*perf.Drive, *perf.Rules) {
	d := c.drive(tenHertz)
	d.Rulings = c.rulings
	for _, track := range c.others {
		d.RoadUsers = append(d.RoadUsers, track.RoadUser)
	}
	d.Traffic = func(visit func([]tacho.Track, bool)) {
		visit(c.others, false)
		for range c.holes {
			visit(nil, true)
		}
	}
	rules := new(perf.Rules)
	testkit.Check(tb, json.Unmarshal([]byte(`{"base": {`+c.rules+`}}`), rules))
	return d, rules
}

// repeat returns n marks, each some seconds after the last.
func repeat(n int, first, every float64, kind, label string) []tacho.Mark {
	marks := make([]tacho.Mark, n)
	for i := range marks {
		marks[i] = mark(first+every*float64(i), kind, label)
	}
	return marks
}

// signalling returns n uses of the left signal, each some seconds after the last.
func signalling(n int, every, lasts float64) []tacho.Event {
	var events []tacho.Event
	for i := range n {
		t := every * float64(i)
		events = append(events, states("turn_signal", t, "left", t+lasts, "off")...)
	}
	return events
}

// square is at one level for the first half of each period, and then at another.
func square(period, first, second float64) func(float64) float64 {
	return func(t float64) float64 {
		if math.Mod(t+0.01, period) < period/2 {
			return first
		}
		return second
	}
}

// after is at a level up to a time, and then follows f.
func after(start, before float64, f func(float64) float64) func(float64) float64 {
	return func(t float64) float64 {
		if t <= start {
			return before
		}
		return f(t)
	}
}

func faultsOf(kind string) func(*perf.Report) int {
	return func(r *perf.Report) int {
		return len(slices.DeleteFunc(slices.Clone(r.Faults), func(f perf.Fault) bool { return f.Kind != kind }))
	}
}

func hazardsMissed(r *perf.Report) int { return *r.HazardsMissed }

// secondsIfChecked is the count for a drive that must be checked for a kind of fault,
// and has few of them or none.
func secondsIfChecked(kind string) func(*perf.Report) int {
	return func(r *perf.Report) int {
		if !slices.Contains(r.Checked, kind) {
			return 0
		}
		return int(*r.CompletionTime)
	}
}

const neverMerge = `"merge_within_s": 0`

func visits(r *perf.Report) int { return len(r.Regions) }

// manyVisits is a drive with a visit every second to a region, and much for each to look up.
func manyVisits(n int, seconds float64, region string) crowded {
	return crowded{count: visits, script: script{
		seconds: seconds,
		channels: channels{
			"speed": square(1, 10, 11), "brake": square(1, 0, 1), "steering": math.Sin, "lane_offset": math.Sin,
			"position_x": square(1, 0, 1), "position_y": level(0),
		},
		events: signalling(n, 1, 0.5),
		marks:  slices.Concat(repeat(n, 0.2, 1, "hazard", ""), repeat(n/10, 0, 10, "lane_change", "")),
		rules: `"regions": [{"name": "r", ` + region + `}], "steering_baseline": {"region": "r"},
			"measures": [{"name": "m", "of": "speed", "stat": "median"}, {"name": "n", "when": "brake > 0.5", "stat": "time"}]`,
	}}
}

// crowdedDrives make a drive of n seconds or so. Each is meant for one step that could
// take the product of two of its counts.
var crowdedDrives = map[string]func(n int, seconds float64) crowded{
	"visits around marks":   func(n int, seconds float64) crowded { return manyVisits(n, seconds, `"around": "hazard", "after": 4`) },
	"visits by a condition": func(n int, seconds float64) crowded { return manyVisits(n, seconds, `"when": "speed > 10.5"`) },
	"visits to a polygon": func(n int, seconds float64) crowded {
		return manyVisits(n, seconds, `"polygon": [[0.5, -1], [2, -1], [2, 1], [0.5, 1]]`)
	},
	"signals and lane changes": func(n int, seconds float64) crowded {
		return crowded{count: faultsOf("no_signal"), script: script{
			seconds: seconds, channels: channels{"speed": level(10)}, rules: neverMerge,
			events: signalling(n, 1, 0.4), marks: repeat(2*n, 0.2, 0.5, "lane_change", "left"),
		}}
	},
	"lane changes long after their signal": func(n int, seconds float64) crowded {
		return crowded{count: faultsOf("late_signal"), script: script{
			seconds: seconds, channels: channels{"speed": level(0)}, rules: neverMerge + `, "signal_lead_s": 100000`,
			events: states("turn_signal", 1.0, "left"), marks: repeat(n, 2, 1, "lane_change", "left"),
		}}
	},
	"lane changes with no look": func(n int, seconds float64) crowded {
		return crowded{count: faultsOf("no_head_check"), script: script{
			seconds: seconds, channels: channels{"speed": level(10), "head_yaw": level(0)},
			rules: fmt.Sprintf(`%s, "head_check_within_s": %g`, neverMerge, seconds/2), marks: repeat(n, 0, 1, "lane_change", "left"),
		}}
	},
	"lane changes and teleports": func(n int, seconds float64) crowded {
		return crowded{count: faultsOf("no_head_check"), script: script{
			seconds:  seconds,
			channels: channels{"speed": level(1), "head_yaw": level(0), "position_x": square(2, 0, 100), "position_y": level(0)},
			rules:    neverMerge + `, "head_check_within_s": 0.1`, marks: repeat(n, 0.5, 1, "lane_change", "left"),
		}}
	},
	"hazards and harsh braking": func(n int, seconds float64) crowded {
		return crowded{count: faultsOf("harsh_braking"), script: script{
			seconds: seconds, channels: channels{"speed": func(t float64) float64 { return 12 + 7*math.Sin(math.Pi*t) }},
			rules: neverMerge + `, "hazard_grace_s": 0`, marks: repeat(4*n, 0, 0.25, "hazard", ""),
		}}
	},
	"a slow sensor with wild and doubtful readings": func(n int, seconds float64) crowded {
		speed := held(0.5, func(t float64) float64 {
			if math.Mod(t, 5) == 2 {
				return 90
			}
			return 12 + 7*math.Sin(t/4)
		})
		return crowded{count: secondsIfChecked("harsh_braking"), script: script{
			seconds: seconds, channels: channels{"speed": speed}, marks: repeat(n, 0.2, 1, tacho.MarkDoubtful, "speed"),
		}}
	},
	"hazards with no response": func(n int, seconds float64) crowded {
		return crowded{count: hazardsMissed, script: script{
			seconds: 2 * seconds, channels: channels{"brake": level(0), "throttle": level(0.5), "steering": math.Sin},
			rules: fmt.Sprintf(`"latest_reaction_s": %g`, seconds), marks: repeat(n, 0, 1, "hazard", ""),
		}}
	},
	"hazards with the wheel thrown from side to side too soon": func(n int, seconds float64) crowded {
		return crowded{count: hazardsMissed, script: script{
			seconds: 2 * seconds, channels: channels{"brake": level(0), "steering": after(1, 0, square(0.2, 90, -90))},
			rules: fmt.Sprintf(`"earliest_reaction_s": 2, "latest_reaction_s": %g`, seconds), marks: repeat(n, 0, 1/seconds, "hazard", ""),
		}}
	},
	"junctions and gaps": func(n int, seconds float64) crowded {
		return crowded{count: secondsIfChecked("no_signal"), script: script{
			seconds: seconds, heading: level(0), events: never, marks: repeat(n, 0.1, 1, "junction", ""),
			channels: channels{"speed": level(1), "position_x": square(2, 0, 100), "position_y": level(0)},
		}}
	},
	"junctions and turns": func(n int, seconds float64) crowded {
		return crowded{count: faultsOf("no_signal"), script: script{
			seconds: seconds, channels: channels{"speed": level(100)}, heading: square(2, 0, 90), events: never,
			rules: neverMerge, marks: repeat(4*n, 0, 0.25, "junction", ""),
		}}
	},
	"a car at rest that is just turning, again and again": func(_ int, seconds float64) crowded {
		return crowded{count: secondsIfChecked("no_signal"), script: script{
			seconds: seconds, channels: channels{"speed": level(0)}, events: never, rules: `"all_turns": true`,
			heading: after(1, 0, after(seconds/2, 30, square(0.2, 59, 61))),
		}}
	},
	"kinds of mark in the rules": func(n int, seconds float64) crowded {
		c := crowded{count: func(r *perf.Report) int { return len(r.Faults) }}
		var severities, kinds []string
		for i := range n {
			c.marks = append(c.marks, mark(float64(i), fmt.Sprint("kind", i), ""))
			severities = append(severities, fmt.Sprintf(`"kind%d": "minor"`, i))
			kinds = append(kinds, fmt.Sprintf(`"kind%d"`, i))
		}
		c.seconds = seconds
		c.channels = channels{"speed": level(10)}
		c.rules = fmt.Sprintf(`"marks": {%s}, "require": [%s]`, strings.Join(severities, ","), strings.Join(kinds, ","))
		return c
	},
	"faults and rulings": func(n int, seconds float64) crowded {
		c := crowded{count: func(r *perf.Report) int { return len(r.Dismissed) }, script: script{
			seconds: seconds, rules: neverMerge, marks: repeat(n, 0, 1, "collision", ""),
		}}
		for i := range n {
			// Each dismisses the first that is left, and then adds one and dismisses that.
			whole := perf.Fault{Kind: "collision", End: seconds}
			c.rulings = append(c.rulings, perf.Ruling{Fault: whole, Reason: "It was soft."}, perf.Ruling{Fault: whole, Edit: i + 1})
			whole.Edit = i + 1
			c.rulings = append(c.rulings, perf.Ruling{Fault: whole, Reason: "It was a mistake."})
		}
		return c
	},
	"road users and missing batches": func(n int, seconds float64) crowded {
		c := crowded{count: secondsIfChecked("tailgating"), script: straight, holes: 10 * n}
		c.seconds = seconds
		for i := range min(n/2, tacho.MaxRoadUsers) {
			c.others = append(c.others, mover{fmt.Sprint("car", i), "", 0, 0.2, level(50), level(0), nil}.track(10))
		}
		return c
	},
	"traffic after an absurd step": func(_ int, seconds float64) crowded {
		// After the step, the distance along the path moves only by 16 m at a time. The car
		// waits, and then goes round and round the other, which is never in its path.
		x := after(0, -1e17, after(seconds, -12, circle(5, -20*seconds, 20, math.Sin)))
		y := after(seconds, 5, circle(5, -20*seconds, 20, math.Cos))
		return crowded{
			count: secondsIfChecked("tailgating"),
			script: script{
				seconds: 2 * seconds, channels: channels{"speed": level(1e22), "position_x": x, "position_y": y},
				rules: `"path_ahead_m": 16`,
			},
			others: []tacho.Track{mover{"car", "", 1, seconds / 10, level(0), level(0), nil}.track(2)},
		}
	},
}

func TestWorkGrowsNoFasterThanTheDrive(t *testing.T) {
	jobs := map[string]func(*testing.T, int){}
	for name, makeDrive := range crowdedDrives {
		jobs[name] = func(t *testing.T, size int) {
			c := makeDrive(size, float64(size))
			if count := c.count(perf.Measure(c.prepare(t))); count < size/10 {
				t.Errorf("the report has only %d of what the drive is meant to give", count)
			}
		}
	}
	testkit.CheckGrowth(t, ".,../events", 200, jobs)
}

// BenchmarkCrowded measures each crowded drive at 11 hours or twice that.
func BenchmarkCrowded(b *testing.B) {
	const size = 40_000
	for name, makeDrive := range crowdedDrives {
		b.Run(name, func(b *testing.B) {
			drive, rules := makeDrive(size, size).prepare(b)
			b.ReportAllocs()
			for b.Loop() {
				perf.Measure(drive, rules)
			}
		})
	}
}
