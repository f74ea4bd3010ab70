package archive_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
)

// derivedFiles returns the content of each derived file of the session "a".
func derivedFiles(t *testing.T, s *rig.Ingester) map[string]string {
	files := testkit.Snapshot(t, s.Store().Blobs().LocalPath("sessions/a"))
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.Contains(name, "/") || name == "drive.json" })
	return files
}

func checkSameFiles(t *testing.T, where string, got, want map[string]string) {
	t.Helper()
	if len(got) != len(want) || len(want) < 3 {
		t.Fatalf("%s: there are %d files, and not %d", where, len(got), len(want))
	}
	for name := range want {
		if got[name] != want[name] {
			t.Fatalf("%s: %s differs:\n%.3000q\n%.3000q", where, name, got[name], want[name])
		}
	}
}

// freshReader returns an archive that keeps nothing, so that it derives from the start.
func freshReader(t *testing.T, dir string) *archive.Archive {
	files, err := store.OpenReadOnly(dir)
	testkit.Check(t, err)
	return archive.New(files, nil, rig.Quiet)
}

// everything returns all of a result as text.
func everything(t *testing.T, r *session.Result) string {
	parts := []any{r.Session, r.Notes, r.Performance}
	for _, track := range r.Tracks() {
		parts = append(parts, track, track.Curves)
	}
	text, err := json.Marshal(parts)
	testkit.Check(t, err)
	return string(text)
}

// disorder moves some batches a few places or many, and repeats some.
func disorder(r *rand.Rand, batches []*tacho.Batch) []*tacho.Batch {
	sent := slices.Clone(batches)
	for range r.IntN(4) {
		from := r.IntN(len(sent))
		moved := sent[from]
		if r.IntN(3) > 0 {
			sent = slices.Delete(sent, from, from+1)
		}
		to := min(from+r.IntN(pick(r, []int{3, len(sent) + 1})), len(sent))
		sent = slices.Insert(sent, to, moved)
	}
	return sent
}

func TestRunningAndFreshDerivationsGiveTheSameBytes(t *testing.T) {
	t.Parallel()
	service := rig.NewIdle(t).InFolder
	drive := testkit.Scene("a", 1200, 1)
	tolerances := journal.Edit{Tolerances: map[string]float64{tacho.Speed: 0.5}}
	want := map[bool]map[string]string{}
	for _, edited := range []bool{false, true} {
		whole := service(t.TempDir(), disk.OS{})
		whole.SetCacheBytes(0)
		whole.Deliver(t, drive)
		if edited {
			testkit.Check(t, whole.Edit(t.Context(), "a", tolerances))
		}
		want[edited] = derivedFiles(t, whole)
		delete(want[edited], "session.json") // It counts the batches.
	}

	var total archive.Work
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 15))
		where := fmt.Sprint("seed ", seed)
		dir := t.TempDir()
		start := func() *rig.Ingester {
			s := service(dir, disk.OS{})
			s.SetCacheBytes(pick(r, []int{100 << 10, 1 << 20, archive.DefaultCacheBytes, archive.DefaultCacheBytes}))
			s.SetShortJobBytes(pick(r, []int{20 << 10, 1 << 30}))
			return s
		}
		ingesters := []*rig.Ingester{start()}
		if r.IntN(3) == 0 {
			ingesters = append(ingesters, start())
		}
		reader := freshReader(t, dir)

		edited := false
		batches := testkit.Cut(drive, func() int { return r.IntN(pick(r, []int{3, 100, 400})) })
		for _, batch := range disorder(r, batches) {
			s := pick(r, ingesters)
			if !s.Deliver(t, batch) {
				t.Fatalf("%s: batch %d is not taken", where, batch.Seq)
			}
			switch r.IntN(24) {
			case 0, 1:
				pick(r, archive.Evictions)(s.Archive, "a")
			case 2:
				ingesters[0] = start()
			case 3:
				_, err := s.Refresh(t.Context(), "a", archive.StopWaiting)
				testkit.Check(t, err)
			case 4:
				testkit.Check(t, s.Edit(t.Context(), "a", tolerances))
				edited = true
			case 5, 6, 7, 8, 9:
				parts := session.Everything
				parts.Performance = r.IntN(2) == 0
				running, err := s.Load(t.Context(), "a", parts)
				testkit.Check(t, err)
				fresh, err := reader.Load(t.Context(), "a", session.Everything)
				testkit.Check(t, err)
				if !parts.Performance {
					fresh.Performance = nil
				}
				if everything(t, running) != everything(t, fresh) {
					t.Fatalf("%s: a read after batch %d differs from a fresh one", where, batch.Seq)
				}
			}
		}

		s := ingesters[0]
		work := s.TakeWork()
		total.Fitted += work.Fitted
		total.Read += work.Read
		got := derivedFiles(t, s)
		_, err := s.Rebuild(t.Context(), "a", archive.Rebuild{})
		testkit.Check(t, err)
		checkSameFiles(t, where+", rebuilt", got, derivedFiles(t, s))
		delete(got, "session.json")
		checkSameFiles(t, where, got, want[edited])
	}
	if total.Fitted == 0 || total.Read == 0 {
		t.Errorf("only one of the two ways was tried: %+v", total)
	}
}

