package perf_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// mover is a road user as functions of time.
type mover struct {
	id, metadata string
	from, to     float64
	x, y, speed  func(t float64) float64
}

func (m mover) track(hertz float64) tacho.Track {
	t := tacho.Track{RoadUser: tacho.RoadUser{ID: m.id, Metadata: json.RawMessage(m.metadata)}}
	for s := m.from; s <= m.to+1e-9; s += 1 / hertz {
		t.Times = append(t.Times, tacho.FromSeconds(s))
	}
	for name, f := range (channels{"position_x": m.x, "position_y": m.y, "speed": m.speed}) {
		c := tacho.Column{Channel: tacho.DefaultChannel(name)}
		for i := 0; f != nil && i < len(t.Times); i++ {
			c.Values = append(c.Values, f(t.Times[i].Seconds()))
		}
		if f != nil {
			t.Columns = append(t.Columns, c)
		}
	}
	return t
}

func steady(from, speed float64) func(float64) float64 {
	return func(t float64) float64 { return from + speed*t }
}

// The trainee's car is 4 m long and does 20 m/s for 12 s.
var (
	straight = script{seconds: 12, channels: channels{"speed": level(20), "position_x": steady(0, 20), "position_y": level(0)}}
	ring     = script{seconds: 12, channels: channels{"speed": level(20), "position_x": circle(100, 0, 20, math.Sin), "position_y": circle(100, 0, 20, math.Cos)}}
)

func circle(radius, from, speed float64, f func(float64) float64) func(float64) float64 {
	return func(t float64) float64 { return radius * f((from+speed*t)/radius) }
}

// Every answer here is worked out by hand.
func TestHeadwayAndTimeToCollision(t *testing.T) {
	const car = `{"length_m": 5}`
	type least struct{ value, t float64 }
	none := least{null, 0}
	for name, c := range map[string]struct {
		own          script
		others       []mover
		headway, ttc least
		tailgating   []float64
	}{
		// The gap is 64.5 − 4.5 − 5t: 20 m, which is 1 s, at 8 s, and 2.5 m at 11.5 s.
		"a slower car ahead":    {straight, []mover{{"car", car, 0, 11.5, steady(64.5, 15), level(0.5), level(15)}}, least{2.5 / 20, 11.5}, least{2.5 / 5, 11.5}, []float64{8, 11.5}},
		"with no speed channel": {straight, []mover{{"car", car, 0, 11.5, steady(64.5, 15), level(0.5), nil}}, least{2.5 / 20, 11.5}, least{2.5 / 5, 11.5}, []float64{8, 11.5}},
		"close for under 3 s":   {straight, []mover{{"car", car, 0, 10.5, steady(64.5, 15), level(0), level(15)}}, least{7.5 / 20, 10.5}, least{7.5 / 5, 10.5}, nil},
		"a faster car":          {straight, []mover{{"car", car, 2, 12, steady(24.5, 25), level(0), level(25)}}, least{30.0 / 20, 2}, none, nil},
		"a parked car":          {straight, []mover{{"car", car, 0, 8, level(204.5), level(0), level(0)}}, least{40.0 / 20, 8}, least{40.0 / 20, 8}, nil},
		"the next lane":         {straight, []mover{{"car", car, 0, 12, steady(30, 15), level(3.5), level(15)}}, none, none, nil},
		"a car behind":          {straight, []mover{{"car", car, 0, 12, steady(-8, 20), level(0), level(20)}}, none, none, nil},
		"a narrow cyclist":      {straight, []mover{{"car", `{"width_m": 0.6}`, 0, 12, steady(90, 5), level(-1.5), level(5)}}, none, none, nil},
		// 300 − 4.5 − 30t closes at 30 m/s, and is not followed.
		"head on": {straight, []mover{{"car", car, 0, 8, steady(300, -10), level(0), level(10)}}, none, least{55.5 / 30, 8}, nil},
		// It is in the road at 5 s, and gone long before the car gets there at 10 s.
		"crossing well ahead": {straight, []mover{{"car", car, 0, 12, level(200), steady(-50, 10), level(10)}}, none, none, nil},
		// 40 m of arc ahead it is 8 m off a straight beam. The gap is 44.5 − 4.5 − 2t.
		"in a bend": {ring, []mover{
			{"car", car, 0, 8, circle(100, 44.5, 18, math.Sin), circle(100, 44.5, 18, math.Cos), level(18)},
			{"oncoming", car, 0, 8, circle(103.5, 200, -15, math.Sin), circle(103.5, 200, -15, math.Cos), level(15)},
		}, least{24.0 / 20, 8}, least{24.0 / 2, 8}, nil},
	} {
		for i, clock := range clocks {
			d := c.own.drive(clock)
			d.Session.Metadata = []byte(`{"length_m": 4}`)
			var tracks []tacho.Track
			for _, m := range c.others {
				tracks = append(tracks, m.track([]float64{2, 60, 10}[i]))
				d.RoadUsers = append(d.RoadUsers, tracks[len(tracks)-1].RoadUser)
			}
			d.Traffic = func(visit func([]tacho.Track, bool)) { visit(tracks, false) }
			r := perf.Measure(d, nil)
			check := func(what string, got *float64, at *perf.Encounter, want least) {
				if math.IsNaN(want.value) {
					if got != nil || at != nil || r.Unavailable[what] == "" {
						t.Errorf("%s, %s: %s is measured at %v", name, clock.name, what, at)
					}
				} else if got == nil || math.Abs(*got-want.value) > 0.002*want.value || *at != (perf.Encounter{RoadUser: "car", T: want.t}) {
					data, _ := json.Marshal([]any{got, at})
					t.Errorf("%s, %s: %s is %s, want %v", name, clock.name, what, data, want)
				}
			}
			check("min_headway_s", r.MinHeadway, r.MinHeadwayAt, c.headway)
			check("min_ttc_s", r.MinTTC, r.MinTTCAt, c.ttc)
			if len(r.Faults) != len(c.tailgating)/2 || !strings.Contains(strings.Join(r.Checked, " "), "tailgating") {
				t.Errorf("%s, %s: faults %v of %v", name, clock.name, r.Faults, r.Checked)
			}
			for _, f := range r.Faults {
				if f.Kind != "tailgating" || math.Abs(f.T-c.tailgating[0]) > 1e-3 || f.End != c.tailgating[1] || *r.Score != 90 {
					t.Errorf("%s, %s: %+v", name, clock.name, f)
				}
			}
		}
	}
}

