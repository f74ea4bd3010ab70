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

// reading is a field's latest value. Its time is one more than the sample's, so
// that the zero value is none.
type reading struct {
	after tacho.Micros
	value float64
}

// showLive publishes the latest state for live views, outside JetStream. What
// does not get through is not missed: the batches have it.
func (s *Sampler) showLive(ctx context.Context) {
	tick := time.NewTicker(liveEvery)
	defer tick.Stop()
	conn, shown := s.delivery.link.conn, 0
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
		live, samples := s.snapshot()
		if live.Ended = ended; ended && shown > 0 || !ended && samples > shown {
			data, _ := json.Marshal(live) // finite numbers and text cannot fail
			_, shown = conn.Publish(wire.LiveSubjectPrefix+live.ID, data), samples
		}
	}
}

func (s *Sampler) snapshot() (live wire.Live, samples int) {
	h := &s.header.Session
	live = wire.Live{ID: h.ID, Name: h.Name, Driver: h.Driver, Scenario: h.Scenario, Values: make(map[string]float64, len(s.header.Channels))}
	s.mu.Lock()
	defer s.mu.Unlock()
	live.T, live.States = s.trainee.now.Seconds(), maps.Clone(s.trainee.states)
	for f, r := range s.trainee.latest {
		if r.after > 0 && s.trainee.now-r.after < h.Gap() {
			field, value := s.config.Frame.convert(Field(f), r.value)
			live.Values[s.header.Channels[field].Name] = value
		}
	}
	return live, s.status.Samples
}