// randomRelabelling is for the edits that randomEdit leaves out.
func randomRelabelling(t *testing.T, r *rand.Rand) journal.Edit {
	tags := []string{"simulated", perf.Passed, perf.Failed, "seen"}
	rules, err := perf.ParseRules(fmt.Appendf(nil, "scenarios: {town: {pass_mark: %d}}", 50+r.IntN(50)))
	testkit.Check(t, err)
	return pick(r, []journal.Edit{
		{Name: new("renamed")},
		{Driver: new(fmt.Sprint("d-", r.IntN(9)))},
		{Deleted: new(r.IntN(2) == 0)},
		{Scenario: new(pick(r, []string{"town", "hills"}))},
		{StartedAt: new(testkit.Header("").StartedAt.AddDate(0, 0, r.IntN(9)))},
		{AddTags: []string{pick(r, tags)}},
		{RemoveTags: []string{pick(r, tags)}},
		{Video: &journal.Video{Name: "cab", URI: "file:///cab.webm", Warning: pick(r, []string{"", "It is short."})}},
		{RemoveVideo: "cab"},
		{Rules: rules},
	})
}

func TestEachEditGivesTheBytesOfARebuild(t *testing.T) {
	t.Parallel()
	service := rig.NewIdle(t).InFolder
	withoutSamples := 0
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 16))
		drive := testkit.Scene("a", 1200, seed)
		drive.Interrupted = seed%5 == 4
		drive.Tags = append(drive.Tags, pick(r, []string{perf.Passed, perf.Failed, "plain"}))
		for _, label := range []string{"a post", "a bin"} {
			drive.Marks = append(drive.Marks, tacho.Mark{T: drive.Times[1100], Kind: "collision", Label: label})
		}
		s := service(t.TempDir(), disk.OS{})
		s.Deliver(t, drive)
		if seed%2 == 1 {
			rules, err := perf.ParseRules([]byte("merge_within_s: 0"))
			testkit.Check(t, err)
			testkit.Check(t, s.Edit(t.Context(), "a", journal.Edit{Rules: rules}))
		}

		for n := range 30 {
			edit := randomEdit(r, load(t, s, "a"), n, []int{1 + r.IntN(n+1)})
			if r.IntN(3) == 0 {
				edit = randomRelabelling(t, r)
			}
			s.TakeWork()
			err := s.Edit(t.Context(), "a", edit)
			if errors.Is(err, archive.ErrInvalid) {
				continue
			}
			testkit.Check(t, err)
			if s.TakeWork().Read == 0 {
				withoutSamples++
			}
			revised := derivedFiles(t, s)
			_, err = s.Rebuild(t.Context(), "a", archive.Rebuild{})
			testkit.Check(t, err)
			checkSameFiles(t, fmt.Sprintf("seed %d, edit %+v", seed, edit), revised, derivedFiles(t, s))
		}
	}
	if withoutSamples < 80 {
		t.Errorf("only %d edits needed no samples", withoutSamples)
	}
}

func TestASealNoticesABatchThatWasDamagedAfterItWasFitted(t *testing.T) {
	t.Parallel()
	for _, corruption := range []string{"flipped byte", "missing file"} {
		idle := rig.NewIdle(t)
		s := idle.InFolder(t.TempDir(), disk.OS{})
		batches := testkit.Cut(testkit.Drive("a", 900, 1), testkit.Every(300))
		s.Deliver(t, batches[0])
		s.Deliver(t, batches[1])
		spoil(t, s.Store().Blobs().LocalPath(store.BatchPath("a", 1)), corruption)
		s.Deliver(t, batches[2])
		if n := idle.Notice(t, "a", "d1"); n.Batches != 1 || n.Status == tacho.Complete {
			t.Fatalf("%s: the sampler is told %+v", corruption, n)
		}
		s.Deliver(t, batches[1])
		if n := idle.Notice(t, "a", "d1"); n.Status != tacho.Complete || len(s.Verify("a")) > 0 {
			t.Errorf("%s: after it was sent again: %+v, %v", corruption, n, s.Verify("a"))
		}
	}
}
