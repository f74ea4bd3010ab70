//go:build outside

package pages_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// This file tests comparing by place. Times are in seconds, and lengths in metres.

// trip is a generated drive: where the car is at each time. A position of NaN is a gap.
type trip struct {
	seconds float64
	at      func(t float64) (x, y float64)
}

// cruise is the speed of most trips, in metres a second.
const cruise = 10

// waypoint is where a car is at a time.
type waypoint struct{ t, x, y float64 }

// through returns a trip that goes straight from each waypoint to the next.
func through(points ...waypoint) trip {
	return trip{points[len(points)-1].t, func(t float64) (x, y float64) {
		i := max(slices.IndexFunc(points, func(p waypoint) bool { return p.t >= t }), 1)
		from, to := points[i-1], points[i]
		share := (t - from.t) / (to.t - from.t)
		return from.x + share*(to.x-from.x), from.y + share*(to.y-from.y)
	}}
}

// ring returns some laps of 500 m, which begin some way ahead of the line and are driven some way outside it.
func ring(laps, ahead, outside float64) trip {
	const radius = 500 / (2 * math.Pi)
	return trip{laps * 500 / cruise, func(t float64) (x, y float64) {
		sin, cos := math.Sincos((ahead + cruise*t) / radius)
		return (radius + outside) * sin, radius - (radius+outside)*cos
	}}
}

// eight returns laps of a figure of eight, which crosses itself at a shallow angle. A lap takes 100 s.
func eight(laps, secondsAhead float64) trip {
	return trip{laps * 100, func(t float64) (x, y float64) {
		angle := 2 * math.Pi * (t + secondsAhead) / 100
		return 200 * math.Sin(angle), 40 * math.Sin(2*angle)
	}}
}

// then returns one trip followed by another.
func (a trip) then(b trip) trip {
	return trip{a.seconds + b.seconds, func(t float64) (x, y float64) {
		if t <= a.seconds {
			return a.at(t)
		}
		return b.at(t - a.seconds)
	}}
}

// slower returns a trip that takes some times as long.
func (a trip) slower(factor float64) trip {
	return trip{a.seconds * factor, func(t float64) (x, y float64) { return a.at(t / factor) }}
}

// shifted returns a trip that is moved between two times.
func (a trip) shifted(from, to float64, by func(t float64) float64) trip {
	return trip{a.seconds, func(t float64) (x, y float64) {
		x, y = a.at(t)
		if t > from && t < to {
			return x + by(t), y + by(t+1)
		}
		return x, y
	}}
}

// drive returns the trip's positions, sampled four times a second, as a script that makes what alignByPlace reads.
func (a trip) drive(t *testing.T) string {
	type run struct {
		Points [][2]float64 `json:"control_points"`
	}
	runs := [2][]run{{{}}, {{}}}
	for at := 0.0; at <= a.seconds; at += 0.25 {
		x, y := a.at(at)
		for axis, value := range []float64{x, y} {
			last := &runs[axis][len(runs[axis])-1]
			if math.IsNaN(value) {
				runs[axis] = append(runs[axis], run{Points: [][2]float64{}})
			} else {
				last.Points = append(last.Points, [2]float64{at, math.Round(value*1000) / 1000})
			}
		}
	}
	curves, err := json.Marshal([]map[string]any{
		{"channel": tacho.PositionX, "runs": runs[0]},
		{"channel": tacho.PositionY, "runs": runs[1]},
	})
	testkit.Check(t, err)
	return fmt.Sprintf("Object.assign(new Track(%s), {duration: %v})", curves, a.seconds)
}

// span says what the other drive's time is between two times of the first. NaN says that it does not pass there.
type span struct {
	from, to  float64
	otherTime func(t float64) float64
}

func gains(from, to, seconds float64) span {
	return span{from, to, func(t float64) float64 { return t + seconds }}
}

func apart(from, to float64) span { return gains(from, to, math.NaN()) }

func waitsAt(from, to, otherTime float64) span {
	return span{from, to, func(float64) float64 { return otherTime }}
}

