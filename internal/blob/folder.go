package blob

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// maxSyncedDirs bounds the memory of folder.synced. Forgetting only costs a sync.
const maxSyncedDirs = 50_000

// folder is the back end on a file system.
type folder struct {
	root string
	// probeDir is the folder in which probe writes.
	probeDir string
	fsys     disk.FS
	// pathLocks lets one writer at a time give a file a name.
	pathLocks *locks

	mu sync.Mutex
	// synced has the folders whose own entries are known to be durable.
	synced map[string]bool
}

func newFolder(root, probeDir string, fsys disk.FS, pathLocks *locks) *folder {
	return &folder{
		root:      root,
		probeDir:  probeDir,
		fsys:      fsys,
		pathLocks: pathLocks,
		synced:    map[string]bool{},
	}
}

func (f *folder) path(rel string) string {
	return filepath.Join(f.root, filepath.FromSlash(rel))
}

func (f *folder) put(rel string, data []byte, mode Mode) error {
	draft, err := disk.WriteDraft(f.fsys, f.path(draftsDir), disk.Bytes(data))
	if err != nil {
		return err
	}
	return f.publish(draft, rel, mode)
}

func (f *folder) putUpload(rel string, upload Upload) error {
	return f.publish(upload.Draft, rel, Replace)
}

// publish gives a draft its name, under that path's lock. A rename and a link are
// atomic, so other processes need to be kept out only where neither will do.
func (f *folder) publish(draft disk.Draft, rel string, mode Mode) error {
	defer f.pathLocks.keys.Hold(rel)()
	if err := f.makeDir(path.Dir(rel)); err != nil {
		draft.Discard()
		return err
	}
	if mode == Replace {
		return draft.Replace(f.path(rel))
	}

	defer draft.Discard()
	linkErr := draft.Link(f.path(rel))
	if !errors.Is(linkErr, disk.ErrNoLink) {
		return linkErr
	}
	release, locked := f.pathLocks.lockFile(rel)
	if !locked {
		return fmt.Errorf("another process has its lock, and %w", linkErr)
	}
	defer release()
	// The name may have been taken while the lock was waited for.
	if err := draft.Link(f.path(rel)); !errors.Is(err, disk.ErrNoLink) {
		return err
	}
	return draft.Replace(f.path(rel))
}

// makeDir makes a folder durable, with those above it. A folder that exists is
// synced too, once, since whoever made it may have died before doing so.
func (f *folder) makeDir(rel string) error {
	if rel == "." || f.isDurable(rel) {
		return nil
	}
	parent := path.Dir(rel)
	if err := f.makeDir(parent); err != nil {
		return err
	}
	err := f.fsys.Mkdir(f.path(rel))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := f.sync(parent); err != nil {
		return err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.synced) > maxSyncedDirs {
		clear(f.synced)
	}
	f.synced[rel] = true
	return nil
}

// isDurable reports whether this process has synced a folder, and it is still there.
func (f *folder) isDurable(rel string) bool {
	f.mu.Lock()
	synced := f.synced[rel]
	f.mu.Unlock()
	if !synced {
		return false
	}
	_, err := os.Stat(f.path(rel))
	return err == nil
}

func (f *folder) read(rel string, limit int) ([]byte, error) {
	if limit == wholeFile {
		return disk.ReadFile(f.path(rel))
	}
	file, err := disk.Open(f.path(rel))
	if err != nil {
		return nil, err
	}
	defer file.Close()

	data := make([]byte, limit)
	n, err := file.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return data[:n], nil
}

func (f *folder) open(rel string) (File, error) {
	return disk.Open(f.path(rel))
}

func (f *folder) list(dir string) ([]string, error) {
	return namesIn(f.path(dir))
}

func (f *folder) listAll(parent string, dirs []string) (Listing, error) {
	listing := Listing{Names: map[string][]string{}}
	// The time is read first, so that a change during the listing shows in the next one.
	if changed, err := f.lastWrite(path.Join(parent, dirs[0])); err == nil {
		listing.Version = strconv.FormatInt(changed.UnixNano(), 36)
	}
	for _, dir := range dirs {
		names, err := f.list(path.Join(parent, dir))
		if err != nil {
			return Listing{}, err
		}
		listing.Names[dir] = names
	}
	return listing, nil
}

// namesIn returns the names in a folder on this machine, in order. A missing
// folder has none.
func namesIn(folder string) ([]string, error) {
	dir, err := disk.Open(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer dir.Close()

	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

func (f *folder) stat(dir string) ([]Entry, error) {
	names, err := f.list(dir)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, name := range names {
		info, err := os.Lstat(f.path(path.Join(dir, name)))
		if err != nil {
			continue // Another process has removed it since the listing.
		}
		entries = append(entries, Entry{Name: name, Size: info.Size(), Modified: info.ModTime()})
	}
	return entries, nil
}

func (f *folder) lastWrite(dir string) (time.Time, error) {
	info, err := os.Stat(f.path(dir))
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

func (f *folder) remove(rel string) error {
	remove := func() error {
		disk.EvictOpenFiles(f.path(rel), f.path(draftsDir))
		return f.fsys.RemoveAll(f.path(rel))
	}
	// A save that was under way may add a file to a folder that has just been
	// emptied. The error for a folder that is not empty is an fs.ErrExist.
	const patience = 5 * time.Second
	err := remove()
	for began := time.Now(); errors.Is(err, fs.ErrExist) && time.Since(began) < patience; {
		err = remove()
	}
	if err != nil {
		return err
	}
	err = f.sync(path.Dir(rel))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // Not even the file's folder is there.
	}
	return err
}

func (f *folder) sync(dir string) error {
	return f.fsys.SyncDir(f.path(dir))
}

func (f *folder) probe(size int) error {
	rel := path.Join(f.probeDir, ".probe")
	if err := f.put(rel, make([]byte, size), Replace); err != nil {
		return fmt.Errorf("the data folder cannot be written: %w", err)
	}
	return f.fsys.RemoveAll(f.path(rel))
}
