package api

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/journal"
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

func documentOf(result *session.Result) Document {
	whole := export.DocumentOf(result, export.Request{})
	return Document{
		Format:  whole.Format,
		Session: sessionOf(result.Session),
		Curves:  whole.Curves,
		Moments: Moments{
			Events:   whole.Events,
			Marks:    whole.Marks,
			Notes:    convertAll(whole.Notes, signedNoteOf),
			Children: whole.Children,
		},
	}
}

func signedNoteOf(n journal.SignedNote) SignedNote {
	return SignedNote{Edit: n.Edit, Note: Note(n.Note), Author: n.Author, At: n.At}
}

// loadScene returns some parts of a session, for the trainee and the road users of a view.
func (s *Server) loadScene(ctx context.Context, view SceneView, parts session.Parts) (*session.Result, error) {
	parts.AsDriven = view.AsDriven
	parts.RoadUsers = view.RoadUsers
	result, err := s.Archive.Load(ctx, view.ID, parts)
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
	result, err := s.Archive.Load(ctx, in.ID, session.Parts{Performance: true, AsDriven: in.AsDriven})
	if err != nil {
		return perf.Report{}, err
	}
	return *result.Performance, nil
}

func (s *Server) getProcess(ctx context.Context, in SceneView) (Document, error) {
	result, err := s.loadScene(ctx, in, session.Parts{Curves: true, Events: true})
	if err != nil {
		return Document{}, err
	}
	return documentOf(result), nil
}

func (s *Server) getEvents(ctx context.Context, in SceneView) (Moments, error) {
	result, err := s.loadScene(ctx, in, session.Parts{Events: true})
	if err != nil {
		return Moments{}, err
	}
	return documentOf(result).Moments, nil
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

func (s *Server) getCurves(ctx context.Context, in CurvesRequest) (CurveList, error) {
	to := tacho.Micros(math.MaxInt64)
	if in.To != nil {
		if *in.To < in.From {
			return CurveList{}, badRequest("to: is before from")
		}
		to = tacho.FromSeconds(*in.To)
	}
	maxPoints := math.MaxInt
	if in.MaxPoints != 0 {
		if in.MaxPoints != math.Trunc(in.MaxPoints) {
			return CurveList{}, badRequest("max_points: must be a whole number, 4 or more")
		}
		maxPoints = int(in.MaxPoints)
	}
	result, err := s.loadScene(ctx, in.SceneView, session.Parts{Curves: true, Channels: in.Channels})
	if err != nil {
		return CurveList{}, err
	}
	if err := in.checkChannels(result.Session); err != nil {
		return CurveList{}, err
	}
	for _, track := range result.Tracks() {
		for i, curve := range track.Curves {
			track.Curves[i] = Thin(curve, tacho.FromSeconds(in.From), to, maxPoints)
		}
	}
	whole := export.DocumentOf(result, export.Request{})
	return CurveList{Curves: whole.Curves, Children: whole.Children}, nil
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
