package disk_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// scan opens a file as a virus scanner may, sharing it with nobody.
func scan(t *testing.T, path string) *os.File {
	name := windows.StringToUTF16Ptr(path)
	handle, err := windows.CreateFile(name, windows.GENERIC_READ, 0, nil, windows.OPEN_EXISTING, 0, 0)
	testkit.Check(t, err)
	return os.NewFile(uintptr(handle), path)
}

func TestAShortScanIsWaitedFor(t *testing.T) {
	dir := tempDir(t)
	path, other := filepath.Join(dir, "a", "file"), filepath.Join(dir, "other")
	operations := map[string]func() error{
		"read":    func() error { _, err := disk.ReadFile(path); return err },
		"replace": func() error { return disk.Publish(disk.OS{}, path, disk.Bytes(nil)) },
		"link":    func() error { return disk.OS{}.Link(path, other) },
		"remove":  func() error { return disk.OS{}.RemoveAll(filepath.Dir(path)) },
	}
	for name, operation := range operations {
		publish(t, path, "text")
		scanner := scan(t, path)
		time.AfterFunc(100*time.Millisecond, func() { scanner.Close() })
		if err := operation(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFileThatStaysLockedGivesAnError(t *testing.T) {
	dir := tempDir(t)
	path := filepath.Join(dir, "file")
	publish(t, path, "text")
	defer scan(t, path).Close()
	if err := (disk.OS{}).RemoveAll(dir); !errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		t.Errorf("got %v", err)
	}
}

func TestSharesAreToldFromLocalVolumes(t *testing.T) {
	for path, want := range map[string]bool{
		`\\nas\share\tacho`: true, `//nas/share/tacho`: true, `\\?\UNC\nas\share\tacho`: true,
		`C:\tacho`: false, `\\?\C:\tacho`: false,
	} {
		if got := disk.IsWindowsShare(path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
