package journal_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

func numbered(edits []journal.Edit) (out []journal.Entry) {
	for i, e := range edits {
		out = append(out, journal.Entry{N: i + 1, Edit: e})
	}
	return out
}

func TestLaterEditsWin(t *testing.T) {
	sent := testkit.Header("a")
	sent.Videos = []tacho.VideoLink{{Name: "rear", URI: "r"}, {Name: "main", URI: "m"}, {Name: "side", URI: "s"}}
	s := journal.Replay(sent, nil, numbered([]journal.Edit{
		{Name: new("one"), Deleted: new(true), AddTags: []string{"a", "b"}, Tolerances: map[string]float64{"speed": 1, "brake": 1}},
		{Name: new("two"), Driver: new(""), RemoveTags: []string{"a", "sent"}, Video: &journal.Video{Name: "main", Size: 5}},
		{Deleted: new(false), RemoveVideo: "side", Tolerances: map[string]float64{"speed": 0}},
	}))
	got := fmt.Sprintln(s.Session.Name, s.Session.Driver, s.Session.Scenario, s.Deleted, s.Tags([]string{"sent", "kept"}), s.Tolerances, len(s.Videos), s.Videos[0].Size, s.Videos[1].URI)
	if got != "two  town false [b kept] map[brake:1 speed:0] 2 5 r\n" {
		t.Error(got)
	}
}

func TestValidateNamesTheField(t *testing.T) {
	for want, e := range map[string]journal.Edit{
		"driver:":          {Driver: new("\xff")},
		"started_at:":      {StartedAt: new(time.Time{})},
		"tags: one is":     {AddTags: []string{""}},
		"tags: passed":     {RemoveTags: []string{"failed"}},
		"speed: tolerance": {Tolerances: map[string]float64{"speed": -1}},
		"the video's name": {Video: &journal.Video{Name: "../x"}},
		"offset_s:":        {Video: &journal.Video{Name: "x", Sync: replay.Sync{Offset: math.NaN()}}},
	} {
		if err := e.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnUploadIsTheSameWhateverAReleaseFoundInIt(t *testing.T) {
	released := journal.Video{Name: "cab", SHA256: "ab", MediaType: "video/mp4", FrameRate: 29.97}
	state := journal.Replay(testkit.Header("a"), nil, numbered([]journal.Edit{{Video: &released}}))
	today := released
	today.Frames = 300
	today.FrameRate = 30
	if !state.HasHad(journal.Edit{Video: &today}) {
		t.Error("the same file counts as new")
	}
	today.Offset = 1
	if state.HasHad(journal.Edit{Video: &today}) {
		t.Error("another offset counts as the same")
	}
}
