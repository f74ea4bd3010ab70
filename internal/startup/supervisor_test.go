package startup_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/startup"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// The test binary is also the program that is supervised. It crashes if it is the first to make a file.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "crash-once" {
		if _, err := os.OpenFile(os.Args[2], os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			panic("the first run")
		}
		fmt.Println("working")
		_, _ = io.Copy(io.Discard, os.Stdin)
		fmt.Println("finished")
		return
	}
	os.Exit(m.Run())
}

func TestASupervisorRestartsGivesWayAndStops(t *testing.T) {
	dir := t.TempDir()
	supervisor := startup.Supervisor{LockPrefix: filepath.Join(dir, "program")}
	logPath := filepath.Join(dir, "log")
	log := startup.OpenLog(logPath)
	defer log.Close()
	logged := func(text string) int {
		content, _ := os.ReadFile(logPath)
		return strings.Count(string(content), text)
	}
	ended := make(chan error)
	supervise := func() {
		ended <- supervisor.Run(t.Context(), log, os.Args[0], "crash-once", filepath.Join(dir, "crashed"))
	}

	go supervise()
	testkit.Eventually(t, "a restart", func() bool { return logged("working") == 1 })
	if logged("panic: the first run") != 1 {
		t.Error("the crash is not in the log")
	}

	go supervise()
	testkit.Check(t, <-ended)
	testkit.Eventually(t, "the second supervisor's program", func() bool { return logged("working") == 2 })

	testkit.Check(t, supervisor.Stop(t.Context()))
	if finished := logged("finished"); finished != 2 {
		t.Errorf("%d of 2 programs finished their work", finished)
	}
	testkit.Check(t, <-ended)
}

func TestALogIsBounded(t *testing.T) {
	dir := t.TempDir()
	log := startup.OpenLog(filepath.Join(dir, "a.log"))
	defer log.Close()
	line := bytes.Repeat([]byte("x"), 1<<20)
	for range 40 {
		_, err := log.Write(line)
		testkit.Check(t, err)
	}
	testkit.Eventually(t, "15 MiB to be left", func() bool {
		var size int64
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return size > 0 && size <= 15<<20
	})
}