func scaled(from, to, factor float64) span {
	return span{from, to, func(t float64) float64 { return t * factor }}
}

// checkAlignment aligns two drives, each given as a script, and checks 100 moments of each span to a tenth of a second.
func (b *tab) checkAlignment(name, own, other string, spans []span) {
	b.t.Helper()
	var times, want []float64
	for _, s := range spans {
		for i := range 100 {
			at := s.from + (s.to-s.from)*float64(i)/99
			times = append(times, at)
			want = append(want, s.otherTime(at))
		}
	}
	asked, err := json.Marshal(times)
	testkit.Check(b.t, err)
	answer := b.eval(fmt.Sprintf(`(async () => {
		const {alignByPlace} = await import("/static/align.js");
		const {Track} = await import("/static/track.js");
		const {Drive} = await import("/static/drive.js");
		const {otherTime} = alignByPlace(%s, %s);
		const goesBack = otherTime.points.some((point, i) => point.value < otherTime.points[i - 1]?.value);
		return JSON.stringify({goesBack, times: %s.map((t) => otherTime.at(t) ?? null)});
	})()`, own, other, asked))
	var got struct {
		GoesBack bool
		Times    []*float64
	}
	testkit.Check(b.t, json.Unmarshal([]byte(answer), &got))
	if got.GoesBack {
		b.t.Errorf("%s: the other drive's time goes back", name)
	}
	for i, at := range times {
		otherTime := math.NaN()
		if got.Times[i] != nil {
			otherTime = *got.Times[i]
		}
		if math.IsNaN(otherTime) != math.IsNaN(want[i]) || math.Abs(otherTime-want[i]) > 0.1 {
			b.t.Errorf("%s: at %.2f s the other drive is at %.2f s, want %.2f s", name, at, otherTime, want[i])
			return
		}
	}
}

// pairing is two trips, with what to expect of them in either order.
type pairing struct {
	name           string
	a, b           trip
	aFirst, bFirst []span
}

func lapPairings() []pairing {
	exit := func(seconds float64) trip { return through(waypoint{}, waypoint{seconds, 0, -cruise * seconds}) }
	offTrack := ring(4, 0, 0).shifted(20, 26, func(float64) float64 { return 300 })
	return []pairing{
		{"40 m ahead", ring(3, 0, 0), ring(3, 40, 0),
			[]span{apart(0, 3.8), gains(4.1, 150, -4)}, []span{gains(0, 145.9, 4), apart(146.2, 150)}},
		{"40 m ahead for one lap", ring(1, 0, 0), ring(1, 40, 0),
			[]span{apart(0, 3.8), gains(4.1, 50, -4)}, []span{gains(0, 45.9, 4), apart(46.2, 50)}},
		{"200 m ahead with laps to spare", ring(2, 0, 0), ring(5, 200, 0),
			[]span{apart(0, 19.8), gains(20.1, 100, -20)}, []span{gains(0, 79.9, 20), apart(80.2, 250)}},
		{"a later lap is nearer", ring(1, 0, 0), ring(1, 0, 4).then(ring(2, 0, 0)),
			[]span{gains(0, 49, 0)}, []span{gains(0, 49, 0), apart(51, 150)}},
		{"off the track on the first lap", ring(1, 0, 0), offTrack,
			[]span{gains(0, 19.5, 0), apart(21, 25), gains(26.5, 50, 0)}, []span{gains(0, 19.5, 0), apart(21, 25), gains(26.5, 49, 0)}},
		{"spare laps and a short way home", ring(2, 0, 0).then(exit(20)), ring(4, 0, 0).then(exit(20)),
			[]span{gains(0, 99, 0), gains(103, 120, 100)}, []span{gains(0, 99, 0), apart(104, 196), gains(203, 220, -100)}},
		{"spare laps and a long way home", ring(2, 0, 0).then(exit(300)), ring(3, 0, 0).then(exit(300)),
			[]span{gains(0, 99, 0), gains(103, 400, 50)}, []span{gains(0, 99, 0), apart(104, 146), gains(153, 450, -50)}},
		{"slower in the next lane", ring(6, 0, 0), ring(6, 0, 3.5).slower(1.5),
			[]span{scaled(0, 300, 1.5)}, []span{scaled(0, 450, 1/1.5)}},
		{"crossings", eight(3, 0), eight(3, 7), []span{gains(7.1, 300, -7)}, []span{gains(0, 292.9, 7)}},
	}
}

