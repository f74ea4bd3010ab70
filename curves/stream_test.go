package curves_test

import (
	"bytes"
	"math/rand/v2"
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

func TestSnapshotsEqualFitsOfThePrefix(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		s := randomSignal(r)
		f := curves.NewFitter(s.ch, tacho.DefaultMaxGap)
		snapshots := map[int]curves.Curve{}
		for from := 0; from < len(s.times); {
			to := min(from+r.IntN(100), len(s.times))
			f.Add(s.times[from:to], s.values[from:to])
			snapshots[to] = f.Snapshot()
			from = to
		}
		// The snapshots are compared last, to show that nothing has changed them.
		for n, snapshot := range snapshots {
			if !bytes.Equal(encode(t, snapshot), encode(t, s.prefix(n).fit())) {
				t.Fatalf("seed %d: the snapshot after %d samples differs from their fit", seed, n)
			}
		}
	}
}
