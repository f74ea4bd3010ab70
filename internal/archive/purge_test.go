package archive_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

func TestAPurgeSucceedsWhileBatchesArrive(t *testing.T) {
	t.Parallel()
	const rounds, storedFirst = 20, 8
	in := rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{})
	for round := range rounds {
		id := fmt.Sprint("s", round)
		batches := testkit.Cut(testkit.Drive(id, 40, 1), testkit.Every(1))
		delivered := make(chan struct{}, len(batches))
		var arriving sync.WaitGroup
		for _, batch := range batches[1:] { // With one missing, the session is not sealed.
			arriving.Go(func() {
				// A batch that is handed back comes again, as it would from the broker.
				acknowledged := in.Deliver(t, batch)
				if !acknowledged && !in.Deliver(t, batch) {
					t.Errorf("batch %d of %s is not acknowledged", batch.Seq, id)
				}
				delivered <- struct{}{}
			})
		}
		for range 1 + round%storedFirst {
			<-delivered
		}
		if err := in.Purge(t.Context(), id); err != nil {
			t.Errorf("round %d: %v", round, err)
		}
		arriving.Wait()
	}
	if ids, err := in.Sessions(); err != nil || len(ids) > 0 {
		t.Errorf("the store still has %v: %v", ids, err)
	}
}

func notes() journal.Attachment {
	var attachment journal.Attachment
	attachment.Name = "notes"
	return attachment
}

// slowUpload is an attachment whose sender has stopped in the middle.
type slowUpload struct {
	sender *io.PipeWriter
	ended  chan error
}

func startUpload(t *testing.T, in *rig.Ingester, id, content string) slowUpload {
	t.Helper()
	received, sender := io.Pipe()
	upload := slowUpload{sender: sender, ended: make(chan error, 1)}
	go func() {
		_, err := in.Attach(t.Context(), id, archive.Editor{}, notes(), received)
		_ = received.Close() // A pipe's end cannot fail to close.
		upload.ended <- err
	}()
	_, err := io.WriteString(sender, content)
	testkit.Check(t, err)
	testkit.Eventually(t, "the upload's draft", func() bool { return len(filesWith(t, in.Dir, content)) > 0 })
	return upload
}

// filesWith returns the paths of the files in a folder that hold some text.
func filesWith(t *testing.T, dir, text string) []string {
	t.Helper()
	var paths []string
	for path, content := range testkit.Snapshot(t, dir) {
		if strings.Contains(content, text) {
			paths = append(paths, path)
		}
	}
	return paths
}

// To the ingester that purges, an upload that stands still in another is the same as one that a crash cut off.
func TestAPurgeErasesAnUnfinishedUpload(t *testing.T) {
	t.Parallel()
	idle := rig.NewIdle(t)
	uploader := idle.InFolder(t.TempDir(), disk.OS{})
	purger := idle.InFolder(uploader.Dir, disk.OS{})
	uploader.Deliver(t, testkit.Drive("a", 10, 1))
	uploader.Deliver(t, testkit.Drive("ab", 10, 1))
	purged := startUpload(t, uploader, "a", "a private remark")
	other := startUpload(t, uploader, "ab", "another's remark")
	// This sees the file as its writer does, whether or not it still has a name.
	draft, err := disk.Open(filepath.Join(uploader.Dir, filesWith(t, uploader.Dir, "private")[0]))
	testkit.Check(t, err)
	defer draft.Close()

	testkit.Check(t, purger.Purge(t.Context(), "a"))
	if left := filesWith(t, uploader.Dir, "private"); len(left) > 0 {
		t.Errorf("the purge left %v", left)
	}
	_, err = io.WriteString(purged.sender, "more that is private")
	testkit.Check(t, err)
	if _, err := io.WriteString(purged.sender, "and more"); err == nil {
		t.Error("the upload goes on")
	}
	testkit.Check(t, purged.sender.Close())
	if err := <-purged.ended; !errors.Is(err, session.ErrPurged) {
		t.Errorf("the upload ended with %v", err)
	}
	if held, err := io.ReadAll(draft); err != nil || len(held) > 0 {
		t.Errorf("the open draft holds %q: %v", held, err)
	}
	testkit.Check(t, draft.Close()) // On Windows it may keep a name until then.

	testkit.Check(t, other.sender.Close())
	testkit.Check(t, <-other.ended)
	if left, err := os.ReadDir(filepath.Join(uploader.Dir, "tmp")); err != nil || len(left) > 0 {
		t.Errorf("tmp has %v: %v", left, err)
	}
}
