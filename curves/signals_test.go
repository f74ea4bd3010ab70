package curves_test

import (
	"math"
	"math/rand/v2"

	"github.com/tacho-telemetry/tacho"
)

// portableSignal strings together pieces of every shape, of which one in longEvery is
// thousands of samples long. Its arithmetic gives the same bits on every processor.
func portableSignal(r *rand.Rand, longEvery int) signal {
	s := signal{ch: pick(r,
		tacho.DefaultChannel(tacho.Steering),
		tacho.DefaultChannel(tacho.Brake),
		tacho.DefaultChannel(tacho.Speed),
		tacho.DefaultChannel(tacho.HeadYaw),
		tacho.DefaultChannel(tacho.PositionX),
		tacho.Channel{Name: "exact"},
		tacho.Channel{Name: "exact_rest", Rest: true},
		tacho.Channel{Name: "exact_angle", Angle: true},
		tacho.Channel{Name: "fine", Tolerance: 1e-5},
		tacho.Channel{Name: "narrow", Tolerance: 3, Min: new(0.1), Max: new(0.3)},
	)}
	lo, hi := s.ch.Range()
	clamp := r.IntN(4) > 0
	single := r.IntN(3) == 0
	t := tacho.Micros(r.Int64N(int64(tacho.MaxDuration / 2)))
	v := pick(r, 0, 0, 179, 4000.5)
	for range 1 + r.IntN(8) {
		shape := portableShape(r, max(s.ch.Tolerance, 1e-5), v)
		step := portableClock(r)
		missing := pick(r, 0, 0, 0.5)
		length := pick(r, 1, 2, 3, 20, 150)
		if r.IntN(longEvery) == 0 {
			length = pick(r, 1000, 8189+r.IntN(6), 12_000)
		}
		for i := range length {
			t += step()
			v = shape(float64(i))
			if s.ch.Angle {
				v = math.Remainder(v, 360)
			} else if clamp {
				v = min(max(v, lo), hi)
			}
			sample := v
			if single {
				sample = float64(float32(v))
			}
			if r.Float64() < missing {
				sample = math.NaN()
			}
			s.times = append(s.times, t)
			s.values = append(s.values, sample)
		}
	}
	return s
}

// portableShape returns the value of each sample of a piece that starts near base.
func portableShape(r *rand.Rand, tolerance, base float64) func(i float64) float64 {
	size := float64(tolerance * pick(r, 0.005, 0.5, 0.99, 1, 2, 10, 300, 5000) * pick(r, 1.0, -1))
	period := pick(r, 2.0, 9, 70, 3000)
	offset := func(by float64) float64 { return base + float64(size*by) }
	noise := func() float64 { return float64(r.IntN(2001)-1000) / 1000 }
	var walked, speed float64
	return pick(r,
		func(float64) float64 { return base },
		func(float64) float64 { return offset(1) },
		func(float64) float64 { return 0 },
		func(float64) float64 { return tolerance / 90 * noise() },
		func(float64) float64 { return offset(noise()) },
		func(i float64) float64 { return offset(i / period) },
		func(i float64) float64 { return offset(math.Floor(i / period)) },
		func(i float64) float64 { return offset(math.Abs(math.Remainder(i, period))) },
		func(i float64) float64 { return offset(i * i / (period * period)) },
		func(float64) float64 {
			walked += noise()
			return offset(walked)
		},
		func(float64) float64 {
			speed += noise() / period
			walked += speed
			return offset(walked)
		},
	)
}

// portableClock returns the time from each sample of a piece to the next.
func portableClock(r *rand.Rand) func() tacho.Micros {
	return pick(r,
		func() tacho.Micros { return 16667 },
		func() tacho.Micros { return 16000 + tacho.Micros(r.IntN(1000)) },
		func() tacho.Micros { return 1 },
		func() tacho.Micros { return tacho.Micros(r.IntN(4)) },
		func() tacho.Micros { return tacho.Micros(r.IntN(200_000)) },
		func() tacho.Micros { return pick[tacho.Micros](r, 1, 16667, 2_000_000, 2_000_001) },
	)
}

// extremeValue returns a finite value from the ends of what a double can hold.
func extremeValue(r *rand.Rand) float64 {
	size := pick(r, 0, 5e-324, 1e-308, 1, 1e17, 1e300, 1e308, math.MaxFloat64)
	return size * pick(r, 1, -1, r.Float64())
}
