// Package disk publishes files so that they survive a power cut, whole or not
// at all. The store, the sampler's spool and exports all write through it.
package disk

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// FS is the part of a file system that changes it. Reads go to Open and ReadFile.
// Tests put a disk here that fails, or that forgets what was not synced.
type FS interface {
	// Create makes a file that must not exist.
	Create(path string) (File, error)
	Mkdir(path string) error
	// Link gives a file a name that no file may have. Its old name may stay or go.
	Link(from, to string) error
	Rename(from, to string) error
	RemoveAll(path string) error
	// SyncDir makes a folder's entries durable.
	SyncDir(path string) error
}

// File is a file that is being written.
type File interface {
	io.WriteCloser
	io.WriterAt
	Sync() error
}

// OS is the real file system. On Windows, it waits up to two seconds for a file
// that another program has open, as a virus scanner does for a moment.
type OS struct{}

// Create implements FS.
func (OS) Create(path string) (File, error) { return create(path) }

// Mkdir implements FS.
func (OS) Mkdir(path string) error { return os.Mkdir(path, 0o750) }

// Link implements FS.
func (OS) Link(from, to string) error { return link(from, to) }

// RemoveAll implements FS.
func (OS) RemoveAll(path string) error { return removeAll(path) }

// Rename implements FS.
func (OS) Rename(from, to string) error { return rename(from, to) }

// SyncDir implements FS. On Windows it does nothing where the volume has no such
// call, and there only the names that Link and Rename wrote through are durable.
func (OS) SyncDir(path string) error { return syncDir(path) }

// Open opens a file or a folder for reading. Unlike os.Open on Windows, it does not
// keep others from renaming or removing it meanwhile.
func Open(path string) (*os.File, error) { return open(path) }

// ReadFile is os.ReadFile by way of Open.
func ReadFile(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	// With this much room to spare, the buffer finds the end without growing.
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(file); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// EvictOpenFiles prepares a file or a folder for RemoveAll. On some of Windows'
// volumes a removed file keeps its name, and so its folder, until its last reader
// closes it. So each file that is open is moved to scratchDir, on the same volume,
// and removed there. Other systems need none of this.
func EvictOpenFiles(path, scratchDir string) { evictOpenFiles(path, scratchDir) }

// IsWindowsShare reports whether a path is a UNC path, or on a mapped network drive.
func IsWindowsShare(path string) bool { return isWindowsShare(path) }

// MakeDirs makes a folder and any that are missing above it, durably.
func MakeDirs(fsys FS, path string) error {
	if isDir(path) {
		return nil
	}
	parent := filepath.Dir(path)
	if parent != path {
		if err := MakeDirs(fsys, parent); err != nil {
			return err
		}
	}
	// It is no failure if another process has just made the folder.
	if err := fsys.Mkdir(path); err != nil && !isDir(path) {
		return err
	}
	return fsys.SyncDir(parent)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Draft is a synced temporary file that is waiting for its name.
type Draft struct {
	fsys FS
	// Path is where the draft can be read.
	Path string
}

// WriteDraft fills a new temporary file in dir, which must be on the same
// volume as its final place. It leaves nothing behind if it fails.
func WriteDraft(fsys FS, dir string, write func(io.Writer) error) (Draft, error) {
	d := Draft{fsys: fsys, Path: draftPath(dir)}
	f, err := fsys.Create(d.Path)
	if err != nil {
		return Draft{}, err
	}
	writeErr := writeAndSync(f, write)
	closeErr := f.Close()
	if err := errors.Join(writeErr, closeErr); err != nil {
		d.Discard()
		return Draft{}, err
	}
	return d, nil
}

// draftPath returns a new name for a temporary file in dir.
func draftPath(dir string) string {
	const randomLength = 16
	return filepath.Join(dir, ".tacho-"+rand.Text()[:randomLength]+".tmp")
}

func writeAndSync(f File, write func(io.Writer) error) error {
	if err := write(f); err != nil {
		return err
	}
	return f.Sync()
}

// Bytes returns the write function for data that is already in memory.
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Discard removes the temporary file, if it is still there.
func (d Draft) Discard() { _ = d.fsys.RemoveAll(d.Path) }

// Replace gives the draft a name, in place of any file that has it.
func (d Draft) Replace(path string) error {
	if err := d.fsys.Rename(d.Path, path); err != nil {
		d.Discard()
		return err
	}
	return d.fsys.SyncDir(filepath.Dir(path))
}

// ErrNoLink says that a name is free, and still cannot be linked. A volume such as
// exFAT has no hard links.
var ErrNoLink = errors.New("the file cannot be linked")

// Link gives the draft a name which no file may have. If one does, it makes that
// file's name durable and returns fs.ErrExist. The caller still discards the draft.
func (d Draft) Link(path string) error {
	linkErr := d.fsys.Link(d.Path, path)
	if linkErr == nil {
		return d.fsys.SyncDir(filepath.Dir(path))
	}

	// Either the name is taken, or the volume has no hard links.
	_, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s", ErrNoLink, linkErr.Error())
	}
	if err != nil {
		return err
	}
	if err := d.fsys.SyncDir(filepath.Dir(path)); err != nil {
		return err
	}
	return fs.ErrExist
}

// Publish writes a file in place of any at path, with a draft beside it.
func Publish(fsys FS, path string, write func(io.Writer) error) error {
	d, err := WriteDraft(fsys, filepath.Dir(path), write)
	if err != nil {
		return err
	}
	return d.Replace(path)
}
