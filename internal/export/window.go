package export

import (
	"math"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/expression"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// window is a stretch of a session to write, both ends included.
type window struct {
	from, to tacho.Micros
	// For a window around a moment, anchor is that moment, and number counts the
	// session's moments from 0.
	number int
	anchor tacho.Micros
}

func (w window) holds(t tacho.Micros) bool { return w.from <= t && t <= w.to }

// limits returns the stretch from the request's Start to its End.
func (r Request) limits() window {
	w := window{to: math.MaxInt64}
	if r.Start != nil {
		w.from = tacho.FromSeconds(*r.Start)
	}
	if r.End != nil {
		w.to = tacho.FromSeconds(*r.End)
	}
	return w
}

// windows returns the stretches to write of a session. They follow the trainee's
// events and marks, whoever is written.
func (r Request) windows(s *session.Result) []window {
	limits := r.limits()
	trim := s.Session.Trim
	if trim != nil && r.Table != "notes" { // A note may be about a part that was cut.
		limits.from = max(limits.from, tacho.FromSeconds(trim.Start))
		limits.to = min(limits.to, tacho.FromSeconds(trim.End))
	}
	if r.Around == "" {
		return []window{limits}
	}
	var windows []window
	for i, anchor := range expression.Anchors(r.Around, s.Trainee.Events, s.Trainee.Marks) {
		w := window{
			from:   max(anchor-tacho.FromSeconds(r.Before), limits.from),
			to:     min(anchor+tacho.FromSeconds(r.After), limits.to),
			number: i,
			anchor: anchor,
		}
		if w.from <= w.to {
			windows = append(windows, w)
		}
	}
	return windows
}
