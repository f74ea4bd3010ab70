package cli_test

import (
	"fmt"
	"testing"
)

func TestJSONDatagramsInUnrealsUnits(t *testing.T) {
	s := serve(t)
	b := s.bridge(t, "json", "5s")
	// Each datagram names its session and its frame, so that any of them can be the first.
	const header = `"frame":"unreal","session":{"id":"unreal"}`
	for second := range 11 {
		const form = `{%s,"n":%d,"time":%d,"position_x":%d,"position_y":%d,"speed":%d,"steering":15}`
		b.say(t, fmt.Sprintf(form, header, second, second, 800*second, 600*second, 200*second))
	}
	b.say(t, `{`+header+`,"end":true}`)
	got := s.last(t, b.saved(t, 1)[0], "t", "position_x", "position_y", "speed", "steering")
	if want := "t=10 position_x=80 position_y=-60 speed=20 steering=-15"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
