package roster

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
)

const (
	entriesDir  = "roster"
	entryFormat = "tacho.roster/1"
	// rereadAfter is how long a change on another ingester may go unseen.
	rereadAfter = time.Second
)

// entry is one file of the journal. Entries are numbered from 1, and a number is taken by
// creating its file, so of two ingesters that change the roster at once, one tries again.
type entry struct {
	Format string    `json:"format"`
	At     time.Time `json:"at"`
	Author string    `json:"author,omitempty"`
	Change
	// Rewritten says that earlier entries have been rewritten, to erase a person.
	Rewritten bool `json:"rewritten,omitempty"`
}

func entryPath(n int) string { return path.Join(entriesDir, fmt.Sprintf("%08d.json", n)) }

// Book is the roster in a store. Any number of goroutines and processes may use it.
type Book struct {
	blobs *blob.Store
	// latest is nil until the journal has been read.
	latest atomic.Pointer[reading]
	// mu lets one goroutine at a time read or write the journal.
	mu sync.Mutex
}

type reading struct {
	roster *Roster
	began  time.Time
}

// NewBook reads nothing until it is used.
func NewBook(blobs *blob.Store) *Book { return &Book{blobs: blobs} }

// Current returns the roster with every change that this process has made, and with those
// of others up to about a second ago. While the store is out of reach, it returns the last
// one that it read. A journal that is damaged, or newer than this release, is an error:
// without one entry, a token could see a person who has left its class.
func (b *Book) Current() (*Roster, error) {
	last := b.latest.Load()
	if last != nil && time.Since(last.began) < rereadAfter {
		return last.roster, nil
	}
	if last == nil {
		b.mu.Lock()
	} else if !b.mu.TryLock() {
		return last.roster, nil // Another goroutine is bringing it up to date.
	}
	defer b.mu.Unlock()
	current, err := b.read()
	if errors.Is(err, blob.ErrUnreachable) && last != nil {
		return last.roster, nil
	}
	return current, err
}

// read applies the entries that are new. The caller holds b.mu.
func (b *Book) read() (*Roster, error) {
	began := time.Now()
	known := new(Roster)
	if last := b.latest.Load(); last != nil {
		known = last.roster
	}
	current, rewritten, err := b.readAfter(known)
	if err == nil && rewritten && known.entries > 0 {
		current, _, err = b.readAfter(new(Roster))
	}
	if err != nil {
		return nil, fmt.Errorf("the roster: %w", err)
	}
	b.latest.Store(&reading{roster: current, began: began})
	return current, nil
}

// readAfter returns a roster with the later entries applied, and whether any says that the earlier ones have changed.
func (b *Book) readAfter(known *Roster) (current *Roster, rewritten bool, err error) {
	current = known
	for {
		e, err := b.readEntry(current.entries + 1)
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil {
			return nil, false, err
		}
		if current == known {
			current = known.clone()
		}
		current.apply(e.Change)
		rewritten = rewritten || e.Rewritten
	}
	if current != known {
		current.index()
	}
	if b.latest.Load() == nil {
		err = b.checkNoneMissing(current.entries)
	}
	return current, rewritten, err
}

// checkNoneMissing looks for entries beyond a hole, which reading by number would pass over.
func (b *Book) checkNoneMissing(count int) error {
	names, err := b.blobs.List(entriesDir)
	if err != nil {
		return err
	}
	next := path.Base(entryPath(count + 1))
	for _, name := range names {
		var n int
		if _, err := fmt.Sscanf(name, "%8d.json", &n); err != nil || n <= count {
			continue
		}
		if name != next {
			return blob.Damaged(entryPath(count+1), "it is missing, and later entries are not")
		}
		break // Another process has just added it.
	}
	return nil
}

func (b *Book) readEntry(n int) (entry, error) {
	var e entry
	err := b.blobs.ReadJSON(entryPath(n), entryFormat, &e)
	return e, err
}

// Update makes the change that decide returns for the very latest roster, and returns the
// roster after it. If another process changes the roster first, decide is called again.
func (b *Book) Update(author string, decide func(*Roster) (Change, error)) (*Roster, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.append(func(current *Roster) (entry, error) {
		change, err := decide(current)
		return entry{Author: author, Change: change}, err
	})
}

// append is Update for a whole entry. The caller holds b.mu.
func (b *Book) append(decide func(*Roster) (entry, error)) (*Roster, error) {
	for {
		current, err := b.read()
		if err != nil {
			return nil, err
		}
		e, err := decide(current)
		if err != nil {
			return nil, err
		}
		if e.IsEmpty() && !e.Rewritten {
			return current, nil
		}
		if _, err := current.With(e.Change); err != nil {
			return nil, err
		}
		e.Format = entryFormat
		e.At = time.Now().UTC().Truncate(time.Second)
		err = b.blobs.SaveJSON(entryPath(current.entries+1), e, blob.Create)
		if err == nil {
			return b.read()
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
}
