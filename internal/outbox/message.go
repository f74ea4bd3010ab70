package outbox

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
)

const (
	messageFormat = "tacho.outbox-message/1"
	bodyFormat    = "tacho.outbox-body/1"
)

// message is one request that waits to be delivered. It never changes.
type message struct {
	Format string `json:"format"`
	ID     string `json:"id"`
	topic
	// Entry is the number of the entry in the topic's ledger that must have the message's id.
	Entry int `json:"entry"`
	// After is the id of the topic's message before this one, which must be delivered first.
	After string    `json:"after,omitempty"`
	At    time.Time `json:"at"`
	Owner owner     `json:"owner"`
	// Summary says what the message is, and names nobody.
	Summary string `json:"summary"`
	Voids   bool   `json:"voids,omitempty"`
	// Body is stored apart if the message is a drive's verdict.
	Body string `json:"body,omitempty"`
}

type storedBody struct {
	Format string `json:"format"`
	Body   string `json:"body"`
}

func (m message) isVerdict() bool { return m.Session != "" && !m.Voids }

// saveMessage writes a body after its message, so that Forget can find every body.
func (f files) saveMessage(m message) error {
	m.Format = messageFormat
	if !m.isVerdict() {
		return f.blobs().SaveJSON(f.messagePath(m.ID), m, blob.Create)
	}
	body := storedBody{Format: bodyFormat, Body: m.Body}
	m.Body = ""
	if err := f.blobs().SaveJSON(f.messagePath(m.ID), m, blob.Create); err != nil {
		return err
	}
	return f.blobs().SaveJSON(f.bodyPath(m), body, blob.Create)
}

func (f files) readMessage(id string) (message, error) {
	var m message
	err := f.blobs().ReadJSON(f.messagePath(id), messageFormat, &m)
	return m, err
}

// readBody fails with fs.ErrNotExist if the message has been delivered or erased.
func (f files) readBody(id string) (string, error) {
	m, err := f.readMessage(id)
	if err != nil || !m.isVerdict() {
		return m.Body, err
	}
	var stored storedBody
	err = f.blobs().ReadJSON(f.bodyPath(m), bodyFormat, &stored)
	return stored.Body, err
}

func (f files) removeMessage(m message) error {
	if m.isVerdict() {
		if err := f.blobs().Remove(f.bodyPath(m)); err != nil {
			return err
		}
	}
	return f.blobs().Remove(f.messagePath(m.ID))
}

func (f files) messageIDs() ([]string, error) {
	names, err := f.blobs().List(f.path("waiting"))
	var ids []string
	for _, name := range names {
		if id, isMessage := strings.CutSuffix(name, ".json"); isMessage {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// isToBeSent reports whether a message's ledger has it. It removes one that never will be
// sent, and leaves one whose entry may be about to be written.
func (f files) isToBeSent(m message) (bool, error) {
	e, err := f.readEntry(m.topic, m.Entry)
	if err == nil && e.ID == m.ID {
		return true, nil
	}
	if err == nil {
		return false, f.removeMessage(m)
	}
	if !errors.Is(err, fs.ErrNotExist) || m.Session == "" {
		return false, ignoreMissing(err)
	}
	purged, err := f.store.Purged(m.Session)
	if err != nil || !purged {
		return false, err
	}
	if m.Voids {
		return true, nil // A drive that was deleted and then purged is still taken back.
	}
	return false, f.removeMessage(m)
}
