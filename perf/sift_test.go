package perf_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// speeds returns a drive with a speed every so many seconds.
func speeds(every float64, values ...float64) *perf.Drive {
	var times []tacho.Micros
	for i := range values {
		times = append(times, tacho.FromSeconds(every*float64(i)))
	}
	drive := new(perf.Drive)
	drive.Samples.Add(times, []tacho.Column{{Channel: tacho.DefaultChannel(tacho.Speed), Values: values}})
	return drive
}

// held reads f only once in each period.
func held(period float64, f func(float64) float64) func(float64) float64 {
	return func(t float64) float64 { return f(period * math.Floor(t/period+1e-6)) }
}

// wildAt is f, but for another value from one time up to another.
func wildAt(from, to, value float64, f func(float64) float64) func(float64) float64 {
	return func(t float64) float64 {
		if t > from-1e-6 && t < to-1e-6 {
			return value
		}
		return f(t)
	}
}

func faultKinds(r *perf.Report) string {
	var kinds []string
	for _, fault := range r.Faults {
		kinds = append(kinds, fault.Kind)
	}
	return strings.Join(kinds, " ")
}

func TestOnlyTrueReadingsMakeFaults(t *testing.T) {
	const (
		braking = "harsh_braking"
		slow    = "The speed is read only about every 1 s"
	)
	gentle := line(10, 25, 16, 7)
	wholeKmh := func(f func(float64) float64) func(float64) float64 {
		return func(t float64) float64 { return math.Round(f(t)*3.6) / 3.6 }
	}
	for name, c := range map[string]struct {
		speed           func(float64) float64
		faults, leftOut string
		top             float64
	}{
		"a slow sensor":           {held(1, gentle), "", slow, 25},
		"one that rounds too":     {held(1, wholeKmh(line(2, 20, 8, 25, 10, 25, 16, 7))), "", slow, 25},
		"one that misses a beat":  {wildAt(13, 14, 19, held(1, gentle)), "", slow, 25},
		"one that brakes harshly": {held(1, line(10, 25, 14, 5)), braking, slow, 25},
		"one that collides":       {held(1, line(0, 10, 5, 25, 15.5, 25, 15.6, 0)), braking, slow, 25},
		"one that is wild":        {wildAt(5, 6, 70, held(1, gentle)), "", "At 0:05.0: An impossible speed", 25},
		"one that drops out":      {wildAt(5, 6, 0, held(1, gentle)), "", "At 0:05.0: An impossible speed", 25},

		"a wild value":            {wildAt(5, 5.1, 60, gentle), "", "At 0:05.0", 25},
		"one that is repeated":    {wildAt(5, 6, 60, gentle), "", "At 0:05.0", 25},
		"one of nothing":          {wildAt(12, 12.1, 0, gentle), "", "At 0:12.0", 25},
		"a first one":             {wildAt(0, 0.1, 0, gentle), "", "At 0:00.0", 25},
		"a last one":              {wildAt(20, 21, 60, gentle), "", "At 0:20.0", 25},
		"two beyond any car":      {wildAt(5, 5.1, 900, wildAt(5.1, 5.2, 38359, gentle)), "", "At 0:05.1", 25},
		"two of a wild position":  {wildAt(5, 5.1, 95, wildAt(5.1, 5.2, 65, gentle)), "", "At 0:05.0", 25},
		"a push into another car": {wildAt(5, 5.1, 12, wildAt(5.1, 5.2, 10, level(2))), "harsh_acceleration " + braking, "", 12},
		"one in harsh braking":    {wildAt(11, 11.1, 90, line(10, 25, 13, 7)), braking, "At 0:11.0", 25},
		"a cruise, then braking":  {line(10, 25, 13, 7), braking, "", 25},
		"a collision":             {wildAt(10, 21, 0, level(25)), braking, "", 25},
		"one with a bounce":       {wildAt(10, 10.1, -3, wildAt(10, 21, 0, level(25))), braking, "", 25},
		"one and a restart":       {wildAt(10, 11, 0, level(25)), braking + " harsh_acceleration", "", 25},
		"one in whole km/h":       {wildAt(18, 21, 0, wholeKmh(line(0, 10, 18, 12.5))), braking, "", 12.5},
		"an aircraft":             {line(0, 230, 20, 250), "", "", 250},
	} {
		report := perf.Measure(script{seconds: 20, channels: channels{tacho.Speed: c.speed}}.drive(tenHertz), nil)
		leftOut := strings.Join(report.LeftOut, " ")
		if !strings.Contains(leftOut, c.leftOut) || (leftOut == "") != (c.leftOut == "") {
			t.Errorf("%s: left out: %q", name, leftOut)
		}
		if faultKinds(report) != c.faults || *report.MaxSpeed != c.top || !slices.Contains(report.Checked, braking) {
			t.Errorf("%s: a top speed of %v, and %v", name, *report.MaxSpeed, report.Faults)
		}
	}
}

