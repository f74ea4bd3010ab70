package wire

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/pack"
)

// Compressed returns the same message in its smallest form: in zstd, and for
// Protocol Buffers with its times and values packed. Fields that this release
// does not know stay as they are. Noise grows when it is packed, and is then
// left alone, so that a message never passes a limit by this.
func (m Message) Compressed() Message {
	if body, err := m.inflate(); err == nil && m.Protobuf {
		var p packer
		if packed := p.rewrite(make([]byte, 0, len(body)/3), body, inBatch); !p.failed && len(packed) < len(body) {
			m.Body, m.Zstd = packed, false
		}
	}
	if !m.Zstd {
		m.Body, m.Zstd = encoder().EncodeAll(m.Body, make([]byte, 0, len(m.Body)+64)), true
	}
	return m
}

// The messages that hold times or values.
const (
	inBatch = iota
	inChild
	inChannel
)

// shortest is the size of the smallest list that packing is likely to shrink.
const shortest = 128

type packer struct {
	values []float64
	times  []tacho.Micros
	failed bool
}

func (p *packer) rewrite(out builder, msg []byte, kind int) builder {
	var part builder
	for len(msg) > 0 && !p.failed {
		n, typ, size := protowire.ConsumeField(msg)
		if p.failed = size < 0; p.failed {
			break
		}
		f, whole := field{n: n, typ: typ}, msg[:size]
		if msg = msg[size:]; typ == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(whole)
			f.data, _ = protowire.ConsumeBytes(whole[tagSize:])
		}
		switch {
		case len(f.data) < shortest:
			out = append(out, whole...)
		case kind == inBatch && n == 11:
			part = p.rewrite(part[:0], f.data, inChild)
			out = out.bytes(n, part)
		case kind != inChannel && n == 7:
			part = p.rewrite(part[:0], f.data, inChannel)
			out = out.bytes(n, part)
		case kind != inChannel && n == 6:
			part = p.packTimes(part[:0], f)
			out = out.bytes(12, part)
		case kind == inChannel && n == 8:
			p.values = p.values[:0]
			p.failed = f.values(&p.values) != nil
			part = pack.Append(part[:0], p.values)
			out = out.bytes(9, part)
		default:
			out = append(out, whole...)
		}
	}
	return out
}

func (p *packer) packTimes(b []byte, f field) []byte {
	p.times, p.values = slices.Grow(p.times[:0], len(f.data)/3), slices.Grow(p.values[:0], len(f.data)/3)
	p.failed = f.times(&p.times) != nil
	for _, t := range p.times {
		p.values, p.failed = append(p.values, float64(t)), p.failed || tacho.CheckTime(t) != nil
	}
	return pack.Append(b, p.values)
}

func (f field) packedValues(to *[]float64) (err error) {
	if *to, err = pack.Read(*to, f.data, tacho.MaxBatchSamples); errors.Is(err, pack.ErrTooLong) {
		return overLimit(tacho.MaxBatchSamples)
	}
	return err
}

func (f field) packedTimes(to *[]tacho.Micros) error {
	var values []float64
	if err := f.packedValues(&values); err != nil {
		return err
	} else if len(*to)+len(values) > tacho.MaxBatchSamples {
		return overLimit(tacho.MaxBatchSamples)
	}
	*to = slices.Grow(*to, len(values))
	for _, v := range values {
		if !(v >= 0 && v <= float64(tacho.MaxDuration)) || float64(tacho.Micros(v)) != v {
			return errors.New("holds what is no time in whole microseconds")
		}
		*to = append(*to, tacho.Micros(v))
	}
	return nil
}
