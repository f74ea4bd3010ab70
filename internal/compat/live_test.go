//go:build outside

package compat

import (
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
)

func TestASamplerAndAServerOfDifferentReleasesShowADriveLive(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		file := testkit.WriteCSV(t, testkit.Drive("now", 30_000, 1))
		onWall := func(sampler, serverVersion *version) *server {
			s := serverVersion.serve(t, t.TempDir())
			args := []string{"send", file, "--id", "now", "--driver", "Ann", "--speed", "1", "--nats", s.natsURL}
			process.Start(t, t.TempDir(), sampler.program("tacho"), args...)
			testkit.Eventually(t, "the drive on the wall", func() bool {
				return strings.Contains(string(s.read(t, "/live")), `"driver":"Ann"`)
			})
			return s
		}
		onWall(today, released)
		if session := onWall(released, today).session(t, "now"); session.Status != "recording" {
			t.Errorf("today's server has %+v", session)
		}
	})
}
