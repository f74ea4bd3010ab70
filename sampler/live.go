package sampler

import (
	"context"
	"encoding/json"
	"maps"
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

		live, samples := s.liveState()
		live.Ended = ended
		if ended && shown == 0 {
			continue // the wall never had this drive, so it needs no word of its end
		}
		if !ended && samples == shown {
			continue
		}
		data, _ := json.Marshal(live) // finite numbers and text cannot fail
		_ = conn.Publish(wire.LiveSubjectPrefix+live.ID, data)
		shown = samples
	}
}

// liveState returns the trainee's latest state, and how many samples it has had.
// A channel that has been silent for as long as a gap is left out.
func (s *Sampler) liveState() (live wire.Live, samples int) {
	session := &s.header.Session
	live = wire.Live{
		ID:       session.ID,
		Name:     session.Name,
		Driver:   session.Driver,
		Scenario: session.Scenario,
		Values:   make(map[string]float64, len(s.header.Channels)),
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	live.T = s.trainee.now.Seconds()
	live.States = maps.Clone(s.trainee.states)
	for given, latest := range s.trainee.latest {
		if latest.timePlusOne == 0 || s.trainee.now-latest.timePlusOne >= session.Gap() {
			continue
		}
		field, value := s.config.Frame.convert(Field(given), latest.value)
		live.Values[s.header.Channels[field].Name] = value
	}
	return live, s.status.Samples
}
