package ingest

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// refusal is a batch that was just refused.
type refusal struct {
	reason error
	// seq is the batch's number, as far as that could be read.
	seq int
	// malformed says that the batch could not be decoded, so seq may be wrong.
	malformed bool
}

// noticeRequest asks for the notice of one drive that was sent under a session's id.
type noticeRequest struct {
	id      string
	drive   string
	trigger archive.Trigger
	// refused is nil unless a batch of that drive was just refused.
	refused *refusal
	// onlyIfNew leaves the notice alone unless it would change. A sampler takes a notice that
	// is written after its batch for the answer to that batch, so no sweep may repeat one.
	onlyIfNew bool
}

// errNothingNew stops the writing of a notice.
var errNothingNew = errors.New("the notice would not change")

// notify refreshes a session, which seals it if that is due, and writes the notice.
func (s *Service) notify(ctx context.Context, request noticeRequest) error {
	// The store is read after the old notice, and again if another writer comes
	// between. So a notice is never replaced by an earlier look at the store.
	err := s.queue.UpdateNotice(ctx, wire.NoticeKey(request.id, request.drive), func(old wire.Notice) (wire.Notice, error) {
		notice, err := s.noticeAfter(ctx, old, request)
		if err == nil && request.onlyIfNew && reflect.DeepEqual(notice, old) {
			return old, errNothingNew
		}
		return notice, err
	})
	if errors.Is(err, errNothingNew) {
		return nil
	}
	return err
}

// noticeAfter returns the notice that is to replace an old one.
func (s *Service) noticeAfter(ctx context.Context, old wire.Notice, request noticeRequest) (wire.Notice, error) {
	id := request.id
	refused := request.refused
	info, err := s.archive.Refresh(ctx, id, request.trigger)
	// The catalog hears first, so that whoever reads the notice finds the session listed.
	s.changed(id)

	if errors.Is(err, session.ErrPurged) {
		return noticeUnderPurgedID(id, old, err), nil
	}
	noSession := errors.Is(err, session.ErrNotFound) || blob.IsLost(err)
	ofAnotherDrive := err == nil && info.Drive != request.drive
	if refused != nil && (noSession || ofAnotherDrive) {
		return noticeWithoutSession(id, refused), nil
	}
	if err != nil {
		return old, err
	}
	if !info.Sealed() {
		s.watched.Store(id, time.Now())
	}
	return s.withVerdict(ctx, nextNotice(old, info, refused), info)
}

// withVerdict adds a sealed session's result to its notice. If the report cannot be
// had for good, the notice goes without, since its sampler must still hear of its batches.
func (s *Service) withVerdict(ctx context.Context, notice wire.Notice, info *session.Info) (wire.Notice, error) {
	if !info.Sealed() {
		return notice, nil
	}
	report, err := s.archive.Report(ctx, info)
	if blob.IsLost(err) || errors.Is(err, blob.ErrNewer) {
		s.log.Warn("a notice lacks its session's verdict", "session", info.ID, "error", err)
		return notice, nil
	}
	if err != nil {
		return notice, err
	}
	notice.Score = report.Score
	notice.Verdict = report.Verdict()
	notice.Faults = len(report.Faults)
	notice.WhyNoScore = report.WhyNoScore()
	return notice, nil
}

// nextNotice returns the state of the store, with the drive's latest refusal.
// A refusal stays until the drive gets past it, so that a sender who looks late
// still finds the reason.
func nextNotice(old wire.Notice, info *session.Info, refused *refusal) wire.Notice {
	notice := wire.Notice{
		ID:       info.ID,
		Status:   info.DriveStatus(),
		Batches:  info.Batches,
		Samples:  info.Samples - info.Inherited,
		Revision: info.Revision,
		Error:    info.Error,
		Deleted:  info.Status == tacho.Deleted,
	}
	if !info.Sealed() {
		// Another ingester may know of more batches beyond a hole.
		notice.Revision = max(notice.Revision, old.Revision)
	}
	if refused != nil {
		notice.Error = refused.reason.Error()
		notice.Refusals = old.Refusals + 1
		leavesHole := refused.malformed || refused.seq >= notice.Batches
		if leavesHole {
			notice.Awaits = max(refused.seq, notice.Batches) + 1
		}
	} else if !isPastRefusal(notice, old) {
		notice.Awaits = old.Awaits
		notice.Refusals = old.Refusals
		if notice.Error == "" {
			notice.Error = old.Error
		}
	}
	if notice.Status == tacho.Recording && (refused != nil || notice.Awaits > 0) {
		notice.Status = tacho.Refused
	}
	// A sender may drop its copy when the status is "deleted". A deleted session
	// can be restored, so that must wait until the store has all that was sent.
	if notice.Deleted && notice.Status == tacho.Complete && notice.Error == "" {
		notice.Status = tacho.Deleted
	}
	return notice
}

// isPastRefusal reports whether a drive has got past any refusal in its old notice.
func isPastRefusal(notice, old wire.Notice) bool {
	justCompleted := notice.Status == tacho.Complete && old.Status != tacho.Complete
	holeIsFilled := old.Awaits > 0 && notice.Batches >= old.Awaits
	return justCompleted || holeIsFilled
}

// noticeWithoutSession is for a refused drive of which nothing is stored. Its id
// is free, or is another drive's.
func noticeWithoutSession(id string, refused *refusal) wire.Notice {
	return wire.Notice{ID: id, Status: tacho.Refused, Error: refused.reason.Error(), Awaits: refused.seq + 1}
}

// noticeUnderPurgedID tells the purged drive's sender to let go of it. Any other
// drive is refused, so that its sender keeps it.
func noticeUnderPurgedID(id string, old wire.Notice, purged error) wire.Notice {
	wasNeverStored := old.ID == "" || (old.Status == tacho.Refused && old.Revision == 0)
	if wasNeverStored {
		return wire.Notice{ID: id, Status: tacho.Refused, Error: purged.Error() + ", so its id cannot be used again"}
	}
	return purgedNotice(id, old)
}

func purgedNotice(id string, old wire.Notice) wire.Notice {
	return wire.Notice{ID: id, Status: tacho.Deleted, Revision: old.Revision + 1, Deleted: true, Purged: true}
}

// announce refreshes a session that changed without a batch, and tells of it.
// The change is durable either way, so a broker that is down is no failure.
func (s *Service) announce(ctx context.Context, request noticeRequest) {
	id := request.id
	info, err := s.archive.Refresh(ctx, id, request.trigger)
	s.changed(id)
	if err == nil && s.queue.Connected() {
		request.drive, request.trigger = info.Drive, archive.IfDue
		err = s.notify(ctx, request)
	}
	if err != nil && !errors.Is(err, session.ErrPurged) && ctx.Err() == nil {
		s.log.Warn("cannot seal or announce a session", "session", id, "error", err)
	}
}

// archiveListener passes the changes that people make on to the notices.
type archiveListener struct {
	service *Service
}

func (l archiveListener) Edited(ctx context.Context, id string) {
	l.service.announce(ctx, noticeRequest{id: id, trigger: archive.IfDue})
}

func (l archiveListener) Purged(ctx context.Context, id, drive string) {
	s := l.service
	s.changed(id)
	if drive == "" {
		return
	}
	err := s.queue.UpdateNotice(ctx, wire.NoticeKey(id, drive), func(old wire.Notice) (wire.Notice, error) {
		return purgedNotice(id, old), nil
	})
	if err != nil {
		s.log.Warn("cannot announce a purge", "session", id, "error", err)
	}
}
