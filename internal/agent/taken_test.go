package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// unnamedLog has no id and no end. It starts at one speed, and goes on at another.
func unnamedLog(samples, firstSpeed, speed int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `{"session": {}}`+"\n"+`{"time": 0, "speed": %d}`+"\n", firstSpeed)
	for i := 1; i < samples; i++ {
		fmt.Fprintf(&text, `{"time": %g, "speed": %d}`+"\n", float64(i)/10, speed)
	}
	return text.String()
}

const endLine = `{"end": true}` + "\n"

func TestEveryDriveUnderOneFileNameIsSaved(t *testing.T) {
	s := newStation(t)
	s.startServer(t)
	s.startAgent(t)
	send := func(text string) result {
		s.write(t, "drive", text, endLine)
		s.awaitRemoved(t, "drive")
		return s.awaitResult(t, "drive", tacho.Complete)
	}

	// All but the last start with the same lines, and so have the same token.
	var ids []string
	for i, c := range []struct{ samples, firstSpeed int }{{100, 0}, {100, 0}, {100, 0}, {7000, 0}, {50, 0}, {100, 1}} {
		speed := 10 + i
		r := send(unnamedLog(c.samples, c.firstSpeed, speed))
		saved := s.ingester.Result(t, r.ID)
		if saved.Session.Samples != c.samples || *saved.Performance.MaxSpeed != float64(speed) || r.Error != "" {
			t.Errorf("drive %d has the result %+v", i, r)
		}
		ids = append(ids, r.ID)
	}
	if ids[0] != "drive" || !strings.HasPrefix(ids[1], "drive-") || s.said("a session.id of its own") != 5 {
		t.Errorf("the ids are %q", ids)
	}

	// A log is sent again if the agent is killed before it removes it.
	if again := send(unnamedLog(100, 0, 11)); again.ID != ids[1] {
		t.Errorf("the drive %s was saved again as %s", ids[1], again.ID)
	}
}

func TestADriveWithNoEndUnderATakenNameIsSaved(t *testing.T) {
	s := newStation(t)
	s.config.Silence = 50 * time.Millisecond
	s.startServer(t)
	s.broker.Send(t, testkit.Drive("drive", 10, 1))
	testkit.Check(t, os.WriteFile(filepath.Join(s.config.Logs, "drive.jsonl"), []byte(unnamedLog(100, 0, 5)), 0o600))
	s.startAgent(t)
	if r := s.awaitResult(t, "drive", tacho.Interrupted); r.Samples != 100 || !strings.HasPrefix(r.ID, "drive-") {
		t.Errorf("the result is %+v", r)
	}
}
