package ingest_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

func TestAPowerCutAtEveryWriteLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	service := rig.NewIdle(t).InFolder
	batches := testkit.Cut(testkit.Drive("a", 300, 1), testkit.Every(100))
	rename := journal.Edit{Name: new("renamed")}
	undisturbed := service(t.TempDir(), disk.OS{})
	for _, b := range batches {
		undisturbed.Deliver(t, b)
	}
	want, err := undisturbed.Load(t.Context(), "a", session.Everything)
	testkit.Check(t, err)

	for n, finished := 0, false; !finished; n++ {
		d := testkit.NewDisk(t)
		s := service(d.Dir, d)
		d.FailAfter(n)
		var unacked []*tacho.Batch
		for _, b := range batches {
			if !s.Deliver(t, b) {
				unacked = append(unacked, b)
			}
		}
		renamed := s.Edit(t.Context(), "a", rename) == nil
		if finished = !d.Failed(); finished {
			t.Logf("cut the power at each of %d operations", n)
		}
		for _, keepNames := range []bool{false, true} {
			after := service(d.AfterPowerCut(t, keepNames), disk.OS{})
			where := fmt.Sprintf("operation %d, keeping names %v", n, keepNames)
			if _, err := after.Store().ReadSession("a"); err != nil && len(unacked) == 0 {
				t.Fatalf("%s: all was acknowledged, but: %v", where, err)
			}
			for _, b := range unacked { // only these come again
				if !after.Deliver(t, b) {
					t.Fatalf("%s: batch %d is not taken", where, b.Seq)
				}
			}
			got, err := after.Load(t.Context(), "a", session.Everything)
			if err != nil || rig.Essence(t, got) != rig.Essence(t, want) || renamed && got.Session.Name != "renamed" || len(after.Verify("a")) > 0 {
				t.Fatalf("%s: %v, %v", where, err, after.Verify("a"))
			}
		}
	}
}

func TestAPurgeThatIsCutOffIsWholeOrNothing(t *testing.T) {
	t.Parallel()
	service := rig.NewIdle(t).InFolder
	drive := testkit.Drive("a", 100, 1)
	for n, finished := 0, false; !finished; n++ {
		d := testkit.NewDisk(t)
		s := service(d.Dir, d)
		s.Deliver(t, drive)
		d.FailAfter(n)
		purged := s.Purge(t.Context(), "a") == nil
		finished = !d.Failed()
		dir := d.AfterPowerCut(t, false)
		after := service(dir, disk.OS{})
		acked := after.Deliver(t, drive)
		_, err := after.Load(t.Context(), "a", session.Everything)
		left := len(testkit.Snapshot(t, after.Store().Blobs().LocalPath("sessions")))
		if whole, gone := err == nil && !purged && len(after.Verify("a")) == 0, errors.Is(err, session.ErrPurged) && left == 0; !acked || !whole && !gone {
			t.Fatalf("operation %d: %v, with %d files left", n, err, left)
		}
	}
}
