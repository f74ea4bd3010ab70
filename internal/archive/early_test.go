package archive_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

func attachEarly(t *testing.T, in *rig.Ingester, id string) {
	video, err := os.Open(testkit.TinyVideo())
	if err != nil {
		t.Error(err)
		return
	}
	defer video.Close()
	by := archive.Editor{Drive: "d1", Early: true}
	if _, err := in.AttachVideo(t.Context(), id, by, journal.Video{Name: "screen"}, video); err != nil {
		t.Error(err)
	}
}

// checkEarlyVideos has one ingester take videos, and another their drives. The first
// video comes before its drive, and the others race with theirs.
func checkEarlyVideos(t *testing.T, uploader, ingester *rig.Ingester) {
	for i := range 12 {
		id := fmt.Sprint("early-", i)
		var uploading sync.WaitGroup
		uploading.Go(func() { attachEarly(t, uploader, id) })
		if i == 0 {
			uploading.Wait()
		}
		drive := testkit.Cut(testkit.Drive(id, 100, 1), testkit.Every(1000))[0]
		if !ingester.Deliver(t, drive) {
			t.Errorf("%s was not acknowledged", id)
		}
		uploading.Wait()

		info := ingester.Result(t, id).Session
		waiting, err := ingester.Store().ListEarly(id)
		testkit.Check(t, err)
		if len(info.Videos) != 1 || info.Inputs.Edits != 1 || len(waiting) > 0 {
			t.Errorf("%s has the videos %v from %d edits, and %q still wait", id, info.Videos, info.Inputs.Edits, waiting)
		}
		if problems := ingester.Verify(id); len(problems) > 0 {
			t.Error(problems)
		}
	}
}

func TestAVideoAndItsDriveMayComeToTwoIngestersInEitherOrder(t *testing.T) {
	idle := rig.NewIdle(t)
	dir := t.TempDir()
	checkEarlyVideos(t, idle.InFolder(dir, disk.OS{}), idle.InFolder(dir, disk.OS{}))
}

func TestARestartKeepsAnEarlyVideoUntilItIsTooOld(t *testing.T) {
	broker := rig.NewBroker(t)
	in := broker.Ingest(t, rig.Options{})
	attachEarly(t, in, "fresh")
	attachEarly(t, in, "old")
	in.Stop()
	oldFolder := filepath.Join(in.Dir, "sessions", "old")
	oldFiles, err := filepath.Glob(filepath.Join(oldFolder, "*", "*"))
	testkit.Check(t, err)
	tooOld := time.Now().Add(-archive.EarlyLifetime - time.Hour)
	for _, file := range oldFiles {
		testkit.Check(t, os.Chtimes(file, tooOld, tooOld))
	}

	in = broker.Ingest(t, rig.Options{Dir: in.Dir})
	testkit.Eventually(t, "the sweep", func() bool {
		_, err := os.Stat(oldFolder)
		return os.IsNotExist(err)
	})
	broker.Send(t, testkit.Drive("fresh", 100, 1))
	if videos := in.Result(t, "fresh").Session.Videos; len(videos) != 1 {
		t.Errorf("the videos are %v", videos)
	}
}
