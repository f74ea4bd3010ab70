package wire_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protowire"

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
