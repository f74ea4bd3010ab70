package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/wire"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file is what people ask of a session. Each change is announced.

// Edit adds an entry to a session's journal.
func (s *Service) Edit(ctx context.Context, id string, e journal.Edit) error {
	_, err := s.Enter(ctx, id, e)
	return err
}

// Enter is Edit, and returns the entry as it was stored.
func (s *Service) Enter(ctx context.Context, id string, e journal.Edit) (journal.Entry, error) {
	change, err := s.change(ctx, id, e, editing{})
	return change.entry, err
}

func (s *Service) change(ctx context.Context, id string, e journal.Edit, how editing) (Change, error) {
	change, err := s.edit(id, e, how)
	if err == nil && !how.dryRun {
		s.announce(ctx, id, whenDue)
	}
	return change, err
}

// Rebuild says how to build a session again.
type Rebuild struct {
	Author string
	// Tolerances replaces those of the channels that it names.
	Tolerances map[string]float64
	// Rules replaces the session's rules, unless it is nil.
	Rules  *perf.Rules
	DryRun bool
}

// Rebuild makes a session's curves and performance again from its samples.
// New tolerances or rules go into its journal, with the earlier verdict.
func (s *Service) Rebuild(ctx context.Context, id string, r Rebuild) (Change, error) {
	current, err := s.Load(id, session.Parts{})
	if err != nil {
		return Change{}, err
	}
	var names []string
	tolerances := maps.Clone(r.Tolerances)
	for _, c := range current.Session.Channels {
		if names = append(names, c.Name); tolerances[c.Name] == c.Tolerance {
			delete(tolerances, c.Name)
		}
	}
	for name := range tolerances {
		if slices.Contains(names, name) {
			continue
		} else if !tacho.IsStandard(name) {
			return Change{}, invalid{fmt.Errorf("the session %s has no channel %.80q%s", id, name, hint.Nearest(name, names))}
		}
		delete(tolerances, name)
	}
	e := journal.Edit{Author: r.Author, Tolerances: tolerances, Rules: r.Rules}
	return s.change(ctx, id, e, editing{dryRun: r.DryRun, prepare: func(now journal.State, e *journal.Edit) (bool, error) {
		if e.Rules != nil && e.Rules.ID() == now.Rules.ID() {
			e.Rules = nil
		}
		return e.Rules != nil || len(e.Tolerances) > 0, nil
	}})
}

// Purge erases a session for good, however damaged. Its id is never used again.
func (s *Service) Purge(ctx context.Context, id string) error {
	in, err := s.inputs(id)
	refused, _ := s.store.Refused(id) // all that there may be of it
	if err != nil && !errors.Is(err, session.ErrPurged) && (len(refused) == 0 || tacho.CheckID(id) != nil) {
		return cmp.Or(s.Exists(id), err)
	}
	claim, _, claimErr := s.claim(id, in)
	unlock, err := s.store.Blobs().Lock(id)
	if err != nil {
		return err
	}
	err = s.store.Purge(id)
	unlock()
	s.forget(id)
	s.changed(id)
	if err == nil && claimErr == nil {
		s.logNoticeError(id, s.queue.UpdateNotice(ctx, wire.NoticeKey(id, claim.Session.Drive), func(old wire.Notice) (wire.Notice, error) {
			return purgedNotice(id, old), nil
		}))
	}
	return err
}
