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
	var part builder
	for _, t := range b.Times {
		part = protowire.AppendVarint(part, uint64(t))
	}
	out = out.bytes(6, part)
	for _, c := range b.Columns {
		part = part[:0].text(1, c.Name).text(2, c.Unit).double(3, &c.Tolerance).
			bool(4, c.Angle).bool(5, c.Rest).double(6, c.Min).double(7, c.Max).length(8, 8*len(c.Values))
		for _, v := range c.Values {
			part = binary.LittleEndian.AppendUint64(part, math.Float64bits(v))
		}
		out = out.bytes(7, part)
	}
	for _, e := range b.Events {
		part = part[:0].int(1, int64(e.T)).text(2, e.Channel).text(3, e.Value)
		out = out.bytes(8, part)
	}
	for _, m := range b.Marks {
		part = part[:0].int(1, int64(m.T)).text(2, m.Kind).text(3, m.Label)
		out = out.bytes(9, part)
	}
	for _, tag := range b.Tags {
		out = out.text(10, tag)
	}
	return Message{Body: out, Protobuf: true}, nil
}

func encodeSession(s *tacho.Session) (builder, error) {
	out := builder{}.text(1, s.ID).text(2, s.Drive).text(3, s.Name).text(4, s.Driver).text(5, s.Scenario).
		bytes(6, builder{}.int(1, s.StartedAt.Unix()).int(2, int64(s.StartedAt.Nanosecond())))
	if len(s.Metadata) > 0 {
		metadata, err := encodeMetadata(s.Metadata)
		if err != nil {
			return nil, fmt.Errorf("session.metadata: %w", err)
		}
		out = out.bytes(7, metadata)
	}
	out = out.int(8, int64(s.MaxGap))
	for _, v := range s.Videos {
		out = out.bytes(9, builder{}.text(1, v.Name).text(2, v.URI).double(3, &v.Offset))
	}
	for _, warning := range s.Warnings {
		out = out.text(10, warning)
	}
	return out, nil
}

func encodeMetadata(text json.RawMessage) ([]byte, error) {
	var v any
	if err := json.Unmarshal(text, &v); err != nil {
		return nil, err
	}
	value, err := structpb.NewValue(v)
	if err != nil {
		return nil, err
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(value)
}

type builder []byte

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
