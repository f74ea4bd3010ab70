//go:build outside

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
)

const modulePath = "github.com/tacho-telemetry/tacho"

// buildAPIDiff builds the version of apidiff that .ci/go.mod pins.
var buildAPIDiff = sync.OnceValue(func() error {
	return process.Build(filepath.Join(testkit.Root(), ".ci"), scratch, "golang.org/x/exp/cmd/apidiff")
})

// compareModules returns the incompatible changes between two copies of a module, in every package outside internal/.
func compareModules(t *testing.T, module, releasedSource, todaySource string) []string {
	t.Helper()
	testkit.Check(t, buildAPIDiff())
	apidiff := filepath.Join(scratch, "apidiff")
	releasedAPI := filepath.Join(t.TempDir(), "released.api")
	process.Output(t, releasedSource, apidiff, "-m", "-w", releasedAPI, module)
	// apidiff prints a line for each change, and exits with 0 whatever it finds.
	changes := process.Output(t, todaySource, apidiff, "-m", "-incompatible", releasedAPI, module)
	return strings.FieldsFunc(changes, func(r rune) bool { return r == '\n' })
}

func TestThePublicPackagesKeepTheirAPI(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		report(t, "the Go API", compareModules(t, modulePath, released.source, today.source))
	})
}

func TestAChangeToAPublicPackageIsFound(t *testing.T) {
	const module = "example.com/m"
	write := func(declarations string) string {
		dir := filepath.Dir(testkit.WriteFile(t, "go.mod", "module "+module+"\ngo 1.26\n"))
		testkit.Check(t, os.WriteFile(filepath.Join(dir, "m.go"), []byte("package m\n"+declarations), 0o600))
		return dir
	}
	released := write("func Kept() {}; func Gone() {}; func Changed(int) {}")
	today := write("func Kept() {}; func Added() {}; func Changed(string) {}")

	changes := compareModules(t, module, released, today)
	if len(changes) != 2 || !strings.Contains(changes[0], "Changed") || !strings.Contains(changes[1], "Gone") {
		t.Errorf("got %q, want one change to Changed and one to Gone", changes)
	}
}
