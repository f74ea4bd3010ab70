package sampler

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

const liveEvery = 200 * time.Millisecond

// reading is a field's latest value, in the simulator's own frame.
type reading struct {
	// timePlusOne is a microsecond after the sample's time, so that 0 means that the
	// field has had no value.
	timePlusOne tacho.Micros
	value       float64
}

// publishLive publishes the trainee's latest state for live views, outside
// JetStream. A message that is lost does no harm, because the batches have it all.
func (s *Sampler) publishLive(ctx context.Context) {
	tick := time.NewTicker(liveEvery)
	defer tick.Stop()
	conn := s.delivery.link.conn
	subject := wire.LiveSubjectPrefix + s.header.Session.ID
	state := newLiveState(&s.header, s.config.Frame)
	var message []byte
	shown := 0 // how many samples there were at the last message
	for ended := false; !ended; {
		select {
		case <-tick.C:
		case <-s.spooled:
			ended = true
		case <-ctx.Done():
			return
		}
		if !conn.IsConnected() {
			continue
		}

		samples := s.updateLive(state)
		if ended && shown == 0 {
			continue // the wall never had this drive, so it needs no word of its end
		}
		if !ended && samples == shown {
			continue
		}
		message = state.appendJSON(message[:0], ended)
		_ = conn.Publish(subject, message) // It copies the message.
		shown = samples
	}
}

// liveState is a copy of the trainee's latest state. It writes the JSON of a
// wire.Live five times a second, so all that seldom changes is kept as text.
type liveState struct {
	// These never change.
	head   []byte      // the message up to the value of "t"
	fields []liveField // in the order of their names
	frame  Frame
	gap    tacho.Micros

	// updateLive sets these.
	now     tacho.Micros
	latest  []reading // indexed by Field, in the simulator's own frame
	states  []byte    // as JSON
	changes int       // the track's count of changes when states was written
}

// liveField is one of the values of a live message.
type liveField struct {
	given Field  // the field that the simulator sets
	name  string // the channel that it is in Tacho's frame. No name of a channel needs an escape in JSON.
}

func newLiveState(h *header, frame Frame) *liveState {
	session := &h.Session
	described := wire.Live{
		ID:       session.ID,
		Name:     session.Name,
		Driver:   session.Driver,
		Scenario: session.Scenario,
		Rig:      session.Rig,
		Drive:    session.Drive,
	}
	text, _ := json.Marshal(described) // text cannot fail
	state := &liveState{
		head:   bytes.TrimSuffix(text, []byte(`0,"values":null,"states":null}`)),
		frame:  frame,
		gap:    session.Gap(),
		latest: make([]reading, len(h.Channels)),
		states: []byte("{}"),
	}
	for given := range Field(len(h.Channels)) {
		converted, _ := frame.convert(given, 0)
		state.fields = append(state.fields, liveField{given: given, name: h.Channels[converted].Name})
	}
	slices.SortFunc(state.fields, func(a, b liveField) int { return strings.Compare(a.name, b.name) })
	return state
}

// updateLive copies the trainee's latest state, and returns how many samples it has had.
func (s *Sampler) updateLive(state *liveState) (samples int) {
	var changed map[string]string
	s.mu.Lock()
	samples = s.status.Samples
	state.now = s.trainee.now
	copy(state.latest, s.trainee.latest)
	if state.changes != s.trainee.changes {
		state.changes = s.trainee.changes
		changed = maps.Clone(s.trainee.states)
	}
	s.mu.Unlock()

	if changed != nil {
		state.states, _ = json.Marshal(changed) // text cannot fail
	}
	return samples
}

// appendJSON appends the message. A channel that has been silent for as long as a gap is left out.
func (l *liveState) appendJSON(b []byte, ended bool) []byte {
	b = append(b, l.head...)
	b = wire.AppendJSONSeconds(b, l.now)
	b = append(b, `,"values":{`...)
	opening := `"`
	for _, field := range l.fields {
		latest := l.latest[field.given]
		if latest.timePlusOne == 0 || l.now-latest.timePlusOne >= l.gap {
			continue
		}
		_, value := l.frame.convert(field.given, latest.value)
		b = append(b, opening...)
		b = append(b, field.name...)
		b = append(b, `":`...)
		b = wire.AppendJSONNumber(b, value)
		opening = `,"`
	}
	b = append(b, `},"states":`...)
	b = append(b, l.states...)
	if ended {
		b = append(b, `,"ended":true`...)
	}
	return append(b, '}')
}
