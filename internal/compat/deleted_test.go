//go:build outside

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// pausedSamples is the length of the drive that testdata/pausing records.
const pausedSamples = 10_000

func TestASamplerAndAServerOfDifferentReleasesLoseNoDeletedDrive(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		for name, pair := range map[string]struct{ sampler, server *version }{
			"the released sampler": {sampler: released, server: today},
			"the released server":  {sampler: today, server: released},
		} {
			program := pair.sampler.buildTestProgram(t, "pausing")
			t.Run(name+", deleted", func(t *testing.T) { deleteWhilePaused(t, pause(t, program, pair.server)) })
			t.Run(name+", purged", func(t *testing.T) { purgeWhilePaused(t, pause(t, program, pair.server)) })
		}
	})
}

// pausedDrive is a drive of which a server has stored the first batch.
type pausedDrive struct {
	simulator *process.Process
	work      string // the simulator's folder
	broker    *rig.Broker
	version   *version // the server's
	data      string
	server    *server
}

func pause(t *testing.T, program string, serverVersion *version) *pausedDrive {
	t.Helper()
	d := &pausedDrive{work: t.TempDir(), data: t.TempDir(), version: serverVersion}
	d.broker = rig.NewBroker(t, testkit.FreeAddress(t))
	d.serve(t)
	d.simulator = process.Start(t, d.work, program, d.broker.URL)
	testkit.Eventually(t, "the sweep", func() bool { return d.broker.Notice(t, "paused", "own").Status == tacho.Interrupted })
	return d
}

func (d *pausedDrive) serve(t *testing.T) {
	t.Helper()
	address := testkit.FreeAddress(t)
	args := []string{"ingest", "--data", d.data, "--http", address, "--nats", d.broker.URL, "--stale-after", "1s"}
	d.server = &server{
		Process: process.Start(t, t.TempDir(), d.version.program("tacho"), args...),
		httpURL: "http://" + address,
		natsURL: d.broker.URL,
	}
	d.server.waitUntilReady(t)
}

func (d *pausedDrive) command(t *testing.T, line string) {
	t.Helper()
	d.version.tacho(t, d.work, d.server.commandLine(line)...)
}

func (d *pausedDrive) goOn(t *testing.T) {
	t.Helper()
	testkit.Check(t, os.WriteFile(filepath.Join(d.work, "go-on"), nil, 0o600))
}

// checkLetGo waits for the simulator to end, with a deleted session and an empty spool.
func (d *pausedDrive) checkLetGo(t *testing.T) {
	t.Helper()
	d.simulator.Wait(t)
	if !strings.Contains(d.simulator.Output(), "result: deleted") {
		t.Errorf("the simulator printed:\n%s", d.simulator.Output())
	}
	if left := spoolFiles(t, d.work, "*"); len(left) > 0 {
		t.Errorf("the spool still has %v", left)
	}
}

// deleteWhilePaused lets the rest of the drive reach only a broker, which then loses its disk.
func deleteWhilePaused(t *testing.T, d *pausedDrive) {
	d.command(t, "sessions delete paused")
	d.server.Stop(t)
	d.goOn(t)
	d.simulator.WaitFor(t, "revision 2")
	d.broker.Stop()
	d.broker = rig.NewBroker(t, strings.TrimPrefix(d.broker.URL, "nats://"))
	d.serve(t)
	d.checkLetGo(t)

	d.command(t, "sessions restore paused")
	if got := d.server.session(t, "paused"); got.Status != "complete" || got.Samples != pausedSamples {
		t.Errorf("restored, the session is %s with %d samples", got.Status, got.Samples)
	}
}

func purgeWhilePaused(t *testing.T, d *pausedDrive) {
	d.command(t, "sessions delete paused --purge")
	d.goOn(t)
	d.checkLetGo(t)
}
