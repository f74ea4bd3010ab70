package cli_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func (s *tacho) listed(t *testing.T, flags ...string) string {
	t.Helper()
	var page catalog.Page
	testkit.Check(t, json.Unmarshal([]byte(s.do(t, append([]string{"sessions", "list", "--json", "--sort", "id"}, flags...)...).ok(t)), &page))
	var ids []string
	for _, item := range page.Items {
		ids = append(ids, fmt.Sprint(item["id"]))
	}
	return strings.Join(ids, " ")
}

// One harsh braking, so a score of 97.
const harshDrive = "time,speed\n0,20\n2,20\n4,8\n6,8\n"

func TestEditDeleteRestoreAndPurge(t *testing.T) {
	s := serve(t, "--timezone", "Asia/Tokyo")
	path := testkit.WriteFile(t, "drive.csv", harshDrive)
	s.send(t, path, "--id", "a", "--driver", "Private Person", "--tag", "old", "--video", testkit.TinyVideo()).ok(t)
	s.send(t, path, "--id", "b").ok(t)
	s.do(t, "sessions", "rename", "a", "Private Name", "--author", "i-2").ok(t)
	s.do(t, "sessions", "edit", "a", "--scenario", "ring", "--started-at", "2026-03-01T20:00:00Z").ok(t)
	s.do(t, "sessions", "tag", "a", "new", "x,y").ok(t)
	s.do(t, "sessions", "tag", "a", "old", "--remove").ok(t)
	s.do(t, "sessions", "tag", "a", "failed").fails(t, 1, "cannot be edited")
	for want, filters := range map[string][][]string{
		"a": {{"--tag", "x,y", "--tag", "passed"}, {"--scenario", "ring"}, {"--from", "2026-03-02", "--to", "2026-03-02"}, {"--q", "private name"}, {"--limit", "1"}},
		"b": {{"--no-driver"}},
		"":  {{"--tag", "old"}, {"--to", "2026-03-01"}},
	} {
		for _, filter := range filters {
			if got := s.listed(t, filter...); got != want {
				t.Errorf("%v lists %q", filter, got)
			}
		}
	}

	s.do(t, "sessions", "delete", "a").ok(t)
	s.send(t, path, "--id", "a").fails(t, 1, "deleted")
	if s.listed(t) != "b" || s.listed(t, "--status", "deleted") != "a" {
		t.Error("a batch brought a deleted session back")
	}
	s.do(t, "sessions", "restore", "a").ok(t)
	var edits struct{ Items []journal.Edit }
	if s.api(t, "/sessions/a/journal", &edits); s.listed(t) != "a b" || len(edits.Items) != 7 || edits.Items[1].Author != "i-2" {
		t.Errorf("%+v", edits)
	}

	run(t, "time,speed\n0,1\n", s.sendArgs("-", "--id", "a", "--driver", "Private Person")...).fails(t, 1, "another drive")
	s.do(t, "sessions", "delete", "a", "nope", "--purge").fails(t, 1, `no session "nope"`)
	s.send(t, path, "--id", "a").fails(t, 1, "deleted")
	run(t, "time,speed\n0,2\n", s.sendArgs("-", "--id", "a")...).fails(t, 1, "cannot be used again; it is set aside")
	s.do(t, "sessions", "restore", "a").fails(t, 1, "purged")
	for name, content := range testkit.Snapshot(t, s.data) {
		if strings.HasPrefix(name, "sessions/a/") || strings.HasPrefix(name, "refused/") || strings.Contains(strings.ToLower(content), "private") {
			t.Errorf("after the purge, %s has some of it", name)
		}
	}
	if s.listed(t, "--status", "deleted,complete") != "b" {
		t.Error("a purged session is listed")
	}
}

func TestRebuildWithNewRulesAndTolerances(t *testing.T) {
	s := serve(t)
	s.send(t, testkit.WriteFile(t, "drive.csv", harshDrive), "--id", "harsh").ok(t)
	s.send(t, testkit.WriteFile(t, "drive.csv", "time,speed\n0,20\n2,20.5\n4,20\n"), "--id", "smooth").ok(t)
	s.kill(t)
	s.start(t, "--rules", testkit.WriteFile(t, "rules.yaml", "name: strict\npass_mark: 98"))
	s.ready(t)
	before := testkit.Snapshot(t, filepath.Join(s.data, "sessions", "harsh"))
	if out := s.do(t, "sessions", "rebuild", "--dry-run").ok(t); strings.Join(strings.Fields(out), " ") != "ID BEFORE AFTER harsh passed (97) failed (97)" {
		t.Error(out)
	}
	utf16 := testkit.WriteFile(t, "notepad.yaml", "\xff\xfe"+strings.Join(strings.Split("pass_mark: 99\n", ""), "\x00")+"\x00")
	if out := s.do(t, "sessions", "rebuild", "--dry-run", "--rules", utf16).ok(t); !strings.Contains(out, "failed (97)") {
		t.Error(out)
	}
	s.do(t, "sessions", "rebuild", "--keep-rules").ok(t)
	s.do(t, "sessions", "rebuild", "harsh", "--tolerance", "sped=1").fails(t, 1, "nearest: speed")
	if !maps.Equal(before, testkit.Snapshot(t, filepath.Join(s.data, "sessions", "harsh"))) {
		t.Error("the session changed unasked")
	}

	s.do(t, "sessions", "rebuild", "harsh").ok(t)
	var edits struct{ Items []journal.Edit }
	var totals catalog.Table
	s.api(t, "/sessions/harsh/journal", &edits)
	s.api(t, "/aggregates", &totals)
	if s.listed(t, "--tag", "failed") != "harsh" || edits.Items[0].Before.Verdict != "passed" || totals.Items[0]["mixed_rules"] != true {
		t.Errorf("%+v, %v", edits, totals)
	}
	s.do(t, "sessions", "rebuild", "--tolerance", "speed=0.3").ok(t)
	var info session.Info
	s.api(t, "/sessions/smooth", &info)
	if s.api(t, "/aggregates", &totals); info.Channels[0].Points != 2 || info.Channels[0].Tolerance != 0.3 || totals.Items[0]["mixed_rules"] != false {
		t.Errorf("%+v", info.Channels)
	}

	testkit.Check(t, os.Truncate(filepath.Join(s.data, "sessions", "harsh", "batches", "00000000.batch"), 20))
	run(t, "", "verify", "--data", s.data).fails(t, 1, "sessions/harsh/batches/00000000.batch is damaged")
	s.do(t, "sessions", "rebuild").fails(t, 1, "Sessions rebuilt: 1")
}
