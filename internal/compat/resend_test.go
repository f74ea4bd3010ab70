//go:build outside

package compat

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// A script that sends a whole folder each night must make no second session after an upgrade.
func TestAFileThatAReleaseSentIsTheSameSessionToday(t *testing.T) {
	files := map[string]string{
		"drive.csv":   driveCSV(),
		"units.csv":   "Time (ms);Speed (km/h);Brake (%);Gear\n0;36,5;0;1\n500;37;10;2\n1000;36;20;2\n",
		"dated.csv":   "timestamp,speed,Remarks\n2026-01-05T09:00:00Z,5,a\n2026-01-05T09:00:01Z,6,b\n",
		"lines.jsonl": `{"time": 0, "speed": 3, "mark": "start"}` + "\n" + `{"time": 1, "speed": 4}` + "\n",
	}
	forEachRelease(t, func(t *testing.T, released, today *version) {
		work := t.TempDir()
		data := t.TempDir()
		old := released.serve(t, data)
		ids := map[string]string{}
		for name, text := range files {
			testkit.Check(t, os.WriteFile(filepath.Join(work, name), []byte(text), 0o600))
			ids[name] = released.tacho(t, work, old.commandLine("send "+name)...)
		}
		old.Stop(t)

		s := today.serve(t, data)
		for name, want := range ids {
			if id := today.tacho(t, work, s.commandLine("send "+name)...); id != want {
				t.Errorf("%s is now %s, and was %s", name, id, want)
			}
		}
	})
}
