package perf

import (
	"cmp"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r2"

	"github.com/tacho-telemetry/tacho"
)

// Each test here compares a step that saves work with the slow way that defines it.

func eachSeed(check func(seed uint64, random *rand.Rand)) {
	for seed := range uint64(500) {
		check(seed, rand.New(rand.NewPCG(seed, 0)))
	}
}

// randomWalk returns a run at uneven times, whose values move by up to step.
func randomWalk(random *rand.Rand, step int) run {
	r := run{times: []tacho.Micros{0}, values: []float64{0.1}}
	for i := range 200 {
		r.times = append(r.times, r.times[i]+1+tacho.Micros(random.IntN(4)))
		r.values = append(r.values, r.values[i]+float64(random.IntN(2*step+1)-step))
	}
	return r
}

func TestADismissalTakesTheNearestFault(t *testing.T) {
	eachSeed(func(seed uint64, random *rand.Rand) {
		list := faultList{chains: map[faultKey][]faultChain{}}
		var left []Fault
		var now float64
		for n := range 100 {
			if random.IntN(3) > 0 {
				now += float64(random.IntN(4) - int(seed%2)) // with an odd seed, out of order
				fault := Fault{T: now, End: now + float64(random.IntN(3)), Points: float64(n)}
				now = fault.End
				list.add(fault)
				left = append(left, fault)
				continue
			}
			ruling := Ruling{By: float64(random.IntN(2) * random.IntN(150))}
			ruling.T = float64(random.IntN(2*n + 1))
			ruling.End = ruling.T + float64(random.IntN(30))
			nearest := -1
			for i, f := range left {
				if ruling.couldMean(f) && (nearest < 0 || math.Abs(f.T-ruling.T) < math.Abs(left[nearest].T-ruling.T)) {
					nearest = i
				}
			}
			var want Fault
			if nearest >= 0 {
				want = left[nearest]
				left = slices.Delete(left, nearest, nearest+1)
			}
			if got, found := list.dismiss(&ruling); got != want || found != (nearest >= 0) {
				t.Fatalf("seed %d: %+v dismisses %+v, want %+v", seed, ruling, got, want)
			}
		}
	})
}

// turnsSlowly finds the turns as turnFinder's comment defines them.
func turnsSlowly(f turnFinder) []span {
	approachOf := func(i int) float64 {
		first, _ := slices.BinarySearch(f.metres, f.metres[i]-f.rules.TurnWithin)
		return slices.Min(f.degrees[first : i+1])
	}
	var turns []span
	for i := 0; i < len(f.degrees); i++ {
		noticed := i
		for i < len(f.degrees) && f.degrees[i]-approachOf(i) >= f.rules.TurnAngle {
			i++
		}
		if i == noticed {
			continue
		}
		start := noticed
		for f.degrees[start] > approachOf(noticed)+f.rules.TurnStart {
			start--
		}
		end := start
		for f.degrees[end] < slices.Max(f.degrees[noticed:i])-f.rules.TurnStart {
			end++
		}
		if last := len(turns) - 1; last >= 0 && f.times[start] <= turns[last].to {
			turns[last].to = max(turns[last].to, f.times[end])
		} else {
			turns = append(turns, span{f.times[start], f.times[end]})
		}
	}
	return turns
}

func TestTurnsAreAsDefined(t *testing.T) {
	rules := defaultRuleSet()
	count := 0
	eachSeed(func(seed uint64, random *rand.Rand) {
		heading := randomWalk(random, 25)
		finder := turnFinder{rules: &rules, times: heading.times, degrees: heading.values}
		for _, at := range heading.times {
			finder.metres = append(finder.metres, float64(at)*float64(seed%4)/2)
		}
		want := turnsSlowly(finder)
		if got := finder.find(); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %v, want %v", seed, got, want)
		}
		count += len(want)
	})
	if count < 500 {
		t.Errorf("there were only %d turns", count)
	}
}

func TestATripMeterGivesTheArea(t *testing.T) {
	eachSeed(func(seed uint64, random *rand.Rand) {
		speed := randomWalk(random, 3)
		var meter tripMeter
		var w span
		for ; w.to <= speed.to(); w.to += tacho.Micros(random.IntN(8)) {
			if random.IntN(10) == 0 {
				w.from = w.to
			}
			if got, want := meter.metres(&speed, w), (signal{speed}).within(w).area(); got != want {
				t.Fatalf("seed %d: %v in %v, want %v", seed, got, w, want)
			}
		}
	})
}

func TestALookFinderSeesEveryLook(t *testing.T) {
	eachSeed(func(seed uint64, random *rand.Rand) {
		yaw := randomWalk(random, 9)
		finder := lookFinder{sign: 1, angle: 10, searched: -1, latest: -1}
		within := tacho.Micros(seed % 20)
		for to := within; to <= yaw.to(); to += tacho.Micros(random.IntN(15)) {
			want := slices.ContainsFunc(yaw.values[yaw.index(to-within):yaw.index(to)+1], func(degrees float64) bool {
				return math.Remainder(degrees, 360) >= finder.angle
			})
			if got := finder.looked(signal{yaw}, span{to - within, to}); got != want {
				t.Fatalf("seed %d: %v at %d", seed, got, to)
			}
		}
	})
}

func TestArithmeticIsThatOfStoredReports(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the libraries round in other ways here")
	}
	eachSeed(func(seed uint64, random *rand.Rand) {
		values := make([]float64, 1+seed%40, 64) // so that they are aligned, as gonum's order depends on that
		for i := range values {
			values[i] = random.Float64()
		}
		if got, want := sum(values), floats.Sum(values); got != want {
			t.Errorf("the sum of %d values is %v, want %v", len(values), got, want)
		}
		odd := []float64{0, 5e-324, -1e200, math.Inf(-1), math.NaN(), random.Float64(), random.Float64()}
		p := r2.Vec{X: odd[random.IntN(len(odd))], Y: odd[random.IntN(len(odd))]}
		if got, want := norm(p), r2.Norm(p); cmp.Compare(got, want) != 0 {
			t.Errorf("the norm of %v is %v, want %v", p, got, want)
		}
	})
}
