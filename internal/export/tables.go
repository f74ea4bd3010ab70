package export

import (
	"math"
	"slices"
	"sort"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/events"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/perf"
)

type table struct {
	// columns follow session_id, and road_user if the table is timed.
	columns   []column
	timed     bool
	byChannel bool // it can be limited to some channels or states
	measured  bool // it has the values of channels
	wide      bool // it has a column for each channel and state
	parts     store.Parts
	write     func(j *Job, out *rows, s *store.Result, windows []window) error
}

func of(k kind, names ...string) (out []column) {
	for _, name := range names {
		out = append(out, column{name: name, kind: k})
	}
	return out
}

func orNull(columns []column) []column {
	for i := range columns {
		columns[i].nullable = true
	}
	return columns
}

var (
	times  = slices.Concat(of(number, "t"), of(instant, "timestamp"))
	header = slices.Concat(of(text, "name", "driver", "scenario"), of(instant, "started_at"), of(text, "status"), of(list, "tags"), of(integer, "revision"))
)

var tables = map[string]table{
	"curves": {
		columns: slices.Concat(of(text, "channel", "unit"), of(integer, "run"), times, of(number, "value")),
		timed:   true, byChannel: true, measured: true, parts: store.Parts{Curves: true}, write: writeCurves,
	},
	"resampled": {
		columns: times, timed: true, byChannel: true, measured: true, wide: true,
		parts: store.Parts{Curves: true, Events: true}, write: writeResampled,
	},
	"raw": {
		columns: times, timed: true, byChannel: true, measured: true, wide: true,
		parts: store.Parts{Events: true}, write: writeRaw,
	},
	"events": {
		columns: slices.Concat(times, of(text, "channel", "value")),
		timed:   true, byChannel: true, parts: store.Parts{Events: true}, write: writeEvents,
	},
	"marks": {
		columns: slices.Concat(times, of(text, "kind", "label")),
		timed:   true, parts: store.Parts{Events: true}, write: writeMarks,
	},
	"faults": {
		columns: slices.Concat(times, of(text, "kind"), of(number, "end"), of(text, "severity"), of(number, "points"), of(text, "detail")),
		timed:   true, parts: store.Parts{Performance: true}, write: writeFaults,
	},
	"reactions": {
		columns: slices.Concat(times, of(text, "label"), orNull(of(number, "brake_s", "throttle_release_s", "steer_s", "reaction_s")),
			of(boolean, "missed"), orNull(of(text, "not_judged"))),
		timed: true, parts: store.Parts{Performance: true}, write: writeReactions,
	},
	"sessions": {
		columns: slices.Concat(header, of(integer, "samples"), of(number, "duration_s"), of(document, "metadata"), of(list, "warnings")),
		write:   writeSession,
	},
	"performance": {
		columns: slices.Concat(header, of(instant, "date"), of(text, "rules_id"), orNull(of(text, "verdict")), of(integer, "faults"), scalarColumns()),
		parts:   store.Parts{Performance: true}, write: writePerformance,
	},
}

func scalarColumns() (out []column) {
	for _, s := range new(perf.Report).Scalars() {
		out = append(out, column{s.Name, map[bool]kind{true: integer, false: number}[s.Count], true})
	}
	return out
}

func writeCurves(_ *Job, out *rows, s *store.Result, windows []window) error {
	for _, w := range windows {
		for _, c := range s.Curves {
			for i, run := range c.Runs {
				if run = run.Slice(w.from, w.to); !out.windowed {
					out.points(c.Channel, i, run)
					continue
				}
				for _, p := range run {
					out.begin().text(c.Channel.Name).text(c.Channel.Unit).int(i).time(p.T, w).number(p.V)
				}
			}
		}
	}
	return nil
}

// each writes the items that fall in each window, and the start of their rows.
func each[T any](out *rows, windows []window, items []T, at func(T) tacho.Micros, rest func(T)) error {
	for _, w := range windows {
		for _, item := range items {
			if w.holds(at(item)) {
				out.begin().time(at(item), w)
				rest(item)
			}
		}
	}
	return nil
}

func writeEvents(j *Job, out *rows, s *store.Result, windows []window) error {
	chosen := slices.DeleteFunc(s.Events, func(e tacho.Event) bool { return !j.request.wants(e.Channel) })
	return each(out, windows, chosen, func(e tacho.Event) tacho.Micros { return e.T }, func(e tacho.Event) { out.text(e.Channel).text(e.Value) })
}

