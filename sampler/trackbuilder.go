package sampler

import (
	"encoding/json"
	"math"
	"sync"

	"github.com/tacho-telemetry/tacho"
)

// columnMemory holds the columns of a batch while it is encoded. The samplers of
// a process share a pool of them, since each needs one only for a moment.
type columnMemory struct {
	values []float64 // those that have been given out, with room for more
}

var columnMemories = sync.Pool{New: func() any { return new(columnMemory) }}

// column returns n values that are all NaN.
func (m *columnMemory) column(n int) []float64 {
	if cap(m.values)-len(m.values) < n {
		// The columns that were given out stay in the old array.
		m.values = make([]float64, 0, 2*cap(m.values)+n)
	}
	start := len(m.values)
	m.values = m.values[:start+n]
	column := m.values[start:]
	column[0] = math.NaN()
	for done := 1; done < n; {
		done += copy(column[done:], column[:done])
	}
	return column
}

// release ends the life of every column.
func (m *columnMemory) release() {
	m.values = m.values[:0]
	columnMemories.Put(m)
}

// trackBuilder turns one road user's records, which are rows, into the columns
// of its track in a batch.
type trackBuilder struct {
	track   tacho.Track
	byField [][]float64 // the values of the track's columns, and nil for a field that it lacks
}

// newTrackBuilder returns a builder with a column for each field that the records use.
// NaN stands for the samples that do not have a field.
func newTrackBuilder(size *trackSize, channels []tacho.Channel, memory *columnMemory) *trackBuilder {
	b := &trackBuilder{byField: make([][]float64, len(channels))}
	b.track.Times = make([]tacho.Micros, 0, size.samples)
	b.track.Columns = make([]tacho.Column, 0, size.columns)
	for field, channel := range channels {
		if size.fields.contains(Field(field)) {
			b.byField[field] = memory.column(size.samples)
			b.track.Columns = append(b.track.Columns, tacho.Column{Channel: channel, Values: b.byField[field]})
		}
	}
	return b
}

// add takes the road user's next record, which the batcher has checked.
func (b *trackBuilder) add(r record) {
	switch r.kind() {
	case sampleRecord:
		b.addSample(r)
	case eventRecord:
		name, value := r.texts()
		b.track.Events = append(b.track.Events, tacho.Event{T: r.time(), Channel: name, Value: value})
	case markRecord:
		kind, label := r.texts()
		b.track.Marks = append(b.track.Marks, tacho.Mark{T: r.time(), Kind: kind, Label: label})
	case userRecord:
		_ = json.Unmarshal(r.body(), &b.track.RoadUser) // addDeclaration has decoded it before
	}
}

func (b *trackBuilder) addSample(r record) {
	row := len(b.track.Times)
	b.track.Times = append(b.track.Times, r.time())
	byField := b.byField
	for values := r.body(); len(values) >= valueSize; values = values[valueSize:] {
		field, value := firstValue(values)
		byField[field][row] = value
	}
}
