package perf_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

func mustParse(t *testing.T, text string) *perf.Rules {
	t.Helper()
	rules, err := perf.ParseRules([]byte(text))
	testkit.Check(t, err)
	return rules
}

func TestVisits(t *testing.T) {
	// The car goes out along y = 0 at 10 m/s for 30 s, and comes back.
	s := script{
		seconds:  60,
		channels: channels{"speed": line(20, 10, 25, 30, 30, 10), "position_x": line(0, 0, 30, 300, 60, 0), "position_y": level(0)},
		events:   states("gear", 0.0, "1", 7.0, "2", 9.0, "3"),
		marks:    []tacho.Mark{mark(2, "start", ""), mark(3, "hazard", "dog"), mark(58, "hazard", "child")},
		rules: `regions:
  early: {from: 20, to: 40}
  practice: {to: 2}
  late: {from: 55}
  never: {from: 100, to: 200}
  on_its_edge: {polygon: [[50, 0], [200, 0], [200, 30], [50, 30]]}
  notched: {polygon: [[100, -5], [110, -5], [110, 2], [120, 2], [120, -5], [130, -5], [130, 5], [100, 5]]}
  gate: {polygon: [[250, -5], [250.01, -5], [250.01, 5], [250, 5]]}
  elsewhere: {polygon: [[0, 1], [9, 1], [9, 9]]}
  hazards: {around: hazard, before: 2, after: 4}
  child: {around: "hazard:child", before: 0, after: 1}
  third: {around: "gear:3"}
  fast: {when: speed > 20}
  fast_for_long: {when: speed > 20, for_s: 6}
  looking: {when: gaze_x > 0}`,
	}
	want := []string{
		"early 1 20 40", "late 1 55 60", "on_its_edge 1 5 20", "on_its_edge 2 40 55",
		"notched 1 10 11", "notched 2 12 13", "notched 3 47 48", "notched 4 49 50", "gate 1 25 25.001", "gate 2 34.999 35",
		"hazards 1 2 7", "hazards 2 56 60", "child 1 58 59", "third 1 7 14", "fast 1 22.5 27.5",
	}
	for _, c := range clocks {
		report := perf.Measure(s.drive(c), mustParse(t, s.rules))
		same := slices.EqualFunc(report.Regions, want, func(got perf.Visit, text string) bool {
			var v perf.Visit
			_, err := fmt.Sscan(text, &v.Region, &v.Visit, &v.Start, &v.End)
			testkit.Check(t, err)
			allowed := 2e-6
			if v.Region == "fast" {
				allowed += c.longest
			}
			return got.Region == v.Region && got.Visit == v.Visit && math.Abs(got.Start-v.Start) <= allowed && math.Abs(got.End-v.End) <= allowed
		})
		if !same {
			for _, v := range report.Regions {
				t.Errorf("%s: %s %d %v %v", c.name, v.Region, v.Visit, v.Start, v.End)
			}
			t.Errorf("want %q", want)
		}
		if got := report.UnavailableRegions; len(got) != 1 || got["looking"] != "there are no gaze_x samples" {
			t.Errorf("%s: the unavailable regions are %v", c.name, got)
		}
	}
}

func TestAGapDoesNotSplitAPassThroughAPolygon(t *testing.T) {
	rules := "regions: {bend: {polygon: [[50, -5], [250, -5], [250, 5], [50, 5]]}}"
	for want, x := range map[string]func(float64) float64{
		"5-25 ":       line(0, 0, 30, 300),
		"5-18 18-29 ": line(0, 0, 18, 180, 18.001, 140, 30, 260), // A teleport does split it.
		"5-10 ":       line(0, 0, 10, 100, 14, 260, 30, 420),
	} {
		s := script{seconds: 30, gap: [2]float64{10, 14}, rules: rules, channels: channels{"speed": level(10), "position_x": x, "position_y": level(0)}}
		got := ""
		for _, visit := range perf.Measure(s.drive(clocks[0]), mustParse(t, rules)).Regions {
			got += fmt.Sprintf("%.0f-%.0f ", visit.Start, visit.End)
		}
		if got != want {
			t.Errorf("got the visits %q, want %q", got, want)
		}
	}
}

