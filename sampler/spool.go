package sampler

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// The spool has a folder for each drive, which docs/formats.md describes.
const (
	headerFile = "header"
	lockFile   = "lock"
	reasonFile = "reason.txt"
	asideDir   = "refused"
	logSuffix  = ".log"
)

var batchSuffix = map[ending]string{notLast: ".batch", finished: ".last", interrupted: ".cut"}

// folder is one drive's part of the spool. Its lock says that a live process
// is in charge of it.
type folder struct {
	fsys  disk.FS
	path  string
	lock  *flock.Flock
	usage *usage

	log            disk.File // the records that are in no batch yet
	logSeq, logged int       // its batch, and how many bytes of records it has
	logSize        int64
}

func createFolder(c *Config, h header) (*folder, error) {
	f := &folder{fsys: c.fsys, path: filepath.Join(c.SpoolDir, h.Session.ID+"."+token(8)), usage: usageOf(c.SpoolDir)}
	f.lock = flock.New(filepath.Join(f.path, lockFile))
	var content bytes.Buffer
	enc := json.NewEncoder(&content)
	enc.SetEscapeHTML(false)
	err := errors.Join(enc.Encode(h), disk.MakeDirs(f.fsys, f.path))
	if err == nil {
		err = f.lock.Lock()
	}
	if err == nil {
		// The header comes after the lock, so nobody takes the folder for a leftover.
		err = f.write(headerFile, content.Bytes())
	}
	if err != nil {
		f.remove()
		return nil, fmt.Errorf("the spool folder %s cannot be written: %w", c.SpoolDir, err)
	}
	return f, nil
}

func name(seq int, suffix string) string { return fmt.Sprintf("%08d%s", seq, suffix) }

func (f *folder) file(name string) string { return filepath.Join(f.path, name) }

func (f *folder) write(name string, content []byte) error {
	data := appendFrame(fileStart(), content)
	err := disk.Publish(f.fsys, f.file(name), disk.Bytes(data))
	if err == nil {
		f.usage.add(int64(len(data)))
	}
	return err
}

func (f *folder) delete(name string) {
	if info, err := os.Stat(f.file(name)); err == nil && f.fsys.RemoveAll(f.file(name)) == nil {
		f.usage.add(-info.Size())
	}
}

// syncLog makes pending, the records of batch seq, durable. The log's name also
// keeps the count of batches once the earlier ones are deleted.
func (f *folder) syncLog(seq int, pending []byte) error {
	if f.log == nil || f.logSeq != seq {
		if err := f.startLog(seq); err != nil {
			return err
		}
	}
	if len(pending) == f.logged {
		return nil
	}
	var data []byte
	if f.logSize == 0 {
		data = fileStart()
	}
	// After a failure the same place is written again, over any torn frame.
	data = appendFrame(data, pending[f.logged:])
	if _, err := f.log.WriteAt(data, f.logSize); err != nil {
		return err
	}
	if err := f.log.Sync(); err != nil {
		return err
	}
	f.logged, f.logSize = len(pending), f.logSize+int64(len(data))
	f.usage.add(int64(len(data)))
	return nil
}

func (f *folder) startLog(seq int) error {
	path := f.file(name(seq, logSuffix))
	f.delete(name(seq, logSuffix)) // left empty by an earlier try
	log, err := f.fsys.Create(path)
	if err != nil {
		return err
	}
	if err := f.fsys.SyncDir(f.path); err != nil {
		return errors.Join(err, log.Close())
	}
	if f.closeLog() {
		f.delete(name(f.logSeq, logSuffix))
	}
	f.log, f.logSeq = log, seq
	return nil
}

func (f *folder) closeLog() (wasOpen bool) {
	if f.log == nil {
		return false
	}
	_ = f.log.Close() // all that counts in it was synced
	f.log, f.logged, f.logSize = nil, 0, 0
	return true
}

// release leaves the drive for another process to send.
func (f *folder) release() {
	f.closeLog()
	_ = f.lock.Close() // closing the descriptor frees the lock in any case
}

// remove deletes a drive that is saved. The header goes first, so that a crash
// cannot leave what looks like a drive with batches missing. Whatever cannot be
// deleted is only sent again, or cleared later.
func (f *folder) remove() {
	size := sizeOf(f.path)
	headerGone := f.fsys.RemoveAll(f.file(headerFile)) == nil && f.fsys.SyncDir(f.path) == nil
	if f.release(); headerGone && f.fsys.RemoveAll(f.path) == nil {
		f.usage.add(-size)
	}
}

// setAside moves a drive that cannot be saved to where nobody sends it again.
func (f *folder) setAside(reason error) (path string, err error) {
	err = disk.Publish(f.fsys, f.file(reasonFile), disk.Bytes([]byte(reason.Error()+"\n")))
	f.release() // Windows moves no folder with an open file
	parent := filepath.Dir(f.path)
	if filepath.Base(parent) == asideDir {
		return f.path, err
	}
	path = filepath.Join(parent, asideDir, filepath.Base(f.path))
	if err = errors.Join(err, disk.MakeDirs(f.fsys, filepath.Dir(path))); err == nil {
		err = f.fsys.Rename(f.path, path)
	}
	return path, err
}

// usage is the size of a spool. The samplers of one process share it, and
// measure it anew now and then to see what other processes have done.
type usage struct {
	dir      string
	mu       sync.Mutex
	bytes    int64
	measured time.Time
}

var usages sync.Map

func usageOf(dir string) *usage {
	u, _ := usages.LoadOrStore(filepath.Clean(dir), &usage{dir: dir})
	return u.(*usage)
}

func (u *usage) add(n int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.bytes += n
}

func (u *usage) get() int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	if time.Since(u.measured) > 2*time.Second {
		u.bytes, u.measured = sizeOf(u.dir), time.Now()
	}
	return u.bytes
}

func sizeOf(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil // files come and go while this looks
	})
	return total
}
