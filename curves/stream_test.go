package curves_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func encode(t testing.TB, c curves.Curve) []byte {
	t.Helper()
	data, err := c.MarshalBinary()
	testkit.Check(t, err)
	return data
}

// prefix returns the first n samples.
func (s signal) prefix(n int) signal { return signal{s.ch, s.times[:n], s.values[:n]} }

// feed adds the samples in calls of a size, and calls after with the count so far.
func (s signal) feed(size int, after func(f *curves.Fitter, added int)) *curves.Fitter {
	f := curves.NewFitter(s.ch, tacho.DefaultMaxGap)
	for from := 0; from < len(s.times); from += size {
		to := min(from+size, len(s.times))
		f.Add(s.times[from:to], s.values[from:to])
		if after != nil {
			after(f, to)
		}
	}
	return f
}

// Stored curves are compared by their bytes, so a change of this digest is a change
// of what a rebuild stores.
func TestCurvesKeepTheirBytes(t *testing.T) {
	const want = "800be24028a23004aa6085892ccf579d284c2f4ef2a8dd48671a65b9cf2bc4cd"
	whole, cut := sha256.New(), sha256.New()
	for seed := range uint64(600) {
		s := portableSignal(rand.New(rand.NewPCG(seed, 3)), 20)
		whole.Write(encode(t, s.fit()))
		cut.Write(encode(t, s.feed(1+int(seed), nil).Finish()))
	}
	if got := fmt.Sprintf("%x", whole.Sum(nil)); got != want {
		t.Errorf("fitted at once, the digest is %s", got)
	}
	if got := fmt.Sprintf("%x", cut.Sum(nil)); got != want {
		t.Errorf("fitted in pieces, the digest is %s", got)
	}
}

func TestSnapshotsEqualFitsOfThePrefix(t *testing.T) {
	const snapshotsOfEach = 4
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 2))
		s := portableSignal(r, 20)
		largest := pick(r, 1, 5, 100, 3000)
		f := curves.NewFitter(s.ch, tacho.DefaultMaxGap)
		snapshots := map[int]curves.Curve{}
		for from := 0; from < len(s.times); {
			to := min(from+r.IntN(largest+1), len(s.times))
			f.Add(s.times[from:to], s.values[from:to])
			if r.IntN(len(s.times)) < snapshotsOfEach*(to-from) {
				snapshots[to] = f.Snapshot()
			}
			from = to
		}
		snapshots[len(s.times)] = f.Finish()

		// The snapshots are compared last, to show that nothing has changed them.
		for n, snapshot := range snapshots {
			if !bytes.Equal(encode(t, snapshot), encode(t, s.prefix(n).fit())) {
				t.Fatalf("seed %d: the curve after %d samples differs from their fit", seed, n)
			}
		}
	}
}

