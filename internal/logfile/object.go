package logfile

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// ObjectReader reads samples that come one at a time, each as a JSON object with
// the names of Tacho's CSV and a time in seconds. An object gives the same values
// as it would on a line of a file.
type ObjectReader struct {
	layout *layout
}

// Sample is what one object holds, in Tacho's units and frame.
type Sample struct {
	// T is the time on the sender's clock. Timed says whether the object had one.
	T     tacho.Micros
	Timed bool
	// Values and States hold only what the object had.
	Values map[string]float64
	States map[string]string
	// Mark has no kind if there is none.
	Mark tacho.Mark
	// Ignored has the object's other names, sorted.
	Ignored []string
}

// NewObjectReader returns a reader that converts by a profile. With nil, the
// objects are in Tacho's own units and frame.
func NewObjectReader(profile *Profile) (*ObjectReader, error) {
	if profile == nil {
		profile = guessProfile(nil)
	}
	header := []string{timeName, markName, tacho.Gear, tacho.TurnSignal}
	for _, channel := range tacho.StandardChannels() {
		header = append(header, channel.Name)
	}
	l, err := newLayout(profile, header, nil)
	if err != nil {
		return nil, err
	}
	// The clock is fixed now, or one wrong object could make it expect times in text.
	if err := l.clock.setUnit("s"); err != nil {
		return nil, err
	}
	return &ObjectReader{layout: l}, nil
}

// Read converts an object that ParseObject returned. An error names the member.
func (r *ObjectReader) Read(object map[string]any) (Sample, error) {
	l := r.layout
	cells, ignored := r.cellsOf(object)
	timed := cells[l.time.index] != ""
	if !timed {
		cells[l.time.index] = "0"
	}
	row, err := r.convert(cells)
	if err != nil {
		return Sample{}, err
	}

	sample := Sample{
		T:       row.T,
		Timed:   timed,
		Values:  map[string]float64{},
		States:  map[string]string{},
		Mark:    row.Mark,
		Ignored: ignored,
	}
	for i, v := range row.Values {
		if !math.IsNaN(v) {
			sample.Values[l.deriver.channels[i].Name] = v
		}
	}
	for i, value := range row.States {
		if value != "" {
			sample.States[l.states[i].name] = value
		}
	}
	return sample, nil
}

// cellsOf returns a cell for each column, and the sorted keys that are no column.
func (r *ObjectReader) cellsOf(object map[string]any) (cells, ignored []string) {
	cells = make([]string, len(r.layout.header))
	for key, cell := range flatten(object) {
		if i := slices.Index(r.layout.header, key); i >= 0 {
			cells[i] = cell
		} else {
			ignored = append(ignored, key)
		}
	}
	slices.Sort(ignored)
	return cells, ignored
}

func (r *ObjectReader) convert(cells []string) (*Row, error) {
	l := r.layout
	l.numbers = numberReader{} // One object's decimal mark says nothing of the next.
	row, err := l.convert(record{cells: cells, line: 1})
	if place, ok := errors.AsType[*lineError](err); ok {
		return nil, fmt.Errorf("%s: %w", place.column, place.err)
	}
	if err != nil {
		return nil, err
	}
	if l.numbers.firstComma != 0 {
		return nil, errors.New("numbers must be JSON numbers")
	}
	l.deriver.apply(row)
	return row, nil
}
