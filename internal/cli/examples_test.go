//go:build outside && unix

package cli_test

import (
	"path/filepath"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestTheNodeExample(t *testing.T) {
	s := serve(t)
	out := string(testkit.Tool(t, nil, "node", filepath.Join(testkit.Root(), "examples", "node", "sampler.mjs"), s.listen))
	if id := s.listed(t, "--status", "complete"); out != "saved "+id+" with 7200 samples\n" || s.last(t, id, "gear", "fuel") != "gear=3 fuel=39.76" {
		t.Error(out)
	}
}
