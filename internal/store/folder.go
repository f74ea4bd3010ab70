package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// folder is the back end on a file system.
type folder struct {
	root  string
	fsys  disk.FS
	locks *locks

	mu     sync.Mutex
	synced map[string]bool // folders whose own entries are durable
}

func (f *folder) path(rel string) string { return filepath.Join(f.root, filepath.FromSlash(rel)) }

func (f *folder) put(rel string, data []byte, mode Mode) error {
	draft, err := disk.WriteDraft(f.fsys, f.path(draftsDir), disk.Bytes(data))
	if err != nil {
		return err
	}
	return f.place(draft, rel, mode)
}

func (f *folder) putUpload(rel string, u Upload) error { return f.place(u.Draft, rel, Replace) }

// place gives a draft its name, under that path's lock.
func (f *folder) place(draft disk.Draft, rel string, mode Mode) error {
	unlock, err := f.locks.lock(rel)
	if err != nil {
		draft.Discard()
		return err
	}
	defer unlock()
	if err := f.makeDir(path.Dir(rel)); err != nil {
		draft.Discard()
		return err
	}
	if mode == Replace {
		return draft.Replace(f.path(rel))
	}
	return draft.Create(f.path(rel))
}

// makeDir makes a folder durable, with those above it. One that exists is
// synced too, once, since whoever made it may have died before doing so.
func (f *folder) makeDir(rel string) error {
	if rel == "." {
		return nil
	}
	f.mu.Lock()
	known := f.synced[rel]
	f.mu.Unlock()
	if _, err := os.Stat(f.path(rel)); err == nil && known {
		return nil
	}
	if err := f.makeDir(path.Dir(rel)); err != nil {
		return err
	}
	if err := f.fsys.Mkdir(f.path(rel)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := f.fsys.SyncDir(f.path(path.Dir(rel))); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.synced) > 50_000 {
		clear(f.synced)
	}
	f.synced[rel] = true
	return nil
}

func (f *folder) read(rel string, limit int) ([]byte, error) {
	if limit == whole {
		return os.ReadFile(f.path(rel))
	}
	file, err := os.Open(f.path(rel))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, limit)
	n, err := file.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

func (f *folder) open(rel string) (File, error) { return os.Open(f.path(rel)) }

func (f *folder) list(parent string, dirs ...string) (names [][]string, version string, err error) {
	names = make([][]string, len(dirs))
	for i := 0; i < len(dirs) && err == nil; i++ {
		names[i], err = namesIn(f.path(path.Join(parent, dirs[i])))
	}
	return names, "", err
}

// namesIn returns the names in a folder in order, and none if it is missing.
func namesIn(folder string) ([]string, error) {
	dir, err := os.Open(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

func (f *folder) stat(dir string) (files []entry, err error) {
	names, err := namesIn(f.path(dir))
	for _, name := range names {
		if info, err := os.Lstat(f.path(path.Join(dir, name))); err == nil {
			files = append(files, entry{name, info.Size(), info.ModTime()})
		}
	}
	return files, err
}

func (f *folder) remove(rel string) error {
	if err := f.fsys.RemoveAll(f.path(rel)); err != nil {
		return err
	}
	return f.sync(path.Dir(rel))
}

func (f *folder) sync(dir string) error { return f.fsys.SyncDir(f.path(dir)) }

func (f *folder) probe(size int) error {
	rel := path.Join(sessionsDir, ".probe")
	if err := f.put(rel, make([]byte, size), Replace); err != nil {
		return fmt.Errorf("the data folder cannot be written: %w", err)
	}
	return f.fsys.RemoveAll(f.path(rel))
}
