package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// ErasureLimits give an erasure the time for thousands of sessions in a bucket.
var ErasureLimits = Limits{Time: time.Hour}

// DeletePerson takes a person off the roster, or erases them.
var DeletePerson = declare(Operation[DeletePersonRequest, *Erasure]{
	id:      "deletePerson",
	route:   "DELETE /people/{id}",
	summary: "Take a person off the roster, which answers 204, or erase them and all their sessions",
	right:   access.Edit, // An erasure asks for more.
	limits:  ErasureLimits,
	find:    findRosterEditor,
	handler: (*Server).deletePerson,
})

// ErrErasureChanged says that what would be erased is no longer what was shown.
var ErrErasureChanged = Problemf(http.StatusConflict, "what would be erased has changed since it was shown: look again")

// maxErasureRounds bounds how often an erasure starts again because more of the person's has arrived.
const maxErasureRounds = 3

// erasureLock is the key that lets one erasure run at a time. No session can have it as its id.
const erasureLock = "/erasure"

// DeletePersonRequest asks to take a person off the roster, or to erase them.
type DeletePersonRequest struct {
	ID        string `path:"id"`
	Purge     bool   `query:"purge,bare" doc:"Erase them and all their sessions for good"`
	DryRun    bool   `query:"dry_run,bare" doc:"With purge: only say what would be erased"`
	KeepForks bool   `query:"keep_forks,bare" doc:"With purge: keep other people's forks, although those hold copies of their samples"`
	Plan      string `query:"plan" doc:"With purge: the plan of a dry run. The answer is 409 if anything else would now be erased"`
}

// deletePerson returns nil unless it purges.
func (s *Server) deletePerson(ctx context.Context, in DeletePersonRequest) (*Erasure, error) {
	if in.Purge {
		return s.ErasePerson(ctx, in)
	}
	if in.DryRun || in.KeepForks || in.Plan != "" {
		return nil, badRequest("dry_run, keep_forks and plan need purge=true")
	}
	return nil, s.ChangeRoster(ctx, func(current *roster.Roster) (roster.Change, error) {
		_, err := FindPerson(current, in.ID)
		return roster.Change{RemovePeople: []string{in.ID}}, err
	})
}

// ErasePerson erases a person and their sessions, if the caller is an admin. A dry run only says what would go.
//
// It keeps no record of its progress. What leads to a thing goes after that thing, and the
// roster goes last, so running it again finds whatever a crash has left.
func (s *Server) ErasePerson(ctx context.Context, in DeletePersonRequest) (*Erasure, error) {
	if err := s.require(ctx, access.Administer); err != nil {
		return nil, err
	}
	if !in.DryRun {
		unlock, err := s.Archive.Store().Blobs().Lock(ctx, erasureLock)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	plan, err := s.planErasure(ctx, in)
	if err != nil {
		return nil, err
	}
	if in.Plan != "" && in.Plan != plan.Plan {
		return nil, ErrErasureChanged
	}
	if in.DryRun {
		return &plan.Erasure, nil
	}

	// Once it has begun, it does not stop for a client that hangs up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ErasureLimits.Time)
	defer cancel()
	erased, err := s.erase(ctx, in, plan)
	if err != nil {
		return nil, fmt.Errorf("the erasure is not finished, so run it again: %w", err)
	}
	s.Log.Info("erased a person", "sessions", len(erased.Sessions), "by", signature(ctx, ""))
	return erased, nil
}

func (s *Server) erase(ctx context.Context, in DeletePersonRequest, plan *erasurePlan) (*Erasure, error) {
	erased := plan.Erasure
	for round := 1; ; round++ {
		if err := s.eraseHoldings(ctx, plan); err != nil {
			return nil, err
		}
		var err error
		if plan, err = s.planErasure(ctx, in); err != nil {
			return nil, err
		}
		if len(plan.Sessions)+len(plan.RefusedBatches)+len(plan.Tokens) == 0 {
			break
		}
		if in.Plan != "" || round == maxErasureRounds {
			return nil, ErrErasureChanged
		}
		erased.Sessions = append(erased.Sessions, plan.Sessions...)
		erased.RefusedBatches = append(erased.RefusedBatches, plan.RefusedBatches...)
		erased.Tokens = append(erased.Tokens, plan.Tokens...)
	}

	erased.keepUndone(plan)

	// The catalog has the person for as long as the roster does. Until the journal is
	// rewritten they can still be found there, should this be cut off.
	book := s.Archive.Roster()
	if err := book.TakeOff(signature(ctx, ""), in.ID); err != nil {
		return nil, err
	}
	if err := errors.Join(s.Catalog.Scrub(ctx), s.Archive.Store().RemoveIdleCatalogs()); err != nil {
		return nil, fmt.Errorf("the catalog: %w", err)
	}
	if err := book.Erase(plan.history); err != nil {
		return nil, err
	}
	erased.Erased = true
	return &erased, nil
}

// eraseHoldings erases all of a plan but what the roster and the catalog have.
func (s *Server) eraseHoldings(ctx context.Context, plan *erasurePlan) error {
	files := s.Archive.Store()
	for _, token := range plan.tokens {
		if err := s.Tokens.Erase(token); err != nil {
			return err
		}
	}
	if s.Gate != nil {
		s.Gate.Reread()
	}
	for _, person := range plan.history.IDs() {
		if err := s.Archive.Roster().ForgetSeats(person); err != nil {
			return err
		}
	}

	var ids []string
	for _, drive := range plan.drives {
		if err := s.Archive.PurgeDrive(ctx, drive.Session.ID, drive.Session.Drive); err != nil {
			return fmt.Errorf("the session %s: %w", drive.Session.ID, err)
		}
		ids = append(ids, drive.Session.ID)
	}
	for _, id := range plan.Disowned {
		if err := s.Archive.Disown(ctx, id, plan.history); err != nil {
			return fmt.Errorf("the session %s: %w", id, err)
		}
	}
	for _, id := range plan.Redacted {
		if err := s.Archive.Redact(ctx, id, plan.history); err != nil {
			return fmt.Errorf("the session %s: %w", id, err)
		}
	}
	if err := s.eraseInOutbox(ctx, plan); err != nil {
		return err
	}
	if s.EraseInBroker != nil {
		if err := s.EraseInBroker(ctx, append(ids, plan.refusedIDs...), plan.hiddenIDs); err != nil {
			return err
		}
	}
	for _, id := range plan.hiddenIDs {
		if err := files.HideTombstone(id); err != nil {
			return err
		}
	}
	for _, name := range plan.RefusedBatches {
		if err := files.RemoveRefused(name); err != nil {
			return err
		}
	}
	return files.RemoveAbandonedDrafts()
}

func (s *Server) eraseInOutbox(ctx context.Context, plan *erasurePlan) error {
	// The outbox knows only a person's last record, but takes any spelling in place of an id.
	earlier := slices.DeleteFunc(slices.Clone(plan.Spellings), func(s string) bool { return plan.history.Tie(s) == roster.InUse })
	for _, name := range slices.Concat(earlier, plan.Merged, []string{plan.Person}) {
		if err := s.Outbox.Forget(ctx, name); err != nil {
			return fmt.Errorf("the outbox: %w", err)
		}
	}
	return nil
}
