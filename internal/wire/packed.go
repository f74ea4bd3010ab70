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

const (
	// minPackedSize is the size in bytes of the smallest list that packing is likely to shrink.
	minPackedSize = 128
	// usualPackingRatio and usualTimeSize, in bytes, are guesses to size buffers by.
	usualPackingRatio = 3
	usualTimeSize     = 3
)

// packedBody returns the body, decompressed, with its times and values packed. It
// reports false for JSON, for a body that cannot be read, and for one that does
// not shrink. Noise grows when it is packed, and a message must never pass a
// limit by this.
func (m Message) packedBody() ([]byte, bool) {
	if !m.Protobuf {
		return nil, false
	}
	body, err := m.decompressedBody()
	if err != nil {
		return nil, false
	}
	var p packer
	packed, err := p.rewrite(make(builder, 0, len(body)/usualPackingRatio), body, batchMessage)
	if err != nil || len(packed) >= len(body) {
		return nil, false
	}
	return packed, true
}

// messageType is one of the messages that hold times or values.
type messageType int

const (
	batchMessage messageType = iota
	childMessage
	channelMessage
)

// packer rewrites a message without decoding it into a batch, so that it keeps
// the fields that it does not know. Its buffers are reused for each list.
type packer struct {
	times  []tacho.Micros
	values []float64
}

// rewrite appends a message to out, with its long lists packed and its other fields as they are.
func (p *packer) rewrite(out builder, message []byte, kind messageType) (builder, error) {
	hasTrack := kind == batchMessage || kind == childMessage
	var content builder // is reused for each field that changes
	for len(message) > 0 {
		f, encoded, err := firstField(message)
		if err != nil {
			return nil, err
		}
		message = message[len(encoded):]
		if len(f.data) < minPackedSize {
			out = append(out, encoded...)
			continue
		}

		number := f.number
		switch {
		case kind == batchMessage && number == batchChildren:
			content, err = p.rewrite(content[:0], f.data, childMessage)
		case hasTrack && number == trackChannels:
			content, err = p.rewrite(content[:0], f.data, channelMessage)
		case hasTrack && number == trackTimes:
			number = trackPackedTimes
			content, err = p.packTimes(content[:0], f)
		case kind == channelMessage && number == channelValues:
			number = channelPackedValues
			content, err = p.packValues(content[:0], f)
		default:
			out = append(out, encoded...)
			continue
		}
		if err != nil {
			return nil, err
		}
		out = out.bytes(number, content)
	}
	return out, nil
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

func (p *packer) packValues(out builder, f protoField) (builder, error) {
	p.values = p.values[:0]
	if err := f.values(&p.values); err != nil {
		return nil, err
	}
	return pack.Append(out, p.values), nil
}

// packTimes packs times as doubles, which hold every valid time exactly.
func (p *packer) packTimes(out builder, f protoField) (builder, error) {
	likelyCount := len(f.data) / usualTimeSize
	p.times = slices.Grow(p.times[:0], likelyCount)
	p.values = slices.Grow(p.values[:0], likelyCount)
	if err := f.times(&p.times); err != nil {
		return nil, err
	}
	for _, t := range p.times {
		if err := tacho.CheckTime(t); err != nil {
			return nil, err
		}
		p.values = append(p.values, float64(t))
	}
	return pack.Append(out, p.values), nil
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
	var values []float64
	if err := f.packedValues(&values); err != nil {
		return err
	}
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