func roadPairings() []pairing {
	straight := through(waypoint{}, waypoint{100, 1000, 0})
	reversing := func(metres float64) trip {
		back := 500 - metres
		return through(waypoint{}, waypoint{50, 500, 0}, waypoint{70, back, 0}, waypoint{80, 500, 0}, waypoint{130, 1000, 0})
	}
	waiting := func(seconds float64) trip {
		return through(waypoint{}, waypoint{50, 500, 0}, waypoint{50 + seconds, 500, 0}, waypoint{100 + seconds, 1000, 0})
	}
	detour := through(waypoint{}, waypoint{30, 300, 0}, waypoint{230, 300, 2000}, waypoint{260, 600, 2000},
		waypoint{460, 600, 0}, waypoint{500, 1000, 0})
	jitter := func(t float64) float64 { return 0.1 * math.Sin(37*t) }
	gap := straight.shifted(40, 60, func(float64) float64 { return math.NaN() })
	return []pairing{
		{"reversing a little", straight, reversing(15),
			[]span{gains(0, 49.5, 0), gains(51, 100, 30)}, []span{gains(0, 49.5, 0), waitsAt(51, 79, 50), gains(81, 130, -30)}},
		{"reversing far", straight, reversing(100),
			[]span{gains(0, 49.5, 0), gains(51, 100, 30)}, []span{gains(0, 49.5, 0), apart(56, 77), gains(81, 130, -30)}},
		{"both reversing", reversing(15), reversing(15).slower(2), []span{scaled(0, 48, 2), scaled(72, 130, 2)},
			[]span{scaled(0, 98, 0.5), scaled(144, 260, 0.5)}},
		{"reversing alike", reversing(15), reversing(15), []span{gains(0, 130, 0)}, nil},
		{"a detour", straight, detour,
			[]span{gains(0, 29.5, 0), apart(33, 57), gains(60.5, 100, 400)},
			[]span{gains(0, 29.5, 0), apart(33, 457), gains(460.5, 500, -400)}},
		{"a standstill", straight, waiting(600).shifted(51, 649, jitter),
			[]span{gains(0, 49.8, 0), gains(50.2, 100, 600)},
			[]span{gains(0, 50, 0), waitsAt(50, 650, 50), gains(650, 700, -600)}},
		{"two standstills", waiting(10), waiting(30),
			[]span{gains(0, 59.9, 0), gains(60.2, 110, 20)}, []span{gains(0, 60, 0), waitsAt(60, 80, 60), gains(80, 130, -20)}},
		{"a gap", straight, gap,
			[]span{gains(0, 39.8, 0), apart(40.3, 59.7), gains(60.2, 100, 0)},
			[]span{gains(0, 40, 0), apart(40.1, 59.9), gains(60, 100, 0)}},
		{"only the last part", straight, through(waypoint{0, 900, 0}, waypoint{10, 1000, 0}),
			[]span{apart(0, 89.8), gains(90.1, 100, -90)}, []span{gains(0, 10, 90)}},
		{"the other way", straight, through(waypoint{0, 1000, 3}, waypoint{100, 0, 3}), []span{apart(0, 100)}, []span{apart(0, 100)}},
		{"parked", straight, through(waypoint{}, waypoint{t: 10}), []span{apart(0, 100)}, []span{apart(0, 10)}},
	}
}

