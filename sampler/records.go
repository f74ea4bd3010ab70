package sampler

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// A record is one thing that the simulator reported. The inbox and the spool's
// log hold the same bytes, so a crashed drive is batched by the same code as a
// live one. Each is a kind, a time of 6 bytes, a road user of 2, a length of 2,
// and a body.
const (
	sampleRecord = 'S' // a field of 2 bytes and a value of 8, repeated
	eventRecord  = 'E' // the length of the first text in 2 bytes, and two texts
	markRecord   = 'M'
	tagRecord    = 'T'
	// Its body is a tacho.RoadUser as JSON, which can be too long for 2 bytes, so
	// it has its length in place of a time.
	userRecord = 'R'

	recordHead = 11
	valueSize  = 10
	timeBits   = 48
)

// userIndex counts a drive's road users in the order that they were added. The
// trainee is 0.
type userIndex uint16

var (
	le           = binary.LittleEndian
	errBadRecord = errors.New("a record is malformed")
)

func appendHead(b []byte, kind byte, u userIndex, t tacho.Micros, size int) []byte {
	return le.AppendUint16(le.AppendUint64(append(b, kind), uint64(u)<<timeBits|uint64(t)), uint16(size))
}

// grow doubles a buffer that lacks room for n bytes. Append's own steps would
// copy it five times over.
func grow(b []byte, n int) []byte {
	if cap(b)-len(b) < n {
		return slices.Grow(b, max(n, len(b)))
	}
	return b
}

// appendSample also notes each value in latest, as it was given.
func appendSample(b []byte, u userIndex, t tacho.Micros, s *Sample, frame Frame, latest []reading) []byte {
	start, count := len(b), 0
	for _, word := range &s.has {
		if word != 0 {
			count += bits.OnesCount64(word)
		}
	}
	b = appendHead(grow(b, recordHead+count*valueSize), sampleRecord, u, t, count*valueSize)[:start+recordHead+count*valueSize]
	body := b[start+recordHead:]
	for w, at := 0, 0; at < len(body); w++ {
		at += putValues(body[at:], s.has[w], 64*w, s, t, latest)
	}
	for r, i := record(b[start:]), 0; frame != Tacho && i < count; i++ {
		f, v := frame.convert(r.value(i))
		putValue(body[i*valueSize:], f, v)
	}
	return b
}

// putValues writes the fields in one word of a set, and returns their size. It is
// apart so that its loop fits the registers.
//
//go:noinline
func putValues(b []byte, word uint64, first int, s *Sample, t tacho.Micros, latest []reading) (size int) {
	for ; word != 0; word &= word - 1 {
		f := first + bits.TrailingZeros64(word)
		v := s.values[f]
		latest[f] = reading{t + 1, v}
		putValue(b[size:size+valueSize], Field(f), v)
		size += valueSize
	}
	return size
}

func putValue(b []byte, f Field, v float64) {
	le.PutUint16(b, uint16(f))
	le.PutUint64(b[2:], math.Float64bits(v))
}

func appendTexts(b []byte, kind byte, u userIndex, t tacho.Micros, first, second string) []byte {
	b = le.AppendUint16(appendHead(b, kind, u, t, 2+len(first)+len(second)), uint16(len(first)))
	return append(append(b, first...), second...)
}

// appendUser needs a road user that is valid.
func appendUser(b []byte, u userIndex, user tacho.RoadUser) []byte {
	var body bytes.Buffer
	enc := json.NewEncoder(&body)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(user) // text and valid JSON cannot fail
	return append(appendHead(b, userRecord, u, tacho.Micros(body.Len()), 0), body.Bytes()...)
}

type record []byte

// nextRecord splits off a record that is safe to read with so many fields.
func nextRecord(data []byte, fields int) (r record, rest []byte, err error) {
	if len(data) < recordHead {
		return nil, nil, errBadRecord
	}
	size := int64(le.Uint16(data[9:]))
	if r = data; r.kind() == userRecord {
		size = int64(r.time())
	}
	if int64(len(data)) < recordHead+size {
		return nil, nil, errBadRecord
	}
	r = data[:recordHead+size]
	ok := false
	switch body := r.body(); r.kind() {
	case sampleRecord:
		ok = len(body)%valueSize == 0
		for i := 0; ok && i < r.count(); i++ {
			f, _ := r.value(i)
			ok = int(f) < fields
		}
	case eventRecord, markRecord, tagRecord:
		ok = len(body) >= 2 && len(body) >= 2+int(le.Uint16(body))
	case userRecord:
		ok = r.user() > 0
	}
	if !ok {
		return nil, nil, errBadRecord
	}
	return r, data[len(r):], nil
}

func (r record) kind() byte         { return r[0] }
func (r record) time() tacho.Micros { return tacho.Micros(le.Uint64(r[1:]) & (1<<timeBits - 1)) }
func (r record) user() userIndex    { return userIndex(le.Uint16(r[7:])) }
func (r record) body() []byte       { return r[recordHead:] }
func (r record) count() int         { return len(r.body()) / valueSize }

func (r record) value(i int) (Field, float64) {
	at := r.body()[i*valueSize:]
	return Field(le.Uint16(at)), math.Float64frombits(le.Uint64(at[2:]))
}

func (r record) texts() (first, second string) {
	n := 2 + int(le.Uint16(r.body()))
	return string(r.body()[2:n]), string(r.body()[n:])
}
