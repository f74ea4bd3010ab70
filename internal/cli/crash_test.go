package cli_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	core "github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

var kills = flag.Int("kills", 6, "how many rounds of kills the tests named TestKillingThe... have")

// essence is a session's curves, events and performance, without its id.
func (s *tacho) essence(t *testing.T, id string) string {
	var process, performance map[string]any
	s.api(t, "/sessions/"+id+"/process", &process)
	s.api(t, "/sessions/"+id+"/performance", &performance)
	process["session"], performance["session_id"] = process["session"].(map[string]any)["status"], nil
	data, err := json.Marshal([]any{process, performance})
	testkit.Check(t, err)
	return string(data)
}

func TestKillingTheIngester(t *testing.T) {
	s := serve(t)
	const streams, started = 4, "2026-01-05T09:00:00Z"
	var files, want [streams]string
	for i := range streams {
		files[i] = testkit.WriteCSV(t, testkit.Drive("a", 10_000+4000*i, uint64(i)))
		s.send(t, files[i], "--id", fmt.Sprint("calm-", i), "--started-at", started).ok(t)
		want[i] = s.essence(t, fmt.Sprint("calm-", i))
	}

	// A drive is begun for each stream in each round, so that every kill finds
	// batches being saved and sessions being sealed, and not only samplers waiting.
	var sending sync.WaitGroup
	var unsaved atomic.Int32
	r, busy := rand.New(rand.NewPCG(1, uint64(*kills))), 0
	for round := range *kills {
		for i := range streams {
			unsaved.Add(1)
			sending.Go(func() {
				defer unsaved.Add(-1)
				if o := s.send(t, files[i], "--id", fmt.Sprintf("d%d-%d", round, i), "--started-at", started, "--speed", "500", "--timeout", "5m"); o.code != 0 {
					t.Error(o.stderr)
				}
			})
		}
		time.Sleep(time.Duration(r.IntN(900)) * time.Millisecond)
		if s.kill(t); unsaved.Load() > 0 {
			busy++
		}
		if s.start(t); r.IntN(4) > 0 { // else the next kill may find it starting
			s.ready(t)
		}
		testkit.Eventually(t, "room for more drives", func() bool { return unsaved.Load() <= 4*streams })
	}
	sending.Wait()
	s.ready(t)
	for round := range *kills {
		for i := range streams {
			if id := fmt.Sprintf("d%d-%d", round, i); s.essence(t, id) != want[i] {
				t.Errorf("%s differs from an undisturbed run", id)
			}
		}
	}
	run(t, "", "verify", "--data", s.data).ok(t)
	if t.Logf("%d kills, %d with drives under way; %d sessions", *kills, busy, streams**kills); busy == 0 {
		t.Error("no kill met a drive")
	}
}

func TestKillingASamplerLosesAtMostTwoSeconds(t *testing.T) {
	s := serve(t)
	drive := testkit.Drive("a", 5000, 1)
	path := testkit.WriteCSV(t, drive)
	sender := spawn(t, s.sendArgs(path, "--id", "a", "--speed", "1")...)
	// The drive's clock starts once the spool has its header.
	testkit.Eventually(t, "the drive to begin", func() bool {
		headers, _ := filepath.Glob(filepath.Join(s.spool, "*", "header"))
		return len(headers) > 0
	})
	began := time.Now()
	time.Sleep(3900 * time.Millisecond)
	driven := time.Since(began).Seconds()
	sender.kill(t)

	if out := s.send(t, "--resume").ok(t); out != "a\n" {
		t.Errorf("resumed %q", out)
	}
	var info session.Info
	s.api(t, "/sessions/a", &info)
	t.Logf("lost %.2f s", driven-info.Duration)
	if info.Status != core.Interrupted || driven-info.Duration > 2 || drive.Times[info.Samples-1].Seconds() != info.Duration {
		t.Errorf("%s, with %v s of the %v s that were driven", info.Status, info.Duration, driven)
	}
	if s.send(t, path, "--id", "a").ok(t); s.listed(t, "--status", "complete") != "a" {
		t.Error("sending the file again did not complete the session")
	}
}

func TestSendWaitsForTheBrokerAndThenGivesUp(t *testing.T) {
	t.Parallel()
	s, path := newTacho(t), testkit.WriteCSV(t, testkit.Drive("a", 4000, 1))
	gaveUp := s.send(t, path, "--id", "early", "--timeout", "500ms")
	gaveUp.fails(t, 1, "waiting: the broker is out of reach")
	gaveUp.fails(t, 1, "tacho send --resume")
	waiting := spawn(t, s.sendArgs(path, "--id", "waits")...)
	testkit.Eventually(t, "it to say so", func() bool { return strings.Contains(waiting.stderr.String(), "waiting") })
	s.start(t)
	if waiting.wait() != 0 || s.listed(t, "--status", "complete") != "early waits" {
		t.Error(waiting.stderr.String())
	}
}

func TestSIGTERMFinishesTheSavesAndExitsZero(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	s := serve(t)
	sender := spawn(t, s.sendArgs(testkit.WriteCSV(t, testkit.Drive("a", 60_000, 1)), "--id", "a", "--speed", "1000")...)
	testkit.Eventually(t, "a batch", func() bool { status, _ := s.get(t, "/api/v1/sessions/a"); return status == 200 })
	testkit.Check(t, s.cmd.Process.Signal(syscall.SIGTERM))
	if code := s.wait(); code != 0 || len(testkit.Snapshot(t, filepath.Join(s.data, "tmp"))) > 0 || strings.Contains(s.stderr.String(), "ERROR") {
		t.Errorf("exit code %d: %s", code, s.stderr.String())
	}
	run(t, "", "verify", "--data", s.data).ok(t)
	s.start(t)
	if sender.wait() != 0 || s.listed(t, "--status", "complete") != "a" {
		t.Error(sender.stderr.String())
	}
}

func TestTheGameLoopExample(t *testing.T) {
	s := serve(t)
	example := exec.CommandContext(t.Context(), "go", "run", "../../examples/gameloop", "-nats", s.listen, "-length", "250ms")
	example.Env = append(os.Environ(), "TACHO_SPOOL="+s.spool)
	if out, err := example.CombinedOutput(); err != nil || !strings.Contains(string(out), "with 16 samples") || s.listed(t, "--driver", "sim-example") == "" {
		t.Errorf("%v: %s", err, out)
	}
}
