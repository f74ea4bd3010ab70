package api

import (
	"context"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/perf"
)

// RebuildRequest asks to make a session's curves and performance again.
type RebuildRequest struct {
	SessionEdit
	How Rebuild `body:"application/json"`
}

// Rebuild says how to build a session again.
type Rebuild struct {
	Tolerances map[string]float64 `json:"tolerances,omitempty" doc:"New tolerances by channel"`
	Rules      *string            `json:"rules,omitempty" doc:"The text of a rules file to score by, in place of the server's rules"`
	KeepRules  bool               `json:"keep_rules,omitempty" doc:"Score by the rules that the session has"`
	DryRun     bool               `json:"dry_run,omitempty" doc:"Only say what the verdict would be"`
}

// Change is what a rebuild did, or would do, to a session's result.
type Change struct {
	ID      string          `json:"id"`
	Before  journal.Verdict `json:"before"`
	After   journal.Verdict `json:"after"`
	Skipped []Skip          `json:"skipped,omitempty" doc:"The edits that do not apply afterwards"`
}

func (s *Server) rebuildSession(ctx context.Context, in RebuildRequest) (Change, error) {
	rules, err := s.rulesFor(in.How)
	if err != nil {
		return Change{}, err
	}
	change, err := s.Archive.Rebuild(ctx, in.ID, archive.Rebuild{
		Author:     signature(ctx, in.Author),
		Tolerances: in.How.Tolerances,
		Rules:      rules,
		DryRun:     in.How.DryRun,
	})
	if err != nil {
		return Change{}, err
	}
	return Change{
		ID:      change.ID,
		Before:  change.Before,
		After:   change.After,
		Skipped: convertAll(change.Skipped, skipOf),
	}, nil
}

// rulesFor returns the rules that a rebuild scores by, or nil for the session's own.
func (s *Server) rulesFor(how Rebuild) (*perf.Rules, error) {
	switch {
	case how.KeepRules && how.Rules != nil:
		return nil, badRequest("rules: cannot go with keep_rules")
	case how.KeepRules:
		return nil, nil
	case how.Rules == nil:
		return s.Archive.Rules(), nil
	}
	rules, err := perf.ParseRules([]byte(*how.Rules))
	if err != nil {
		return nil, badRequest("rules: %v", err)
	}
	return rules, nil
}
