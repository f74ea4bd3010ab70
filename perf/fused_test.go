//go:build outside

package perf_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// The compiler fuses the most for arm64. See arithmetic.go for why it must not.
func TestNoProductIsFusedWithAnAddition(t *testing.T) {
	build := exec.CommandContext(t.Context(), "go", "build", "-race=false", "-gcflags=-S", ".")
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0")
	listing, err := build.CombinedOutput()
	if err != nil || !strings.Contains(string(listing), "\tFMULD\t") {
		t.Fatalf("there is no listing: %v\n%.2000s", err, listing)
	}
	for _, line := range regexp.MustCompile(`.*\tFN?M(ADD|SUB)D\t.*`).FindAll(listing, -1) {
		t.Errorf("%s", line)
	}
}
