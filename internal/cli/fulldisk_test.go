//go:build outside && linux

package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// The store, the catalog and the embedded broker all meet a real ENOSPC.
func TestAFullDisk(t *testing.T) {
	t.Parallel()
	s := newTacho(t)
	if err := syscall.Mount("tmpfs", s.data, "tmpfs", 0, "size=24m"); err != nil {
		t.Skipf("a small disk cannot be mounted here: %v", err)
	}
	t.Cleanup(func() { testkit.Check(t, syscall.Unmount(s.data, syscall.MNT_DETACH)) })
	s.start(t)
	s.ready(t)
	path := testkit.WriteCSV(t, testkit.Drive("a", 20_000, 1))
	s.send(t, path, "--id", "before").ok(t)
	s.listed(t)

	filler := filepath.Join(s.data, "filler")
	if os.WriteFile(filler, make([]byte, 24<<20), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}
	sender := spawn(t, s.sendArgs(path, "--id", "during")...)
	testkit.Eventually(t, "the sender to wait", func() bool { return strings.Contains(sender.stderr.String(), "waiting") })
	if status, body := s.get(t, "/readyz"); status != 503 || sender.stdout.String() != "" || s.listed(t) != "before" {
		t.Errorf("on a full disk: %d %s", status, body)
	}
	testkit.Check(t, os.Remove(filler))
	if sender.wait() != 0 || s.listed(t, "--status", "complete") != "before during" {
		t.Errorf("%s\n%s", sender.stderr.String(), s.stderr.String())
	}
	s.ready(t)
	run(t, "", "verify", "--data", s.data).ok(t)
}
