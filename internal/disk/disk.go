// Package disk publishes files so that they survive a power cut, whole or not
// at all. The store, the sampler's spool and exports all write through it.
package disk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// FS is the part of a file system that changes it. Reads go to package os.
// Tests put a disk here that fails, or that forgets what was not synced.
type FS interface {
	// Create makes a file that must not exist.
	Create(path string) (File, error)
	Mkdir(path string) error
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

// OS is the real file system.
type OS struct{}

// Create implements FS.
func (OS) Create(path string) (File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// Mkdir implements FS.
func (OS) Mkdir(path string) error { return os.Mkdir(path, 0o750) }

// Link implements FS.
func (OS) Link(from, to string) error { return os.Link(from, to) }

// RemoveAll implements FS.
func (OS) RemoveAll(path string) error { return os.RemoveAll(path) }

// Rename implements FS. Windows refuses to replace a file while a reader or a
// virus scanner has it open, so there it tries for two seconds.
func (OS) Rename(from, to string) error {
	const retries, pause = 40, 50 * time.Millisecond
	err := os.Rename(from, to)
	if runtime.GOOS != "windows" {
		return err
	}
	for range retries {
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			break
		}
		time.Sleep(pause)
		err = os.Rename(from, to)
	}
	return err
}

// SyncDir implements FS. Windows has no such call, and NTFS journals entries.
func (OS) SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	syncErr := dir.Sync()
	closeErr := dir.Close()
	return errors.Join(syncErr, closeErr)
}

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
	const randomLength = 16
	name := ".tacho-" + rand.Text()[:randomLength] + ".tmp"
	d := Draft{fsys: fsys, Path: filepath.Join(dir, name)}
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

// Link gives the draft a second name, which no file may have. If one does, it makes
// that file's name durable and returns fs.ErrExist.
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
