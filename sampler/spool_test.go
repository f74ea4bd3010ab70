package sampler_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/sampler"
)

func resume(t testing.TB, url, spool string) []sampler.Result {
	t.Helper()
	c := sampler.Config{URL: url, SpoolDir: spool}
	c.Hurry(0, 0, 300*time.Millisecond)
	results, err := sampler.Resume(patient(t), c)
	testkit.Check(t, err)
	return results
}

func TestDrivesWithNoBrokerAreSentAtTheNextStart(t *testing.T) {
	b, in := service(t)
	c := config(t, testkit.DeadURL(t), "live")
	live := begin(t, c)
	drive(t, live, 0, 3500)
	for _, id := range []string{"one", "two"} {
		c.Session.ID = id
		s := begin(t, c)
		drive(t, s, 0, 3500)
		if err := s.Close(ended()); !errors.Is(err, sampler.ErrPending) {
			t.Fatal(err)
		}
	}
	c.URL, c.Session.ID = b.URL, "next"
	saved(t, begin(t, c), 0)
	ids, _ := in.Store().Sessions()
	left, _ := os.ReadDir(c.SpoolDir)
	if got := fmt.Sprint(ids, stored(t, in, "one"), in.Result(t, "two").Session.Status, len(left)); got != "[next one two] [3000 500]complete1" {
		t.Error(got) // the drive that another sampler has is left alone
	}
}

func TestTheBrokersDiskIsWipedInMidDrive(t *testing.T) {
	t.Parallel()
	address := testkit.FreeAddress(t)
	b := rig.NewBroker(t, address)
	in := b.Ingest(t, rig.Options{})
	s := begin(t, config(t, b.URL, "a"))
	drive(t, s, 0, 4000)
	testkit.Eventually(t, "the first batch", func() bool { return b.Notice(t, "a", "own").Batches == 1 })
	in.Stop()
	drive(t, s, 4000, 10_000)
	testkit.Eventually(t, "batches that only the broker has", func() bool { return s.Status().Published == 3 })
	b.Stop()
	in = rig.NewBroker(t, address).Ingest(t, rig.Options{Dir: in.Dir})
	drive(t, s, 10_000, 13_000)
	saved(t, s, 13_000)
	stored(t, in, "a")
}

func TestBatchesThatVanishAreSentAgain(t *testing.T) {
	b, in := service(t)
	in.Stop()
	c := config(t, b.URL, "a")
	c.Hurry(0, 0, 300*time.Millisecond)
	s := begin(t, c)
	drive(t, s, 0, 7000)
	testkit.Check(t, s.Close(patient(t)))
	stream, err := b.JS.Stream(t.Context(), "TACHO_BATCHES")
	testkit.Check(t, err)
	testkit.Check(t, stream.Purge(t.Context()))
	b.Ingest(t, rig.Options{})
	saved(t, s, 7000)
}

// A notice outlives the store that it was about.
func TestAnOldNoticeIsNotBelieved(t *testing.T) {
	b, in := service(t)
	c := config(t, b.URL, "a")
	s := begin(t, c)
	drive(t, s, 0, 10)
	saved(t, s, 10)
	in.Stop()
	s = begin(t, c)
	drive(t, s, 0, 10)
	testkit.Check(t, s.Close(patient(t)))
	// The sampler asks for the notice again only if it did not believe the last answer.
	var reads atomic.Int64
	_, err := b.JS.Conn().Subscribe("$JS.API.DIRECT.GET.>", func(*nats.Msg) { reads.Add(1) })
	testkit.Check(t, err)
	testkit.Eventually(t, "a second read of the old notice", func() bool { return reads.Load() >= 2 || s.Poll() })
	if s.Poll() {
		t.Fatal("saved with no ingester")
	}
	in = b.Ingest(t, rig.Options{})
	saved(t, s, 10)
	stored(t, in, "a")
}

func TestAFullStreamPushesBack(t *testing.T) {
	t.Parallel()
	b := rig.NewBroker(t)
	b.Ingest(t, rig.Options{QueueBytes: 100_000}).Stop()
	s := begin(t, config(t, b.URL, "a"))
	drive(t, s, 0, 30_000)
	testkit.Eventually(t, "push back", func() bool { return strings.Contains(fmt.Sprint(s.Status().Err), "stream is full") })
	in := b.Ingest(t, rig.Options{})
	saved(t, s, 30_000)
	stored(t, in, "a")
}

func TestAFullSpoolIsReported(t *testing.T) {
	b, in := service(t)
	c := config(t, testkit.DeadURL(t), "a")
	c.SpoolLimit = 300_000
	s := begin(t, c)
	var sample sampler.Sample
	n, refusals := 0, 0
	testkit.Eventually(t, "a spool that stays full", func() bool {
		for ; s.Record(tick(&sample, n)) == nil; n++ {
			refusals = 0
		}
		refusals++
		return refusals > 20
	})
	if err := s.Close(ended()); !errors.Is(err, sampler.ErrSpoolFull) || !errors.Is(err, sampler.ErrPending) {
		t.Error(err)
	}
	size := 0
	for _, content := range testkit.Snapshot(t, c.SpoolDir) {
		size += len(content)
	}
	if size > 300_000+100_000 {
		t.Errorf("the spool holds %d bytes", size)
	}
	if r := resume(t, b.URL, c.SpoolDir); len(r) != 1 || r[0].Status != tacho.Interrupted || r[0].Samples != n || r[0].Err != nil {
		t.Errorf("%+v, want %d samples", r, n)
	}
	stored(t, in, "a")
	if warnings := fmt.Sprint(in.Result(t, "a").Session.Warnings); !strings.Contains(warnings, "samples or marks (the simulator's spool was full)") {
		t.Errorf("the warnings are %s", warnings)
	}
}

