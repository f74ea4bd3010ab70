package curves_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

type signal struct {
	ch     tacho.Channel
	times  []tacho.Micros
	values []float64
}

func (s signal) fit() curves.Curve { return curves.Fit(s.ch, tacho.DefaultMaxGap, s.times, s.values) }

// runs restates the contract: the samples as the curve must follow them.
func (s signal) runs() (runs []curves.Run) {
	var last curves.Point
	var sent tacho.Micros
	for i, v := range s.values {
		if math.IsNaN(v) {
			continue
		}
		p := curves.Point{T: s.times[i], V: v}
		if runs != nil && p.T <= last.T {
			p.T = last.T + 1
		}
		if runs == nil || s.times[i]-sent > 2*tacho.Second {
			runs = append(runs, nil)
		} else if s.ch.Angle {
			p.V += 360 * math.Round((last.V-v)/360)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], p)
		last, sent = p, s.times[i]
	}
	return runs
}

func valueAt(r curves.Run, t tacho.Micros) float64 {
	i, found := slices.BinarySearchFunc(r, t, func(p curves.Point, t tacho.Micros) int { return int(p.T - t) })
	if found {
		return r[i].V
	}
	a, b := r[i-1], r[i]
	return a.V + (b.V-a.V)/float64(b.T-a.T)*float64(t-a.T)
}

// judge checks every promise of a fit with arithmetic of its own. Two
// polylines are furthest apart at a vertex of one, so that covers all times.
func judge(s signal, c curves.Curve) error {
	want := s.runs()
	if len(c.Runs) != len(want) {
		return fmt.Errorf("%d runs, want %d", len(c.Runs), len(want))
	}
	lo, hi := s.ch.Range()
	outside := func(p curves.Point) bool { return p.V < lo || p.V > hi }
	worst, tol := 0.0, s.ch.Tolerance
	for i, run := range c.Runs {
		samples := want[i]
		if run[0].T != samples[0].T || run[len(run)-1].T != samples[len(samples)-1].T {
			return fmt.Errorf("run %d does not span its samples", i)
		}
		if slices.ContainsFunc(run, outside) && !slices.ContainsFunc(samples, outside) {
			return fmt.Errorf("run %d leaves the range", i)
		}
		for j, p := range run {
			if j > 0 && p.T <= run[j-1].T {
				return fmt.Errorf("time does not rise at %d", p.T)
			}
			worst = max(worst, math.Abs(p.V-valueAt(samples, p.T)))
		}
		for j, p := range samples {
			worst = max(worst, math.Abs(p.V-valueAt(run, p.T)))
			if s.ch.Rest && j > 0 && max(math.Abs(p.V), math.Abs(samples[j-1].V)) <= tol/100 {
				for _, t := range []tacho.Micros{samples[j-1].T, (samples[j-1].T + p.T) / 2, p.T} {
					if v, _ := c.At(t); v != 0 {
						return fmt.Errorf("%g at rest at %d", v, t)
					}
				}
			}
		}
	}
	if !(worst <= tol) || math.Abs(worst-c.MaxError) > 1e-6*tol {
		return fmt.Errorf("worst error %g, reported %g, tolerance %g", worst, c.MaxError, tol)
	}
	return nil
}

func pick[T any](r *rand.Rand, of ...T) T { return of[r.IntN(len(of))] }

