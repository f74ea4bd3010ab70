//go:build outside

package compat

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// driveRows is the number of samples in drive.csv.
const driveRows = 1000

// newWorkFolder returns a folder with the files that the tests' commands name.
func newWorkFolder(t *testing.T) string {
	t.Helper()
	video, err := os.ReadFile(testkit.TinyVideo())
	testkit.Check(t, err)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"drive.csv": driveCSV(),
		"cab.webm":  string(video),
		"town.xosc": "<OpenSCENARIO/>\n",
	} {
		testkit.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

// driveCSV returns 20 s of driving at 50 Hz, with a change of gear every 5 s and a hazard at 8 s.
func driveCSV() string {
	const rate = 50
	var text strings.Builder
	text.WriteString("time,speed,steering,brake,speed_limit,gear,mark\n")
	for i := range driveRows {
		seconds := float64(i) / rate
		speed := 8 - 8*math.Cos(seconds/3)
		steering := 40 * math.Sin(seconds)
		brake := max(0, -math.Sin(seconds/3)/2)
		gear := 1 + i/(5*rate)
		mark := ""
		if i == 8*rate {
			mark = "hazard:child"
		}
		fmt.Fprintf(&text, "%.2f,%.3f,%.2f,%.3f,12,%d,%s\n", seconds, speed, steering, brake, gear, mark)
	}
	return text.String()
}

// storeCommands add to the demo's drives, which have traffic, videos, attachments and a fork.
const storeCommands = `
send drive.csv --id plain --started-at 2026-01-05T09:00:00Z --driver d-1 --scenario town --tag rain --tag night
send drive.csv --id edited --started-at 2026-01-06T09:00:00Z --driver d-2 --video cab.webm --attach town.xosc
send drive.csv --id comma --started-at 2026-01-07T09:00:00Z --driver Ng,Åse --scenario a,b --tag x,y --meta seat=2
send drive.csv --id scratch --started-at 2026-01-08T09:00:00Z --video cab.webm --attach town.xosc
send drive.csv --id deleted --started-at 2026-01-09T09:00:00Z --driver d-1
send drive.csv --id purged --started-at 2026-01-10T09:00:00Z --driver d-1
sessions rename edited =Lesson
sessions edit edited --scenario motorway
sessions tag edited exam
sessions rebuild edited --tolerance speed=0.2
journal note edited 3 Mirrors --end 4
journal mark edited 12 junction left
journal mark edited 8 hazard child --to 8.5
journal fault edited 6 lane_change Late --severity serious
journal fault edited 7 stalled
journal dismiss edited 7 stalled Simulator
journal event edited 10 gear --value 5
journal trim edited --start 1 --end 18
journal undo edited 3
journal undo edited 4
journal redo edited 4
video sync edited --offset 0.5
video attach edited file:///films/road.mp4 --name road --frame-rate 25
attachment add edited file:///demos/a.replay --name engine --replay --offset -2.5
journal note sim-learner-1 30 Traffic
sessions delete deleted
sessions delete purged --purge
`

// storeBatches are what a sampler in another language would send: a drive that was cut off, one that has not ended,
// and a fork of the edited drive.
var storeBatches = map[string]string{
	"interrupted": `{"format": 1, "seq": 0, "last": true, "interrupted": true,
		"session": {"id": "interrupted", "driver": "d-1", "started_at": "2026-01-11T09:00:00Z"},
		"t_us": [0, 500000, 1000000], "channels": [{"name": "speed", "values": [0, null, 2]}],
		"children": [{"id": "lorry", "t_us": [0, 1000000], "channels": [{"name": "position_x", "values": [9, 8]}]}]}`,
	"recording": `{"format": 1, "seq": 0,
		"session": {"id": "recording", "started_at": "2026-01-12T09:00:00Z"},
		"t_us": [0, 500000], "channels": [{"name": "clutch", "unit": "0..1", "values": [1, 0.5]}]}`,
	"fork": `{"format": 1, "seq": 0, "last": true,
		"session": {"id": "fork", "started_at": "2026-01-13T09:00:00Z", "fork": {"id": "edited", "t_us": 9000000}},
		"t_us": [9000000, 9500000, 10000000], "channels": [{"name": "speed", "values": [15, 14, 12]}]}`,
}

// writtenStore returns a data folder that a release wrote. Tests share it, so they must work on copies.
func (v *version) writtenStore(t *testing.T) string {
	t.Helper()
	if v.store != "" {
		return v.store
	}
	data := t.TempDir()
	s := v.start(t, "demo", data)
	s.WaitFor(t, "drives are ready")

	work := newWorkFolder(t)
	for line := range strings.Lines(strings.TrimSpace(storeCommands)) {
		v.tacho(t, work, s.commandLine(line)...)
	}
	for id, batch := range storeBatches {
		s.publish(t, id, batch)
	}
	s.waitForStatus(t, "interrupted", "interrupted")
	s.waitForStatus(t, "recording", "recording")
	s.waitForStatus(t, "fork", "complete")
	s.Stop(t)

	kept := v.programs + "-store"
	testkit.Check(t, os.CopyFS(kept, os.DirFS(data)))
	v.store = kept
	return kept
}

// commandLine splits a command into its words, and points it at the server.
func (s *server) commandLine(line string) []string {
	args := append(strings.Fields(line), "--server", s.httpURL)
	if args[0] == "send" {
		args = append(args, "--nats", s.natsURL)
	}
	return args
}

// publish sends one JSON batch to the server's broker.
func (s *server) publish(t *testing.T, id, batch string) {
	t.Helper()
	connection, err := nats.Connect(s.natsURL)
	testkit.Check(t, err)
	defer connection.Close()
	stream, err := jetstream.New(connection)
	testkit.Check(t, err)
	_, err = stream.Publish(t.Context(), "tacho.batch."+id, []byte(batch))
	testkit.Check(t, err)
}

// session is what the tests need to know of a session.
type session struct {
	ID          string
	Status      string
	Samples     int
	Children    []struct{ ID string }
	Videos      []struct{ Name, SHA256 string }
	Attachments []struct{ Name, URI string }
}

func (s *server) session(t *testing.T, id string) session {
	t.Helper()
	var found session
	testkit.Check(t, json.Unmarshal(s.read(t, "/sessions/"+id), &found))
	return found
}

func (s *server) waitForStatus(t *testing.T, id, status string) {
	t.Helper()
	testkit.Eventually(t, "the session "+id+" to be "+status, func() bool {
		exists := s.ask(t, get("/sessions/"+id)).status == http.StatusOK
		return exists && s.session(t, id).Status == status
	})
}
