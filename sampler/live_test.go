package sampler

import (
	"context"
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func TestALiveMessageIsTheJSONOfItsType(t *testing.T) {
	s, err := Start(Config{
		URL:      testkit.DeadURL(t),
		NoSpool:  true,
		NoLive:   true,
		Log:      slog.New(slog.DiscardHandler),
		Frame:    Unity,
		Session:  tacho.Session{ID: "a", Drive: "d1", Rig: "bay 2", Name: `"A" <drive>`, Driver: "Zoë"},
		Channels: []tacho.Channel{{Name: "air", Tolerance: 1}},
	})
	testkit.Check(t, err)
	ended, end := context.WithCancel(t.Context())
	end()
	defer s.Wait(ended)

	state := newLiveState(&s.header, Unity)
	want := wire.Live{ID: "a", Name: `"A" <drive>`, Driver: "Zoë", Values: map[string]float64{}, States: map[string]string{}}
	want.Drive = "d1"
	want.Rig = "bay 2"
	expect := func() {
		t.Helper()
		text, err := json.Marshal(want)
		testkit.Check(t, err)
		s.updateLive(state)
		if got := state.appendJSON(nil, want.Ended); string(got) != string(text) {
			t.Errorf("got  %s\nwant %s", got, text)
		}
	}
	expect()

	air, err := s.Field("air")
	testkit.Check(t, err)
	var sample Sample
	sample.SetTime(1500 * time.Millisecond)
	sample.SetPosition(1, 2, 3)
	sample.Set(air, 1e-9)
	sample.SetGear(2)
	sample.SetState("wipers", `"fast"`)
	testkit.Check(t, s.Record(&sample))
	want.T = 1.5
	want.Values = map[string]float64{"air": 1e-9, "position_x": 1, "position_y": 3, "position_z": 2}
	want.States = map[string]string{"gear": "2", "wipers": `"fast"`}
	expect()

	sample.SetTime(time.Minute)
	sample.Set(Speed, 0.1)
	sample.SetGear(3)
	testkit.Check(t, s.Record(&sample))
	want.T = 60
	want.Values = map[string]float64{"speed": 0.1}
	want.States["gear"] = "3"
	want.Ended = true
	expect()

	message := make([]byte, 0, 1000)
	allocations := testing.AllocsPerRun(100, func() {
		s.updateLive(state)
		message = state.appendJSON(message[:0], false)
	})
	if allocations > 0 {
		t.Errorf("a message takes %v allocations", allocations)
	}
}
