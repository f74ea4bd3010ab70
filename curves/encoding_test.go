package curves_test

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestDamageIsRefused(t *testing.T) {
	c := evenly(tacho.DefaultChannel(tacho.Steering), 16667, 100, func(i int) float64 { return 30 * math.Sin(float64(i)/5) }).fit()
	data, err := c.MarshalBinary()
	testkit.Check(t, err)
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 0x10
		if c.UnmarshalBinary(flipped) == nil || c.UnmarshalBinary(data[:i]) == nil {
			t.Fatalf("damage at byte %d passed", i)
		}
	}
	data[4] = 3
	if err := c.UnmarshalBinary(data); err == nil || !strings.Contains(err.Error(), "version 3") {
		t.Errorf("a newer version gave %v", err)
	}
}

func FuzzUnmarshal(f *testing.F) {
	for seed := range uint64(20) {
		c := randomSignal(rand.New(rand.NewPCG(seed, 0))).fit()
		data, err := c.MarshalBinary()
		testkit.Check(f, err)
		f.Add(data[:len(data)-4])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var c curves.Curve
		sum := crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli))
		if c.UnmarshalBinary(binary.LittleEndian.AppendUint32(slices.Clip(body), sum)) != nil {
			return
		}
		_, err := c.MarshalBinary()
		testkit.Check(t, err)
		for _, run := range c.Runs {
			if _, ok := c.At(run[0].T); !ok {
				t.Fatal("no value at a control point")
			}
		}
	})
}
