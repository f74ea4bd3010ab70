package study

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
)

// through returns the trace of a car that is at each {t, x, y}, and goes evenly between them.
func through(points ...[3]float64) trace {
	var x, y curves.Run
	for _, p := range points {
		x = append(x, curves.Point{T: tacho.FromSeconds(p[0]), V: p[1]})
		y = append(y, curves.Point{T: tacho.FromSeconds(p[0]), V: p[2]})
	}
	return traceOfPositions(&curves.Curve{Runs: []curves.Run{x}}, &curves.Curve{Runs: []curves.Run{y}})
}

// circuit goes round a circle about the origin, and takes 40 s for each lap.
func circuit(radius, fromLap, toLap float64) trace {
	var points [][3]float64
	for step := math.Round(fromLap * 200); step <= toLap*200; step++ {
		sin, cos := math.Sincos(2 * math.Pi * step / 200)
		points = append(points, [3]float64{(step/200 - fromLap) * 40, radius * cos, radius * sin})
	}
	return through(points...)
}

func TestADriveIsPutOnTheRouteByPlace(t *testing.T) {
	const never = -1
	type p = [3]float64
	straight := through(p{0, 0, 0}, p{40, 400, 0})
	// This crosses itself at (100, 0), after 100 m and after 500 m.
	crossing := through(p{0, 0, 0}, p{20, 200, 0}, p{30, 200, 100}, p{40, 100, 100}, p{60, 100, -100})
	const radius = 400 / (2 * math.Pi)
	threeLaps := circuit(radius, 0, 3)

	for name, c := range map[string]struct {
		route, drive trace
		// want has the seconds at some metres along the route.
		want map[float64]float64
	}{
		"the next lane, from further back": {straight, through(p{0, -100, 3}, p{25, 400, 3}),
			map[float64]float64{0.5: 5.025, 200.5: 15.025, 399.5: 24.975}},
		"a stop": {straight, through(p{0, 0, 0}, p{10, 102, 0}, p{40, 102, 0}, p{50, 202, 0}),
			map[float64]float64{101.5: 9.95, 102.5: 40.05, 150.5: 44.85}},
		"a part": {straight, through(p{0, 200, 0}, p{10, 300, 0}),
			map[float64]float64{199.5: never, 200.5: 0.05, 299.5: 9.95, 300.5: never}},
		"a detour": {straight, through(p{0, 0, 0}, p{10, 100, 0}, p{20, 100, 100}, p{30, 200, 100}, p{40, 200, 0}, p{60, 400, 0}),
			map[float64]float64{50.5: 5.05, 150.5: never, 300.5: 50.05}},
		"a long detour near the end": {straight,
			through(p{0, 0, 0}, p{30, 300, 0}, p{130, 300, 1000}, p{135, 350, 1000}, p{235, 350, 0}, p{240, 400, 0}),
			map[float64]float64{50.5: 5.05, 325.5: never, 380.5: 238.05}},
		"reversing": {straight, through(p{0, 0, 0}, p{20, 200, 0}, p{30, 150, 0}, p{55, 400, 0}),
			map[float64]float64{100.5: 10.05, 300.5: 45.05}},
		"a teleport": {straight, through(p{0, 0, 0}, p{10, 100, 0}, p{10.02, 300, 0}, p{20.02, 400, 0}),
			map[float64]float64{50.5: 5.05, 200.5: never, 350.5: 15.07}},
		"the other way":      {straight, through(p{0, 400, 3}, p{40, 0, 3}), map[float64]float64{200.5: never}},
		"another road":       {straight, through(p{0, 0, 20}, p{40, 400, 20}), map[float64]float64{200.5: never}},
		"across the route":   {straight, through(p{0, 200, -99}, p{20, 201, 99}), map[float64]float64{200.5: never}},
		"a crossing":         {crossing, crossing, map[float64]float64{101: 10.1, 501: 50.1}},
		"the later crossing": {crossing, through(p{0, 101, 90}, p{18, 101, -90}), map[float64]float64{101: never, 501: 9.1}},
		"wider laps": {threeLaps, circuit(radius+4, 0, 3),
			map[float64]float64{102.5: 10.25, 502.5: 50.25, 1102.5: 110.25}},
		"one lap, from behind the line": {threeLaps, circuit(radius, -0.05, 1),
			map[float64]float64{102.5: 12.25, 502.5: never, 902.5: never}},
		"spare laps": {threeLaps, circuit(radius, 0.02, 5), map[float64]float64{102.5: 9.45, 1102.5: 109.45}},
		"many laps":  {circuit(radius, 0, 20), circuit(radius+4, 0, 20), map[float64]float64{110: 11, 7710: 771}},
	} {
		route := newRoute("", c.route.vertices())
		times := route.timesAtStations(c.drive)
		for along, want := range c.want {
			station := int(along / route.Spacing)
			got := times[station]
			// The route's chords are a little shorter than a bend.
			tolerance := 0.01 + want/5000
			if route.Along(station) != along || (got == notPassed) != (want == never) ||
				(want != never && math.Abs(got.Seconds()-want) > tolerance) {
				t.Errorf("%s: at %v m the time is %v s, and not %v s", name, route.Along(station), got.Seconds(), want)
			}
		}
	}
}