func writeMarks(_ *Job, out *rows, s *store.Result, windows []window) error {
	return each(out, windows, s.Marks, func(m tacho.Mark) tacho.Micros { return m.T }, func(m tacho.Mark) { out.text(m.Kind).text(m.Label) })
}

func writeFaults(_ *Job, out *rows, s *store.Result, windows []window) error {
	return each(out, windows, s.Performance.Faults, func(f perf.Fault) tacho.Micros { return tacho.FromSeconds(f.T) }, func(f perf.Fault) {
		out.text(f.Kind).number(f.End).text(string(f.Severity)).number(f.Points).text(f.Detail)
	})
}

func writeReactions(_ *Job, out *rows, s *store.Result, windows []window) error {
	return each(out, windows, s.Performance.Reactions, func(r perf.Reaction) tacho.Micros { return tacho.FromSeconds(r.T) }, func(r perf.Reaction) {
		out.text(r.Label).numberOrNull(r.Brake).numberOrNull(r.ThrottleRelease).numberOrNull(r.Steer).numberOrNull(r.Reaction).
			bool(r.Missed).textOrNull(r.NotJudged)
	})
}

func writeHeader(out *rows, s *store.Session) *rows {
	return out.text(s.ID).text(s.Name).text(s.Driver).text(s.Scenario).date(s.StartedAt).text(string(s.Status)).json(s.Tags).int(s.Revision)
}

func writeSession(_ *Job, out *rows, r *store.Result, _ []window) error {
	s := r.Session
	writeHeader(out, s).int(s.Samples).number(s.Duration).json(s.Metadata).json(s.Warnings)
	return nil
}

func writePerformance(j *Job, out *rows, s *store.Result, _ []window) error {
	p := s.Performance
	if writeHeader(out, s.Session); !j.request.Part {
		out.date(p.Date)
	}
	out.text(p.RulesID).textOrNull(p.Verdict()).int(len(p.Faults))
	for _, scalar := range p.Scalars() {
		if scalar.Count && scalar.Value != nil {
			out.int(int(*scalar.Value))
		} else {
			out.numberOrNull(scalar.Value)
		}
	}
	return nil
}

// wideRow writes rows with a cell for each channel and state.
type wideRow struct {
	out    *rows
	states [][]tacho.Event // by column
	state  []bool
}

func newWideRow(j *Job, out *rows, s *store.Result) wideRow {
	r := wideRow{out: out}
	for _, name := range j.wide {
		r.states, r.state = append(r.states, events.Of(s.Events, name)), append(r.state, j.isState(name))
	}
	return r
}

// write asks value for each channel's column. NaN is null.
func (r wideRow) write(t tacho.Micros, w window, value func(column int) float64) {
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

// writeResampled counts its grid from the session's start, or from each
// window's moment, so that windows line up with each other.
func writeResampled(j *Job, out *rows, s *store.Result, windows []window) error {
	row, byColumn := newWideRow(j, out, s), make([]curves.Curve, len(j.wide))
	for _, c := range s.Curves {
		if i := slices.Index(j.wide, c.Channel.Name); i >= 0 {
			byColumn[i] = c
		}
	}
	for _, w := range windows {
		end := min(w.to, tacho.FromSeconds(s.Session.Duration))
		for k := math.Floor((w.from - w.anchor).Seconds() * j.request.Rate); out.err == nil && s.Session.Samples > 0; k++ {
			t := w.anchor + tacho.FromSeconds(k/j.request.Rate)
			if t > end {
				break
			} else if t < w.from {
				continue
			}
			row.write(t, w, func(i int) float64 {
				if v, ok := byColumn[i].At(t); ok {
					return v
				}
				return math.NaN()
			})
		}
	}
	return nil
}

func writeRaw(j *Job, out *rows, s *store.Result, windows []window) error {
	row, byColumn := newWideRow(j, out, s), make([][]float64, len(j.wide))
	return j.source.Batches(s.Session.ID, func(b *tacho.Batch) error {
		clear(byColumn)
		for _, c := range b.Columns {
			if i := slices.Index(j.wide, c.Name); i >= 0 {
				byColumn[i] = c.Values
			}
		}
		for _, w := range windows {
			for n, _ := slices.BinarySearch(b.Times, w.from); n < len(b.Times) && b.Times[n] <= w.to; n++ {
				row.write(b.Times[n], w, func(i int) float64 {
					if byColumn[i] == nil {
						return math.NaN()
					}
					return byColumn[i][n]
				})
			}
		}
		return out.err
	})
}
