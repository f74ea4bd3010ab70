package wire_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func TestNumbersAreWrittenAsEncodingJSONWritesThem(t *testing.T) {
	expect := func(got []byte, v float64) {
		t.Helper()
		want, err := json.Marshal(v)
		testkit.Check(t, err)
		if string(got) != string(want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	values := []float64{0, math.Copysign(0, -1), 1e-6, 9.99e-7, 1e-10, 1e21, 9.99e20, math.MaxFloat64, 5e-324}
	times := []tacho.Micros{-1, 0, 1, 10, tacho.Second, tacho.MaxDuration, 1e15 - 1, 1e15, math.MaxInt64}
	for range 20_000 {
		scale := math.Pow(2, float64(random.IntN(160)-80))
		v := random.NormFloat64() * scale
		values = append(values, v, float64(float32(v)), float64(random.IntN(1<<20)-1<<19)*scale)
		times = append(times, tacho.Micros(random.Int64()>>random.IntN(63)))
	}
	for _, v := range values {
		expect(wire.AppendJSONNumber(nil, v), v)
	}
	for _, at := range times {
		expect(wire.AppendJSONSeconds(nil, at), at.Seconds())
	}
}
