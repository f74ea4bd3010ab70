package ingest_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// delivered is a message that notes its answer.
type delivered struct {
	jetstream.Msg
	id    string
	m     wire.Message
	acked bool
}

func (d *delivered) Subject() string                           { return wire.BatchSubjectPrefix + d.id }
func (d *delivered) Headers() nats.Header                      { return d.m.Header() }
func (d *delivered) Data() []byte                              { return d.m.Body }
func (d *delivered) Ack() error                                { d.acked = true; return nil }
func (d *delivered) NakWithDelay(time.Duration) error          { return nil }
func (d *delivered) InProgress() error                         { return nil }
func (d *delivered) Metadata() (*jetstream.MsgMetadata, error) { return nil, errors.ErrUnsupported }

func deliver(t *testing.T, s *ingest.Service, b *tacho.Batch) (acked bool) {
	m, err := wire.Encode(b)
	testkit.Check(t, err)
	d := &delivered{id: b.Session.ID, m: m}
	s.Handle(t.Context(), d)
	return d.acked
}

// idle returns a maker of services that take only what a test hands them.
func idle(t *testing.T) func(dir string, fsys disk.FS) *ingest.Service {
	queue, err := broker.Connect(rig.NewBroker(t).URL, broker.Layout{})
	testkit.Check(t, err)
	t.Cleanup(queue.Close)
	testkit.Check(t, queue.Prepare(t.Context()))
	return func(dir string, fsys disk.FS) *ingest.Service {
		st, err := store.Open(dir, fsys)
		testkit.Check(t, err)
		t.Cleanup(st.Close)
		return ingest.NewService(ingest.NewArchive(st, nil, rig.Quiet), queue, ingest.Options{})
	}
}

func TestAPowerCutAtEveryWriteLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	service := idle(t)
	batches := testkit.Cut(testkit.Drive("a", 300, 1), testkit.Every(100))
	rename := journal.Edit{Name: new("renamed")}
	undisturbed := service(t.TempDir(), disk.OS{})
	for _, b := range batches {
		deliver(t, undisturbed, b)
	}
	want, err := undisturbed.Load("a", session.Everything)
	testkit.Check(t, err)

	for n, finished := 0, false; !finished; n++ {
		d := testkit.NewDisk(t)
		s := service(d.Dir, d)
		d.FailAfter(n)
		var unacked []*tacho.Batch
		for _, b := range batches {
			if !deliver(t, s, b) {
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
				if !deliver(t, after, b) {
					t.Fatalf("%s: batch %d is not taken", where, b.Seq)
				}
			}
			got, err := after.Load("a", session.Everything)
			if err != nil || rig.Essence(t, got) != rig.Essence(t, want) || renamed && got.Session.Name != "renamed" || len(after.Verify("a")) > 0 {
				t.Fatalf("%s: %v, %v", where, err, after.Verify("a"))
			}
		}
	}
}

func TestAPurgeThatIsCutOffIsWholeOrNothing(t *testing.T) {
	t.Parallel()
	service := idle(t)
	drive := testkit.Drive("a", 100, 1)
	for n, finished := 0, false; !finished; n++ {
		d := testkit.NewDisk(t)
		s := service(d.Dir, d)
		deliver(t, s, drive)
		d.FailAfter(n)
		purged := s.Purge(t.Context(), "a") == nil
		finished = !d.Failed()
		dir := d.AfterPowerCut(t, false)
		after := service(dir, disk.OS{})
		acked := deliver(t, after, drive)
		_, err := after.Load("a", session.Everything)
		left := len(testkit.Snapshot(t, after.Store().Blobs().LocalPath("sessions")))
		if whole, gone := err == nil && !purged && len(after.Verify("a")) == 0, errors.Is(err, session.ErrPurged) && left == 0; !acked || !whole && !gone {
			t.Fatalf("operation %d: %v, with %d files left", n, err, left)
		}
	}
}
