package session

import (
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/events"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

// AllRoadUsers stands for every child in Parts.RoadUsers.
const AllRoadUsers = "all"

// Parts chooses what of a Result to read beside its Session.
type Parts struct {
	Curves      bool
	Events      bool
	Performance bool
	// Channels limits Curves to these channels, unless it is empty.
	Channels []string
	// RoadUsers names the children to read beside the trainee.
	RoadUsers []string
	// AsDriven leaves out the instructors' corrections.
	AsDriven bool
	// Uncut leaves the curves of a trimmed session whole. Cutting a curve copies
	// it, so a reader of a whole scene cuts one at a time, with TrimCurve.
	Uncut bool
	// At, if set, says that only the values at this time are wanted. The curves of a
	// road user who is not in the scene then may have only their channel's name, so
	// a result that was read with At is of no use to any other reader.
	At *tacho.Micros
}

// Everything is all the parts.
var Everything = Parts{Curves: true, Events: true, Performance: true, RoadUsers: []string{AllRoadUsers}}

// WantsChannel reports whether a channel's curve is among the parts.
func (p Parts) WantsChannel(channel string) bool {
	if !p.Curves {
		return false
	}
	return len(p.Channels) == 0 || slices.Contains(p.Channels, channel)
}

// WantsRoadUser reports whether a road user is among the parts. The trainee,
// whose id is empty, always is.
func (p Parts) WantsRoadUser(id string) bool {
	return id == "" || slices.Contains(p.RoadUsers, id) || slices.Contains(p.RoadUsers, AllRoadUsers)
}

// View returns the parts as users see them: edited and trimmed, or else as they
// were driven. It does not change r.
func (r *Result) View(parts Parts) *Result {
	view := &Result{
		Session:     new(*r.Session),
		Trainee:     r.Trainee,
		Notes:       r.Notes,
		Performance: r.Performance,
	}
	if parts.AsDriven {
		view.dropCorrections(r.Driven)
	}
	trim := view.Session.Trim
	view.Trainee = view.Trainee.view(parts, trim)
	for _, child := range r.Children {
		if parts.WantsRoadUser(child.ID) {
			view.Children = append(view.Children, child.view(parts, trim))
		}
	}
	return view
}

// dropCorrections puts back what the simulator sent.
func (r *Result) dropCorrections(driven *Track) {
	r.Notes = nil
	r.Session.Trim = nil
	if driven != nil {
		r.Trainee.Events = driven.Events
		r.Trainee.Marks = driven.Marks
	}
	if r.Performance != nil && r.Performance.AsDriven != nil {
		r.Performance = r.Performance.AsDriven
		r.Session.Tags = r.Performance.Tags
	}
}

// view returns the track with only the wanted curves, cut to the trim if there is one.
func (t Track) view(parts Parts, trim *journal.Trim) Track {
	t.Curves = slices.DeleteFunc(slices.Clone(t.Curves), func(c curves.Curve) bool {
		return !parts.WantsChannel(c.Channel.Name)
	})
	if trim == nil {
		return t
	}
	from := tacho.FromSeconds(trim.Start)
	to := tacho.FromSeconds(trim.End)
	if !parts.Uncut {
		for i, curve := range t.Curves {
			t.Curves[i] = TrimCurve(curve, trim)
		}
	}
	t.Events = events.Between(t.Events, from, to)
	t.Marks = slices.DeleteFunc(slices.Clone(t.Marks), func(m tacho.Mark) bool {
		return m.T < from || m.T > to
	})
	return t
}

// TrimCurve returns the part of a curve that a trim keeps. The trim may be nil.
func TrimCurve(curve curves.Curve, trim *journal.Trim) curves.Curve {
	if trim == nil {
		return curve
	}
	from := tacho.FromSeconds(trim.Start)
	to := tacho.FromSeconds(trim.End)
	runs := curve.Runs
	curve.Runs = nil
	for _, run := range runs {
		kept := run.Slice(from, to)
		if len(kept) > 0 {
			curve.Runs = append(curve.Runs, kept)
		}
	}
	return curve
}
