package broker

import (
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

// This file has the subjects of live views. They are outside JetStream, so a message
// that is sent while the server is away is simply lost.

// WatchLive calls heard with each live message, and its session's id.
func (q *Queue) WatchLive(heard func(id string, data []byte)) error {
	return q.subscribeByID(wire.LiveSubjectPrefix, func(id string, m *nats.Msg) { heard(id, m.Data) })
}

// AskForTail asks a drive's sampler for what it has recorded after a place.
func (q *Queue) AskForTail(id string, from wire.Place) {
	_ = q.conn.Publish(wire.AskSubjectPrefix+id, []byte(from.String())) // The caller asks again.
}

// WatchParts calls heard with each well-formed answer to an ask, whichever ingester asked.
func (q *Queue) WatchParts(heard func(id string, part wire.Part)) error {
	return q.subscribeByID(wire.PartSubjectPrefix, func(id string, m *nats.Msg) {
		if part, err := wire.ParsePart(m.Header, m.Data); err == nil {
			heard(id, part)
		}
	})
}

// TellEdited tells every ingester of an edit to a drive that has no notice yet.
func (q *Queue) TellEdited(id string) {
	_ = q.conn.Publish(wire.EditedSubjectPrefix+id, nil) // They also look for themselves, but seldom.
}

// WatchEdited calls heard with each id that any ingester gives to TellEdited.
func (q *Queue) WatchEdited(heard func(id string)) error {
	return q.subscribeByID(wire.EditedSubjectPrefix, func(id string, _ *nats.Msg) { heard(id) })
}

// subscribeByID subscribes to the subjects that are a prefix and a session's id.
func (q *Queue) subscribeByID(prefix string, heard func(id string, m *nats.Msg)) error {
	_, err := q.conn.Subscribe(prefix+"*", func(m *nats.Msg) { heard(strings.TrimPrefix(m.Subject, prefix), m) })
	return err
}
