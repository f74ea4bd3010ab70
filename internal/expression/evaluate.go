package expression

import (
	"context"
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/tacho-telemetry/tacho"
)

// Run is one sample or more with no gap, at times that strictly rise.
type Run struct {
	Times  []tacho.Micros
	Values []float64
}

// within returns the samples that a span holds, without copying them.
func (r Run) within(s Span) Run {
	from, _ := slices.BinarySearch(r.Times, s.From)
	to, _ := slices.BinarySearch(r.Times, s.To+1)
	if r.Values == nil {
		return Run{Times: r.Times[from:to]}
	}
	return Run{Times: r.Times[from:to], Values: r.Values[from:to]}
}

// Channel is a channel's samples.
type Channel struct {
	Runs []Run
	// Angle says that the values are degrees, which go the shorter way round between samples.
	Angle bool
}

// Drive is what an expression is evaluated on.
type Drive struct {
	// Channels has at least those that the expression reads, if they were recorded.
	Channels map[string]Channel
	// Events has each state's first value and its changes, in order of time.
	Events []tacho.Event
	// Clock has the times of all the samples, and no values. It serves an expression
	// that reads no channel.
	Clock []Run
}

// stepsPerLook is how many samples are worked out between two looks at the context.
const stepsPerLook = 1024

// Evaluate returns the expression's values within a span, at each sample time of the channels
// that it reads. The other channels are interpolated there, and states are held. There is a
// gap wherever one of them has no value, or the result is not a finite number.
//
// The result may share its times with the drive. It fails only if ctx ends.
func (e *Expression) Evaluate(ctx context.Context, d Drive, within Span) ([]Run, error) {
	readers := make([]reader, len(e.inputs))
	spans := []Span{within}
	var clocks [][]Run
	for i, in := range e.inputs {
		readers[i].input = in
		switch {
		case in.kind == channelValue:
			readers[i].channel = d.Channels[in.name]
			clocks = append(clocks, readers[i].channel.Runs)
		case in.isState():
			readers[i].changes = in.changes(d.Events)
			spans = intersect(spans, whileSet(readers[i].changes))
		}
	}
	if len(clocks) == 0 {
		clocks = append(clocks, d.Clock)
	}
	for _, runs := range clocks {
		spans = intersect(spans, spansOf(runs))
	}

	var result []Run
	row := make([]float64, len(readers))
	for _, span := range spans {
		run := Run{Times: sampleTimes(clocks, span)}
		run.Values = make([]float64, len(run.Times))
		for n, t := range run.Times {
			if n%stepsPerLook == 0 && ctx.Err() != nil {
				return nil, ctx.Err()
			}
			for i := range readers {
				row[i] = readers[i].at(t)
			}
			run.Values[n] = e.root.value(row)
		}
		result = appendFinite(result, run)
	}
	return result, nil
}

func spansOf(runs []Run) []Span {
	spans := make([]Span, len(runs))
	for i, r := range runs {
		spans[i] = Span{r.Times[0], r.Times[len(r.Times)-1]}
	}
	return spans
}

// sampleTimes returns each time in a span at which any of the clocks has a sample. One
// run of each clock must hold the whole span.
func sampleTimes(clocks [][]Run, span Span) []tacho.Micros {
	var all []tacho.Micros
	for _, runs := range clocks {
		i := sort.Search(len(runs), func(i int) bool { return runs[i].Times[0] > span.From }) - 1
		times := runs[i].within(span).Times
		switch {
		case len(all) == 0:
			all = times
		case !slices.Equal(all, times):
			all = slices.Concat(all, times)
			slices.Sort(all)
			all = slices.Compact(all)
		}
	}
	return all
}

// appendFinite appends the parts of a run that are between its values that are not finite.
func appendFinite(runs []Run, r Run) []Run {
	start := 0
	for i := 0; i <= len(r.Values); i++ {
		if i < len(r.Values) && isFinite(r.Values[i]) {
			continue
		}
		if start < i {
			runs = append(runs, Run{Times: r.Times[start:i], Values: r.Values[start:i]})
		}
		start = i + 1
	}
	return runs
}

// change is the value that an input of a state has from some time on.
type change struct {
	t     tacho.Micros
	value float64
	// unset says that the state's text is empty, so that it has no value.
	unset bool
}

func (in input) changes(events []tacho.Event) []change {
	var changes []change
	for _, event := range events {
		if event.Channel != in.name {
			continue
		}
		value := truth(event.Value == in.text)
		if in.kind == stateNumber {
			var err error
			if value, err = strconv.ParseFloat(event.Value, 64); err != nil {
				value = math.NaN()
			}
		}
		changes = append(changes, change{t: event.T, value: value, unset: event.Value == ""})
	}
	return changes
}

// whileSet returns when a state has a value.
func whileSet(changes []change) []Span {
	var spans []Span
	for i, c := range changes {
		held := Span{c.t, AllTime.To}
		if i+1 < len(changes) {
			held.To = changes[i+1].t - 1
		}
		if !c.unset && held.From <= held.To {
			spans = appendJoined(spans, held)
		}
	}
	return spans
}

// reader gives an input's value at times that never go back, and at which it has one.
type reader struct {
	input
	channel Channel  // from the run that held the last time on
	sample  int      // the last one of that run at or before that time
	changes []change // from the last one at or before that time on
}

func (r *reader) at(t tacho.Micros) float64 {
	switch r.kind {
	case channelValue:
		return r.channelAt(t)
	case sessionTime:
		return t.Seconds()
	default:
		for len(r.changes) > 1 && r.changes[1].t <= t {
			r.changes = r.changes[1:]
		}
		return r.changes[0].value
	}
}

func (r *reader) channelAt(t tacho.Micros) float64 {
	run := &r.channel.Runs[0]
	for run.Times[len(run.Times)-1] < t {
		r.channel.Runs = r.channel.Runs[1:]
		r.sample = 0
		run = &r.channel.Runs[0]
	}
	for r.sample+1 < len(run.Times) && run.Times[r.sample+1] <= t {
		r.sample++
	}
	i := r.sample
	if run.Times[i] == t {
		return run.Values[i]
	}
	share := float64(t-run.Times[i]) / float64(run.Times[i+1]-run.Times[i])
	before, after := run.Values[i], run.Values[i+1]
	const halfTurn = 180
	if r.channel.Angle && math.Abs(after-before) > halfTurn {
		// The angle has wrapped. Going on from the nearer sample keeps it in about the sender's range.
		step := math.Remainder(after-before, 2*halfTurn)
		if share < 0.5 {
			return before + float64(step*share)
		}
		return after - float64(step*(1-share))
	}
	return before + float64((after-before)*share)
}

// Stretch is some samples in a row at which a condition holds.
type Stretch struct {
	// Span runs from the first of them to the last.
	Span
	// Until is the time of the next sample, or To if a gap or the end comes first.
	Until tacho.Micros
}

// Stretches returns where the values of a condition say that it holds.
func Stretches(runs []Run) []Stretch {
	var stretches []Stretch
	for _, r := range runs {
		held := false
		for i, t := range r.Times {
			holds := r.Values[i] != 0
			switch {
			case holds && !held:
				stretches = append(stretches, Stretch{Span: Span{t, t}, Until: t})
			case holds:
				stretches[len(stretches)-1].To = t
				stretches[len(stretches)-1].Until = t
			case held:
				stretches[len(stretches)-1].Until = t
			}
			held = holds
		}
	}
	return stretches
}
