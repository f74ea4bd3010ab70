package sampler_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/wire"
	"github.com/tacho-telemetry/tacho/sampler"
)

func setDeleted(t *testing.T, in *rig.Ingester, deleted bool) {
	t.Helper()
	testkit.Check(t, in.Edit(t.Context(), "a", journal.Edit{Deleted: &deleted}))
}

// letGoAsDeleted checks that a drive ends as deleted, and leaves nothing in the spool.
func letGoAsDeleted(t *testing.T, s *sampler.Sampler, c sampler.Config, samples int) {
	t.Helper()
	result := s.Wait(patient(t))
	if result.Status != tacho.Deleted || !errors.Is(result.Err, sampler.ErrDeleted) || result.Samples != samples {
		t.Errorf("%+v, want a deleted session with %d samples", result, samples)
	}
	left, err := os.ReadDir(c.SpoolDir)
	testkit.Check(t, err)
	if len(left) > 0 {
		t.Errorf("the spool still has %v", left)
	}
}

func TestADriveThatIsDeletedWhileItGoesOnCanBeRestoredWhole(t *testing.T) {
	t.Parallel()
	address := testkit.FreeAddress(t)
	b := rig.NewBroker(t, address)
	in := b.Ingest(t, rig.Options{Options: ingest.Options{StaleAfter: 200 * time.Millisecond}})
	c := config(t, b.URL, "a")
	s := begin(t, c)
	drive(t, s, 0, 4000)
	testkit.Eventually(t, "the sweep", func() bool { return b.Notice(t, "a", "own").Status == tacho.Interrupted })
	setDeleted(t, in, true)
	in.Stop()

	want := wire.Notice{ID: "a", Status: tacho.Interrupted, Batches: 1, Samples: 3000, Revision: 2, Deleted: true, Faults: 1}
	want.WhyNoScore = "the drive was interrupted"
	if got := b.Notice(t, "a", "own"); got != want {
		t.Errorf("the notice is %+v, want %+v", got, want)
	}
	drive(t, s, 4000, 10_000)
	s.End()
	testkit.Eventually(t, "the sampler to read that notice", func() bool { return s.Status().Revision == want.Revision })

	b.Stop()
	in = rig.NewBroker(t, address).Ingest(t, rig.Options{Dir: in.Dir})
	letGoAsDeleted(t, s, c, 10_000)
	setDeleted(t, in, false)
	stored(t, in, "a")
	if info := in.Result(t, "a").Session; info.Status != tacho.Complete || info.Samples != 10_000 {
		t.Errorf("restored, the session is %s with %d samples", info.Status, info.Samples)
	}
}

func TestADeletedDriveThatIsGivenUpIsSavedFirst(t *testing.T) {
	b, in := service(t)
	c := config(t, b.URL, "a")
	s := begin(t, c)
	drive(t, s, 0, 4000)
	testkit.Eventually(t, "the first batch", func() bool { return b.Notice(t, "a", "own").Batches == 1 })
	setDeleted(t, in, true)
	s.Interrupt()
	letGoAsDeleted(t, s, c, 4000)
}

func TestAPurgedDriveIsLetGo(t *testing.T) {
	b, in := service(t)
	c := config(t, b.URL, "a")
	s := begin(t, c)
	drive(t, s, 0, 4000)
	testkit.Eventually(t, "the first batch", func() bool { return b.Notice(t, "a", "own").Batches == 1 })
	testkit.Check(t, in.Purge(t.Context(), "a"))
	s.End()
	letGoAsDeleted(t, s, c, 0)
	if n := b.Notice(t, "a", "own"); n.Status != tacho.Deleted || !n.Deleted || !n.Purged {
		t.Errorf("the notice is %+v", n)
	}
}

func TestOtherSamplesUnderADeletedDrivesTokenAreNeverLetGo(t *testing.T) {
	b, in := service(t)
	c := config(t, b.URL, "a")
	s := begin(t, c)
	drive(t, s, 0, 10)
	saved(t, s, 10)
	setDeleted(t, in, true)
	if n := b.Notice(t, "a", "own"); n.Status != tacho.Deleted || !n.Deleted || n.Purged {
		t.Errorf("the notice of a complete drive is %+v", n)
	}

	// The second try finds the refusal in the notice already.
	for range 2 {
		s = begin(t, c)
		drive(t, s, 0, 20)
		if result := s.Wait(patient(t)); !errors.Is(result.Err, sampler.ErrRefused) || result.SetAside == "" {
			t.Errorf("%+v", result)
		}
	}
}