func TestAVisitHasTheMeasuresOfTheDriveCutToIt(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	scene := testkit.Scene("scene", 6000, 1)
	for name, values := range map[string]func(i int) float64{
		tacho.LaneOffset: func(i int) float64 { return math.Sin(float64(i) / 300) },
		tacho.SpeedLimit: func(int) float64 { return 12 },
	} {
		column := tacho.Column{Channel: tacho.DefaultChannel(name)}
		for i := range scene.Times {
			column.Values = append(column.Values, values(i))
		}
		scene.Columns = append(scene.Columns, column)
	}
	text := `steering_entropy: {baseline: {alpha_deg: 1}}
measures: {yaw: {of: head_yaw, stat: median}, braking_s: {when: brake > 0.1, stat: time}, thirds: {when: 'gear == "3"', stat: count}}
regions:`
	for i := range 40 {
		from := 100 * r.Float64()
		text += fmt.Sprintf("\n  r%d: {from: %.3f, to: %.3f}", i, from, from+0.1+40*r.Float64())
	}
	rules := mustParse(t, text)
	drive := perf.Drive{Session: scene.Session, Samples: *perf.NewSamples(rules), Events: scene.Events, Marks: scene.Marks}
	drive.Samples.Add(scene.Times, scene.Columns)
	for _, child := range scene.Children {
		drive.RoadUsers = append(drive.RoadUsers, child.RoadUser)
	}
	drive.Traffic = func(visit func([]tacho.Track, bool)) { visit(scene.Children, false) }

	taken := map[string]bool{}
	for _, visit := range perf.Measure(&drive, rules).Regions {
		cut := drive
		cut.From, cut.To = tacho.FromSeconds(visit.Start), tacho.FromSeconds(visit.End)
		for _, want := range perf.Measure(&cut, rules).Scalars()[1:] { // A visit has no score.
			got := visit.Measures[want.Name]
			// A visit has the path of the whole drive. A cut drive in which the car hardly moves has none.
			if want.Value == nil && (want.Name == "min_headway_s" || want.Name == "min_ttc_s") && visit.Start > 50 && visit.Start < 60 {
				continue
			}
			if (got == nil) != (want.Value == nil) || (got != nil && math.Abs(*got-*want.Value) > 1e-5) {
				values, _ := json.Marshal([]*float64{got, want.Value})
				t.Errorf("%s from %v to %v: got and want %s", want.Name, visit.Start, visit.End, values)
			}
			if (got == nil) != (visit.Unavailable[want.Name] != "") {
				t.Errorf("%s is %v, with the reason %q", want.Name, got, visit.Unavailable[want.Name])
			}
			taken[want.Name] = taken[want.Name] || got != nil
		}
	}
	for name, wasTaken := range taken {
		if !wasTaken && name != "signal_uses" {
			t.Errorf("no visit has %s", name)
		}
	}
}

func TestARegionCanBeTheBaselineOfEntropy(t *testing.T) {
	s := script{
		seconds:  120,
		channels: channels{"steering": func(t float64) float64 { return line(60, 1, 61, 4)(t) * (math.Sin(5*t) + math.Sin(7.3*t)) }},
		rules:    "regions: {calm: {to: 60}, busy: {from: 61}}\nsteering_entropy: {baseline: {region: calm}}",
	}
	drive := s.drive(clocks[0])
	got := perf.Measure(drive, mustParse(t, s.rules)).Regions

	calm := *drive
	calm.To = 60 * tacho.Second
	alpha := *perf.SteeringAlpha(slices.Values([]*perf.Drive{&calm}))
	want := perf.Measure(drive, mustParse(t, strings.Replace(s.rules, "region: calm", fmt.Sprint("alpha_deg: ", alpha), 1))).Regions
	if !reflect.DeepEqual(got, want) || *got[1].Measures["steering_entropy"] < *got[0].Measures["steering_entropy"]+0.2 {
		t.Errorf("the entropies are %v and %v", *got[0].Measures["steering_entropy"], *got[1].Measures["steering_entropy"])
	}
}

func TestTooManyVisitsAreRefusedWithAReason(t *testing.T) {
	s := script{
		seconds: 1100, channels: channels{"brake": func(t float64) float64 { return math.Mod(math.Round(30*t), 2) }},
		marks: repeat(100, 0, 1, "hazard", ""),
		rules: "regions: {flicker: {when: brake > 0.5}, long: {around: hazard, after: 1000}, fine: {to: 9}}",
	}
	report := perf.Measure(s.drive(clocks[0]), mustParse(t, s.rules))
	why := report.UnavailableRegions
	if len(report.Regions) != 1 || !strings.Contains(why["flicker"], "limit of 10000") || !strings.Contains(why["long"], "20 times") {
		t.Errorf("%d visits; %v", len(report.Regions), why)
	}
}
