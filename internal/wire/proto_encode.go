package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/tacho-telemetry/tacho"
)

// Encode returns a batch as uncompressed Protocol Buffers. The field numbers
// are those of batch.proto.
func Encode(b *tacho.Batch) (Message, error) {
	session, err := encodeSession(&b.Session)
	if err != nil {
		return Message{}, err
	}
	out := make(builder, 0, 256+len(session)+(len(b.Columns)+1)*(64+8*len(b.Times)))
	out = out.int(1, Format).bytes(2, session).int(3, int64(b.Seq)).bool(4, b.Last).bool(5, b.Interrupted)
	out = out.track(b.Tracks()[0])
	for _, tag := range b.Tags {
		out = out.text(10, tag)
	}
	var child builder
	for i, c := range b.Children {
		if child, err = child[:0].text(1, c.ID).text(2, c.Parent).text(3, c.Name).metadata(4, c.Metadata); err != nil {
			return Message{}, fmt.Errorf("children[%d].metadata: %w", i, err)
		}
		child = child.track(c)
		out = out.bytes(11, child)
	}
	return Message{Body: out, Protobuf: true}, nil
}

func (b builder) track(t tacho.Track) builder {
	var part builder
	for _, t := range t.Times {
		part = protowire.AppendVarint(part, uint64(t))
	}
	b = b.bytes(6, part)
	for _, c := range t.Columns {
		part = part[:0].text(1, c.Name).text(2, c.Unit).double(3, &c.Tolerance).
			bool(4, c.Angle).bool(5, c.Rest).double(6, c.Min).double(7, c.Max).length(8, 8*len(c.Values))
		b = append(b.length(7, len(part)+8*len(c.Values)), part...)
		for _, v := range c.Values {
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
		}
	}
	for _, e := range t.Events {
		part = part[:0].int(1, int64(e.T)).text(2, e.Channel).text(3, e.Value)
		b = b.bytes(8, part)
	}
	for _, m := range t.Marks {
		part = part[:0].int(1, int64(m.T)).text(2, m.Kind).text(3, m.Label)
		b = b.bytes(9, part)
	}
	return b
}

func encodeSession(s *tacho.Session) (builder, error) {
	out := builder{}.text(1, s.ID).text(2, s.Drive).text(3, s.Name).text(4, s.Driver).text(5, s.Scenario).
		bytes(6, builder{}.int(1, s.StartedAt.Unix()).int(2, int64(s.StartedAt.Nanosecond())))
	out, err := out.metadata(7, s.Metadata)
	if err != nil {
		return nil, fmt.Errorf("session.metadata: %w", err)
	}
	out = out.int(8, int64(s.MaxGap))
	for _, v := range s.Videos {
		out = out.bytes(9, builder{}.text(1, v.Name).text(2, v.URI).double(3, &v.Offset))
	}
	for _, warning := range s.Warnings {
		out = out.text(10, warning)
	}
	for i, a := range s.Attachments {
		part, err := builder{}.text(1, a.Name).text(2, a.URI).int(3, a.Size).text(4, a.SHA256).metadata(5, a.Metadata)
		if err != nil {
			return nil, fmt.Errorf("session.attachments[%d].metadata: %w", i, err)
		}
		out = out.bytes(11, part.bool(6, a.Replay).double(7, &a.Offset))
	}
	if s.Fork != nil {
		out = out.bytes(12, builder{}.text(1, s.Fork.ID).int(2, int64(s.Fork.T)))
	}
	return out, nil
}

type builder []byte

func (b builder) metadata(n protowire.Number, text json.RawMessage) (builder, error) {
	if len(text) == 0 {
		return b, nil
	}
	var v any
	if err := json.Unmarshal(text, &v); err != nil {
		return nil, err
	}
	value, err := structpb.NewValue(v)
	if err != nil {
		return nil, err
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(value)
	return b.bytes(n, data), err
}

func (b builder) int(n protowire.Number, v int64) builder {
	return protowire.AppendVarint(protowire.AppendTag(b, n, protowire.VarintType), uint64(v))
}

func (b builder) bool(n protowire.Number, v bool) builder {
	return b.int(n, int64(protowire.EncodeBool(v)))
}

func (b builder) double(n protowire.Number, v *float64) builder {
	if v == nil {
		return b
	}
	return protowire.AppendFixed64(protowire.AppendTag(b, n, protowire.Fixed64Type), math.Float64bits(*v))
}

func (b builder) length(n protowire.Number, size int) builder {
	return protowire.AppendVarint(protowire.AppendTag(b, n, protowire.BytesType), uint64(size))
}

func (b builder) bytes(n protowire.Number, v []byte) builder {
	return append(b.length(n, len(v)), v...)
}

func (b builder) text(n protowire.Number, v string) builder {
	return append(b.length(n, len(v)), v...)
}
