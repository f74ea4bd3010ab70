package replay_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

func simulated() *replay.Drive {
	b := testkit.Drive("a", 2000, 1)
	d := &replay.Drive{Events: b.Events, Marks: b.Marks, Frames: []tacho.Micros{100, 200, 201, 500}}
	for _, c := range b.Columns {
		d.Curves = append(d.Curves, curves.Fit(c.Channel, tacho.DefaultMaxGap, b.Times, c.Values))
	}
	return d
}

func TestSeekingGivesWhatPlayingGives(t *testing.T) {
	d, r := simulated(), rand.New(rand.NewPCG(1, 1))
	playing, seeking := replay.NewPlayer(d), replay.NewPlayer(d)
	var heard replay.Update
	states := map[string]string{} // kept from the events alone
	playing.Listen(func(u replay.Update) {
		heard = replay.Update{State: u.State, Events: append(heard.Events, u.Events...), Marks: append(heard.Marks, u.Marks...)}
		for _, e := range u.Events {
			states[e.Channel] = e.Value
		}
	})
	empty := 0
	for heard.T < 50*tacho.Second {
		playing.Play(tacho.Micros(r.IntN(3) * r.IntN(200_000)))
		seeking.Seek(tacho.Micros(r.IntN(50e6)))
		if seeking.Seek(heard.T); !reflect.DeepEqual(seeking.State(), heard.State) || !reflect.DeepEqual(states, heard.States) {
			t.Fatalf("at %d: %v, and playing gives %v", heard.T, seeking.State(), heard.State)
		}
		if len(heard.Values) == 0 && heard.States["gear"] != "" {
			empty++
		}
	}
	if !slices.Equal(heard.Events, d.Events) || !slices.Equal(heard.Marks, d.Marks) || empty == 0 {
		t.Errorf("heard %d events and %d marks, and %d moments with only states", len(heard.Events), len(heard.Marks), empty)
	}
	if inGap, past := d.At(21*tacho.Second), d.At(60*tacho.Second); len(inGap.Values)+len(past.Values) > 0 {
		t.Errorf("invented %v and %v", inGap, past)
	}
}

func TestSteps(t *testing.T) {
	d := simulated()
	d.Events, d.Marks = []tacho.Event{{T: 0, Channel: "a"}, {T: 900, Channel: "a"}}, []tacho.Mark{{T: 700, Kind: "b"}, {T: 900, Kind: "c"}}
	p, got := replay.NewPlayer(d), ""
	stop := p.Listen(func(u replay.Update) { got += fmt.Sprint(" ", u.T) })
	moved := fmt.Sprint(p.StepFrame(-1), p.StepFrame(1), p.StepFrame(1), p.StepFrame(1), p.StepFrame(2))
	p.Seek(400)
	moved += fmt.Sprint(" ", p.StepFrame(-1), p.NextEvent(), p.NextEvent(), p.NextEvent(), p.PreviousEvent())
	stop()
	if p.Seek(1); got != " 100 200 201 400 200 700 900 700" || moved != "false true true true false true true true false true" {
		t.Error(got, moved)
	}
}

func TestSync(t *testing.T) {
	s := replay.Sync{Offset: -2, Points: []replay.SyncPoint{{Video: 10, Session: 9}, {Video: 20, Session: 18}}}
	testkit.Check(t, s.Validate())
	for video, want := range map[float64]float64{-1: -3, 0: -2, 5: 3.5, 10: 9, 15: 13.5, 30.000001: 28.000001} {
		if got := s.SessionTime(tacho.FromSeconds(video)); got != tacho.FromSeconds(want) {
			t.Errorf("%v shows %v, want %v", video, got, want)
		}
	}
	if s.Offset = 9; s.Validate() == nil {
		t.Error("time that stands still passed")
	}
}

func Example() {
	speed := curves.Fit(tacho.DefaultChannel(tacho.Speed), tacho.DefaultMaxGap, []tacho.Micros{0, 2 * tacho.Second}, []float64{0, 8})
	player := replay.NewPlayer(&replay.Drive{
		Curves: []curves.Curve{speed},
		Events: []tacho.Event{{T: 0, Channel: tacho.Gear, Value: "1"}, {T: 1_500_000, Channel: tacho.Gear, Value: "2"}},
	})
	player.Listen(func(u replay.Update) { fmt.Println(u.T.Seconds(), u.Values, u.States) })
	player.Play(tacho.Second)
	player.NextEvent()
	player.Seek(9 * tacho.Second)
	// Output:
	// 1 map[speed:4] map[gear:1]
	// 1.5 map[speed:6] map[gear:2]
	// 9 map[] map[gear:2]
}

func TestASyncCanHoldAPause(t *testing.T) {
	// In floating point, 10.001 - 10 is a little under a millisecond.
	s := replay.Sync{Points: []replay.SyncPoint{{Video: 10, Session: 10}, {Video: 13, Session: 10.001}}}
	if err := s.Validate(); err != nil {
		t.Fatal(err)
	}
	for video, want := range map[float64]float64{9: 9, 10: 10, 11.5: 10.0005, 13: 10.001, 14: 11.001} {
		if got := s.SessionTime(tacho.FromSeconds(video)); got != tacho.FromSeconds(want) {
			t.Errorf("%g s of the video is %v, want %g s", video, got, want)
		}
	}
}
