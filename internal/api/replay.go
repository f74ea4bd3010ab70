package api

import (
	"cmp"
	"math"
	"net/http"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/replay"
)

type curveList struct {
	Curves   []export.Curve      `json:"curves"`
	Children []export.ChildTrack `json:"children,omitempty" doc:"The road users that were asked for"`
}

func (s *Server) getCurves(w http.ResponseWriter, r *http.Request) error {
	from, err1 := numberParam(r, "from", 0)
	to, err2 := numberParam(r, "to", 1e9)
	limit, err3 := numberParam(r, "max_points", 1e9)
	switch err := cmp.Or(err1, err2, err3); {
	case err != nil:
		return err
	case to < from:
		return badRequest("to: is before from")
	case limit < fewestThinned || limit != math.Trunc(limit):
		return badRequest("max_points: must be a whole number, %d or more", fewestThinned)
	}
	result, err := s.load(r, session.Parts{Curves: true})
	if err != nil {
		return err
	}
	view, _ := export.ParseView(r.URL.Query()) // load has checked it
	var names []string
	for i, c := range slices.Concat(result.Session.Channels, result.Session.ChildChannels) {
		if i < len(result.Session.Channels) || len(view.RoadUsers) > 0 {
			names = append(names, c.Name)
		}
	}
	for _, name := range view.Channels {
		if !slices.Contains(names, name) {
			return badRequest("channel: the session has no %.80q%s", name, hint.Nearest(name, names))
		}
	}
	for _, t := range result.Tracks() {
		for i, c := range t.Curves {
			t.Curves[i] = Thin(c, tacho.FromSeconds(from), tacho.FromSeconds(to), int(limit))
		}
	}
	doc := export.DocumentOf(result, export.Request{})
	return writeJSON(w, curveList{doc.Curves, doc.Children})
}

type moment struct {
	T float64 `json:"t"`
	Readings
	Children []childMoment `json:"children"`
}

// Readings is the state of the trainee or of a road user.
type Readings struct {
	Values map[string]*float64 `json:"values" doc:"Null in a gap, and outside a channel's samples"`
	States map[string]string   `json:"states"`
}

type childMoment struct {
	tacho.RoadUser
	Present bool `json:"present" doc:"It has a value at this moment"`
	Readings
}

func readings(track session.Track, t tacho.Micros) (r Readings, present bool) {
	state := (&replay.Drive{Curves: track.Curves, Events: track.Events}).At(t)
	r = Readings{map[string]*float64{}, state.States}
	for _, c := range track.Curves {
		r.Values[c.Channel.Name] = nil
	}
	for name, v := range state.Values {
		r.Values[name] = &v
	}
	return r, len(state.Values) > 0
}

func (s *Server) getState(w http.ResponseWriter, r *http.Request) error {
	t, err := numberParam(r, "t", math.NaN())
	if err != nil || math.IsNaN(t) {
		return badRequest("t: must be a time in seconds")
	}
	return s.part(w, r, session.Parts{Curves: true, Events: true, RoadUsers: []string{session.AllRoadUsers}}, func(result *session.Result) any {
		at := tacho.FromSeconds(t)
		m := moment{T: at.Seconds(), Children: []childMoment{}}
		m.Readings, _ = readings(result.Tracks()[0], at)
		for _, track := range result.Children {
			c := childMoment{RoadUser: result.Session.Child(track.ID).RoadUser}
			c.Readings, c.Present = readings(track, at)
			m.Children = append(m.Children, c)
		}
		return m
	})
}
