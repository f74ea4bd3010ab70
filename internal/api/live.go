package api

import (
	"context"
	"math"
)

const defaultLiveLimit = 100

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
}

func (s *Server) getLive(_ context.Context, in LiveRequest) (LiveList, error) {
	limit := defaultLiveLimit
	if in.Limit != nil {
		limit = int(math.Ceil(*in.Limit))
	}
	drives, more := s.Wall.Drives(limit)
	list := LiveList{Items: []LiveDrive{}, More: more}
	for _, d := range drives {
		list.Items = append(list.Items, LiveDrive{
			ID:       d.ID,
			Name:     d.Name,
			Driver:   d.Driver,
			Scenario: d.Scenario,
			Rig:      d.Rig,
			T:        d.T,
			Values:   d.Values,
			States:   d.States,
			Age:      d.Age.Seconds(),
		})
	}
	return list, nil
}
