package outbox

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/perf"
)

// The results that a store has when a receiver is first configured are not sent unasked.
// They are listed then, since no time would tell them from an old drive that is imported later.

const (
	earlierFile   = "earlier.json"
	earlierFormat = "tacho.outbox-earlier/1"
	askedFile     = "asked.json"
	askedFormat   = "tacho.outbox-asked/1"
)

// mark stands for some texts in six bytes, which any reader of JSON holds exactly.
type mark uint64

func markOf(texts ...string) mark {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return mark(binary.BigEndian.Uint64(sum[:]) >> 16)
}

func verdictMark(id, verdict string) mark { return markOf("verdict", id, verdict) }

func completionMark(course roster.Course, doneBy *roster.Attempt) mark {
	return markOf("completion", course.ID, doneBy.SessionID)
}

// marks is a set, in order.
type marks []mark

func (m marks) has(one mark) bool {
	_, found := slices.BinarySearch(m, one)
	return found
}

// earlier is the results from before a receiver was configured.
type earlier struct {
	Format  string    `json:"format"`
	At      time.Time `json:"at"`
	Results marks     `json:"results"`
	// askedFrom is nil until an admin asks for those of the drives that started at or after some time.
	askedFrom *time.Time
}

func (e *earlier) holdsBack(result mark, startedAt time.Time) bool {
	isAskedFor := e.askedFrom != nil && !startedAt.Before(*e.askedFrom)
	return e.Results.has(result) && !isAskedFor
}

type asked struct {
	Format string    `json:"format"`
	From   time.Time `json:"from"`
}

// begin reads the list of earlier results, and first makes it if no ingester has.
func (w *watcher) begin(ctx context.Context) error {
	if w.earlier != nil {
		return nil
	}
	file := w.files.path(earlierFile)
	stored := new(earlier)
	err := w.files.blobs().ReadJSON(file, earlierFormat, stored)
	if errors.Is(err, fs.ErrNotExist) {
		var results marks
		results, err = w.listResults(ctx)
		if err != nil {
			return err
		}
		first := earlier{Format: earlierFormat, At: time.Now().UTC().Truncate(time.Second), Results: results}
		err = w.files.blobs().SaveJSON(file, first, blob.Create)
		if err == nil || errors.Is(err, fs.ErrExist) {
			err = w.files.blobs().ReadJSON(file, earlierFormat, stored)
		}
	}
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.earlier = stored
	return nil
}

// listResults returns every verdict and completion that there is.
func (w *watcher) listResults(ctx context.Context) (marks, error) {
	attempts, err := w.attempts(ctx, catalog.Filter{})
	if err != nil {
		return nil, err
	}
	people, err := w.catalog.Roster()
	if err != nil {
		return nil, err
	}
	results := marks{}
	for _, person := range people.People() {
		for _, course := range coursesOf(people, person) {
			if doneBy := course.Progress(attempts[person.ID]).DoneBy; doneBy != nil {
				results = append(results, completionMark(course, doneBy))
			}
		}
	}
	for _, verdict := range []string{perf.Passed, perf.Failed} {
		ids, err := w.catalog.IDs(ctx, catalog.Filter{Tags: []string{verdict}})
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			results = append(results, verdictMark(id, verdict))
		}
	}
	slices.Sort(results)
	return slices.Compact(results), nil
}

// askedFrom returns nil if nobody has asked for earlier results.
func (f files) askedFrom() (*time.Time, error) {
	var stored asked
	if err := f.blobs().ReadJSON(f.path(askedFile), askedFormat, &stored); err != nil {
		return nil, ignoreMissing(err)
	}
	return &stored.From, nil
}

// SendEarlier has a receiver sent the results from before it was configured, of the drives that
// started at or after a time. The zero time asks for all. It never takes back an earlier ask.
func (o *Outbox) SendEarlier(kind string, from time.Time) error {
	r, err := o.route(kind)
	if err != nil {
		return err
	}
	f := r.watcher.files
	before, err := f.askedFrom()
	if err != nil {
		return err
	}
	if before == nil || from.Before(*before) {
		if err := f.blobs().SaveJSON(f.path(askedFile), asked{Format: askedFormat, From: from.UTC()}, blob.Replace); err != nil {
			return err
		}
	}
	r.watcher.compareNow.Store(true)
	return nil
}
