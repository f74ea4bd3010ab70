package ingest

import (
	"cmp"
	"context"
	"errors"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// rejected is a batch that was just refused.
type rejected struct {
	reason error
	// seq is as far as it could be read, and malformed says that it may be wrong.
	seq       int
	malformed bool
}

// notify settles a session, and writes the notice of one drive that was sent
// under its id.
func (s *Service) notify(ctx context.Context, id, drive string, when sealing, refused *rejected) error {
	// The sessions' own lock is taken inside. This one only saves retries.
	turn := &s.turns[stripe(id)]
	turn.Lock()
	defer turn.Unlock()
	return s.queue.UpdateNotice(ctx, wire.NoticeKey(id, drive), func(old wire.Notice) (wire.Notice, error) {
		info, err := s.settle(id, when)
		s.changed(id) // first, so that whoever reads the notice finds it listed
		switch {
		case errors.Is(err, session.ErrPurged) && (old.ID == "" || old.Status == tacho.Refused && old.Revision == 0):
			// Not the drive that was purged, so its sender must keep it.
			return wire.Notice{ID: id, Status: tacho.Refused, Error: err.Error() + ", so its id cannot be used again"}, nil
		case errors.Is(err, session.ErrPurged):
			return purgedNotice(id, old), nil
		case refused != nil && (err != nil || info.Drive != drive):
			return wire.Notice{ID: id, Status: tacho.Refused, Error: refused.reason.Error(), Awaits: refused.seq + 1}, nil
		case err != nil:
			return old, err
		}
		s.watch(info)
		return nextNotice(old, info, refused), nil
	})
}

// nextNotice is the store's state, with the last refusal. That stays until the
// drive gets past it, so that a sender who looks late still finds the reason.
func nextNotice(old wire.Notice, info *session.Info, refused *rejected) wire.Notice {
	n := wire.Notice{ID: info.ID, Status: info.Status, Batches: info.Batches, Samples: info.Samples - info.Inherited, Revision: info.Revision, Error: info.Error}
	switch completed := n.Status == tacho.Complete && old.Status != tacho.Complete; {
	case refused != nil:
		if n.Error = refused.reason.Error(); refused.malformed || refused.seq >= n.Batches {
			n.Awaits = max(refused.seq, n.Batches) + 1
		}
	case !completed && (old.Awaits == 0 || n.Batches < old.Awaits):
		n.Error, n.Awaits = cmp.Or(n.Error, old.Error), old.Awaits
	}
	if n.Status == tacho.Recording && (refused != nil || n.Awaits > 0) {
		n.Status = tacho.Refused
	}
	return n
}

func purgedNotice(id string, old wire.Notice) wire.Notice {
	return wire.Notice{ID: id, Status: tacho.Deleted, Revision: old.Revision + 1}
}

// announce settles a session that changed without a batch, and tells of it.
// The change is durable either way, so a broker that is down is no failure.
func (s *Service) announce(ctx context.Context, id string, when sealing) {
	info, err := s.settle(id, when)
	if s.changed(id); err == nil && s.queue.Connected() {
		err = s.notify(ctx, id, info.Drive, whenDue, nil)
	}
	if !errors.Is(err, session.ErrPurged) {
		s.logNoticeError(id, err)
	}
}

func (s *Service) logNoticeError(id string, err error) {
	if err != nil {
		s.log.Warn("cannot seal or announce a session", "session", id, "error", err)
	}
}
