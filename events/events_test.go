package events_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/events"
)

func TestNoRepeatAtAnySeam(t *testing.T) {
	e := func(t tacho.Micros, state, value string) tacho.Event {
		return tacho.Event{T: t, Channel: state, Value: value}
	}
	sent := []tacho.Event{
		e(0, "wipers", ""), e(0, "gear", "1"), e(5, "gear", "1"), e(9, "gear", "2"),
		e(9, "gear", "1"), e(7, "wipers", "on"), e(12, "gear", "1"), e(12, "wipers", "on"),
	}
	want := []tacho.Event{e(0, "gear", "1"), e(0, "wipers", ""), e(7, "wipers", "on"), e(9, "gear", "2"), e(9, "gear", "1")}
	for cut := range len(sent) + 1 {
		var log events.Log
		log.Add(sent[:cut], []tacho.Mark{{T: 8, Kind: "b"}})
		log.Add(sent[cut:], []tacho.Mark{{T: 8, Kind: "c"}, {T: 2, Kind: "a"}})
		if got := log.Events(); !slices.Equal(got, want) {
			t.Errorf("cut at %d: %v", cut, got)
		}
		if got := log.Marks(); !slices.Equal(got, []tacho.Mark{{T: 2, Kind: "a"}, {T: 8, Kind: "b"}, {T: 8, Kind: "c"}}) {
			t.Errorf("marks: %v", got)
		}
	}
}

func Example() {
	var log events.Log
	log.Add([]tacho.Event{{T: 0, Channel: tacho.Gear, Value: "1"}}, nil)
	log.Add([]tacho.Event{{T: 50, Channel: tacho.Gear, Value: "1"}, {T: 90, Channel: tacho.Gear, Value: "2"}}, nil)
	fmt.Println(log.Events())
	// Output: [{0 gear 1} {90 gear 2}]
}

// BenchmarkEvents has the most changes that a session may have. Each state's come in a
// list of their own, which is the worst order to sort.
func BenchmarkEvents(b *testing.B) {
	const changes = 500_000
	var log events.Log
	for state := range tacho.MaxChannels {
		var sent []tacho.Event
		for i := range changes / tacho.MaxChannels {
			sent = append(sent, tacho.Event{T: tacho.Micros(i), Channel: fmt.Sprint("state", state), Value: fmt.Sprint(i)})
		}
		log.Add(sent, nil)
	}
	for b.Loop() {
		log.Events()
	}
}
