package disk_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// These tests hold on every system. TestDiskAsAWindowsProgram runs them under Wine.

func publish(t *testing.T, path, text string) {
	t.Helper()
	testkit.Check(t, disk.MakeDirs(disk.OS{}, filepath.Dir(path)))
	testkit.Check(t, disk.Publish(disk.OS{}, path, disk.Bytes([]byte(text))))
}

func expectContent(t *testing.T, path, want string) {
	t.Helper()
	got, err := disk.ReadFile(path)
	if err != nil || string(got) != want {
		t.Fatalf("%s holds %q, and not %q: %v", path, got, want, err)
	}
}

// tempDir is t.TempDir for Wine too, where os.RemoveAll can remove only an empty folder.
func tempDir(t *testing.T) string {
	dir := t.TempDir()
	t.Cleanup(func() { testkit.Check(t, disk.OS{}.RemoveAll(dir)) })
	return dir
}

func TestLinkNeverReplaces(t *testing.T) {
	dir := tempDir(t)
	path := filepath.Join(dir, "claim")
	link := func(text string) error {
		draft, err := disk.WriteDraft(disk.OS{}, dir, disk.Bytes([]byte(text)))
		testkit.Check(t, err)
		defer draft.Discard()
		return draft.Link(path)
	}
	testkit.Check(t, link("first"))
	if err := link("second"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("the second link gave %v", err)
	}
	expectContent(t, path, "first")
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("the folder holds %v: %v", entries, err)
	}
}

func TestAFolderIsRemovedWhileItsFileIsRead(t *testing.T) {
	dir, scratch := filepath.Join(tempDir(t), "session"), tempDir(t)
	path := filepath.Join(dir, "videos", "front.webm")
	publish(t, path, "frames")
	reader, err := disk.Open(path)
	testkit.Check(t, err)
	defer reader.Close()

	disk.EvictOpenFiles(dir, scratch)
	testkit.Check(t, disk.OS{}.RemoveAll(dir))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder is still there: %v", err)
	}
	if rest, err := io.ReadAll(reader); err != nil || string(rest) != "frames" {
		t.Errorf("the reader got %q: %v", rest, err)
	}
	testkit.Check(t, reader.Close())
	if entries, err := os.ReadDir(scratch); err != nil || len(entries) != 0 {
		t.Errorf("the scratch folder holds %v: %v", entries, err)
	}
}

func TestSyncDirFailsForAMissingFolder(t *testing.T) {
	if err := (disk.OS{}).SyncDir(filepath.Join(tempDir(t), "missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
