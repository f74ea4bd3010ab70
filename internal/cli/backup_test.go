//go:build outside

package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

var backupScript = filepath.Join(testkit.Root(), "deploy", "backup.sh")

func (s *tacho) edits(t *testing.T, id string) []journal.Edit {
	var edits struct{ Items []journal.Edit }
	s.api(t, "/sessions/"+id+"/journal", &edits)
	return edits.Items
}

// keepDoing calls step again and again, until stop is called or the test ends.
func keepDoing(t *testing.T, step func(n int) outcome) (done *atomic.Int32, stop func()) {
	var running sync.WaitGroup
	var stopped atomic.Bool
	done = new(atomic.Int32)
	running.Go(func() {
		for ; !stopped.Load(); done.Add(1) {
			if o := step(int(done.Load())); o.code != 0 {
				t.Error(o.stderr)
				return
			}
		}
	})
	stop = func() { stopped.Store(true); running.Wait() }
	t.Cleanup(stop)
	return done, stop
}

func TestBackupAndRestoreWhileInUse(t *testing.T) {
	s := serve(t)
	long, short := testkit.WriteCSV(t, testkit.Drive("a", 13_000, 1)), testkit.WriteFile(t, "short.csv", harshDrive)
	stream := func(to *tacho, n int, flags ...string) outcome {
		return to.send(t, append([]string{long, "--id", fmt.Sprint("drive-", n), "--started-at", "2026-01-05T09:00:00Z"}, flags...)...)
	}
	for _, id := range []string{"edited", "deleted", "purged-before", "purged-after", "quiet"} {
		s.send(t, short, "--id", id, "--video", testkit.TinyVideo()).ok(t)
	}
	s.do(t, "sessions", "delete", "deleted").ok(t)
	s.do(t, "sessions", "delete", "purged-before", "--purge").ok(t)

	drives, stopDriving := keepDoing(t, func(n int) outcome { return stream(s, n, "--speed", "500") })
	edits, stopEditing := keepDoing(t, func(n int) outcome { // each changes events.json, and every other one names a new file
		if n%2 == 0 {
			return s.do(t, "journal", "note", "edited", "1", fmt.Sprint("note ", n))
		}
		return s.do(t, "attachment", "add", "edited", testkit.WriteFile(t, fmt.Sprintf("file-%d.txt", n), fmt.Sprint(n)))
	})
	testkit.Eventually(t, "a drive and an edit", func() bool { return drives.Load() > 0 && edits.Load() > 0 })
	first, second := filepath.Join(t.TempDir(), "first"), filepath.Join(t.TempDir(), "second")
	testkit.Tool(t, nil, backupScript, s.data, first)
	drivesBefore, editsBefore := int(drives.Load()), int(edits.Load())
	testkit.Tool(t, nil, backupScript, s.data, second, first)
	stopEditing()
	stopDriving()
	s.do(t, "sessions", "delete", "purged-after", "--purge").ok(t)

	batch := filepath.Join("sessions", "quiet", "batches", "00000000.batch")
	a, _ := os.Stat(filepath.Join(first, batch))
	if b, _ := os.Stat(filepath.Join(second, batch)); !os.SameFile(a, b) {
		t.Error("the second backup does not share a batch with the first")
	}
	for _, name := range []string{"nats", "catalog.db", "tmp", "locks"} {
		if _, err := os.Stat(filepath.Join(second, name)); err == nil {
			t.Errorf("the backup has %s", name)
		}
	}
	if out, err := exec.CommandContext(t.Context(), backupScript, s.data, first).CombinedOutput(); err == nil || !strings.Contains(string(out), "exists") {
		t.Errorf("a backup was written over: %s", out)
	}

	restored := newTacho(t)
	testkit.Tool(t, nil, "rsync", "-a", second+"/", restored.data)
	testkit.Tool(t, nil, "rsync", "-a", filepath.Join(s.data, "purged"), restored.data)
	restored.start(t)
	restored.ready(t)
	testkit.Eventually(t, "the restored folder to verify", func() bool { return run(t, "", "verify", "--data", restored.data).code == 0 })
	testkit.Eventually(t, "the later purge to be repeated", func() bool {
		_, err := os.Stat(filepath.Join(restored.data, "sessions", "purged-after"))
		return os.IsNotExist(err)
	})
	restored.send(t, short, "--id", "purged-before").fails(t, 1, "was purged")

	// A drive that was not yet saved is in its sampler's spool, and comes again.
	for n := range int(drives.Load()) {
		if n >= drivesBefore {
			stream(restored, n).ok(t)
		}
		if id := fmt.Sprint("drive-", n); restored.essence(t, id) != s.essence(t, id) {
			t.Errorf("%s differs", id)
		}
	}
	if got, want := restored.listed(t, anyStatus), s.listed(t, anyStatus); got != want || restored.listed(t, "--status", "deleted") != "deleted" {
		t.Errorf("restored %q, want %q", got, want)
	}
	got, all := restored.edits(t, "edited"), s.edits(t, "edited")
	if len(got) <= editsBefore || !reflect.DeepEqual(got, all[:len(got)]) || restored.essence(t, "quiet") != s.essence(t, "quiet") {
		t.Errorf("restored %d edits of %d, and %d were made before the backup", len(got), len(all), editsBefore)
	}
	restored.do(t, "journal", "note", "edited", "2", "after the restore").ok(t)
}

func TestARestoreBringsBackARevokedTokenUnlessTheNewestAreCopiedIn(t *testing.T) {
	t.Parallel()
	data, backup := t.TempDir(), filepath.Join(t.TempDir(), "backup")
	token := strings.TrimSpace(run(t, "", "token", "create", "left", "--role", "viewer", "--data", data).ok(t))
	testkit.Tool(t, nil, backupScript, data, backup)
	run(t, "", "token", "revoke", "left", "--data", data).ok(t)
	for _, copyIn := range []bool{false, true} {
		restored := newTacho(t)
		if testkit.Tool(t, nil, "rsync", "-a", backup+"/", restored.data); copyIn {
			testkit.Tool(t, nil, "rsync", "-aI", "--delete", filepath.Join(data, "tokens"), restored.data)
		}
		restored.start(t)
		restored.ready(t)
		restored.do(t, "sessions", "list").fails(t, 1, "token")
		if o := restored.do(t, "sessions", "list", "--token", token); (o.code != 0) != copyIn {
			t.Errorf("with the newest tokens %t: %+v", copyIn, o)
		}
	}
}
