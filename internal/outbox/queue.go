package outbox

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"
)

// This file keeps a sender's list of messages in step with the store.

// queued is a message that waits, without its body, and how this process has fared with it.
type queued struct {
	message
	// isNew says that this process has just made the message, and has not tried it yet.
	isNew   bool
	sending bool
	tries   int
	due     time.Time
	last    outcome
}

// admit adds a stored message to the list, if it is to be sent.
func (s *sender) admit(id string, isNew bool) error {
	m, err := s.files.readMessage(id)
	if err != nil {
		return ignoreMissing(err)
	}
	if send, err := s.files.isToBeSent(m); err != nil || !send {
		return err
	}
	m.Body = ""
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue[id] == nil {
		s.queue[id] = &queued{message: m, isNew: isNew}
	}
	return nil
}

// list takes up the messages that other processes have left, and drops those that they have removed.
func (s *sender) list(ctx context.Context) {
	s.mu.Lock()
	gone := maps.Clone(s.queue)
	s.mu.Unlock()
	ids, problem := s.files.messageIDs()
	if problem != nil {
		clear(gone)
	}
	for _, id := range ids {
		if gone[id] == nil && ctx.Err() == nil {
			if err := s.admit(id, false); err != nil {
				problem = err
			}
		}
		delete(gone, id)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range gone {
		delete(s.queue, id)
	}
	if problem != nil && s.problem == nil {
		s.log.Warn("cannot read the results that wait", "error", problem)
	}
	s.problem = problem
}

// drop removes a message from the store and from the list.
func (s *sender) drop(m message) error {
	if err := s.files.removeMessage(m); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.queue, m.ID)
	return nil
}

// dropIfPurged drops the verdicts of a session if that has been purged.
func (s *sender) dropIfPurged(id string) error {
	purged, err := s.files.store.Purged(id)
	if err != nil || !purged {
		return err
	}
	for _, q := range s.snapshot() {
		if q.Session == id && q.isVerdict() {
			err = errors.Join(err, s.drop(q.message))
		}
	}
	return err
}

// snapshot returns a copy of the list, oldest first.
func (s *sender) snapshot() []queued {
	s.mu.Lock()
	all := make([]queued, 0, len(s.queue))
	for _, q := range s.queue {
		all = append(all, *q)
	}
	s.mu.Unlock()
	slices.SortFunc(all, func(a, b queued) int { return byAge(a.message, b.message) })
	return all
}

// bodyIfNext returns a message's body, unless the message must wait for one that another process has made.
func (s *sender) bodyIfNext(m message) (body string, isNext bool, err error) {
	if m.After != "" {
		waits, err := s.files.blobs().Exists(s.files.messagePath(m.After))
		if err != nil {
			return "", false, err
		}
		if waits {
			return "", false, s.admit(m.After, true)
		}
	}
	body, err = s.files.readBody(m.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, s.drop(m)
	}
	return body, err == nil, err
}
