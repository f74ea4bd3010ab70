package outbox

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// noteSession tells what has changed of a drive, and of the courses that it bears on.
func (w *watcher) noteSession(ctx context.Context, id string) error {
	// Most changes are batches of a drive in progress, and end here.
	sealed, err := w.files.blobs().Exists(store.SessionPath(id))
	if err != nil {
		return err
	}
	if !sealed {
		return w.sender.dropIfPurged(id)
	}
	driver, err := w.noteDrive(ctx, id)
	if err != nil {
		return err
	}
	people, err := w.files.blobs().List(w.files.sessionPath(id, "people"))
	if err != nil {
		return err
	}
	if driver.person.ID != "" {
		w.catalog.Changed(id) // It may not have heard yet.
		people = append(people, digest(driver.person.ID))
	}
	for _, person := range sortedSet(people) {
		if err := w.noteCourses(ctx, person); err != nil {
			return err
		}
	}
	return nil
}

// noteDrive brings a drive's ledger in line with the drive, and returns whose that is.
func (w *watcher) noteDrive(ctx context.Context, id string) (learner, error) {
	t := topic{Session: id}
	for ctx.Err() == nil {
		last, err := w.files.lastEntry(t)
		if err != nil {
			return learner{}, err
		}
		sealed, err := w.readSealed(ctx, id)
		if err != nil || sealed == nil {
			return learner{}, err
		}
		if err := w.followRoster(); err != nil {
			return learner{}, err
		}
		driver := learner{driver: sealed.Session.Driver}
		driver.person, _ = w.roster.Resolve(driver.driver)
		result := resultOf(sealed)
		encoded, err := json.Marshal(result)
		if err != nil {
			return learner{}, err
		}
		next := entry{Stands: true, Owner: ownerOf(driver), Result: digest(string(encoded))}
		isResult := result.Verdict != "" && sealed.Session.Status != tacho.Deleted
		canBeSent := isResult && (next.Owner.Driver != "" || !w.receiver.needsDriver)

		switch {
		case last.Stands && (!canBeSent || last.Result != next.Result || !w.isSameOwner(last.Owner, next.Owner)):
			err = w.void(t, last, "Verdict voided")
		case last.Stands || !canBeSent:
			return driver, nil
		case last.n == 0 && w.earlier.holdsBack(verdictMark(id, result.Verdict), result.StartedAt):
			return driver, nil
		default:
			err = w.tell(t, last, next, event{learner: driver, drive: &result}, "Drive "+result.Verdict)
		}
		if err != nil {
			return learner{}, err
		}
	}
	return learner{}, ctx.Err()
}

// readSealed returns nil for a session that is being recorded or is gone. What was told of that stands.
func (w *watcher) readSealed(ctx context.Context, id string) (*session.Result, error) {
	summary, err := w.archive.Summary(id)
	if err != nil || summary == nil || summary.Performance == nil {
		return nil, err
	}
	// A summary may be from before a seal that is under way. Load waits for that.
	sealed, err := w.archive.Load(ctx, id, session.Parts{Performance: true})
	if errors.Is(err, session.ErrNotFound) || errors.Is(err, session.ErrPurged) {
		return nil, nil
	}
	if err != nil || sealed.Performance == nil || sealed.Session.DriveStatus() == tacho.Recording {
		return nil, err
	}
	return sealed, nil
}

func resultOf(sealed *session.Result) driveResult {
	info, report := sealed.Session, sealed.Performance
	return driveResult{
		SessionID: info.ID,
		Scenario:  info.Scenario,
		Rig:       info.Rig,
		StartedAt: info.StartedAt.UTC(),
		Duration:  info.Duration,
		Verdict:   report.Verdict(),
		Score:     report.Score,
		Faults:    len(report.Faults),
	}
}

// isSameOwner reports whether a result that was told as one learner's is still theirs.
func (w *watcher) isSameOwner(told, now owner) bool {
	if now.Person != "" {
		return told.Person == now.Person && (told.Email == now.Email || !w.receiver.goesByEmail)
	}
	// Somebody who has left the roster keeps their results.
	_, isStillListed := w.people[told.Person]
	return told.Driver == now.Driver && !isStillListed
}