func TestASlowSensorGivesTheTrueRate(t *testing.T) {
	rules, err := perf.ParseRules([]byte("harsh_braking_mps2: 2"))
	testkit.Check(t, err)
	for _, period := range []float64{0.2, 0.3, 0.5, 1, 2} {
		for _, c := range clocks[:2] {
			drive := script{seconds: 20, channels: channels{tacho.Speed: held(period, line(6, 25, 14, 1))}}.drive(c)
			faults := perf.Measure(drive, rules).Faults
			if len(faults) != 1 || !strings.Contains(faults[0].Detail, "3.0 m/s²") {
				t.Errorf("every %v s at %s: %v", period, c.name, faults)
			}
		}
	}
}

// A logger's rows and its sensor's readings both come a little early or late.
func TestAnUnevenSlowSensorGivesNoFault(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 3))
		truth := line(5, 5, 12, 26, 30, 25, 37, 4, 45, 4, 50, 19)
		var next, reading float64
		sensor := func(t float64) float64 {
			if t >= next {
				next = t + 0.8 + 0.4*random.Float64()
				reading = truth(t) + 0.2*random.Float64()
			}
			return reading
		}
		drive := script{seconds: 60, channels: channels{tacho.Speed: sensor}}.drive(clocks[2])
		if report := perf.Measure(drive, nil); len(report.Faults) > 0 {
			t.Errorf("seed %d: %v", seed, report.Faults)
		}
		drive.Lenient = true
		if report := perf.Measure(drive, nil); len(report.Faults) == 0 || len(report.LeftOut) > 0 {
			t.Errorf("seed %d with every sample: %v and %q", seed, report.Faults, report.LeftOut)
		}
	}
}

func TestAVerySlowSensorIsNoCheck(t *testing.T) {
	speed := held(5, line(0, 0, 30, 30, 60, 0))
	report := perf.Measure(script{seconds: 60, channels: channels{tacho.Speed: speed}}.drive(tenHertz), nil)
	if len(report.Faults) > 0 || !strings.Contains(report.Unavailable["harsh_braking"], "too far apart") {
		t.Errorf("the faults are %v, and %q are checked", report.Faults, report.Checked)
	}
}

func TestASlowOrWildDirectionIsNoHarshCornering(t *testing.T) {
	// At 20 m/s, 10° a second is 3.5 m/s², and 20° a second is 7.
	for name, c := range map[string]struct {
		heading func(float64) float64
		faults  string
	}{
		"slow":           {held(1, line(5, 0, 15, 100)), ""},
		"wild":           {wildAt(8, 8.1, 90, level(0)), ""},
		"slow and harsh": {held(1, line(5, 0, 15, 200)), "harsh_cornering"},
	} {
		drive := script{seconds: 20, channels: channels{tacho.Speed: level(20)}, heading: c.heading}.drive(tenHertz)
		if report := perf.Measure(drive, nil); faultKinds(report) != c.faults || len(report.LeftOut) != 1 {
			t.Errorf("%s: %v, and %q", name, report.Faults, report.LeftOut)
		}
	}
}

