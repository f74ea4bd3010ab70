package wire_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func inflated(t *testing.T, m wire.Message) []byte {
	body, err := zstd.DecodeTo(nil, m.Body)
	testkit.Check(t, err)
	return body
}

func TestPackingKeepsEverySampleAndUnknownField(t *testing.T) {
	plain := encode(t, testkit.Scene("a", 3000, 1))
	want, unknown := plain.Body, protowire.AppendString(protowire.AppendTag(nil, 99, protowire.BytesType), string(bytes.Repeat([]byte("later"), 40)))
	plain.Body = append(bytes.Clone(plain.Body), unknown...)
	packed := plain.Compressed()
	if body := inflated(t, packed); len(body) > len(want)/2 || !bytes.HasSuffix(body, unknown) || !bytes.Equal(encode(t, decode(t, packed)).Body, want) {
		t.Errorf("%d bytes became %d, or something was lost", len(want), len(body))
	}
	if !bytes.Equal(packed.Compressed().Body, packed.Body) {
		t.Error("packing it again changed it")
	}
}

func TestPackingNeverGrowsAMessage(t *testing.T) {
	b, r := testkit.Drive("a", 1000, 1), rand.New(rand.NewPCG(1, 1))
	for range 40 {
		c := b.Columns[0]
		c.Name, c.Values = c.Name+string(rune('a'+len(b.Columns)%26))+string(rune('a'+len(b.Columns)/26)), nil
		for range b.Times {
			c.Values = append(c.Values, math.Float64frombits(r.Uint64()&^(1<<52)))
		}
		b.Columns = append(b.Columns, c)
	}
	b.Columns = b.Columns[4:]
	if plain := encode(t, b); len(inflated(t, plain.Compressed())) > len(plain.Body) {
		t.Error("noise grew")
	}
}

func TestEncodeCompressedGivesWhatTheTwoStepsGive(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for seed := range uint64(300) {
		b := testkit.Scene("a", 10+random.IntN(1<<random.IntN(11)), seed)
		switch seed % 4 {
		case 1: // Noise grows when it is packed, so these come near the point where packing stops.
			b.Children = nil
			for _, c := range b.Columns {
				for i := range c.Values {
					c.Values[i] = math.Float64frombits(random.Uint64() &^ (1 << 52))
				}
			}
			b.Times = b.Times[:random.IntN(len(b.Times))]
		case 2:
			b.Times[0] = -1
		}
		got, err := wire.EncodeCompressed(b)
		testkit.Check(t, err)
		if want := encode(t, b).Compressed(); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d gives %d bytes, and the two steps give %d", seed, len(got.Body), len(want.Body))
		}
	}
}

func TestResultsShareNoMemoryWithLaterCalls(t *testing.T) {
	drive := testkit.Scene("a", 1000, 1)
	want := encode(t, drive)
	direct, err := wire.EncodeCompressed(drive)
	testkit.Check(t, err)
	compressed := want.Compressed()
	decoded := decode(t, compressed)

	other := testkit.Scene("something-else", 1000, 2)
	_, err = wire.EncodeCompressed(other)
	testkit.Check(t, err)
	decode(t, encode(t, other).Compressed())

	for _, got := range []*tacho.Batch{decoded, decode(t, direct), decode(t, compressed)} {
		if !bytes.Equal(encode(t, got).Body, want.Body) {
			t.Error("a later call changed a result")
		}
	}
}
