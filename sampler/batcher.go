package sampler

import (
	"errors"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// maxMessage leaves room under the 1 MiB that a NATS server takes by default.
const maxMessage = 900 << 10

// ending says whether and how a batch ends its drive.
type ending uint8

const (
	notLast ending = iota
	finished
	interrupted
)

// batcher gathers records into batches.
type batcher struct {
	header header
	budget int // for all but the header
	emit   func(body []byte, end ending)

	seq     int
	pending []byte // the records of batch seq
	shape   shape
}

// shape is enough to bound the size of an encoded batch.
type shape struct {
	used                    fieldSet
	samples, columns, other int
}

func (s shape) size() int { return s.samples*(6+8*s.columns) + s.other }

func (s shape) with(r record, channels []tacho.Channel) shape {
	if r.kind() != sampleRecord {
		s.other += len(r) + 8
		return s
	}
	s.samples++
	for i := range r.count() {
		if f, _ := r.value(i); s.used[f/64]&(1<<(f%64)) == 0 {
			s.used[f/64] |= 1 << (f % 64)
			s.columns, s.other = s.columns+1, s.other+declarationSize(channels[f])
		}
	}
	return s
}

func declarationSize(c tacho.Channel) int { return 48 + len(c.Name) + len(c.Unit) }

func newBatcher(h header, seq int, emit func([]byte, ending)) (*batcher, error) {
	m, err := wire.Encode(&tacho.Batch{Session: h.Session})
	if err == nil {
		_, err = m.Decode() // finds metadata that grows past its limit on the way
	}
	if err != nil {
		return nil, err
	}
	// A usual header counts as a fixed size, so that it does not move the cuts.
	b := &batcher{header: h, budget: maxMessage - max(len(m.Body), 16<<10), emit: emit, seq: seq}
	declarations := 0
	for _, c := range h.Channels {
		declarations += declarationSize(c)
	}
	if b.budget-declarations < maxMessage/4 {
		return nil, errors.New("the session's header and channels leave no room for samples in a batch")
	}
	return b, nil
}

// add takes whole records, and emits each batch that they fill.
func (b *batcher) add(records []byte) error {
	for len(records) > 0 {
		r, rest, err := nextRecord(records, len(b.header.Channels))
		if err != nil {
			return err
		}
		grown := b.shape.with(r, b.header.Channels)
		if grown.size() > b.budget && len(b.pending) > 0 {
			b.cut(notLast)
			continue
		}
		b.pending, b.shape, records = append(b.pending, r...), grown, rest
		if b.shape.samples == tacho.BatchSize {
			b.cut(notLast)
		}
	}
	return nil
}

// cut emits the pending records as a batch in its final form.
func (b *batcher) cut(end ending) {
	batch := tacho.Batch{Session: b.header.Session, Seq: b.seq, Last: end != notLast, Interrupted: end == interrupted}
	columns := make([][]float64, len(b.header.Channels))
	for rest := b.pending; len(rest) > 0; {
		var r record
		r, rest, _ = nextRecord(rest, len(columns)) // add has checked them
		if r.kind() == sampleRecord {
			for i := range r.count() {
				f, v := r.value(i)
				if columns[f] == nil {
					columns[f] = slices.Repeat([]float64{math.NaN()}, b.shape.samples)
				}
				columns[f][len(batch.Times)] = v
			}
			batch.Times = append(batch.Times, r.time())
			continue
		}
		switch first, second := r.texts(); r.kind() {
		case eventRecord:
			batch.Events = append(batch.Events, tacho.Event{T: r.time(), Channel: first, Value: second})
		case markRecord:
			batch.Marks = append(batch.Marks, tacho.Mark{T: r.time(), Kind: first, Label: second})
		case tagRecord:
			batch.Tags = append(batch.Tags, first)
		}
	}
	for f, values := range columns {
		if values != nil {
			batch.Columns = append(batch.Columns, tacho.Column{Channel: b.header.Channels[f], Values: values})
		}
	}
	m, _ := wire.Encode(&batch) // only the header can fail, and newBatcher has tried it
	b.seq, b.pending, b.shape = b.seq+1, b.pending[:0], shape{}
	b.emit(m.Compressed().Body, end)
}