// Each step of such a position would be a teleport, around which no fault is found.
func TestASlowPositionHidesNoFault(t *testing.T) {
	x := func(t float64) float64 {
		braked := min(max(t-10, 0), 2)
		return 30*t - 3*braked*braked - 12*max(t-12, 0)
	}
	drive := script{seconds: 20, channels: channels{
		tacho.Speed:     line(10, 30, 12, 18),
		tacho.PositionX: held(0.5, x),
		tacho.PositionY: level(0),
	}}.drive(tenHertz)
	if report := perf.Measure(drive, nil); faultKinds(report) != "harsh_braking" {
		t.Errorf("the faults are %v", report.Faults)
	}
}

func TestAWildSpeedIsInNoMeasure(t *testing.T) {
	report := perf.Measure(speeds(1, 14, 14, 25000, 15, 15), nil)
	if *report.MaxSpeed != 15 || *report.Distance != 58 || *report.MeanSpeed != 14.5 || len(report.Faults) > 0 {
		t.Errorf("%v m/s, %v m and %v", *report.MaxSpeed, *report.Distance, report.Faults)
	}

	many := perf.Measure(speeds(0.1, slices.Repeat([]float64{9, 9, 9, 90, 9}, 13)...), nil).LeftOut
	if len(many) != 11 || many[10] != "The measures leave out 3 more impossible values of the speed." {
		t.Errorf("left out: %q", many)
	}
}

func TestAWildSteeringOrLaneOffsetIsInNoMeasure(t *testing.T) {
	measure := func(steering, offset float64) *perf.Report {
		return perf.Measure(script{seconds: 20, channels: channels{
			tacho.Speed:      level(20),
			tacho.Steering:   wildAt(5, 5.1, steering, level(0)),
			tacho.LaneOffset: wildAt(8, 8.1, offset, level(1.75)),
		}}.drive(tenHertz), nil)
	}
	if report := measure(9000, 900); *report.SteeringCount != 0 || *report.SDLP != 0 || len(report.LeftOut) != 2 {
		t.Errorf("%d steering inputs, an SDLP of %v, and %q", *report.SteeringCount, *report.SDLP, report.LeftOut)
	}
	// A key turns the wheel to its lock at once, and the offset flips where the car touches a line.
	if report := measure(540, -1.75); *report.SteeringCount != 1 || *report.SDLP == 0 || len(report.LeftOut) > 0 {
		t.Errorf("%d steering inputs, an SDLP of %v, and %q", *report.SteeringCount, *report.SDLP, report.LeftOut)
	}
}

func TestADoubtfulSampleIsLeftOut(t *testing.T) {
	for name, c := range map[string]struct {
		mark     tacho.Mark
		faults   string
		distance float64
	}{
		"its mark":          {mark(3, tacho.MarkDoubtful, "speed"), "", 62.5},
		"another channel's": {mark(3, tacho.MarkDoubtful, "brake"), "harsh_braking", 69.25},
		"another moment's":  {mark(2.9, tacho.MarkDoubtful, "speed"), "harsh_braking", 69.25},
	} {
		drive := speeds(0.5, 25, 25, 25, 25, 25, 25, 2)
		drive.Marks = []tacho.Mark{c.mark}
		report := perf.Measure(drive, nil)
		if faultKinds(report) != c.faults || *report.Distance != c.distance || slices.Contains(report.Checked, "collision") {
			t.Errorf("%s: %v m, %v, and %q are checked", name, *report.Distance, report.Faults, report.Checked)
		}
	}
}

func TestTheRealDrivesKeepEverySample(t *testing.T) {
	for _, name := range []string{"rally-60hz", "circuit-9hz", "highway-multirate"} {
		if leftOut := measureFile(t, "drives/"+name+".csv").LeftOut; len(leftOut) > 0 {
			t.Errorf("%s: %q", name, leftOut)
		}
	}
}
