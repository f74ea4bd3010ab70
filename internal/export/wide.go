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

// wideRow writes one road user's rows with a cell for each channel and state.
type wideRow struct {
	out    *rows
	user   string
	states [][]tacho.Event // by column
	state  []bool
}

func newWideRow(j *Job, out *rows, t session.Track) wideRow {
	r := wideRow{out: out, user: t.ID}
	for _, name := range j.wide {
		r.states, r.state = append(r.states, events.Of(t.Events, name)), append(r.state, j.isState(name))
	}
	return r
}

// write asks value for each channel's column. NaN is null.
func (r wideRow) write(t tacho.Micros, w window, value func(column int) float64) {
	r.out.user = r.user
	r.out.begin().time(t, w)
	for i, changes := range r.states {
		if !r.state[i] {
			r.out.number(value(i))
		} else if n := sort.Search(len(changes), func(k int) bool { return changes[k].T > t }); n > 0 {
			r.out.text(changes[n-1].Value)
		} else {
			r.out.null()
		}
	}
}

// writeResampled gives a road user rows only while it is in the scene.
func writeResampled(j *Job, out *rows, s *session.Result, windows []window) error {
	present := map[string]session.Child{"": {Samples: s.Session.Samples, End: s.Session.Duration}}
	for _, c := range s.Session.Children {
		present[c.ID] = c
	}
	for _, t := range s.Tracks() {
		row, byColumn, p := newWideRow(j, out, t), make([]curves.Curve, len(j.wide)), present[t.ID]
		for _, c := range t.Curves {
			if i := slices.Index(j.wide, c.Channel.Name); i >= 0 {
				byColumn[i] = c
			}
		}
		for _, w := range windows {
			if w.from, w.to = max(w.from, tacho.FromSeconds(p.Start)), min(w.to, tacho.FromSeconds(p.End)); p.Samples > 0 {
				row.resample(byColumn, w, j.request.Rate)
			}
		}
	}
	return nil
}

// resample counts its grid from the session's start, or from each window's
// moment, so that windows and road users line up with each other.
func (r wideRow) resample(byColumn []curves.Curve, w window, rate float64) {
	for k := math.Floor((w.from - w.anchor).Seconds() * rate); r.out.err == nil; k++ {
		t := w.anchor + tacho.FromSeconds(k/rate)
		if t > w.to {
			break
		} else if t < w.from {
			continue
		}
		r.write(t, w, func(i int) float64 {
			if v, ok := byColumn[i].At(t); ok {
				return v
			}
			return math.NaN()
		})
	}
}

// writeRaw reads the batches once, so road users take turns, batch by batch.
func writeRaw(j *Job, out *rows, s *session.Result, windows []window) error {
	chosen := map[string]wideRow{}
	for _, t := range s.Tracks() {
		chosen[t.ID] = newWideRow(j, out, t)
	}
	return j.source.Batches(s.Session.ID, func(b *tacho.Batch) error {
		for _, t := range b.Tracks() {
			if row, ok := chosen[t.ID]; ok {
				row.raw(j.wide, t, windows)
			}
		}
		return out.err
	})
}

func (r wideRow) raw(names []string, t tacho.Track, windows []window) {
	byColumn := make([][]float64, len(names))
	for _, c := range t.Columns {
		if i := slices.Index(names, c.Name); i >= 0 {
			byColumn[i] = c.Values
		}
	}
	for _, w := range windows {
		for n, _ := slices.BinarySearch(t.Times, w.from); n < len(t.Times) && t.Times[n] <= w.to; n++ {
			r.write(t.Times[n], w, func(i int) float64 {
				if byColumn[i] == nil {
					return math.NaN()
				}
				return byColumn[i][n]
			})
		}
	}
}