func TestJitterAtRestAddsNothingToARoute(t *testing.T) {
	points := [][3]float64{{0, 0, 0}, {10, 100, 0}}
	for i := 1.0; i <= 100; i++ {
		points = append(points, [3]float64{10 + i, 100, math.Mod(i, 2)})
	}
	tr := through(append(points, [3]float64{120, 200, 0})...)
	if route := newRoute("", tr.vertices()); tr.length() != 300 || math.Abs(route.Length-200) > 1e-6 {
		t.Errorf("%v m driven give a route of %v m", tr.length(), route.Length)
	}
}

func TestWithNoPositionsTheDistanceDrivenIsUsed(t *testing.T) {
	// At 2 m/s² the car has gone t² metres.
	tr := traceOfSpeed(&curves.Curve{Runs: []curves.Run{{{T: 0, V: 0}, {T: 10e6, V: 20}}}})
	times := newStraightRoute("", 200).timesAtStations(tr)
	driven, _ := tr.drivenAt(5e6)
	if math.Abs(times[12].Seconds()-math.Sqrt(12.5)) > 1e-3 || times[100] != notPassed || math.Abs(driven-25) > 1e-9 {
		t.Errorf("at 12.5 m it is %v, at 100.5 m it is %v, and after 5 s it has gone %v m", times[12], times[100], driven)
	}
}

func TestTheRouteIsThatOfATypicalDrive(t *testing.T) {
	type p = [3]float64
	routes := []*Route{
		newRoute("short", through(p{0, 0, 0}, p{10, 100, 0}).vertices()),
		newRoute("lost", through(p{0, 0, 0}, p{20, 200, 0}, p{90, 200, 700}).vertices()),
		newRoute("overshot", through(p{0, 0, 0}, p{80, 800, 0}).vertices()),
		newRoute("typical", through(p{0, 0, 0}, p{40, 400, 0}).vertices()),
		newRoute("alike", through(p{0, 0, 1}, p{40, 400, 1}).vertices()),
	}
	if route, err := typicalRoute(t.Context(), routes); err != nil || route.SessionID != "typical" {
		t.Errorf("got %+v, %v", route.SessionID, err)
	}
}

func TestABandIsTheMiddleHalfOfTheDrivesThatPassed(t *testing.T) {
	none := math.NaN()
	s := Survey{Route: newStraightRoute("", 3), Drives: []*Surveyed{
		{values: []float64{10, 179, none}}, {values: []float64{1, -177, none}},
		{values: []float64{4, none, none}}, {values: []float64{2, none, none}},
		{}, {ID: "not chosen", values: []float64{9, 9, 9}},
	}}
	chosen := func(d *Surveyed) bool { return d.ID == "" }
	if got, want := s.Band(chosen), []Spread{{4, 1.75, 3, 5.5}, {2, -88, 1, 90}, {}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	s.Channel.Angle = true
	if got := s.Band(chosen)[1]; got != (Spread{2, -180, -179, -178}) {
		t.Errorf("the angles give %v", got)
	}
}

func TestFaultsClusterByKindAndPlace(t *testing.T) {
	a, b, c := &Surveyed{}, &Surveyed{}, &Surveyed{}
	add := func(d *Surveyed, kind string, xs ...float64) {
		for _, x := range xs {
			d.faults = append(d.faults, PlacedFault{Drive: d, Kind: kind, Place: r2.Vec{X: x, Y: 5}})
		}
	}
	add(a, "speeding", 95, 105, 500)
	add(b, "speeding", 115)
	add(c, "speeding", 125, 165)
	add(c, "stall", 105)
	type summary struct {
		kind           string
		x              float64
		drives, faults int
	}
	survey := Survey{Route: newStraightRoute("", 600), Drives: []*Surveyed{a, b, c}}
	var got []summary
	for _, cluster := range survey.Clusters() {
		got = append(got, summary{cluster.Kind, cluster.Place.X, cluster.Drives, len(cluster.Faults)})
	}
	want := []summary{{"speeding", 110, 3, 4}, {"speeding", 165, 1, 1}, {"speeding", 500, 1, 1}, {"stall", 105, 1, 1}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}

	survey.Route = newStraightRoute("", 10_000)
	if reach, largest := survey.Route.ClusterMetres(), survey.Clusters()[0]; reach != 150 || len(largest.Faults) != 5 {
		t.Errorf("on a map of 10 km a cluster reaches %v m, and has %d faults", reach, len(largest.Faults))
	}
}
