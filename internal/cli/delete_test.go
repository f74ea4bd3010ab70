package cli_test

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

const anyStatus = "--status=recording,complete,interrupted,deleted"

func (s *tacho) sendAged(t *testing.T, id string, days int, flags ...string) {
	started := time.Now().AddDate(0, 0, -days).Format(time.RFC3339)
	s.send(t, append([]string{testkit.WriteFile(t, "drive.csv", harshDrive), "--id", id, "--started-at", started}, flags...)...).ok(t)
}

func TestDeleteAndPurgeByAge(t *testing.T) {
	s := serve(t)
	s.sendAged(t, "ancient", 800, "--driver", "d-1")
	s.sendAged(t, "old", 91, "--driver", "d-2")
	s.sendAged(t, "recent", 89, "--driver", "d-2")
	s.sendAged(t, "new", 0, "--driver", "d-1")
	deletes := func(want string, flags ...string) {
		t.Helper()
		if got := strings.Join(strings.Fields(s.do(t, append([]string{"sessions", "delete"}, flags...)...).ok(t)), " "); got != want {
			t.Errorf("%v chose %q, want %q", flags, got, want)
		}
	}

	untouched := testkit.Snapshot(t, filepath.Join(s.data, "sessions", "ancient"))
	for age, want := range map[string]string{
		"3y": "", "2y": "ancient", "14w": "ancient", "90d": "ancient old", "2160h": "ancient old", "12w": "ancient old recent", "999y": "", "99999w": "",
	} {
		deletes(want, "--older-than", age, "--purge", "--dry-run")
	}
	deletes("ancient", "ancient", "--dry-run")
	s.do(t, "sessions", "delete", "nope", "--dry-run").fails(t, 1, `no session "nope"`)
	if !maps.Equal(untouched, testkit.Snapshot(t, filepath.Join(s.data, "sessions", "ancient"))) {
		t.Error("a dry run changed a session")
	}

	deletes("", "--driver", "nobody", "--purge")
	deletes("old", "--older-than", "90d", "--driver", "d-2")
	deletes("", "--older-than", "90d", "--driver", "d-2")
	if got := s.listed(t, "--status", "deleted"); got != "old" {
		t.Errorf("deleted: %q", got)
	}
	deletes("old", "--status", "deleted", "--purge", "--dry-run")
	deletes("ancient old", "--older-than", "90d", "--purge")
	s.do(t, "sessions", "restore", "old").fails(t, 1, "purged")
	if got := s.listed(t, anyStatus); got != "new recent" {
		t.Errorf("left: %q", got)
	}
}

func TestAnEmptyChoiceDeletesNothing(t *testing.T) {
	s := serve(t)
	s.sendAged(t, "a", 100)
	refuses := func(want string, flags ...string) {
		t.Helper()
		s.do(t, append([]string{"sessions", "delete", "--purge"}, flags...)...).fails(t, 2, want)
	}
	refuses("give ids")
	refuses("not both", "a", "--older-than", "1d")
	refuses("not both", "--to", "2999-01-01", "--older-than", "1d")
	for _, age := range []string{"", "0d", "-1d", "90", "6m", "1.5y", "d", "99999999999999999999d"} {
		refuses("not an age", "--older-than", age)
	}
	for _, flag := range []string{"--driver", "--scenario", "--tag", "--status", "--fault", "--from", "--to", "--q"} {
		refuses(flag+" is empty", flag, "")
		refuses(flag+" is empty", flag, " ", "--older-than", "1d")
	}
	refuses("no setting", "--config", testkit.WriteFile(t, "c.yaml", "older-than: 1d"))
	refuses("give ids", "--config", testkit.WriteFile(t, "c.yaml", "driver: d-1\ntag: [passed]"))
	if s.listed(t) != "a" {
		t.Error("the session is gone")
	}
}

func TestVariablesCannotChooseWhatIsDeleted(t *testing.T) {
	t.Setenv("TACHO_OLDER_THAN", "1d")
	t.Setenv("TACHO_DRIVER", "d-1")
	run(t, "", "sessions", "delete", "--server", testkit.FreeAddress(t)).fails(t, 2, "give ids")
}
