//go:build outside

package pages_test

import "testing"

func TestAViewerLogsInSeesNoEditsAndLogsOut(t *testing.T) {
	s, secrets := guardedSite(t)
	s.Teach(t, "careless-1")
	b := s.browse(t)
	const visibleEdits = `[...document.querySelectorAll(".edits")].some((e) => e.checkVisibility())`
	for name, want := range map[string]string{"viewer": "false", "instructor": "true"} {
		b.open("/sessions/sim-careless-1/replay?t=5")
		b.look("login")
		b.load(typeIn("#token", secrets[name]), click("#enter"))
		b.waitFor(`$("#moments li") && location.search.includes("t=5")`)
		b.shows(".user", name)
		b.open("/sessions/sim-careless-1")
		if b.look("as-" + name); b.eval(visibleEdits) != want || b.eval("document.cookie") != "" {
			t.Errorf("%s: edits are not visible: %s, or scripts can read the token", name, want)
		}
		b.load(click(".user button"))
	}
}
