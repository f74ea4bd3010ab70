//go:build outside

package wine_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/wine"
)

func TestAWindowsProgramReadsFilesAndCanBeStopped(t *testing.T) {
	hello := wine.Build(t, "./internal/testkit/wine/testdata/hello")
	machine := wine.New(t)
	dir := t.TempDir()
	file := filepath.Join(dir, "ä b.txt")
	testkit.Check(t, os.WriteFile(file, []byte("text"), 0o600))
	testkit.Check(t, os.WriteFile(machine.HostPath(`C:\c.txt`), []byte("text"), 0o600))

	for _, path := range []string{wine.Path(file), machine.Share(t, dir) + `\ä b.txt`, `C:\c.txt`} {
		if got := machine.Output(t, dir, hello, path); got != "windows: text" {
			t.Errorf("%s: got %q", path, got)
		}
	}
	if result := machine.Run(t, dir, hello, "missing"); result.ExitCode != 1 {
		t.Errorf("a failure gave %+v", result)
	}

	stopped := machine.Start(t, dir, hello)
	stopped.WaitFor(t, "waiting")
	stopped.Stop(t)
	killed := machine.Start(t, dir, hello)
	killed.WaitFor(t, "waiting")
	killed.Kill()
}
