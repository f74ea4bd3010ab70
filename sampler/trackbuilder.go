package sampler

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// trackBuilder turns one road user's records, which are rows, into the columns
// of its track in a batch.
type trackBuilder struct {
	track   tacho.Track
	samples int         // how many the track will have, so that each column is allocated once
	columns [][]float64 // indexed by Field, and nil until a sample has that field
}

func newTrackBuilder(samples, fields int) *trackBuilder {
	return &trackBuilder{samples: samples, columns: make([][]float64, fields)}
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
	if b.track.Times == nil {
		b.track.Times = make([]tacho.Micros, 0, b.samples)
	}
	row := len(b.track.Times)
	b.track.Times = append(b.track.Times, r.time())
	for i := range r.valueCount() {
		field, value := r.value(i)
		if b.columns[field] == nil {
			// NaN stands for the samples that do not have this field.
			b.columns[field] = slices.Repeat([]float64{math.NaN()}, b.samples)
		}
		b.columns[field][row] = value
	}
}

// finish returns the track, with a column for each field that it used.
func (b *trackBuilder) finish(channels []tacho.Channel) tacho.Track {
	for field, values := range b.columns {
		if values != nil {
			b.track.Columns = append(b.track.Columns, tacho.Column{Channel: channels[field], Values: values})
		}
	}
	return b.track
}
