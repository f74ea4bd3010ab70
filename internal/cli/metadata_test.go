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

func TestMetadataOfManySessionsIsEditedAndUndone(t *testing.T) {
	s := serve(t)
	path := testkit.WriteFile(t, "drive.csv", harshDrive)
	s.send(t, path, "--id", "a", "--driver", "d-1", "--meta", "pilot=true").ok(t)
	s.send(t, path, "--id", "b", "--driver", "d-1").ok(t)
	s.send(t, path, "--id", "c", "--driver", "d-2").ok(t)
	expect := func(filter, want string) {
		t.Helper()
		if got := s.listed(t, "--meta", filter); got != want {
			t.Errorf("%s lists %q, want %q", filter, got, want)
		}
	}

	settings := testkit.WriteFile(t, "tacho.yaml", "meta: {traffic: dense}")
	s.do(t, "sessions", "edit", "a", "c", "--meta", "run=2", "--remove-meta", "pilot", "--config", settings).ok(t)
	expect("run=2", "a c")
	expect("pilot=true", "")
	expect("traffic=dense", "")

	byFilter := []string{"sessions", "edit", "--where", "driver=d-1", "--where", "meta=run=2", "--meta", "group=x"}
	if out := s.do(t, append(byFilter, "--dry-run")...).ok(t); out != "a\n" {
		t.Errorf("the dry run prints %q", out)
	}
	expect("group=x", "")
	s.do(t, byFilter...).ok(t)
	s.do(t, byFilter...).ok(t)
	expect("group=x", "a")
	history := s.do(t, "journal", "list", "a").ok(t)
	if strings.Count(history, `group set to "x"`) != 1 || !strings.Contains(history, "metadata pilot removed") {
		t.Errorf("the journal is\n%s", history)
	}

	s.do(t, "journal", "undo", "a", "1").ok(t)
	expect("run=2", "c")
	expect("pilot=true", "a")
	expect("group=x", "a")

	for where, reason := range map[string]string{
		"driver=":         "is not FILTER=VALUE",
		"drivr=d-1":       "nearest: driver",
		"no-driver=false": "every session",
	} {
		s.do(t, "sessions", "edit", "--where", where, "--meta", "run=3").fails(t, 2, reason)
	}
	s.do(t, "sessions", "edit", "--meta", "run=3").fails(t, 2, "give ids or --where")
	s.do(t, "sessions", "edit", "a", "--meta", "run=3", "--remove-meta", "run").fails(t, 2, "both set and removed")
	s.do(t, "sessions", "edit", "absent", "b", "--meta", "run=3").fails(t, 1, "absent")
	expect("run=3", "b")
}