// randomSignal strings together pieces of every awkward shape and clock.
func randomSignal(r *rand.Rand) signal {
	s := signal{ch: pick(r,
		tacho.DefaultChannel(tacho.Steering), tacho.DefaultChannel(tacho.Brake), tacho.DefaultChannel(tacho.Speed),
		tacho.DefaultChannel(tacho.HeadYaw), tacho.DefaultChannel(tacho.PositionX),
		tacho.Channel{Name: "exact", Rest: true}, tacho.Channel{Name: "fine", Tolerance: 1e-5},
		tacho.Channel{Name: "narrow", Tolerance: 3, Min: new(0.1), Max: new(0.3)},
	)}
	unit, clamp := max(s.ch.Tolerance, 1e-5), r.IntN(4) > 0
	lo, hi := s.ch.Range()
	t, v := tacho.Micros(r.Int64N(int64(tacho.MaxDuration/2))), pick(r, 0, 0, 179, 4000.5)
	for range 1 + r.IntN(10) {
		size := unit * pick(r, 0.005, 0.5, 1, 2, 10, 300, 5000)
		base, slope := v, size*pick(r, 1, -1, r.NormFloat64())
		shape := pick(r,
			func(int) float64 { return base },
			func(int) float64 { return base + slope },
			func(i int) float64 { return base + slope*float64(i) },
			func(i int) float64 { return base + size*float64(i%2) },
			func(i int) float64 { return base + size*math.Sin(float64(i)/7) },
			func(int) float64 { return base + size*r.NormFloat64() },
			func(int) float64 { return v + size*r.NormFloat64() },
			func(int) float64 { return 0 },
			func(int) float64 { return unit / 90 * r.Float64() },
		)
		step := pick(r,
			func() tacho.Micros { return 16667 },
			func() tacho.Micros { return 1 },
			func() tacho.Micros { return tacho.Micros(r.IntN(4)) },
			func() tacho.Micros { return tacho.Micros(r.IntN(200_000)) },
			func() tacho.Micros { return pick[tacho.Micros](r, 1, 16667, 2_000_000, 2_000_001) },
		)
		missing := pick(r, 0, 0, 0.5)
		for i := range pick(r, 1, 2, 3, 20, 150) {
			t, v = t+step(), shape(i)
			if s.ch.Angle {
				v = math.Remainder(v, 360)
			} else if clamp {
				v = min(max(v, lo), hi)
			}
			s.times, s.values = append(s.times, t), append(s.values, v)
			if r.Float64() < missing {
				s.values[len(s.values)-1] = math.NaN()
			}
		}
	}
	return s
}

func TestBoundHoldsOnEveryShape(t *testing.T) {
	for seed := range uint64(10_000) {
		r := rand.New(rand.NewPCG(seed, 0))
		s := randomSignal(r)
		c := s.fit()
		if err := judge(s, c); err != nil {
			t.Fatalf("seed %d, %s: %v", seed, s.ch.Name, err)
		}

		var stored curves.Curve
		data, err := c.MarshalBinary()
		testkit.Check(t, err)
		testkit.Check(t, stored.UnmarshalBinary(data))
		if !reflect.DeepEqual(stored, c) {
			t.Fatalf("seed %d: storing changed the curve", seed)
		}

		f, k := curves.NewFitter(s.ch, tacho.DefaultMaxGap), curves.NewChecker(&c)
		for i := 0; i < len(s.times); {
			j := min(i+r.IntN(40), len(s.times))
			f.Add(s.times[i:j], s.values[i:j])
			testkit.Check(t, k.Add(s.times[i:j], s.values[i:j]))
			i = j
		}
		testkit.Check(t, k.Finish())
		if !reflect.DeepEqual(f.Finish(), c) {
			t.Fatalf("seed %d: cutting the samples changed the curve", seed)
		}
	}
}

func evenly(ch tacho.Channel, step tacho.Micros, n int, value func(i int) float64) signal {
	s := signal{ch: ch}
	for i := range n {
		s.times, s.values = append(s.times, tacho.Micros(i)*step), append(s.values, value(i))
	}
	return s
}

func TestFewestPoints(t *testing.T) {
	steering, brake := tacho.DefaultChannel(tacho.Steering), tacho.DefaultChannel(tacho.Brake)
	for name, c := range map[string]struct {
		signal
		points int
	}{
		"one sample":                 {evenly(steering, 1, 1, func(int) float64 { return 3 }), 1},
		"constant":                   {evenly(steering, 16667, 500, func(int) float64 { return 3 }), 2},
		"steep line, 1 µs apart":     {evenly(steering, 1, 500, func(i int) float64 { return 10 * float64(i) }), 2},
		"noise inside the tolerance": {evenly(steering, 16667, 500, func(i int) float64 { return 0.9 * float64(i%2) }), 2},
		"a corner":                   {evenly(steering, 16667, 500, func(i int) float64 { return math.Abs(float64(i - 200)) }), 3},
		"a step":                     {evenly(steering, 16667, 500, func(i int) float64 { return float64(i / 250 * 90) }), 4},
		"a step in 1 µs":             {evenly(steering, 1, 500, func(i int) float64 { return float64(i / 250 * 90) }), 4},
		"rest, press, rest":          {evenly(brake, 16667, 500, func(i int) float64 { return max(0, 1-math.Abs(float64(i-200))/50) }), 5},
		"a head that spins":          {evenly(tacho.DefaultChannel(tacho.HeadYaw), 16667, 500, func(i int) float64 { return math.Remainder(float64(7*i), 360) }), 2},
		// A chord strays from y = x²/2 by w²/8, so the best covers w = 4·√e.
		"a parabola": {evenly(steering, 16667, 2801, func(i int) float64 { return float64(i*i) / 2e4 }), 11},
	} {
		got := c.fit()
		if err := judge(c.signal, got); err != nil || got.Len() != c.points {
			t.Errorf("%s: %d points, want %d; %v", name, got.Len(), c.points, err)
		}
	}
}

