package sampler

import (
	"math"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// BenchmarkBatcher times one full batch of the standard channels, from its records
// to its compressed form.
func BenchmarkBatcher(b *testing.B) {
	var records []byte
	latest := make([]reading, maxFields)
	for i := range tacho.BatchSize {
		var sample Sample
		for field := range SpeedLimit + 1 {
			sample.Set(field, math.Sin(float64(i)/100+float64(field)))
		}
		records = appendSample(records, 0, tacho.Micros(i)*tacho.Second/60, &sample, Tacho, latest)
	}
	h := header{Session: testkit.Header("a"), Channels: tacho.StandardChannels()}
	batcher, err := newBatcher(h, 0, func([]byte, ending) {})
	testkit.Check(b, err)

	b.ReportAllocs()
	for b.Loop() {
		testkit.Check(b, batcher.add(records))
	}
}

func TestTimesAreRoundedAsPackageTimeRoundsThem(t *testing.T) {
	for d := time.Duration(-2500); d <= 2500; d++ {
		if got, want := micros(d), d.Round(time.Microsecond).Microseconds(); int64(got) != want {
			t.Fatalf("%v gives %d µs, want %d", d, got, want)
		}
	}
}
