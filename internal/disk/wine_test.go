//go:build outside && !windows

package disk_test

import (
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit/wine"
)

func TestDiskAsAWindowsProgram(t *testing.T) {
	tests := wine.BuildTests(t, "./internal/disk")
	output := wine.New(t).Output(t, t.TempDir(), tests, "-test.v", "-test.timeout=1m")
	if !strings.Contains(output, "--- PASS: TestAShortScanIsWaitedFor") {
		t.Errorf("the tests for Windows did not run:\n%s", output)
	}
}