func TestRoutesAreAlignedAsWholes(t *testing.T) {
	b := newSite(t).browse(t)
	b.open("/")
	for _, p := range slices.Concat(lapPairings(), roadPairings()) {
		b.checkAlignment(p.name, p.a.drive(t), p.b.drive(t), p.aFirst)
		if p.bFirst != nil {
			b.checkAlignment(p.name+", swapped", p.b.drive(t), p.a.drive(t), p.bFirst)
		}
	}

	// These last three hours, and have 216 laps.
	long, ahead := ring(216, 0, 0).drive(t), ring(216, 40, 2).slower(1.01).drive(t)
	lap := span{4.5, 10_799, func(t float64) float64 { return (t - 4) * 1.01 }}
	b.checkAlignment("hours of laps", long, ahead, []span{lap})

	const withSpeed = `Object.assign(new Track([{channel: "speed", runs: [{control_points: [[0, %[1]d], [60, %[1]d]]}]}]), {duration: 60})`
	b.checkAlignment("no positions", fmt.Sprintf(withSpeed, 20), fmt.Sprintf(withSpeed, 10), []span{scaled(0, 29.9, 2), apart(30.2, 60)})
}

// batch returns the trip as a drive to send.
func (a trip) batch(id string) *tacho.Batch {
	x := tacho.Column{Channel: tacho.DefaultChannel(tacho.PositionX)}
	y := tacho.Column{Channel: tacho.DefaultChannel(tacho.PositionY)}
	drive := &tacho.Batch{Session: testkit.Header(id)}
	for at := 0.0; at <= a.seconds; at += 0.125 {
		east, north := a.at(at)
		drive.Times = append(drive.Times, tacho.FromSeconds(at))
		x.Values = append(x.Values, east)
		y.Values = append(y.Values, north)
	}
	drive.Columns = []tacho.Column{x, y}
	return drive
}

// saysThroughout checks what a comparison says of the time gained, at 40 moments between two times.
func (b *tab) saysThroughout(own, other string, from, to float64, want string) {
	b.t.Helper()
	b.openReplay("/sessions/" + own + "/replay?align=place&with=" + other)
	b.is(fmt.Sprintf(`[...new Set(Array.from({length: 40}, (_, i) => {
		Object.assign($("#scrub"), {value: %v + %v * i / 39}).dispatchEvent(new Event("input"));
		return $("#gain").textContent;
	}))]`, from, to-from), "The first drive has "+want+" here.")
}

func TestACarThatStartsAheadOnARingStaysAhead(t *testing.T) {
	s := newSite(t)
	s.Send(t, ring(3, 0, 0).batch("behind"))
	s.Send(t, ring(3, 40, 0).batch("ahead"))
	b := s.browse(t)
	b.saysThroughout("behind", "ahead", 4.2, 150, "lost 4.0 s")
	b.saysThroughout("ahead", "behind", 0, 145.8, "gained 4.0 s")
}

func TestARealCircuitIsComparedLapByLap(t *testing.T) {
	path := testkit.Shared(t, "drives/circuit-9hz.csv")
	whole := testkit.ReadCSV(t, path)
	whole.Session.ID = "whole"
	whole.Events = nil

	const cutAt = 6.938
	cut := testkit.ReadCSV(t, path)
	cut.Session.ID = "cut"
	cut.Events = nil
	first := slices.Index(cut.Times, tacho.FromSeconds(cutAt))
	cut.Times = cut.Times[first:]
	for i := range cut.Times {
		cut.Times[i] -= tacho.FromSeconds(cutAt)
	}
	for i := range cut.Columns {
		cut.Columns[i].Values = cut.Columns[i].Values[first:]
	}

	s := newSite(t)
	s.Send(t, whole)
	s.Send(t, cut)
	b := s.browse(t)
	b.saysThroughout("whole", "cut", 7.1, 479, "lost 6.9 s")
	b.checkAlignment("whole", `await Drive.load("whole")`, `await Drive.load("cut")`, []span{apart(0, 6.9), gains(7.1, 479, -cutAt)})
	b.checkAlignment("cut", `await Drive.load("cut")`, `await Drive.load("whole")`, []span{gains(0, 472, cutAt)})
}