func TestLongerThanOneStretch(t *testing.T) {
	// A rest starts at each place around the joint between two stretches.
	for rest := 1<<16 - 3; rest < 1<<16+3; rest++ {
		s := evenly(tacho.DefaultChannel(tacho.Speed), 16667, 140_000, func(i int) float64 {
			if i >= rest && i < rest+2 {
				return 0.0004
			}
			return 2 + math.Sin(float64(i)/50)
		})
		testkit.Check(t, judge(s, s.fit()))
	}
}

func TestExtremeValuesKeepTheBound(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 1))
		ch := tacho.Channel{Name: "x", Tolerance: pick(r, 0, 5e-324, 1e-90, 0.5, 1e200, math.MaxFloat64)}
		s := evenly(ch, 100, 30, func(int) float64 {
			return pick(r, 0, 5e-324, 1, 1e17, 1e300, math.MaxFloat64) * pick(r, 1, -1, r.Float64())
		})
		c := s.fit()
		_, err := c.MarshalBinary()
		testkit.Check(t, err)
		if err := curves.NewChecker(&c).Add(s.times, s.values); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestAtInventsNothing(t *testing.T) {
	c := signal{tacho.DefaultChannel(tacho.HeadYaw), []tacho.Micros{10, 30, 3_000_000}, []float64{170, -170, 5}}.fit()
	for at, want := range map[tacho.Micros]float64{10: 170, 15: 175, 20: -180, 30: -170, 3_000_000: 5} {
		if got, ok := c.At(at); !ok || got != want {
			t.Errorf("At(%d) = %v, %v; want %v", at, got, ok, want)
		}
	}
	for _, at := range []tacho.Micros{9, 31, 2_999_999, 3_000_001} {
		if got, ok := c.At(at); ok {
			t.Errorf("At(%d) = %v, want no value", at, got)
		}
	}
}

func TestCheckerFindsAWrongCurve(t *testing.T) {
	s := evenly(tacho.DefaultChannel(tacho.Speed), 100, 10, func(int) float64 { return 4 })
	c := s.fit()
	if curves.NewChecker(&c).Add([]tacho.Micros{50}, []float64{4.06}) == nil {
		t.Error("a sample beyond the tolerance passed")
	}
	if curves.NewChecker(&c).Add([]tacho.Micros{901}, []float64{4}) == nil {
		t.Error("a sample past the end passed")
	}
	if curves.NewChecker(&c).Finish() == nil {
		t.Error("missing samples passed")
	}
}

func TestRealDrives(t *testing.T) {
	for name, limit := range map[string]int{"rally-60hz": 11_890, "circuit-9hz": 13_790, "highway-multirate": 321} {
		t.Run(name, func(t *testing.T) {
			b := testkit.ReadCSV(t, testkit.Shared(t, "drives/"+name+".csv"))
			points, size := 0, 0
			for _, col := range b.Columns {
				s := signal{col.Channel, b.Times, col.Values}
				c := s.fit()
				testkit.Check(t, judge(s, c))
				data, err := c.MarshalBinary()
				testkit.Check(t, err)
				points, size = points+c.Len(), size+len(data)
			}
			t.Logf("%d points in %d bytes", points, size)
			if points > limit {
				t.Errorf("%d points, want at most %d", points, limit)
			}
		})
	}
}

func BenchmarkFit(b *testing.B) {
	for _, name := range []string{"rally-60hz", "circuit-9hz", "highway-multirate"} {
		b.Run(name, func(b *testing.B) {
			drive, values := testkit.ReadCSV(b, testkit.Shared(b, "drives/"+name+".csv")), 0
			for b.Loop() {
				for _, col := range drive.Columns {
					values += curves.Fit(col.Channel, tacho.DefaultMaxGap, drive.Times, col.Values).Samples
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(values), "ns/value")
		})
	}
}

func Example() {
	times := []tacho.Micros{0, 100_000, 200_000, 300_000, 400_000, 500_000}
	brake := []float64{0, 0, 0, 0.25, 0.5, 0.75}
	c := curves.Fit(tacho.DefaultChannel(tacho.Brake), tacho.DefaultMaxGap, times, brake)
	fmt.Println(c.Runs)
	fmt.Println(c.At(350_000))
	// Output:
	// [[{0 0} {200000 0} {500000 0.75}]]
	// 0.375 true
}