func TestSamplesAfterFinishStartARun(t *testing.T) {
	f := curves.NewFitter(tacho.DefaultChannel(tacho.Brake), tacho.DefaultMaxGap)
	f.Add([]tacho.Micros{0, 10}, []float64{0, 0})
	first := f.Finish()
	f.Add([]tacho.Micros{20, 30}, []float64{0, 1})
	got := fmt.Sprint(first.Runs, f.Finish().Runs)
	if want := "[[{0 0} {10 0}]] [[{0 0} {10 0}] [{20 0} {30 1}]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// zigzag has a corner at every so many samples, and no segment can cut one.
func zigzag(ch tacho.Channel, segment, samples int) signal {
	return evenly(ch, 16667, samples, func(i int) float64 {
		return 1 + math.Abs(math.Remainder(float64(i), float64(2*segment)))*10
	})
}

func TestAFitterHoldsLittleMoreThanItsOpenSegments(t *testing.T) {
	for _, ch := range []tacho.Channel{tacho.DefaultChannel(tacho.Speed), {Name: "exact"}} {
		for _, segment := range []int{3, 20, 300} {
			// A vertex is fixed when the segment after it ends, so two segments are open.
			// Small calls may bring as many samples again before the fit goes on.
			open := 2*segment + 3
			for size, limit := range map[int]int{1: 2*open + 16, 60: 2*open + 16, 3000: open} {
				zigzag(ch, segment, 21_000).feed(size, func(f *curves.Fitter, added int) {
					if held := f.HeldSamples(); held > limit {
						t.Fatalf("%s, segments of %d, calls of %d: holds %d of %d samples, want at most %d",
							ch.Name, segment, size, held, added, limit)
					}
				})
			}
		}
	}
}

func TestSteadyChannelsTakeLittleMemory(t *testing.T) {
	for name, limit := range map[string]int{tacho.SpeedLimit: 4 << 10, tacho.Brake: 1 << 10} {
		s := evenly(tacho.DefaultChannel(name), 16667, 21_000, func(int) float64 { return 0 })
		s.feed(3000, func(f *curves.Fitter, added int) {
			if f.Size() > limit {
				t.Errorf("%s takes %d bytes after %d samples, want at most %d", name, f.Size(), added, limit)
			}
		})
	}
}

func TestTinyCallsCostWhatTheyBring(t *testing.T) {
	const samples = 36_000
	for _, segment := range []int{1, 20, 300, 3000, samples} {
		f := zigzag(tacho.DefaultChannel(tacho.Steering), segment, samples).feed(1, nil)
		if f.Visits() > 3*samples {
			t.Errorf("segments of %d: %d samples were fitted %d times in all", segment, samples, f.Visits())
		}
	}
}

func TestSizeIsWhatTheHeapHolds(t *testing.T) {
	heap := func() int {
		runtime.GC()
		runtime.GC() // the second empties the pools
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	const points = 1000
	s := zigzag(tacho.DefaultChannel(tacho.Steering), 6, 6*points)
	fitters := make([]*curves.Fitter, 500)
	before := heap()
	reported := 0
	for i := range fitters {
		fitters[i] = s.feed(1000, nil)
		reported += fitters[i].Size()
	}
	held := heap() - before
	runtime.KeepAlive(s)
	if held < reported*9/10 || held > reported*11/10 {
		t.Errorf("the fitters report %d bytes, and hold %d", reported, held)
	}
	if size := fitters[0].Size(); size > 6*points {
		t.Errorf("%d points take %d bytes", points, size)
	}
}

// FuzzFit reads each sample as a byte for its time and eight for its value.
func FuzzFit(f *testing.F) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 4))
		var data []byte
		for range 80 {
			data = append(data, byte(r.Uint32()))
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(extremeValue(r)))
		}
		f.Add(data, pick(r, 0, 5e-324, 1e-90, 0.5, 1e200, math.MaxFloat64), byte(seed), byte(r.Uint32()))
	}
	f.Fuzz(func(t *testing.T, data []byte, tolerance float64, kind, callSize byte) {
		kinds := []tacho.Channel{{}, {Rest: true}, {Rest: true, Min: new(0.0), Max: new(1.0)}, {Min: new(-1e308)}, {Angle: true}}
		s := signal{ch: kinds[int(kind)%len(kinds)]}
		s.ch.Name = "x"
		s.ch.Tolerance = tolerance
		if s.ch.Validate() != nil {
			return
		}
		var now tacho.Micros
		for ; len(data) >= 9; data = data[9:] {
			now += tacho.Micros(data[0]%8) << (data[0] / 8 % 20)
			if v := math.Float64frombits(binary.LittleEndian.Uint64(data[1:])); !math.IsInf(v, 0) {
				s.times = append(s.times, now)
				s.values = append(s.values, v)
			}
		}

		c := s.fit()
		// The bound of an angle is on its unwrapped values. Beyond a million degrees, adding
		// whole turns rounds them by more than a Checker allows.
		isVast := func(v float64) bool { return math.Abs(v) > 1e6 }
		if !s.ch.Angle || !slices.ContainsFunc(s.values, isVast) {
			testkit.Check(t, curves.NewChecker(&c).Add(s.times, s.values))
		}
		if !(c.MaxError <= tolerance) {
			t.Errorf("the error is %g, and the tolerance %g", c.MaxError, tolerance)
		}
		if !bytes.Equal(encode(t, s.feed(1+int(callSize), nil).Snapshot()), encode(t, c)) {
			t.Error("cutting the samples changed the curve")
		}
	})
}

func BenchmarkAdd(b *testing.B) {
	drive := testkit.ReadCSV(b, testkit.Shared(b, "drives/rally-60hz.csv"))
	for _, size := range []int{1, 60, 3000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			values := 0
			for b.Loop() {
				for _, col := range drive.Columns {
					values += signal{col.Channel, drive.Times, col.Values}.feed(size, nil).Finish().Samples
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(values), "ns/value")
		})
	}
}
