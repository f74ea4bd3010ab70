package outbox

import (
	"errors"
	"fmt"
	"time"
)

// maxListed bounds the messages that a Status lists.
const maxListed = 100

// ErrNoReceiver says that no receiver of a kind is configured.
var ErrNoReceiver = errors.New("no such receiver is configured")

// Status is how one receiver is doing, as this process sees it. It holds no secret.
type Status struct {
	// Kind is "webhook" or "xapi".
	Kind   string
	Origin string
	// Since is when the receiver was first configured, and Earlier is how many results the store had then.
	Since   time.Time
	Earlier int
	// AskedFrom is nil unless earlier results have been asked for. It is the zero time if all were.
	AskedFrom *time.Time
	// DeliveredAt is zero until this process has delivered a message.
	DeliveredAt time.Time
	// Outage is why the receiver takes nothing, if that is so.
	Outage string
	// Problems are faults of the store, which keep results from being noted or read.
	Problems []string
	// Waiting counts the messages, and Oldest lists the first of them.
	Waiting int
	Oldest  []Waiting
}

// Waiting is a message that has not been delivered.
type Waiting struct {
	ID      string
	Summary string
	// Session is a drive's id, and Person is that of whose result it is. Either may be empty.
	Session, Person string
	Since           time.Time
	Tries           int
	// Why says what it waits for.
	Why string
	// NextTry is zero if no time is set.
	NextTry time.Time
}

// Status describes each receiver.
func (o *Outbox) Status() []Status {
	var all []Status
	for _, r := range o.all() {
		status := Status{Kind: r.sender.receiver.kind, Origin: r.sender.receiver.Origin()}
		r.watcher.describe(&status)
		r.sender.describe(&status, o.peopleByDigest())
		all = append(all, status)
	}
	return all
}

func (o *Outbox) peopleByDigest() map[string]string {
	ids := map[string]string{}
	// The watcher reports a roster that cannot be read.
	if people, err := o.archive.Roster().Current(); err == nil {
		for _, person := range people.People() {
			ids[digest(person.ID)] = person.ID
		}
	}
	return ids
}

func (w *watcher) describe(status *Status) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.earlier != nil {
		status.Since = w.earlier.At
		status.Earlier = len(w.earlier.Results)
	}
	if w.problem != nil {
		status.Problems = append(status.Problems, "New results are not being noted: "+w.problem.Error())
	}
	for _, example := range w.failed {
		problem := fmt.Sprintf("The results of %d drives or people cannot be noted. One fault is: %v", len(w.failed), example)
		status.Problems = append(status.Problems, problem)
		break
	}
}

func (s *sender) describe(status *Status, people map[string]string) {
	from, err := s.files.askedFrom()
	status.AskedFrom = from
	all := s.snapshot()
	status.Waiting = len(all)

	s.mu.Lock()
	defer s.mu.Unlock()
	if err := errors.Join(err, s.problem); err != nil {
		status.Problems = append(status.Problems, "The outbox cannot be read in full: "+err.Error())
	}
	status.DeliveredAt = s.deliveredAt
	if len(all) > 0 {
		status.Outage = s.outage.reason
	}
	for _, q := range all[:min(len(all), maxListed)] {
		waiting := Waiting{
			ID:      q.ID,
			Summary: q.Summary,
			Session: q.Session,
			Person:  people[q.Owner.Person],
			Since:   q.At,
			Tries:   q.tries,
		}
		waiting.Why, waiting.NextTry = s.whyWaiting(q)
		status.Oldest = append(status.Oldest, waiting)
	}
}

// whyWaiting also returns the earliest time of the next try, if there is one. The caller holds s.mu.
func (s *sender) whyWaiting(q queued) (why string, next time.Time) {
	for _, limit := range []time.Time{q.due, s.pausedUntil, s.heldUntil} {
		if limit.After(next) && limit.After(time.Now()) && !s.outage.isGone {
			next = limit
		}
	}
	switch {
	case q.sending:
		return "it is being sent", time.Time{}
	case s.queue[q.After] != nil:
		return "an earlier message about the same result must go first", time.Time{}
	case q.tries > 0:
		return q.last.reason, next
	case s.outage.reason != "":
		return "the receiver is taking nothing", next
	default:
		return "it is next in line", next
	}
}

func (o *Outbox) route(kind string) (route, error) {
	for _, r := range o.all() {
		if r.sender.receiver.kind == kind {
			return r, nil
		}
	}
	return route{}, ErrNoReceiver
}

// TryNow ends the wait of every message for a receiver, and looks again for results that were missed.
func (o *Outbox) TryNow(kind string) error {
	r, err := o.route(kind)
	if err != nil {
		return err
	}
	r.watcher.compareNow.Store(true)
	r.sender.tryNow()
	return nil
}

// Discard gives up on a message, if it still waits. Those after it can then go.
func (o *Outbox) Discard(kind, id string) error {
	r, err := o.route(kind)
	if err != nil {
		return err
	}
	r.sender.mu.Lock()
	q := r.sender.queue[id]
	r.sender.mu.Unlock()
	if q == nil {
		return nil
	}
	return r.sender.drop(q.message)
}
