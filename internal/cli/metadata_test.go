package cli_test

import (
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestMetadataChoosesSessionsOnlyFromTheCommandLine(t *testing.T) {
	s := serve(t)
	path := testkit.WriteFile(t, "drive.csv", harshDrive)
	settings := testkit.WriteFile(t, "tacho.yaml", "meta: {traffic: dense}")
	s.send(t, path, "--id", "dense", "--config", settings).ok(t)
	s.send(t, path, "--id", "light", "--meta", "traffic=light, wet").ok(t)

	if got := s.listed(t, "--config", settings); got != "dense light" {
		t.Errorf("with the settings of send, the list is %q", got)
	}
	if got := s.listed(t, "--meta", "traffic=dense"); got != "dense" {
		t.Errorf("the list is %q", got)
	}
	table := s.do(t, "export", "sessions", "--format", "csv", "--meta", "traffic=light, wet", "--config", settings).ok(t)
	if !strings.Contains(table, "light") || strings.Contains(table, "dense") {
		t.Errorf("the export is %s", table)
	}
	s.do(t, "sessions", "delete", "--config", settings).fails(t, 2, "give ids")
	s.do(t, "sessions", "delete", "--meta", "traffic=").fails(t, 2, "no value")
	s.do(t, "sessions", "delete", "--meta", "traffic=dense").ok(t)
	if got := s.listed(t); got != "light" {
		t.Errorf("%q is left", got)
	}
}
