package sampler

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"math/bits"

	"github.com/tacho-telemetry/tacho"
)

// record is one thing that the simulator reported. The inbox and the spool's log
// hold the same bytes, so a crashed drive is batched by the same code as a live
// one. All numbers are little-endian:
//
//	offset  size
//	0       1     kind
//	1       6     time, in microseconds
//	7       2     road user
//	9       2     length of the body
//	11            body
type record []byte

// These are the kinds of record.
const (
	// The body of a sample is any number of values. Each is a Field in 2 bytes and
	// a double in 8.
	sampleRecord = 'S'

	// The body of these three is the length of a first text in 2 bytes, that text,
	// and a second text.
	eventRecord = 'E' // a state's name and its value
	markRecord  = 'M' // a mark's kind and its label
	tagRecord   = 'T' // a tag, and nothing

	// The body of a road user's declaration is a tacho.RoadUser as JSON. That can be
	// too long for 2 bytes, so the record has its length in place of a time.
	userRecord = 'R'
)

const (
	timeOffset     = 1
	userOffset     = 7
	lengthOffset   = 9
	recordHeadSize = 11
	timeBits       = 48

	fieldSize      = 2
	valueSize      = fieldSize + 8
	textLengthSize = 2
)

// userIndex counts a drive's road users in the order that they were added.
type userIndex uint16

const traineeIndex userIndex = 0

var errBadRecord = errors.New("a record is malformed")

// appendHead appends all of a record but its body.
func appendHead(buf []byte, kind byte, user userIndex, t tacho.Micros, bodySize int) []byte {
	buf = append(buf, kind)
	buf = binary.LittleEndian.AppendUint64(buf, uint64(user)<<timeBits|uint64(t))
	return binary.LittleEndian.AppendUint16(buf, uint16(bodySize))
}

// grow at least doubles a buffer that lacks room for n more bytes. Append's own,
// smaller steps would copy it five times over. Unlike slices.Grow, make does not
// clear memory that is new from the system, so room that is never used costs nothing.
func grow(buf []byte, n int) []byte {
	if cap(buf)-len(buf) >= n {
		return buf
	}
	return append(make([]byte, 0, len(buf)+max(n, len(buf))), buf...)
}

// appendSample appends a sample's values, converted from frame into Tacho's. It
// also notes each value in latest, as it was given.
func appendSample(buf []byte, user userIndex, t tacho.Micros, s *Sample, frame Frame, latest []reading) []byte {
	bodySize := s.fields.count() * valueSize
	start := len(buf)
	buf = grow(buf, recordHeadSize+bodySize)
	buf = appendHead(buf, sampleRecord, user, t, bodySize)
	buf = buf[:start+recordHeadSize+bodySize]

	body := buf[start+recordHeadSize:]
	written := 0
	for i := 0; written < len(body); i++ {
		written += putValues(body[written:], s.fields[i], i*fieldsPerWord, s, t, latest)
	}
	if frame != Tacho {
		record(buf[start:]).convertFrom(frame)
	}
	return buf
}

// putValues writes the values of the fields in one word of a fieldSet, whose
// lowest bit is firstField, and returns their size. It is kept out of line so that
// its loop fits the registers.
//
//go:noinline
func putValues(buf []byte, word uint64, firstField int, s *Sample, t tacho.Micros, latest []reading) int {
	size := 0
	for ; word != 0; word &= word - 1 { // each turn clears the lowest bit
		field := firstField + bits.TrailingZeros64(word)
		value := s.values[field]
		latest[field] = reading{timePlusOne: t + 1, value: value}
		putValue(buf[size:size+valueSize], Field(field), value)
		size += valueSize
	}
	return size
}

func putValue(buf []byte, field Field, value float64) {
	binary.LittleEndian.PutUint16(buf, uint16(field))
	binary.LittleEndian.PutUint64(buf[fieldSize:], math.Float64bits(value))
}

// convertFrom rewrites a sample record in place, from frame into Tacho's.
func (r record) convertFrom(frame Frame) {
	for values := r.body(); len(values) >= valueSize; values = values[valueSize:] {
		field, value := frame.convert(firstValue(values))
		putValue(values, field, value)
	}
}

// appendTexts appends an event, a mark or a tag.
func appendTexts(buf []byte, kind byte, user userIndex, t tacho.Micros, first, second string) []byte {
	buf = appendHead(buf, kind, user, t, textLengthSize+len(first)+len(second))
	buf = binary.LittleEndian.AppendUint16(buf, uint16(len(first)))
	buf = append(buf, first...)
	return append(buf, second...)
}

// appendUser appends the declaration of a road user, which must be valid.
func appendUser(buf []byte, index userIndex, user tacho.RoadUser) []byte {
	body, _ := marshalUnescaped(user) // text and valid JSON cannot fail
	buf = appendHead(buf, userRecord, index, tacho.Micros(len(body)), 0)
	return append(buf, body...)
}

// marshalUnescaped returns v as a line of JSON. It leaves <, > and & as they are,
// because escaping them could take metadata past its size limit.
func marshalUnescaped(v any) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return buf.Bytes(), nil
}

// nextRecord returns the record at the start of data, having checked that it is
// safe to read for a drive with that many fields.
func nextRecord(data []byte, fields int) (record, error) {
	if len(data) < recordHeadSize {
		return nil, errBadRecord
	}
	size := record(data).size()
	if int64(len(data)) < size {
		return nil, errBadRecord
	}
	r := record(data[:size])
	if !r.wellFormed(fields) {
		return nil, errBadRecord
	}
	return r, nil
}

// size returns the length of the whole record, as its head gives it.
func (r record) size() int64 {
	if r.kind() == userRecord {
		return recordHeadSize + int64(r.time())
	}
	return recordHeadSize + int64(binary.LittleEndian.Uint16(r[lengthOffset:]))
}

// wellFormed reports whether the body is what the record's kind calls for.
func (r record) wellFormed(fields int) bool {
	body := r.body()
	switch r.kind() {
	case sampleRecord:
		for ; len(body) >= valueSize; body = body[valueSize:] {
			if field, _ := firstValue(body); int(field) >= fields {
				return false
			}
		}
		return len(body) == 0
	case eventRecord, markRecord, tagRecord:
		return len(body) >= textLengthSize && len(body) >= r.firstTextEnd()
	case userRecord:
		return r.user() != traineeIndex
	default:
		return false
	}
}

func (r record) kind() byte      { return r[0] }
func (r record) user() userIndex { return userIndex(binary.LittleEndian.Uint16(r[userOffset:])) }
func (r record) body() []byte    { return r[recordHeadSize:] }

func (r record) time() tacho.Micros {
	const timeMask = 1<<timeBits - 1
	return tacho.Micros(binary.LittleEndian.Uint64(r[timeOffset:]) & timeMask)
}

// firstValue returns the value at the start of what is left of a sample record's body.
func firstValue(values []byte) (Field, float64) {
	field := Field(binary.LittleEndian.Uint16(values))
	return field, math.Float64frombits(binary.LittleEndian.Uint64(values[fieldSize:]))
}

// texts returns the two texts of an event, a mark or a tag.
func (r record) texts() (first, second string) {
	body := r.body()
	end := r.firstTextEnd()
	return string(body[textLengthSize:end]), string(body[end:])
}

// firstTextEnd returns where in the body the first of the two texts ends.
func (r record) firstTextEnd() int {
	return textLengthSize + int(binary.LittleEndian.Uint16(r.body()))
}
