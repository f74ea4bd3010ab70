package store

import (
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/events"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/perf"
)

// Result is a session with what is derived from it. As it is stored, only its
// performance is trimmed. View trims the rest.
type Result struct {
	Session     *Session
	Curves      []curves.Curve
	Events      []tacho.Event
	Marks       []tacho.Mark
	Notes       []journal.SignedNote
	Children    []Track
	Performance *perf.Report
	// Driven has the events and marks as they were sent, if edits changed them.
	Driven *Track
}

// Track is what is derived of one road user, or of the trainee, whose ID is empty.
type Track struct {
	ID     string         `json:"id,omitempty"`
	Curves []curves.Curve `json:"-"`
	Events []tacho.Event  `json:"events,omitempty"`
	Marks  []tacho.Mark   `json:"marks,omitempty"`
}

// Tracks returns the trainee's track and then the children's.
func (r *Result) Tracks() []Track {
	return append([]Track{{Curves: r.Curves, Events: r.Events, Marks: r.Marks}}, r.Children...)
}

// AllRoadUsers stands for every child in Parts.
const AllRoadUsers = "all"

// Parts chooses what of a Result to read beside its Session.
type Parts struct {
	Curves, Events, Performance bool
	// Channels, if it has names, limits Curves to them.
	Channels []string
	// RoadUsers names the children to read beside the trainee.
	RoadUsers []string
	// AsDriven leaves out the instructors' corrections.
	AsDriven bool
}

// Everything is all the parts.
var Everything = Parts{Curves: true, Events: true, Performance: true, RoadUsers: []string{AllRoadUsers}}

func (p Parts) wantsChannel(channel string) bool {
	return p.Curves && (len(p.Channels) == 0 || slices.Contains(p.Channels, channel))
}

// WantsRoadUser reports whether a child, or the trainee, is among the parts.
func (p Parts) WantsRoadUser(id string) bool {
	return id == "" || slices.Contains(p.RoadUsers, id) || slices.Contains(p.RoadUsers, AllRoadUsers)
}

// View returns the parts as users see them: as edited and trimmed, or as driven.
func (r *Result) View(parts Parts) *Result {
	v, info := *r, *r.Session
	v.Session, v.Driven, v.Children = &info, nil, nil
	if parts.AsDriven {
		if v.Notes, info.Trim = nil, nil; r.Driven != nil {
			v.Events, v.Marks = r.Driven.Events, r.Driven.Marks
		}
		if r.Performance != nil && r.Performance.AsDriven != nil {
			v.Performance = r.Performance.AsDriven
			info.Tags = v.Performance.Tags
		}
	}
	own := Track{Curves: v.Curves, Events: v.Events, Marks: v.Marks}.view(parts, info.Trim)
	v.Curves, v.Events, v.Marks = own.Curves, own.Events, own.Marks
	for _, child := range r.Children {
		if parts.WantsRoadUser(child.ID) {
			v.Children = append(v.Children, child.view(parts, info.Trim))
		}
	}
	return &v
}

func (t Track) view(parts Parts, trim *journal.Trim) Track {
	t.Curves = slices.DeleteFunc(slices.Clone(t.Curves), func(c curves.Curve) bool { return !parts.wantsChannel(c.Channel.Name) })
	if trim == nil {
		return t
	}
	from, to := tacho.FromSeconds(trim.Start), tacho.FromSeconds(trim.End)
	for i, c := range t.Curves {
		t.Curves[i].Runs = nil
		for _, run := range c.Runs {
			if run = run.Slice(from, to); len(run) > 0 {
				t.Curves[i].Runs = append(t.Curves[i].Runs, run)
			}
		}
	}
	t.Events = events.Between(t.Events, from, to)
	t.Marks = slices.DeleteFunc(slices.Clone(t.Marks), func(m tacho.Mark) bool { return m.T < from || m.T > to })
	return t
}
