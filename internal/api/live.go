package api

import (
	"context"
	"math"
	"time"

	"github.com/tacho-telemetry/tacho/internal/live"
	"github.com/tacho-telemetry/tacho/perf"
)

const (
	defaultLiveLimit = 100
	// faultsPatience is how long a list waits for the faults of drives that nobody was watching.
	faultsPatience = time.Second
)

// LiveRequest asks for the drives in progress.
type LiveRequest struct {
	Limit *float64 `query:"limit,integer" doc:"The default is 100"`
}

// LiveList is the drives in progress, in order of id.
type LiveList struct {
	Items []LiveDrive `json:"items"`
	More  bool        `json:"more" doc:"There are drives beyond the limit"`
}

// LiveDrive is the latest state of a drive in progress.
type LiveDrive struct {
	ID       string             `json:"id"`
	Name     string             `json:"name"`
	Driver   string             `json:"driver"`
	Scenario string             `json:"scenario"`
	Rig      string             `json:"rig"`
	T        float64            `json:"t" doc:"The session time, in seconds"`
	Values   map[string]float64 `json:"values"`
	States   map[string]string  `json:"states"`
	Ended    bool               `json:"ended,omitempty" doc:"Never set, since a drive that has ended is not listed"`
	Age      float64            `json:"age_s" doc:"How long ago this was heard"`

	Faults   []perf.Fault `json:"faults" doc:"Those found so far, with the instructors' edits. They are provisional"`
	JudgedTo float64      `json:"judged_to_s" doc:"The time up to which faults have been looked for"`
}

// liveDriveOf returns a drive on the wall as it is served. It has faults if the view is of that drive.
func liveDriveOf(d live.Drive, view *live.View) LiveDrive {
	served := LiveDrive{
		ID:       d.ID,
		Name:     d.Name,
		Driver:   d.Driver,
		Scenario: d.Scenario,
		Rig:      d.Rig,
		T:        d.T,
		Values:   d.Values,
		States:   d.States,
		Age:      d.Age.Seconds(),
		Faults:   []perf.Fault{},
	}
	if view != nil && view.IsOf(d) {
		served.Faults = view.Faults
		served.JudgedTo = view.JudgedTo
	}
	return served
}

func (s *Server) getLive(ctx context.Context, in LiveRequest) (LiveList, error) {
	limit := defaultLiveLimit
	if in.Limit != nil {
		limit = int(math.Ceil(*in.Limit))
	}
	onlooker, err := s.Follower.Onlooker(ctx, s.Archive.Describe)
	if err != nil {
		return LiveList{}, err
	}
	drives, more := onlooker.Drives(limit)
	// A long list must leave room for the drives that instructors open.
	followed := drives[:min(len(drives), live.MaxFollowed/2)]
	for _, d := range followed {
		s.Follower.Peek(d.ID) // They all catch up while the first is waited for.
	}
	patience, cancel := context.WithTimeout(ctx, faultsPatience)
	defer cancel()

	list := LiveList{Items: []LiveDrive{}, More: more}
	for i, d := range drives {
		var view *live.View
		if i < len(followed) {
			view, _ = s.Follower.Follow(patience, d.ID) // Without one, judged_to_s is 0.
		}
		list.Items = append(list.Items, liveDriveOf(d, view))
	}
	return list, nil
}
