package ingest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// The sampler of another drive with the same token and counts would take the repeat for its own answer.
func TestASweepRepeatsNoNotice(t *testing.T) {
	t.Parallel()
	b := rig.NewBroker(t)
	first := b.Ingest(t, rig.Options{})
	drive := testkit.Drive("a", 100, 1)
	b.Send(t, drive)
	first.Stop()
	writes := func() uint64 {
		notices, err := b.JS.KeyValue(t.Context(), wire.NoticeBucket)
		testkit.Check(t, err)
		entry, err := notices.Get(t.Context(), wire.NoticeKey("a", drive.Session.Drive))
		testkit.Check(t, err)
		return entry.Revision()
	}
	before := writes()

	// The sweep at the next start seals the session again. It tells of that once, and again as it makes the notice.
	testkit.Check(t, os.Remove(filepath.Join(first.Dir, store.SessionPath("a"))))
	told := make(chan string, 10)
	second := b.Ingest(t, rig.Options{Dir: first.Dir, Options: ingest.Options{Changed: func(id string) { told <- id }}})
	testkit.Eventually(t, "the sweep", func() bool { return len(told) >= 2 })
	b.Send(t, testkit.Drive("b", 100, 1))
	second.Stop()
	if after := writes(); after != before {
		t.Errorf("the notice was written again, as number %d after %d", after, before)
	}
}
