package export

import (
	"cmp"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

type table struct {
	// columns follow session_id, and road_user if the table is timed.
	columns    []column
	timed      bool
	byChannel  bool // it can be limited to some channels or states
	byRoadUser bool
	measured   bool // it has the values of channels
	wide       bool // it has a column for each channel and state
	parts      session.Parts
	write      func(j *Job, out *rows, s *session.Result, windows []window) error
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
		timed:   true, byChannel: true, byRoadUser: true, measured: true, parts: session.Parts{Curves: true}, write: byTrack(writeCurves),
	},
	"resampled": {
		columns: times, timed: true, byChannel: true, byRoadUser: true, measured: true, wide: true,
		parts: session.Parts{Curves: true, Events: true}, write: writeResampled,
	},
	"raw": {
		columns: times, timed: true, byChannel: true, byRoadUser: true, measured: true, wide: true,
		parts: session.Parts{Events: true}, write: writeRaw,
	},
	"events": {
		columns: slices.Concat(times, of(text, "channel", "value")),
		timed:   true, byChannel: true, byRoadUser: true, parts: session.Parts{Events: true}, write: byTrack(writeEvents),
	},
	"marks": {
		columns: slices.Concat(times, of(text, "kind", "label")),
		timed:   true, byRoadUser: true, parts: session.Parts{Events: true}, write: byTrack(writeMarks),
	},
	"notes": {
		columns: slices.Concat(times, of(number, "end"), of(text, "text", "author"), of(instant, "written_at"), of(integer, "edit")),
		timed:   true, parts: session.Parts{Events: true}, write: writeNotes,
	},
	"road_users": {
		columns: slices.Concat(of(text, "road_user"), orNull(of(text, "parent")), of(text, "name"), of(document, "metadata"), of(integer, "samples"), of(number, "start_s", "end_s")),
		write:   writeRoadUsers,
	},
	"faults": {
		columns: slices.Concat(times, of(text, "kind"), of(number, "end"), of(text, "severity"), of(number, "points"), of(text, "detail"), orNull(of(integer, "edit"))),
		timed:   true, parts: session.Parts{Performance: true}, write: writeFaults,
	},
	"reactions": {
		columns: slices.Concat(times, of(text, "label"), orNull(of(number, "brake_s", "throttle_release_s", "steer_s", "reaction_s")),
			of(boolean, "missed"), orNull(of(text, "not_judged"))),
		timed: true, parts: session.Parts{Performance: true}, write: writeReactions,
	},
	"sessions": {
		columns: slices.Concat(header, of(integer, "samples"), of(number, "duration_s"), of(document, "metadata"), of(list, "warnings")),
		write:   writeSession,
	},
	"performance": {
		columns: slices.Concat(header, of(instant, "date"), of(text, "rules_id"), orNull(of(text, "verdict")), of(integer, "faults"), scalarColumns(),
			orNull(slices.Concat(of(text, "min_headway_road_user"), of(number, "min_headway_t"), of(text, "min_ttc_road_user"), of(number, "min_ttc_t", "score_as_driven")))),
		parts: session.Parts{Performance: true}, write: writePerformance,
	},
}

func scalarColumns() (out []column) {
	for _, s := range new(perf.Report).Scalars() {
		out = append(out, column{s.Name, map[bool]kind{true: integer, false: number}[s.Count], true})
	}
	return out
}

// byTrack writes the trainee's rows, and then each road user's.
func byTrack(write func(*Job, *rows, session.Track, []window) error) func(*Job, *rows, *session.Result, []window) error {
	return func(j *Job, out *rows, s *session.Result, windows []window) (err error) {
		for _, t := range s.Tracks() {
			out.user = t.ID
			err = cmp.Or(err, write(j, out, t, windows))
		}
		return err
	}
}

func writeCurves(_ *Job, out *rows, s session.Track, windows []window) error {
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

func writeEvents(j *Job, out *rows, s session.Track, windows []window) error {
	chosen := slices.DeleteFunc(s.Events, func(e tacho.Event) bool { return !j.request.wants(e.Channel) })
	return each(out, windows, chosen, func(e tacho.Event) tacho.Micros { return e.T }, func(e tacho.Event) { out.text(e.Channel).text(e.Value) })
}

func writeNotes(_ *Job, out *rows, s *session.Result, windows []window) error {
	return each(out, windows, s.Notes, func(n journal.SignedNote) tacho.Micros { return tacho.FromSeconds(n.T) }, func(n journal.SignedNote) {
		out.number(n.End).text(n.Text).text(n.Author).date(n.At).int(n.Edit)
	})
}

func writeRoadUsers(_ *Job, out *rows, s *session.Result, _ []window) error {
	for _, c := range s.Session.Children {
		if len(c.Metadata) == 0 {
			c.Metadata = []byte("{}")
		}
		out.text(s.Session.ID).text(c.ID).textOrNull(c.Parent).text(c.Name).json(c.Metadata).int(c.Samples).number(c.Start).number(c.End)
	}
	return nil
}

func writeMarks(_ *Job, out *rows, s session.Track, windows []window) error {
	return each(out, windows, s.Marks, func(m tacho.Mark) tacho.Micros { return m.T }, func(m tacho.Mark) { out.text(m.Kind).text(m.Label) })
}

func writeFaults(_ *Job, out *rows, s *session.Result, windows []window) error {
	return each(out, windows, s.Performance.Faults, func(f perf.Fault) tacho.Micros { return tacho.FromSeconds(f.T) }, func(f perf.Fault) {
		if out.text(f.Kind).number(f.End).text(string(f.Severity)).number(f.Points).text(f.Detail); f.Edit > 0 {
			out.int(f.Edit)
		} else {
			out.null()
		}
	})
}

func writeReactions(_ *Job, out *rows, s *session.Result, windows []window) error {
	return each(out, windows, s.Performance.Reactions, func(r perf.Reaction) tacho.Micros { return tacho.FromSeconds(r.T) }, func(r perf.Reaction) {
		out.text(r.Label).numberOrNull(r.Brake).numberOrNull(r.ThrottleRelease).numberOrNull(r.Steer).numberOrNull(r.Reaction).
			bool(r.Missed).textOrNull(r.NotJudged)
	})
}

func writeHeader(out *rows, s *session.Info) *rows {
	return out.text(s.ID).text(s.Name).text(s.Driver).text(s.Scenario).date(s.StartedAt).text(string(s.Status)).json(s.Tags).int(s.Revision)
}

func writeSession(_ *Job, out *rows, r *session.Result, _ []window) error {
	s := r.Session
	writeHeader(out, s).int(s.Samples).number(s.Duration).json(s.Metadata).json(s.Warnings)
	return nil
}

func writePerformance(j *Job, out *rows, s *session.Result, _ []window) error {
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
	for _, at := range []*perf.Encounter{p.MinHeadwayAt, p.MinTTCAt} {
		if at == nil {
			out.null().null()
		} else {
			out.text(at.RoadUser).number(at.T)
		}
	}
	out.numberOrNull(cmp.Or(p.AsDriven, p).Score)
	return nil
}
