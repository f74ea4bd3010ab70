package export

import (
	"math"
	"slices"
	"sort"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/events"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// wideWriter writes one road user's rows, with a cell for each channel and state.
type wideWriter struct {
	out      *rowWriter
	roadUser string
	columns  []wideColumn
}

// wideColumn is a channel or a state in a wide table.
type wideColumn struct {
	isState bool
	changes []tacho.Event // of a state, in order of time
}

func newWideWriter(j *Job, out *rowWriter, track session.Track) wideWriter {
	writer := wideWriter{out: out, roadUser: track.ID}
	for _, c := range j.named {
		column := wideColumn{isState: c.kind == text, changes: events.Of(track.Events, c.name)}
		writer.columns = append(writer.columns, column)
	}
	return writer
}

// writeRow writes the row at t. It calls value for each channel's column, and writes NaN as null.
func (ww wideWriter) writeRow(t tacho.Micros, w window, value func(column int) float64) {
	ww.out.roadUser = ww.roadUser
	ww.out.startTimedRow()
	ww.out.time(t, w)
	for i, column := range ww.columns {
		if column.isState {
			ww.writeState(column.changes, t)
		} else {
			ww.out.number(value(i))
		}
	}
}

// writeState writes the value that a state has at t, which is null before its first change.
func (ww wideWriter) writeState(changes []tacho.Event, t tacho.Micros) {
	next := sort.Search(len(changes), func(i int) bool { return changes[i].T > t })
	if next == 0 {
		ww.out.null()
		return
	}
	ww.out.text(changes[next-1].Value)
}

// writeResampled gives a road user rows only while it is in the scene.
func writeResampled(j *Job, out *rowWriter, s loaded, windows []window) error {
	// The plan has checked this, but a drive in progress may have grown since.
	if _, err := j.request.checkedResampledSize(s.Session, windows); err != nil {
		return err
	}
	spans := spansOf(s.Session)
	for _, track := range s.Tracks() {
		span := spans[track.ID]
		if span.Samples == 0 {
			continue
		}
		byColumn := make([]curves.Curve, len(j.named))
		for _, curve := range trimmedCurves(s.Result, track) {
			if i := indexOfColumn(j.named, curve.Channel.Name); i >= 0 {
				byColumn[i] = curve
			}
		}
		writer := newWideWriter(j, out, track)
		for _, w := range windows {
			writer.resample(byColumn, w.within(span), j.request.Rate)
		}
	}
	return nil
}

// resample counts its grid from the session's start, or from each window's
// moment, so that windows and road users line up with each other.
func (ww wideWriter) resample(byColumn []curves.Curve, w window, rate float64) {
	firstStep := math.Floor((w.from - w.anchor).Seconds() * rate)
	for step := firstStep; ww.out.err == nil; step++ {
		t := w.anchor + tacho.FromSeconds(step/rate)
		if t > w.to {
			return
		}
		if t < w.from {
			continue
		}
		ww.writeRow(t, w, func(column int) float64 {
			value, ok := byColumn[column].At(t)
			if !ok {
				return math.NaN()
			}
			return value
		})
	}
}

// writeRaw reads the batches once, so road users take turns, batch by batch.
func writeRaw(j *Job, out *rowWriter, s loaded, windows []window) error {
	writers := map[string]wideWriter{}
	for _, track := range s.Tracks() {
		writers[track.ID] = newWideWriter(j, out, track)
	}
	return j.source.Batches(s.Session.ID, func(b *tacho.Batch) error {
		for _, samples := range b.Tracks() {
			if samples.ID == "" {
				samples = s.withDerived(samples)
			}
			if writer, chosen := writers[samples.ID]; chosen {
				writer.writeSamples(j.named, samples, windows)
			}
		}
		return out.err
	})
}

// writeSamples writes a row for each sample that falls in each window.
func (ww wideWriter) writeSamples(columns []column, samples tacho.Track, windows []window) {
	byColumn := make([][]float64, len(columns))
	for _, c := range samples.Columns {
		if i := indexOfColumn(columns, c.Name); i >= 0 {
			byColumn[i] = c.Values
		}
	}
	times := samples.Times
	for _, w := range windows {
		first, _ := slices.BinarySearch(times, w.from)
		for n := first; n < len(times) && times[n] <= w.to; n++ {
			ww.writeRow(times[n], w, func(column int) float64 {
				if byColumn[column] == nil {
					return math.NaN()
				}
				return byColumn[column][n]
			})
		}
	}
}
