package archive_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
)

func wantVerdict(t *testing.T, in *rig.Ingester, id, when, want string) {
	t.Helper()
	if report := in.Result(t, id).Performance; report.Verdict() != want {
		t.Errorf("%s: the verdict is %q, want %q (%s)", when, report.Verdict(), want, report.Unavailable["score"])
	}
}

func TestARoadUsersLossWithholdsThePassUntilItsMarkIsRemoved(t *testing.T) {
	in := rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{})
	drive := testkit.Drive("a", 4000, 1)
	drive.Last = true
	drive.Tags = []string{perf.Passed}
	afterTheEnd := tacho.FromSeconds(600)
	loss := tacho.Mark{T: afterTheEnd, Kind: tacho.MarkLost, Label: "3 datagrams"}
	drive.Children = []tacho.Track{{RoadUser: tacho.RoadUser{ID: "lorry"}, Marks: []tacho.Mark{loss}}}
	drive.Marks = slices.Repeat([]tacho.Mark{{Kind: tacho.MarkWarning, Label: "rpm is no channel"}}, 12)
	deliverAll(t, in, []*tacho.Batch{drive})

	remarks := append(slices.Repeat([]string{"At 0:00.0: rpm is no channel."}, 10), "The recording has 2 more warnings.")
	all := append([]string{"At 10:00.0: The recording lost 3 datagrams (road user lorry)."}, remarks...)
	check := func(when, verdict string, want []string) {
		t.Helper()
		wantVerdict(t, in, "a", when, verdict)
		warnings := in.Result(t, "a").Session.Warnings
		const aboutTheClock = 2 // The simulated drive has a gap and repeated times.
		if !slices.Equal(warnings[aboutTheClock:], want) {
			t.Errorf("%s: the warnings are %q", when, warnings)
		}
	}
	check("as sent", "", all)
	correct(t, in, "a", journal.Correction{RemoveMark: &journal.AddMark{T: 600, Kind: tacho.MarkLost}})
	check("without the mark", perf.Passed, remarks)
	testkit.Check(t, in.Edit(t.Context(), "a", journal.Edit{Undo: 1}))
	check("after an undo", "", all)
}

// sealWithAHole stores the drive "a", which the simulator says has passed, without its second batch.
func sealWithAHole(t *testing.T, in *rig.Ingester) *tacho.Batch {
	drive := testkit.Drive("a", 4000, 1)
	drive.Marks = nil
	batches := testkit.Cut(drive, testkit.Every(1000))
	batches[0].Tags = []string{perf.Passed}
	deliverAll(t, in, slices.Delete(batches, 1, 2))
	_, err := in.Refresh(t.Context(), "a", archive.StopWaiting)
	testkit.Check(t, err)
	return drive
}

func TestAMissingBatchWithholdsThePassOfADriveAndOfItsFork(t *testing.T) {
	in := rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{})
	drive := sealWithAHole(t, in)
	wantVerdict(t, in, "a", "with a hole", "")

	for id, c := range map[string]struct {
		sample  int
		verdict string
	}{"before": {900, perf.Passed}, "within": {1500, ""}, "after": {2500, ""}} {
		whole := testkit.Drive(id, 4000, 1)
		whole.Session.Fork = &tacho.Fork{ID: "a", T: drive.Times[c.sample]}
		own := testkit.Cut(whole, testkit.Every(100))[c.sample/100:]
		for seq, batch := range own {
			batch.Seq = seq
		}
		deliverAll(t, in, own)
		wantVerdict(t, in, id, "a fork from "+id+" the hole", c.verdict)
	}
}

func TestOnlyARebuildChangesTheVerdictOfAnEarlierRelease(t *testing.T) {
	dir := t.TempDir()
	in := rig.NewIdle(t).InFolder(dir, disk.OS{})
	sealWithAHole(t, in)
	// This is what the first release stored for such a drive.
	old := in.Result(t, "a")
	old.Session.Derivation.Strict = false
	old.Session.Tags = []string{perf.Passed}
	old.Performance.Tags = old.Session.Tags
	files, err := store.EncodeResult(old)
	testkit.Check(t, err)
	testkit.Check(t, in.Store().WriteResult(files))

	testkit.Check(t, in.Edit(t.Context(), "a", journal.Edit{AddTags: []string{"night"}}))
	wantVerdict(t, in, "a", "after a tag", perf.Passed)
	correct(t, in, "a", journal.Correction{Trim: &journal.Trim{Start: 1}})
	wantVerdict(t, in, "a", "after a trim", perf.Passed)
	if checked := in.Result(t, "a").Performance.Checked; !slices.Contains(checked, "collision") {
		t.Errorf("after a trim, only %q are checked", checked)
	}

	testkit.Check(t, os.Remove(filepath.Join(dir, "sessions", "a", "performance.json")))
	wantVerdict(t, in, "a", "after a repair", perf.Passed)
	_, err = in.Refresh(t.Context(), "a", archive.StopWaiting)
	testkit.Check(t, err)
	wantVerdict(t, in, "a", "after a sweep", perf.Passed)

	_, err = in.Rebuild(t.Context(), "a", archive.Rebuild{})
	testkit.Check(t, err)
	wantVerdict(t, in, "a", "after a rebuild", "")
	if checked := in.Result(t, "a").Performance.Checked; slices.Contains(checked, "collision") {
		t.Error("after a rebuild, a drive with no mark is still checked for collisions")
	}
}

func TestAFailStandsWhateverBatchIsMissing(t *testing.T) {
	for missing, warning := range map[int]string{1: "The drive lacks 1 batch", 3: "last batch never came"} {
		in := rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{})
		drive := testkit.Drive("a", 4000, 1)
		drive.Marks = []tacho.Mark{{T: drive.Times[10], Kind: "collision"}}
		deliverAll(t, in, slices.Delete(testkit.Cut(drive, testkit.Every(1000)), missing, missing+1))
		wantVerdict(t, in, "a", "while it may go on", "")

		_, err := in.Refresh(t.Context(), "a", archive.StopWaiting)
		testkit.Check(t, err)
		wantVerdict(t, in, "a", "when it is sealed", perf.Failed)
		sealed := in.Result(t, "a")
		if sealed.Performance.Score != nil || !strings.Contains(strings.Join(sealed.Session.Warnings, " "), warning) {
			t.Errorf("without batch %d: a score of %v, and %q", missing, sealed.Performance.Score, sealed.Session.Warnings)
		}
		correct(t, in, "a", journal.Correction{RemoveMark: &journal.AddMark{T: drive.Times[10].Seconds(), Kind: "collision"}})
		wantVerdict(t, in, "a", "without the collision", "")
	}
}
