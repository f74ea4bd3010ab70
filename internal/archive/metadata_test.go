package archive_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

func setting(key, value string) journal.Edit {
	return journal.Edit{SetMetadata: map[string]json.RawMessage{key: []byte(value)}}
}

// sceneWith stores a drive behind a lorry as the session "a".
func sceneWith(t *testing.T, metadata string) *rig.Ingester {
	drive := testkit.Scene("a", 600, 1)
	drive.Session.Metadata = []byte(metadata)
	return stored(t, rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{}), drive)
}

func TestEditedMetadataGivesWhatSendingItWould(t *testing.T) {
	t.Parallel()
	s := sceneWith(t, `{"pilot":true,"run":1}`)
	original := load(t, s, "a")
	for _, step := range []struct {
		edit journal.Edit
		want string
	}{
		{setting("length_m", "5"), `{"length_m":5,"pilot":true,"run":1}`},
		{setting("run", `"\u003c2"`), `{"length_m":5,"pilot":true,"run":"<2"}`},
		{journal.Edit{RemoveMetadata: []string{"pilot", "length_m"}}, `{"run":"<2"}`},
		{journal.Edit{Undo: 3}, `{"length_m":5,"pilot":true,"run":"<2"}`},
		{journal.Edit{Undo: 1}, `{"pilot":true,"run":"<2"}`},
		{setting("width_m", "9"), `{"pilot":true,"run":"<2","width_m":9}`},
	} {
		testkit.Check(t, s.Edit(t.Context(), "a", step.edit))
		got := load(t, s, "a")
		want := load(t, sceneWith(t, step.want), "a")
		if metadata := journal.CompactJSON(got.Session.Metadata); metadata != step.want {
			t.Errorf("the metadata is %s, want %s", metadata, step.want)
		}
		gotReport, err := json.Marshal(got.Performance)
		testkit.Check(t, err)
		wantReport, err := json.Marshal(want.Performance)
		testkit.Check(t, err)
		if string(gotReport) != string(wantReport) {
			t.Errorf("with %s, the report is\n%s, want\n%s", step.want, gotReport, wantReport)
		}
		isShorter := *original.Performance.MinHeadway-*got.Performance.MinHeadway > 0.01
		if isShorter != strings.Contains(step.want, "length_m") {
			t.Errorf("with %s, the headway is %g s", step.want, math.Abs(*got.Performance.MinHeadway))
		}
	}
	if problems := s.Verify("a"); len(problems) > 0 {
		t.Error(problems)
	}
}

func TestOnlyAnEditOfMetadataHasTheNewerFormat(t *testing.T) {
	t.Parallel()
	s := sceneWith(t, `{"run":1}`)
	testkit.Check(t, s.Edit(t.Context(), "a", journal.Edit{Name: new("named")}))
	testkit.Check(t, s.Edit(t.Context(), "a", setting("run", "2")))
	testkit.Check(t, s.Edit(t.Context(), "a", journal.Edit{RemoveMetadata: []string{"run"}}))
	for i, format := range []string{"tacho.edit/2", "tacho.edit/3", "tacho.edit/3"} {
		content, err := os.ReadFile(s.Store().Blobs().LocalPath(fmt.Sprintf("sessions/a/journal/%08d.json", i+1)))
		if err != nil || !strings.Contains(string(content), format) {
			t.Errorf("edit %d is not in %s: %s, %v", i+1, format, content, err)
		}
	}
}

func TestMetadataKeepsToItsLimits(t *testing.T) {
	t.Parallel()
	text := func(bytes int) string { return `"` + strings.Repeat("x", bytes) + `"` }
	refuses := func(s *rig.Ingester, edit journal.Edit, reason string) {
		t.Helper()
		err := s.Edit(t.Context(), "a", edit)
		if !errors.Is(err, archive.ErrInvalid) || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %.200v, want a refusal with %q", err, reason)
		}
	}
	refuses(sceneWith(t, `[1,2]`), setting("run", "1"), "not sent as a JSON object")

	s := sceneWith(t, `{"a":`+text(40_000)+`}`)
	refuses(s, setting("", "1"), "a key")
	refuses(s, setting("run", "{"), "not JSON")
	refuses(s, setting("run", "1e999"), "fit a double")
	refuses(s, setting("run", strings.Repeat("[", 64)+strings.Repeat("]", 64)), "nested")
	refuses(s, setting("length_m", `"4.5 m"`), "number of metres")
	refuses(s, setting("Width_m", "-1"), "number of metres")
	refuses(s, journal.Edit{RemoveMetadata: make([]string, 257)}, "limit of 256")

	room := 64<<10 - 40_000 - len(`{"a":"","b":""}`)
	refuses(s, setting("b", text(room+1)), "65537 bytes")
	testkit.Check(t, s.Edit(t.Context(), "a", setting("b", text(room))))

	// An undo brings back a value that leaves no room for a later one.
	testkit.Check(t, s.Edit(t.Context(), "a", journal.Edit{RemoveMetadata: []string{"a"}}))
	testkit.Check(t, s.Edit(t.Context(), "a", setting("c", "1")))
	testkit.Check(t, s.Edit(t.Context(), "a", journal.Edit{Undo: 2}))
	if skipped := load(t, s, "a").Session.Skipped; len(skipped) != 1 || skipped[0].N != 3 {
		t.Errorf("these edits are skipped: %v", skipped)
	}
}