func TestNoTrafficIsNotAPass(t *testing.T) {
	r := perf.Measure(straight.drive(clocks[0]), nil)
	if r.MinHeadway != nil || r.Unavailable["tailgating"] != "there are no other road users" || r.Unavailable["min_ttc_s"] == "" {
		t.Errorf("%+v", r)
	}
}

func TestStoredRulesThatTookTailgatingFromMarksStillDo(t *testing.T) {
	rules := new(perf.Rules)
	testkit.Check(t, json.Unmarshal([]byte(`{"id": "old", "base": {"marks": {"tailgating": "minor"}}}`), rules))
	d := straight.drive(clocks[0])
	d.Marks = []tacho.Mark{mark(3, "tailgating", "")}
	if r := perf.Measure(d, rules); len(r.Faults) != 1 || *r.Score != 97 {
		t.Errorf("%+v", r)
	}
}

// After a step so long, the later steps add nothing to the distance along the path.
func TestAnAbsurdStepAmongTrafficGivesAReport(t *testing.T) {
	bystander := mover{"car", "", 0, 12, level(500), level(-500), level(0)}.track(10)
	for _, absurd := range []float64{1e20, 1e154, 1e308} {
		// The speed explains the step, so that it is not cut out as a teleport.
		position := func(t float64) float64 {
			if t == 0 {
				return -absurd
			}
			return 20 * t
		}
		own := script{seconds: 12, channels: channels{"speed": level(1e308), "position_x": position, "position_y": position}}
		d := own.drive(clocks[0])
		d.RoadUsers = []tacho.RoadUser{bystander.RoadUser}
		d.Traffic = func(visit func([]tacho.Track, bool)) { visit([]tacho.Track{bystander}, false) }
		if r := perf.Measure(d, nil); r.Unavailable["min_headway_s"] != "the car followed nobody" {
			t.Errorf("%g: the headway to a car off the road is %v, with %v", absurd, r.MinHeadway, r.Unavailable)
		}
	}
}
