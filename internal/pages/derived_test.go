//go:build outside

package pages_test

import (
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestTheReplayDrawsDerivedChannels(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Send(t, testkit.Drive("a", 1500, 1))
	s.Ask(t, "POST /api/v1/sessions/a/rebuild", `{"rules": "channels: {kmh: {expr: speed * 3.6, unit: km/h}, half: {expr: speed / 2, unit: m/s}}"}`).Is(t, 200)
	b := s.browse(t)
	reads := func(channel, reading string) {
		t.Helper()
		b.waitFor(`[...document.querySelectorAll("#labels .row")].some((row) => row.dataset.channel === '` + channel +
			`' && row.textContent.includes("` + reading + `"))`)
	}

	// At 5 s the speed is 8 + 10 sin(1), or 16.41 m/s, and the gear is 0.
	b.open("/sessions/a/replay?t=5&expr=speed+%3E+16")
	reads("kmh", "59.")
	reads("half", "29.55 km/h")
	reads("speed > 16", "1.00")

	b.refusal.Store(true)
	b.fill("#derive input", "sped * 2")
	b.clickOn("#derive > button")
	b.waitFor(`$("#derive [role=status]").textContent.includes("nearest: speed")`)
	b.fill("#derive input", `gear == "0" ? 7 : kmh`)
	b.clickOn("#derive > button")
	reads(`gear == "0" ? 7 : kmh`, "7.00")
	b.look("replay-derived")

	b.clickOn("#derive .drawn button")
	b.waitFor(`new URLSearchParams(location.search).getAll("expr").join() === 'gear == "0" ? 7 : kmh'`)
	b.waitFor(`!$("#labels").textContent.includes("speed > 16")`)
}
