package api

import (
	"context"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/study"
)

// maxExpressions bounds those of one request.
const maxExpressions = 10

// DerivedRequest asks for a session's derived channels.
type DerivedRequest struct {
	SessionView
	Expressions []string `query:"expr" doc:"Expressions to give beside the derived channels, up to 10. Each is its own curve's name"`
	Study       string   `query:"study,once" doc:"The text of a study, whose derived channels replace those of the session's rules"`
}

// getDerived writes a CurveList.
func (s *Server) getDerived(ctx context.Context, in DerivedRequest) (streamedJSON, error) {
	if len(in.Expressions) > maxExpressions {
		return nil, badRequest("expr: is given %d times, and the limit is %d", len(in.Expressions), maxExpressions)
	}
	chosen, err := study.Parse(in.Study)
	if err != nil {
		return nil, err
	}
	driven, err := s.Archive.Load(ctx, in.ID, session.Parts{Events: true, AsDriven: in.AsDriven})
	if err != nil {
		return nil, err
	}
	expressions := slices.DeleteFunc(in.Expressions, func(text string) bool { return text == "" })
	fitted, err := chosen.Sketch(ctx, s.Archive, driven, expressions)
	if err != nil {
		return nil, err
	}
	return sceneAnswer(ctx, driven, func(out *export.SceneWriter) { out.Curves(session.Track{Curves: fitted}) }), nil
}
