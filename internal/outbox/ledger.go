package outbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/google/uuid"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// A ledger is the numbered list of what one receiver has been told about one topic.
//
// To tell something, a watcher reads the last entry, then reads what holds now, stores a
// message under a new id, and creates the next entry with that id. Only one process can
// create an entry, and a message is sent only if its entry has its id. So each change is
// told under one id, however many ingesters notice it, and a crash leaves nothing half told.

const entryFormat = "tacho.outbox-entry/1"

// topic is a drive, or one person's completion of one course.
type topic struct {
	Session string `json:"session,omitempty"`
	// Person and Course are digests of ids.
	Person string `json:"person,omitempty"`
	Course string `json:"course,omitempty"`
}

// owner has the digests that say whose a result is.
type owner struct {
	Person string `json:"person,omitempty"`
	Email  string `json:"email,omitempty"`
	Driver string `json:"driver,omitempty"`
}

func ownerOf(l learner) owner {
	return owner{Person: digest(l.person.ID), Email: digest(l.person.Email), Driver: digest(roster.Key(l.driver))}
}

// entry is one file of a ledger. The zero value is that of a topic that was never told of.
type entry struct {
	Format string `json:"format"`
	// n is the entry's number, from 1.
	n int
	// ID is that of the latest message.
	ID string `json:"id"`
	// Stands says that the message told a result, and did not void one.
	Stands bool  `json:"stands"`
	Owner  owner `json:"owner"`
	// Result is the digest of a drive's result.
	Result string `json:"result,omitempty"`
	// Lessons are those that a completion was judged by, and Passes are the drives that it rests on.
	Lessons []roster.Lesson `json:"lessons,omitempty"`
	Passes  []pass          `json:"passes,omitempty"`
}

type pass struct {
	Session  string `json:"session"`
	Scenario string `json:"scenario"`
}

// lastEntry returns what a receiver was last told of a topic.
func (f files) lastEntry(t topic) (entry, error) {
	names, err := f.blobs().List(f.ledgerPath(t))
	if err != nil {
		return entry{}, err
	}
	last := 0
	for _, name := range names {
		var n int
		if _, err := fmt.Sscanf(name, "%8d.json", &n); err == nil {
			last = max(last, n)
		}
	}
	if last == 0 {
		return entry{}, nil
	}
	return f.readEntry(t, last)
}

func (f files) readEntry(t topic, n int) (entry, error) {
	e := entry{n: n}
	err := f.blobs().ReadJSON(f.entryPath(t, n), entryFormat, &e)
	return e, err
}

// addEntry puts next after last, unless another process has been faster.
func (f files) addEntry(t topic, last, next entry) error {
	next.Format = entryFormat
	err := f.blobs().SaveJSON(f.entryPath(t, last.n+1), next, blob.Create)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// tell tries to make an event the next message of a topic. The caller then looks at the
// topic again, since another process may have been faster or the result may have changed.
func (w *watcher) tell(t topic, last, next entry, e event, summary string) error {
	e.id = uuid.NewString()
	e.at = time.Now().UTC().Truncate(time.Millisecond)
	body, err := json.Marshal(w.receiver.encode(e))
	if err != nil {
		return err
	}
	m := message{
		ID:      e.id,
		topic:   t,
		Entry:   last.n + 1,
		After:   last.ID,
		At:      e.at,
		Owner:   next.Owner,
		Summary: summary,
		Voids:   e.voids != "",
		Body:    string(body),
	}
	if err := w.files.saveMessage(m); err != nil {
		return errors.Join(err, w.files.removeMessage(m))
	}
	next.ID = e.id
	if err := w.files.addEntry(t, last, next); err != nil {
		return err // The entry may be there all the same, so the message stays.
	}
	if err := w.undoIfErased(m, next); err != nil {
		return err
	}
	return w.sender.admit(m.ID, true)
}

// void takes back the result that stands.
func (w *watcher) void(t topic, last entry, summary string) error {
	return w.tell(t, last, entry{Owner: last.Owner, Lessons: last.Lessons}, event{voids: last.ID}, summary)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
