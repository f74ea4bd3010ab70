package api

import (
	"context"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/replay"
)

// StateRequest asks for the scene at a moment.
type StateRequest struct {
	SessionView
	T *float64 `query:"t" doc:"In seconds"`
}

// Moment is the state of the trainee and of every road user at one time.
type Moment struct {
	T float64 `json:"t"`
	Readings
	Children []ChildMoment `json:"children"`
}

// Readings is the state of the trainee or of a road user.
type Readings struct {
	Values map[string]*float64 `json:"values" doc:"Null in a gap, and outside a channel's samples"`
	States map[string]string   `json:"states"`
}

// ChildMoment is the state of another road user.
type ChildMoment struct {
	tacho.RoadUser
	Present bool `json:"present" doc:"It has a value at this moment"`
	Readings
}

func (s *Server) getState(ctx context.Context, in StateRequest) (Moment, error) {
	if in.T == nil {
		return Moment{}, badRequest("t: must be a time in seconds")
	}
	t := tacho.FromSeconds(*in.T)
	everybody := SceneView{SessionView: in.SessionView, RoadUsers: []string{session.AllRoadUsers}}
	parts := session.Parts{Curves: true, Events: true, At: &t}
	result, err := s.loadScene(ctx, everybody, parts)
	if err != nil {
		return Moment{}, err
	}
	if result.Session.Batches > 0 && *in.T > result.Session.Duration {
		result, err = s.loadUnsaved(ctx, result, everybody.parts(parts))
		if err != nil {
			return Moment{}, err
		}
	}
	trim := result.Session.Trim
	moment := Moment{T: t.Seconds(), Children: []ChildMoment{}}
	moment.Readings, _ = readingsAt(result.Trainee, trim, t)
	for _, track := range result.Children {
		if err := ctx.Err(); err != nil {
			return Moment{}, err
		}
		child := ChildMoment{RoadUser: result.Session.Child(track.ID).RoadUser}
		child.Readings, child.Present = readingsAt(track, trim, t)
		moment.Children = append(moment.Children, child)
	}
	return moment, nil
}

// readingsAt names every channel of a track, and reports whether any has a value at t.
func readingsAt(track session.Track, trim *journal.Trim, t tacho.Micros) (readings Readings, present bool) {
	drive := replay.Drive{Events: track.Events}
	for _, curve := range track.Curves {
		drive.Curves = append(drive.Curves, session.TrimCurve(curve, trim))
	}
	state := drive.At(t)
	readings = Readings{Values: map[string]*float64{}, States: state.States}
	for _, curve := range track.Curves {
		readings.Values[curve.Channel.Name] = nil
	}
	for name, value := range state.Values {
		readings.Values[name] = &value
	}
	return readings, len(state.Values) > 0
}
