package ingest_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func TestAServersOwnDowntimeIsNotADrivesSilence(t *testing.T) {
	t.Parallel()
	idle := rig.NewIdle(t)
	before := idle.InFolder(t.TempDir(), disk.OS{})
	before.Deliver(t, testkit.Cut(testkit.Drive("a", 300, 1), testkit.Every(100))[0])

	longAgo := time.Now().Add(-11 * time.Minute)
	testkit.Check(t, os.Chtimes(filepath.Join(before.Dir, "sessions", "a", "batches"), longAgo, longAgo))

	after := idle.InFolder(before.Dir, disk.OS{})
	for _, step := range []struct {
		uptime time.Duration
		want   tacho.Status
	}{{0, tacho.Recording}, {9 * time.Minute, tacho.Recording}, {11 * time.Minute, tacho.Interrupted}} {
		after.Service.SweepAfter(t.Context(), step.uptime)
		if got := after.Result(t, "a").Session.Status; got != step.want {
			t.Errorf("%v after the start, the drive is %s", step.uptime, got)
		}
	}
}

func TestAFrozenIngesterStopsNoOther(t *testing.T) {
	b, in := start(t)
	for _, kind := range []string{"session", "path"} {
		for number := range 256 {
			lock := flock.New(filepath.Join(in.Dir, "locks", fmt.Sprintf("%s-%02x", kind, number)))
			testkit.Check(t, lock.Lock())
			t.Cleanup(func() { testkit.Check(t, lock.Close()) })
		}
	}
	b.Send(t, testkit.Drive("a", 100, 1))
	testkit.Check(t, in.Edit(t.Context(), "a", journal.Edit{Name: new("renamed")}))
	if info := in.Result(t, "a").Session; info.Status != tacho.Complete || info.Name != "renamed" || len(in.Verify("a")) > 0 {
		t.Errorf("%+v, %v", info, in.Verify("a"))
	}
}

func TestAServiceThatCannotFetchIsNotReady(t *testing.T) {
	t.Parallel()
	b := rig.NewConfiguredBroker(t, `
		jetstream { max_file_store: 1TB }
		authorization { users: [{user: rig, password: rig, permissions: {publish: {deny: "$JS.API.CONSUMER.MSG.NEXT.>"}}}] }
		no_auth_user: rig`)
	in := b.Ingest(t, rig.Options{})
	b.PublishMessage(t, "a", wire.Message{Body: []byte("{}")})
	testkit.Eventually(t, "the failure to show", func() bool {
		err := in.Ready()
		return err != nil && strings.Contains(err.Error(), "fetching batches")
	})
}

// A refused message may stand in for a drive's last batch, so it must outlast a seal that fails.
func TestARefusalIsNotAcknowledgedWhileItsDrivesSealFails(t *testing.T) {
	t.Parallel()
	idle := rig.NewIdle(t)
	s := idle.InFolder(t.TempDir(), disk.OS{})
	obstacle := s.Store().Blobs().LocalPath(store.CurvesPath("a", "") + "/in-the-way")
	testkit.Check(t, os.MkdirAll(obstacle, 0o750))
	drive := testkit.Drive("a", 100, 1)
	beyondTheEnd := &tacho.Batch{Session: drive.Session, Seq: 1}
	if s.Deliver(t, drive) || s.Deliver(t, beyondTheEnd) {
		t.Errorf("a message was acknowledged, with the notice %+v", idle.Notice(t, "a", "d1"))
	}
	testkit.Check(t, os.RemoveAll(filepath.Dir(obstacle)))
	if !s.Deliver(t, beyondTheEnd) || idle.Notice(t, "a", "d1").Status != tacho.Complete {
		t.Errorf("afterwards the notice is %+v", idle.Notice(t, "a", "d1"))
	}
}

func TestIngestersOnOneFolderShareNoCatalog(t *testing.T) {
	t.Parallel()
	idle := rig.NewIdle(t)
	dir := t.TempDir()
	var ingesters []*rig.Ingester
	for range 3 {
		in := idle.InFolder(dir, disk.OS{})
		for _, suffix := range []string{"", "-wal"} {
			testkit.Check(t, os.WriteFile(in.Store().CatalogPath()+suffix, []byte("a driver's name"), 0o600))
		}
		ingesters = append(ingesters, in)
	}
	ingesters[1].Stop()
	ingesters[0].Deliver(t, testkit.Drive("a", 100, 1))
	testkit.Check(t, ingesters[0].Purge(t.Context(), "a"))
	left, err := fs.Glob(os.DirFS(dir), "catalog*")
	if err != nil || fmt.Sprint(left) != "[catalog-3.db catalog-3.db-wal catalog.db catalog.db-wal]" {
		t.Errorf("a purge left %v, %v", left, err)
	}
}
