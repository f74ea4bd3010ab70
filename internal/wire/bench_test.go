package wire_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// asJSON writes the trainee's part of a batch as a sampler in another language would.
func asJSON(t testing.TB, b *tacho.Batch) wire.Message {
	var channels []map[string]any
	for _, c := range b.Columns {
		values := make([]*float64, len(c.Values))
		for i, v := range c.Values {
			if !math.IsNaN(v) {
				values[i] = &v
			}
		}
		channels = append(channels, map[string]any{"name": c.Name, "values": values})
	}
	body, err := json.Marshal(map[string]any{
		"format": wire.Format, "session": b.Session, "t_us": b.Times, "channels": channels, "events": b.Events, "marks": b.Marks,
	})
	testkit.Check(t, err)
	return wire.Message{Body: body}
}

func BenchmarkCodecs(b *testing.B) {
	manyEvents := testkit.Drive("a", 10, 1)
	manyEvents.Events = nil
	for i := range 2000 {
		manyEvents.Events = append(manyEvents.Events, tacho.Event{T: tacho.Micros(i), Channel: "wipers", Value: "on"})
	}
	for _, c := range []struct {
		name  string
		batch *tacho.Batch
	}{
		{"drive", testkit.Drive("a", 2000, 1)},
		{"scene", testkit.Scene("a", 2000, 1)},
		{"events", manyEvents},
	} {
		plain := encode(b, c.batch)
		packed := plain.Compressed()
		text := asJSON(b, c.batch)
		run := func(name string, step func(b *testing.B)) {
			b.Run(c.name+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					step(b)
				}
			})
		}
		run("encode", func(b *testing.B) { encode(b, c.batch) })
		run("compress", func(*testing.B) { plain.Compressed() })
		run("compress-again", func(*testing.B) { packed.Compressed() })
		run("decode", func(b *testing.B) { decode(b, plain) })
		run("decode-packed", func(b *testing.B) { decode(b, packed) })
		run("decode-json", func(b *testing.B) { decode(b, text) })
	}
}
