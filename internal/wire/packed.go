package wire

// This file turns the times and values of a message in Protocol Buffers into the
// columns of package pack, and reads such columns.

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/pack"
)

// minPackedSize is the size in bytes of the smallest list that packing is likely to shrink.
const minPackedSize = 128

// packedBody returns the body, decompressed, with its times and values packed. It
// reports false for JSON, for a body that cannot be read, and for one that does
// not shrink. Noise grows when it is packed, and a message must never pass a
// limit by this. The result is in s.
func (m Message) packedBody(s *scratch) ([]byte, bool) {
	if !m.Protobuf {
		return nil, false
	}
	body, err := m.decompressedBody(s)
	if err != nil {
		return nil, false
	}
	packed, err := s.rewrite(s.packed[:0], body, batchMessage)
	if err != nil {
		return nil, false
	}
	s.packed = packed
	return packed, len(packed) < len(body)
}

// messageType is one of the messages that hold times or values.
type messageType int

const (
	batchMessage messageType = iota
	childMessage
	channelMessage
)

// rewrite appends a message to out, with its long lists packed. It does not decode
// the message into a batch, so it keeps the fields that it does not know.
func (s *scratch) rewrite(out builder, message []byte, kind messageType) (builder, error) {
	hasTrack := kind == batchMessage || kind == childMessage
	for len(message) > 0 {
		f, encoded, err := firstField(message)
		if err != nil {
			return nil, err
		}
		message = message[len(encoded):]

		switch {
		case len(f.data) < minPackedSize:
			out = append(out, encoded...)
		case kind == batchMessage && f.number == batchChildren:
			out, err = s.rewriteField(out, f, childMessage)
		case hasTrack && f.number == trackChannels:
			out, err = s.rewriteField(out, f, channelMessage)
		case hasTrack && f.number == trackTimes:
			out, err = s.rewriteTimes(out, f)
		case kind == channelMessage && f.number == channelValues:
			out, err = s.rewriteValues(out, f)
		default:
			out = append(out, encoded...)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// rewriteField appends a field that is itself a message.
func (s *scratch) rewriteField(out builder, f protoField, kind messageType) (builder, error) {
	start := len(out)
	out, err := s.rewrite(out, f.data, kind)
	if err != nil {
		return nil, err
	}
	return out.enclose(f.number, start), nil
}

// firstField returns a message's first field, and its bytes with their tag. Of
// the field's value it fills in only data.
func firstField(message []byte) (f protoField, encoded []byte, err error) {
	number, wireType, size := protowire.ConsumeField(message)
	if size < 0 {
		return protoField{}, nil, errBrokenProto
	}
	f = protoField{number: number, wireType: wireType}
	encoded = message[:size]
	if wireType == protowire.BytesType {
		_, _, tagSize := protowire.ConsumeTag(encoded)
		f.data, _ = protowire.ConsumeBytes(encoded[tagSize:])
	}
	return f, encoded, nil
}

func (s *scratch) rewriteValues(out builder, f protoField) (builder, error) {
	s.values = s.values[:0]
	if err := f.values(&s.values); err != nil {
		return nil, err
	}
	return out.bytes(channelPackedValues, s.packValues(s.values)), nil
}

func (s *scratch) rewriteTimes(out builder, f protoField) (builder, error) {
	s.times = s.times[:0]
	if err := f.times(&s.times); err != nil {
		return nil, err
	}
	packed, err := s.packTimes(s.times)
	if err != nil {
		return nil, err
	}
	return out.bytes(trackPackedTimes, packed), nil
}

// packValues returns a packed column, which is valid until the next is packed.
func (s *scratch) packValues(values []float64) []byte {
	s.column = pack.Append(s.column[:0], values)
	return s.column
}

// packTimes packs times as doubles, which hold every valid time exactly.
func (s *scratch) packTimes(times []tacho.Micros) ([]byte, error) {
	values := slices.Grow(s.values[:0], len(times))[:len(times)]
	s.values = values
	for i, t := range times {
		if t < 0 || t > tacho.MaxDuration {
			return nil, tacho.CheckTime(t)
		}
		values[i] = float64(t)
	}
	return s.packValues(values), nil
}

// packedValues appends the values of a packed column.
func (f protoField) packedValues(to *[]float64) error {
	values, err := pack.Read(*to, f.data, tacho.MaxBatchSamples)
	if errors.Is(err, pack.ErrTooLong) {
		return overLimit(tacho.MaxBatchSamples)
	}
	if err != nil {
		return err
	}
	*to = values
	return nil
}

// packedTimes appends the times of a packed column.
func (f protoField) packedTimes(to *[]tacho.Micros) error {
	s := takeScratch()
	defer s.release()
	s.values = s.values[:0]
	if err := f.packedValues(&s.values); err != nil {
		return err
	}
	values := s.values
	if len(*to)+len(values) > tacho.MaxBatchSamples {
		return overLimit(tacho.MaxBatchSamples)
	}
	times := slices.Grow(*to, len(values))
	for _, v := range values {
		inRange := v >= 0 && v <= float64(tacho.MaxDuration)
		if !inRange || float64(tacho.Micros(v)) != v {
			return errors.New("holds what is no time in whole microseconds")
		}
		times = append(times, tacho.Micros(v))
	}
	*to = times
	return nil
}
