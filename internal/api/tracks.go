package api

import (
	"context"
	"io"
	"math"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// Curves, events and marks have one form as JSON, in package export, since a file
// from an export and an answer from the API must be read the same way.

// SessionView names a session, as it is corrected or as it was driven.
type SessionView struct {
	ID       string `path:"id"`
	AsDriven bool   `query:"as_driven,bare" doc:"Leave out the instructors' corrections, the trim included"`
}

// SceneView is a SessionView with some of the other road users.
type SceneView struct {
	SessionView
	RoadUsers []string `query:"road_user,split" doc:"Other road users to give beside the trainee, by id, or all"`
}

// Document is a whole session. Its times are in seconds.
type Document struct {
	Format  string         `json:"format"`
	Session Session        `json:"session"`
	Curves  []export.Curve `json:"curves"`
	Moments
}

// Moments is a session's events, marks and notes.
type Moments struct {
	Events   []export.Event      `json:"events"`
	Marks    []export.Mark       `json:"marks"`
	Notes    []SignedNote        `json:"notes"`
	Children []export.ChildTrack `json:"children,omitempty" doc:"The road users that were asked for"`
}

// SignedNote is a note with where it came from.
type SignedNote struct {
	Edit int `json:"edit" doc:"The number of the edit that added it"`
	Note
	Author string    `json:"author"`
	At     time.Time `json:"at"`
}

// notesOf returns a session's notes as they are served. The list is never nil.
func notesOf(result *session.Result) []SignedNote {
	notes := []SignedNote{}
	for _, n := range result.Notes {
		notes = append(notes, SignedNote{Edit: n.Edit, Note: Note(n.Note), Author: n.Author, At: n.At})
	}
	return notes
}

// sceneAnswer returns an answer that is an object, to which members adds.
func sceneAnswer(ctx context.Context, result *session.Result, members func(*export.SceneWriter)) streamedJSON {
	return func(w io.Writer) error {
		out := export.NewSceneWriter(ctx, w, result, export.Request{})
		members(out)
		return out.Close()
	}
}

// parts returns some parts of a session as the view asks for them, with the curves uncut.
func (view SceneView) parts(parts session.Parts) session.Parts {
	parts.AsDriven = view.AsDriven
	parts.RoadUsers = view.RoadUsers
	parts.Uncut = true
	return parts
}

// loadScene returns some parts of a session, for the trainee and the road users of a view.
// The curves are not cut to the trim yet. Other requests share them, so they must not be changed.
func (s *Server) loadScene(ctx context.Context, view SceneView, parts session.Parts) (*session.Result, error) {
	result, err := s.Load(ctx, view.ID, view.parts(parts))
	if err != nil {
		return nil, err
	}
	var present []string
	for _, child := range result.Session.Children {
		present = append(present, child.ID)
	}
	wanted := export.Request{RoadUsers: view.RoadUsers}
	if err := wanted.CheckRoadUsers(present); err != nil {
		return nil, err
	}
	return result, nil
}

func (s *Server) getPerformance(ctx context.Context, in SessionView) (perf.Report, error) {
	result, err := s.Load(ctx, in.ID, session.Parts{Performance: true, AsDriven: in.AsDriven})
	if err != nil {
		return perf.Report{}, err
	}
	return *result.Performance, nil
}

// getProcess writes a Document.
func (s *Server) getProcess(ctx context.Context, in SceneView) (streamedJSON, error) {
	result, err := s.loadScene(ctx, in, session.Parts{Curves: true, Events: true})
	if err != nil {
		return nil, err
	}
	return sceneAnswer(ctx, result, func(out *export.SceneWriter) {
		out.Member("format", export.ProcessFormat)
		out.Member("session", sessionOf(result.Session))
		out.Curves(result.Trainee)
		out.EventsAndMarks(result.Trainee)
		out.Member("notes", notesOf(result))
		out.Children()
	}), nil
}

// getEvents writes Moments.
func (s *Server) getEvents(ctx context.Context, in SceneView) (streamedJSON, error) {
	result, err := s.loadScene(ctx, in, session.Parts{Events: true})
	if err != nil {
		return nil, err
	}
	return sceneAnswer(ctx, result, func(out *export.SceneWriter) {
		out.EventsAndMarks(result.Trainee)
		out.Member("notes", notesOf(result))
		out.Children()
	}), nil
}

// CurvesRequest asks for a window of some curves.
type CurvesRequest struct {
	SceneView
	Channels  []string `query:"channel,split" doc:"The default is all"`
	From      float64  `query:"from" doc:"In seconds"`
	To        *float64 `query:"to" doc:"In seconds"`
	MaxPoints float64  `query:"max_points,integer" minimum:"4" doc:"For each curve. Thinning keeps each stretch's minimum and maximum, but not the error bound"`
}

// CurveList is a window of some curves.
type CurveList struct {
	Curves   []export.Curve      `json:"curves"`
	Children []export.ChildTrack `json:"children,omitempty" doc:"The road users that were asked for"`
}

// getCurves writes a CurveList.
func (s *Server) getCurves(ctx context.Context, in CurvesRequest) (streamedJSON, error) {
	to := tacho.Micros(math.MaxInt64)
	if in.To != nil {
		if *in.To < in.From {
			return nil, badRequest("to: is before from")
		}
		to = tacho.FromSeconds(*in.To)
	}
	maxPoints := math.MaxInt
	if in.MaxPoints != 0 {
		if in.MaxPoints != math.Trunc(in.MaxPoints) {
			return nil, badRequest("max_points: must be a whole number, 4 or more")
		}
		maxPoints = int(in.MaxPoints)
	}
	result, err := s.loadScene(ctx, in.SceneView, session.Parts{Curves: true, Channels: in.Channels})
	if err != nil {
		return nil, err
	}
	if err := in.checkChannels(result.Session); err != nil {
		return nil, err
	}
	from := tacho.FromSeconds(in.From)
	return sceneAnswer(ctx, result, func(out *export.SceneWriter) {
		out.Shape = func(c curves.Curve) curves.Curve { return Thin(c, from, to, maxPoints) }
		out.Curves(result.Trainee)
		out.Children()
	}), nil
}

// checkChannels refuses a channel that the trainee lacks, unless road users are asked for and some have it.
func (in CurvesRequest) checkChannels(info *session.Info) error {
	channels := info.Channels
	if len(in.RoadUsers) > 0 {
		channels = slices.Concat(channels, info.ChildChannels)
	}
	var names []string
	for _, channel := range channels {
		names = append(names, channel.Name)
	}
	for _, name := range in.Channels {
		if !slices.Contains(names, name) {
			return badRequest("channel: the session has no %.80q%s", name, hint.Nearest(name, names))
		}
	}
	return nil
}
