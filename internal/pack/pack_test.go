package pack_test

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/pack"
)

func roundTrip(t *testing.T, values []float64) []byte {
	t.Helper()
	data := pack.Append([]byte{7}, values)[1:]
	got, err := pack.Read([]float64{1}, data, len(values)+1)
	if err != nil || !slices.EqualFunc(got[1:], values, func(a, b float64) bool {
		return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
	}) {
		t.Fatalf("%v came back as %v, %v", values, got, err)
	}
	return data
}

func TestEveryBitComesBack(t *testing.T) {
	odd := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), 5e-324, math.MaxFloat64, math.MaxFloat32, 1e-40, 1 << 53, 1<<50 - 1, 1e22, 1e-22, 0.1}
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 1))
		values, v, scale, kind := make([]float64, r.IntN(70)), 0.0, math.Pow10(r.IntN(12)), 0
		for i := range values {
			if v += r.NormFloat64(); i == 0 || r.IntN(20) == 0 {
				kind = r.IntN(6)
			}
			values[i] = []float64{v, float64(float32(v)), math.Round(v*scale) / scale, math.Round(v * scale), math.Float64frombits(r.Uint64()), odd[r.IntN(len(odd))] * float64(1-2*r.IntN(2))}[kind]
		}
		data := roundTrip(t, values)
		if _, err := pack.Read(nil, data[:r.IntN(len(data))], 100); !errors.Is(err, pack.ErrMalformed) {
			t.Fatalf("seed %d: a part gives %v", seed, err)
		} else if _, err := pack.Read(nil, data, len(values)-1); len(values) > 0 && !errors.Is(err, pack.ErrTooLong) {
			t.Fatalf("seed %d: over the limit gives %v", seed, err)
		}
	}
}

func TestSmoothColumnsTakeFewBits(t *testing.T) {
	for name, c := range map[string]struct {
		value func(i float64) float64
		bits  int
	}{
		"a clock":  {func(i float64) float64 { return math.Round(i * 1e6 / 60) }, 4},
		"float32":  {func(i float64) float64 { return float64(float32(3000 + 100*math.Sin(i/300))) }, 6},
		"decimals": {func(i float64) float64 { return math.Round(1e5*math.Sin(i/300)) / 1e3 }, 5},
		"at rest":  {func(float64) float64 { return 0 }, 2},
	} {
		values := make([]float64, 3000)
		for i := range values {
			values[i] = c.value(float64(i))
		}
		if size := len(roundTrip(t, values)); 8*size > c.bits*len(values) {
			t.Errorf("%s takes %d bytes", name, size)
		}
	}
}

// Worked out by hand from docs/formats.md: 3 values, a bitmap of 101, and one
// block of one decimal place, whose second differences are 1 and 1, in 2 bits each.
func TestTheLayout(t *testing.T) {
	if got := hex.EncodeToString(roundTrip(t, []float64{0.1, math.NaN(), 0.3})); got != "03010501820a" {
		t.Error(got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(pack.Append(nil, []float64{0.1, math.NaN(), 0.3}))
	f.Add(pack.Append(nil, []float64{math.Pi, 2}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if values, err := pack.Read(nil, data, 1000); err == nil {
			roundTrip(t, values)
		}
		var values []float64
		for ; len(data) >= 8; data = data[8:] {
			values = append(values, math.Float64frombits(binary.LittleEndian.Uint64(data)))
		}
		roundTrip(t, values)
	})
}
