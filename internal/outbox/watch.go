package outbox

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

const (
	// lookEvery is how often a watcher takes up the changes that it has heard of.
	lookEvery = 200 * time.Millisecond
	// retryEvery is how often it looks again at what it could not read or write.
	retryEvery = 15 * time.Second
	// compareEvery is how often it looks for changes that nobody told of.
	compareEvery = 5 * time.Minute
)

// subject is something to look at. It has one of its fields.
type subject struct {
	session string
	// person is the digest of an id, and stands for that person's completions.
	person string
	// driver stands for the sessions of all who share a spelling.
	driver string
}

// watcher turns changes into messages for one receiver. One goroutine does all its work.
type watcher struct {
	receiver Receiver
	files    files
	archive  *archive.Archive
	catalog  *catalog.Catalog
	sender   *sender
	log      *slog.Logger

	// roster is the latest that was read. people and courses have its records, by the digests of their ids.
	roster  *roster.Roster
	people  map[string]roster.Person
	courses map[string]roster.Course
	// followed is the roster's version that this process last wrote to followed.json.
	followed int
	// hasCompared says that the ledgers have been compared with the store since the start.
	hasCompared bool

	compareNow atomic.Bool
	// noting is held while a subject is looked at, so that Forget can wait for that.
	noting sync.Mutex

	// mu guards the fields below. The watcher's own goroutine may read earlier without it.
	mu      sync.Mutex
	earlier *earlier
	changed map[subject]bool
	failed  map[subject]error
	// problem is what keeps the watcher from all its work.
	problem error
}

func (w *watcher) mark(s subject) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changed[s] = true
}

func (w *watcher) run(ctx context.Context) {
	var nextRetry, nextComparison time.Time
	var compareErr error
	for ctx.Err() == nil {
		now := time.Now()
		asked := w.compareNow.Swap(false)
		if asked || now.After(nextRetry) {
			nextRetry = now.Add(retryEvery)
			w.markFailed()
		}
		if asked || now.After(nextComparison) {
			compareErr = w.compare(ctx)
			nextComparison = time.Now().Add(compareEvery)
			if compareErr != nil {
				nextComparison = time.Now().Add(retryEvery)
			}
		}
		var lookErr error
		if w.hasCompared {
			lookErr = w.look(ctx)
		}
		w.report(ctx, cmp.Or(compareErr, lookErr))
		select {
		case <-ctx.Done():
		case <-time.After(lookEvery):
		}
	}
}

// report keeps the outcome of a round for the page, and logs the first of a run of failures.
func (w *watcher) report(ctx context.Context, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil && w.problem == nil && ctx.Err() == nil {
		w.log.Warn("cannot look for results to send", "error", err)
	}
	w.problem = err
}

func (w *watcher) markFailed() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for s := range w.failed {
		w.changed[s] = true
	}
}

// look takes up the changes of the roster and of the sessions.
func (w *watcher) look(ctx context.Context) error {
	current, err := w.archive.Roster().Current()
	if err != nil {
		return err
	}
	w.adopt(current)
	version := w.roster.Version()
	w.noteChanged(ctx)

	w.mu.Lock()
	anyFailed := len(w.failed) > 0
	w.mu.Unlock()
	if version == w.followed || anyFailed || ctx.Err() != nil {
		return nil
	}
	return w.saveFollowed(version)
}

// noteChanged looks at each subject that is marked by now.
func (w *watcher) noteChanged(ctx context.Context) {
	w.mu.Lock()
	subjects := slices.Collect(maps.Keys(w.changed))
	clear(w.changed)
	w.mu.Unlock()
	for _, s := range subjects {
		w.note(ctx, s)
	}
}

// note looks at one subject, and reports whether it could. One that fails holds up no other.
func (w *watcher) note(ctx context.Context, s subject) bool {
	if ctx.Err() != nil {
		return false
	}
	var err error
	if s.driver != "" {
		err = w.noteDriver(ctx, s.driver)
	} else {
		err = w.noteResults(ctx, s)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		delete(w.failed, s)
		return true
	}
	if w.failed[s] == nil && ctx.Err() == nil {
		w.log.Warn("cannot note a result", "session", s.session, "error", err)
	}
	w.failed[s] = err
	return false
}

func (w *watcher) noteResults(ctx context.Context, s subject) error {
	w.noting.Lock()
	defer w.noting.Unlock()
	if s.session != "" {
		return w.noteSession(ctx, s.session)
	}
	return w.noteCourses(ctx, s.person)
}

func (w *watcher) noteDriver(ctx context.Context, driver string) error {
	if err := w.catalog.Flush(ctx); err != nil {
		return err
	}
	ids, err := w.catalog.IDs(ctx, catalog.Filter{Drivers: []string{driver}})
	for _, id := range ids {
		w.note(ctx, subject{session: id})
	}
	return err
}

// followRoster reads the very latest roster. With one that is a second old, this ingester
// could void what another has just told.
func (w *watcher) followRoster() error {
	latest, err := w.archive.Roster().Update("", func(*roster.Roster) (roster.Change, error) {
		return roster.Change{}, nil
	})
	if err != nil {
		return err
	}
	w.adopt(latest)
	return nil
}

// adopt takes a roster, and marks what its changes bear on.
func (w *watcher) adopt(latest *roster.Roster) {
	before, peopleBefore := w.roster, w.people
	if before != nil && latest.Version() <= before.Version() {
		return
	}
	w.roster = latest
	w.people = map[string]roster.Person{}
	w.courses = map[string]roster.Course{}
	for _, course := range latest.Courses() {
		w.courses[digest(course.ID)] = course
	}
	for _, person := range latest.People() {
		w.people[digest(person.ID)] = person
	}
	if before == nil {
		return
	}

	everybody := maps.Clone(peopleBefore)
	maps.Copy(everybody, w.people)
	for key := range everybody {
		old, now := peopleBefore[key], w.people[key]
		isSame := old.Email == now.Email && slices.Equal(old.Spellings(), now.Spellings())
		if !isSame {
			w.markDrivers(slices.Concat(old.Spellings(), now.Spellings()))
		}
		if !isSame || !reflect.DeepEqual(coursesOf(before, old), coursesOf(latest, now)) {
			w.mark(subject{person: key})
		}
	}
}

func (w *watcher) markDrivers(spellings []string) {
	for _, spelling := range spellings {
		if spelling != "" {
			w.mark(subject{driver: w.roster.Identity(spelling)})
		}
	}
}
