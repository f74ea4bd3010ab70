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
		profile = guess(nil)
	}
	header := []string{"time", "mark", tacho.Gear, tacho.TurnSignal}
	for _, channel := range tacho.StandardChannels() {
		header = append(header, channel.Name)
	}
	l, err := newLayout(profile, header, []string{"s"}, new(Drive))
	if err != nil {
		return nil, err
	}
	// The clock is fixed now, or one wrong object could make it expect times in text.
	l.time.factor = 1
	return &ObjectReader{layout: l}, nil
}

// Read converts an object that ParseObject returned. An error names the member.
func (r *ObjectReader) Read(object map[string]any) (Sample, error) {
	l := r.layout
	sample := Sample{Values: map[string]float64{}, States: map[string]string{}}
	members := map[string]string{}
	flatten(members, "", object)
	cells := make([]string, len(l.header))
	for name, cell := range members {
		if i := slices.Index(l.header, name); i >= 0 {
			cells[i] = cell
		} else {
			sample.Ignored = append(sample.Ignored, name)
		}
	}
	slices.Sort(sample.Ignored)
	sample.Timed = cells[0] != ""
	if !sample.Timed {
		cells[0] = "0"
	}

	l.numbers = numbers{}
	row, err := l.read(cells, 1)
	if where, ok := errors.AsType[*lineError](err); ok {
		return Sample{}, fmt.Errorf("%s: %w", where.column, where.err)
	}
	if l.numbers.commaLine != 0 {
		return Sample{}, errors.New("numbers must be JSON numbers")
	}
	l.deriver.apply(row)

	sample.T = row.T
	sample.Mark = row.Mark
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