func TestADriveLongerThanTheSpoolFitsAsItIsSaved(t *testing.T) {
	b, in := service(t)
	for _, noSpool := range []bool{false, true} {
		c := config(t, b.URL, fmt.Sprint(noSpool))
		c.SpoolLimit, c.WaitForRoom, c.NoSpool = 100_000, true, noSpool
		c.Hurry(5*time.Millisecond, 0, 0)
		s := begin(t, c)
		drive(t, s, 0, 45_000)
		saved(t, s, 45_000)
		if sizes := stored(t, in, c.Session.ID); len(sizes) != 16 {
			t.Errorf("batches of %v", sizes)
		}
	}
}

func TestASpoolThatFailsInMidDriveLosesNothing(t *testing.T) {
	b, in := service(t)
	d, c := testkit.NewDisk(t), config(t, b.URL, "a")
	c.SpoolDir = d.Dir
	c.UseDisk(d)
	s := begin(t, c)
	d.FailAfter(0)
	drive(t, s, 0, 7000)
	testkit.Eventually(t, "the report", func() bool { return errors.Is(s.Status().Err, testkit.ErrDisk) })
	saved(t, s, 7000)
	stored(t, in, "a")
}

func TestAPowerCutAtEveryWriteOfTheSpool(t *testing.T) {
	b, in := service(t)
	dead, most := testkit.DeadURL(t), 0
	for n, finished := 0, false; !finished; n++ {
		d, id := testkit.NewDisk(t), fmt.Sprint("cut-", n)
		c := config(t, dead, id)
		c.SpoolDir = d.Dir
		c.UseDisk(d)
		c.Hurry(time.Hour, 0, 0)
		s := begin(t, c)
		d.FailAfter(n)
		synced := 0
		for _, to := range []int{100, 2900, 3100, 3200} {
			if drive(t, s, s.Status().Samples, to); s.Sync() == nil {
				synced = to
			}
		}
		pending := errors.Is(s.Close(ended()), sampler.ErrPending)
		finished = !d.Failed()
		results := resume(t, b.URL, d.AfterPowerCut(t, n%2 == 0))
		if len(results) == 0 && synced == 0 {
			continue
		} else if len(results) != 1 || results[0].Err != nil || results[0].Samples < synced || pending && results[0].Status != tacho.Complete {
			t.Fatalf("operation %d, with %d synced: %+v", n, synced, results)
		}
		stored(t, in, id)
		most = max(most, results[0].Samples)
	}
	if most != 3200 {
		t.Errorf("at most %d samples came through", most)
	}
}

func TestARefusedDriveIsSetAsideAndCanGoUnderAnotherID(t *testing.T) {
	b, in := service(t)
	b.Send(t, testkit.Drive("taken", 10, 1))
	c := config(t, b.URL, "taken")
	s := begin(t, c)
	drive(t, s, 0, 3500)
	r := s.Wait(patient(t))
	reason, _ := os.ReadFile(filepath.Join(r.SetAside, "reason.txt"))
	if !errors.Is(r.Err, sampler.ErrRefused) || !strings.Contains(string(reason), "another drive") || len(resume(t, b.URL, c.SpoolDir)) > 0 {
		t.Fatalf("%+v", r)
	}
	c.Session.ID = "free"
	if again := sampler.Resend(patient(t), c, r.SetAside); again.Err != nil || fmt.Sprint(stored(t, in, "free")) != "[3000 500]" {
		t.Errorf("%+v", again)
	}
	if left := testkit.Snapshot(t, c.SpoolDir); len(left) > 0 {
		t.Errorf("%d files are left", len(left))
	}
}

func TestADamagedSpoolSavesWhatItCan(t *testing.T) {
	b, in := service(t)
	c := config(t, testkit.DeadURL(t), "a")
	s := begin(t, c)
	drive(t, s, 0, 7000)
	s.Wait(ended())
	second, _ := filepath.Glob(filepath.Join(c.SpoolDir, "*", "00000001.batch"))
	testkit.Check(t, os.Truncate(second[0], 100))
	if r := resume(t, b.URL, c.SpoolDir); len(r) != 1 || !strings.Contains(fmt.Sprint(r[0].Err), "00000001.batch is damaged") || r[0].SetAside == "" {
		t.Errorf("%+v", r)
	}
	if b.Drain(t); in.Result(t, "a").Session.Samples != 4000 {
		t.Error("the other batches are not saved")
	}
}

func TestAnotherDriveWithTheSameTokenIsNotCalledSaved(t *testing.T) {
	b, _ := service(t)
	c := config(t, b.URL, "a")
	s := begin(t, c)
	drive(t, s, 0, 1000)
	saved(t, s, 1000)
	for _, span := range [][2]int{{1, 1001}, {1, 1001}, {2, 1002}, {0, 2500}} {
		s = begin(t, c)
		drive(t, s, span[0], span[1])
		if r := s.Wait(patient(t)); !errors.Is(r.Err, sampler.ErrRefused) || r.SetAside == "" {
			t.Errorf("%v: %+v", span, r)
		}
	}
}
