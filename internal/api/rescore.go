package api

import (
	"context"
	"errors"
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/study"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file scores many sessions by other rules, for the page that edits those.

const (
	// maxRescored bounds the sessions that one request tries or rebuilds.
	maxRescored = 20_000
	// maxFailuresListed is how many sessions that cannot be scored again are named.
	maxFailuresListed = 10
)

// RescoreLimits are those of a route that scores many sessions.
var RescoreLimits = Limits{Time: transferTime}

// Rescored is what other rules do, or would do, to some sessions.
type Rescored struct {
	// Tried counts the sessions that had other rules, and could be scored.
	Tried int
	// Changed has those whose score or verdict differs, oldest first.
	Changed []RescoredSession
	// Failed counts those that cannot be scored. Warnings names some, and any doubts about the rules.
	Failed   int
	Warnings []string
}

// RescoredSession is one session whose result differs.
type RescoredSession struct {
	Session       *session.Info
	Before, After journal.Verdict
}

// TryRules says what a rules file would make of the sessions that a filter chooses. It changes nothing.
func (s *Server) TryRules(ctx context.Context, text string, f catalog.Filter) (Rescored, error) {
	rules, err := perf.ParseRules([]byte(text))
	if err != nil {
		return Rescored{}, badRequest("rules: %v", err)
	}
	measure := func(drive *perf.Drive, rules *perf.Rules) *perf.Report {
		drive.Lenient = false // as a rebuild has it
		return perf.Measure(drive, rules)
	}
	var names study.Names
	rescored, err := s.rescore(ctx, rules, f, &names, func(ctx context.Context, id string) (journal.Verdict, error) {
		report, err := s.Archive.Examine(ctx, id, archive.Examination{Rules: rules, Measure: measure})
		if err != nil {
			return journal.Verdict{}, err
		}
		return journal.VerdictOf(report), nil
	})
	if err != nil {
		return Rescored{}, err
	}
	// A name that no drive has is only a warning, since rules are for the drives to come too.
	doubts, err := names.CheckRules(rules)
	if err != nil {
		doubts = append(doubts, err.Error())
	}
	rescored.Warnings = append(doubts, rescored.Warnings...)
	return rescored, nil
}

// ApplyRules rebuilds the sessions that a filter chooses by some rules. If it is stopped,
// calling it again does the rest.
func (s *Server) ApplyRules(ctx context.Context, rules *perf.Rules, f catalog.Filter) (Rescored, error) {
	how := archive.Rebuild{Author: signature(ctx, ""), Rules: rules}
	return s.rescore(ctx, rules, f, new(study.Names), func(ctx context.Context, id string) (journal.Verdict, error) {
		change, err := s.Archive.Rebuild(ctx, id, how)
		return change.After, err
	})
}

// SaveRules makes a rules file score new sessions. seen is the version that its author started from.
func (s *Server) SaveRules(ctx context.Context, text string, seen int) error {
	return s.Archive.SaveRules(text, signature(ctx, ""), seen)
}

// rescore calls score for each chosen session that has ended, and has other rules.
func (s *Server) rescore(
	ctx context.Context, rules *perf.Rules, f catalog.Filter, names *study.Names,
	score func(ctx context.Context, id string) (journal.Verdict, error),
) (Rescored, error) {
	f.Statuses = []tacho.Status{tacho.Complete, tacho.Interrupted}
	ids, err := s.Catalog.ScoredByOthers(ctx, f, rules.ID())
	if err != nil {
		return Rescored{}, err
	}
	if len(ids) > maxRescored {
		return Rescored{}, badRequest("%d drives are over the limit of %d at a time, so choose a later day", len(ids), maxRescored)
	}
	type scored struct {
		before *session.Result
		after  journal.Verdict
	}
	work := func(ctx context.Context, id string) (scored, error) {
		before, err := s.Archive.Load(ctx, id, session.Parts{Performance: true, Events: true})
		if err != nil {
			return scored{}, err
		}
		after, err := score(ctx, id)
		return scored{before, after}, err
	}

	var rescored Rescored
	for outcome, err := range study.InOrder(ctx, ids, work) {
		if err != nil {
			return Rescored{}, err
		}
		if outcome.Err != nil {
			rescored.addFailure(outcome.ID, outcome.Err)
			continue
		}
		names.Add(outcome.Result.before)
		rescored.add(outcome.Result.before, outcome.Result.after)
	}
	return rescored, nil
}

func (r *Rescored) add(before *session.Result, after journal.Verdict) {
	r.Tried++
	if was := journal.VerdictOf(before.Performance); !was.SameResult(after) {
		r.Changed = append(r.Changed, RescoredSession{Session: before.Session, Before: was, After: after})
	}
}

func (r *Rescored) addFailure(id string, err error) {
	if errors.Is(err, session.ErrPurged) {
		return
	}
	if r.Failed++; r.Failed <= maxFailuresListed {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the session %s keeps its result: %v", id, err))
	}
}
