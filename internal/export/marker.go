package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// A dataset's marker says what it is of. It is an empty file with a hash of the request in its name,
// because pandas and Spark skip a name that starts with _, but Polars skips only a file that is empty.
const (
	markerForm = "_tacho.%s.dataset"
	// oldMarker is the first release's, which holds the request itself.
	oldMarker = "_tacho.dataset"
)

// A draft is a file that package disk is still writing. One that has not changed for staleDraftAge was left by a crash.
const (
	draftPattern  = ".tacho-*.tmp"
	staleDraftAge = time.Hour
)

// lockRetry is how often a run asks whether another has finished with the folder.
const lockRetry = 100 * time.Millisecond

// claimDataset makes sure that dir is this export's to change: it is empty, or has the marker of the
// same request. It waits for any other run, and keeps others out until release is called.
func claimDataset(ctx context.Context, dir string, r Request) (release func(), err error) {
	request, err := encodeRequest(r)
	if err != nil {
		return nil, fmt.Errorf("encode the dataset's marker: %w", err)
	}
	marker := filepath.Join(dir, fmt.Sprintf(markerForm, shortHash(request)))
	if err := placeMarker(dir, marker, request); err != nil {
		return nil, err
	}

	lock := flock.New(marker)
	// Some shared folders have no locks. There, only its age shows that a draft is not another run's.
	isAlone, _ := lock.TryLockContext(ctx, lockRetry)
	release = func() { _ = lock.Close() }
	if err := errors.Join(ctx.Err(), removeLeftovers(dir, isAlone)); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// placeMarker makes the marker, if the folder is empty or has the old marker of the same request.
func placeMarker(dir, marker string, request []byte) error {
	if err := disk.MakeDirs(disk.OS{}, dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(marker); err == nil {
		return nil
	}
	old, _ := os.ReadFile(filepath.Join(dir, oldMarker)) // One that cannot be read is not the same.
	isEmpty := len(slices.DeleteFunc(entries, isDraft)) == 0
	if !isEmpty && !bytes.Equal(old, request) {
		return fmt.Errorf("%s holds other files, or a dataset of another table, format or options: "+
			"choose an empty folder", dir)
	}
	// It is opened and not replaced, so that two runs that start at once lock the same file.
	file, err := os.OpenFile(marker, os.O_CREATE|os.O_WRONLY, 0o666) //nolint:gosec // The umask decides, as for the parts.
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return disk.OS{}.SyncDir(dir)
}

// encodeRequest gives the same bytes in whatever order the request names its channels and road users.
func encodeRequest(r Request) ([]byte, error) {
	r.Channels = slices.Sorted(slices.Values(r.Channels))
	r.RoadUsers = slices.Sorted(slices.Values(r.RoadUsers))
	type marker struct {
		Format  string `json:"format"`
		Request Request
	}
	return marshal(marker{Format: "tacho.dataset/1", Request: r})
}

func isDraft(entry fs.DirEntry) bool {
	matches, _ := path.Match(draftPattern, entry.Name()) // Only a malformed pattern fails.
	return matches
}

// removeLeftovers removes what would make Polars refuse the folder: the old marker, and the
// drafts of a run that was killed. isAlone says that no other run is writing.
func removeLeftovers(dir string, isAlone bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		isLeftover := entry.Name() == oldMarker || (isDraft(entry) && (isAlone || isStale(entry)))
		if !isLeftover {
			continue
		}
		if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func isStale(draft fs.DirEntry) bool {
	info, err := draft.Info()
	return err == nil && time.Since(info.ModTime()) > staleDraftAge
}
