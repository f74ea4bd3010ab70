package sampler

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/gofrs/flock"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// The spool has a folder for each drive, which docs/formats.md describes.
const (
	headerFile = "header"
	lockFile   = "lock"
	reasonFile = "reason.txt" // why a drive was set aside
	refusedDir = "refused"    // the folder, in the spool, of the drives that were set aside
	logSuffix  = ".log"

	folderSuffixLength = 8
)

// batchSuffixes gives the suffix of a batch's file, which says how it ends the drive.
var batchSuffixes = [...]string{notLast: ".batch", finished: ".last", interrupted: ".cut"}

// driveFolderName matches a session's id and a random suffix. The sampler touches
// nothing else, which keeps a spool that is also someone's own folder from harm.
var driveFolderName = regexp.MustCompile(`^[a-z0-9_-]+\.[a-z2-7]{8}$`)

// fileName returns the name of the file for batch seq. Names sort as the numbers do.
func fileName(seq int, suffix string) string { return fmt.Sprintf("%08d%s", seq, suffix) }

// folder is one drive's part of the spool.
type folder struct {
	// These never change, so the delivery may read and delete batches at any time.
	fsys  disk.FS
	path  string
	lock  *flock.Flock // held while a live process is in charge of the drive
	usage *usage       // the size of the whole spool

	// The log holds the records that are in no batch yet. The writer owns these
	// fields until it returns, and then the goroutine that closes the folder does.
	log         disk.File // nil until the first sync
	logSeq      int       // the batch that its records belong to
	loggedBytes int       // how many bytes of that batch's records are synced
	logSize     int64     // the size of the synced part of the file, with its framing
}

// newFolder returns the folder at path, without touching the disk.
func newFolder(c *Config, path string) *folder {
	return &folder{
		fsys:  c.fsys,
		path:  path,
		lock:  flock.New(filepath.Join(path, lockFile)),
		usage: usageOf(c.SpoolDir),
	}
}

// createFolder makes and locks the folder of a new drive.
func createFolder(c *Config, h header) (*folder, error) {
	name := h.Session.ID + "." + randomName(folderSuffixLength)
	f := newFolder(c, filepath.Join(c.SpoolDir, name))
	if err := f.create(h); err != nil {
		f.remove()
		return nil, unwritableSpool(c.SpoolDir, err)
	}
	return f, nil
}

func (f *folder) create(h header) error {
	content, err := marshalUnescaped(h)
	if err != nil {
		return err
	}
	if err := disk.MakeDirs(f.fsys, f.path); err != nil {
		return err
	}
	if err := f.lock.Lock(); err != nil {
		return err
	}
	// The header comes after the lock, so that nobody takes the folder for a leftover.
	return f.writeFile(headerFile, content)
}

// CheckSpool returns the error that Start would for a spool that cannot be
// written, so that a program can fail at its launch and not at its first drive.
func CheckSpool(c Config) error {
	if err := c.fillDefaults(); err != nil {
		return err
	}
	if c.NoSpool {
		return nil
	}
	if err := disk.MakeDirs(c.fsys, c.SpoolDir); err != nil {
		return unwritableSpool(c.SpoolDir, err)
	}
	draft, err := disk.WriteDraft(c.fsys, c.SpoolDir, disk.Bytes(fileStart()))
	if err != nil {
		return unwritableSpool(c.SpoolDir, err)
	}
	draft.Discard()
	return nil
}

func unwritableSpool(dir string, cause error) error {
	return fmt.Errorf("the spool folder %s cannot be written: %w", dir, cause)
}

// pathOf returns the path of one of the folder's files.
func (f *folder) pathOf(name string) string { return filepath.Join(f.path, name) }

// writeFile durably publishes a file of one frame.
func (f *folder) writeFile(name string, content []byte) error {
	data := appendFrame(fileStart(), content)
	if err := disk.Publish(f.fsys, f.pathOf(name), disk.Bytes(data)); err != nil {
		return err
	}
	f.usage.add(int64(len(data)))
	return nil
}

// deleteFile deletes a file if it can. One that stays goes with the folder.
func (f *folder) deleteFile(name string) {
	path := f.pathOf(name)
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	if err := f.fsys.RemoveAll(path); err != nil {
		return
	}
	f.usage.add(-info.Size())
}

// syncLog makes pending, the records of batch seq, durable. It appends those that
// are new since the last call as one frame. The log's name also keeps the count of
// batches once the earlier ones are pruned.
func (f *folder) syncLog(seq int, pending []byte) error {
	if f.log == nil || f.logSeq != seq {
		if err := f.startLog(seq); err != nil {
			return err
		}
	}
	if len(pending) == f.loggedBytes {
		return nil
	}
	var data []byte
	if f.logSize == 0 {
		data = fileStart()
	}
	data = appendFrame(data, pending[f.loggedBytes:])

	// After a failure the same place is written again, over any torn frame.
	if _, err := f.log.WriteAt(data, f.logSize); err != nil {
		return err
	}
	if err := f.log.Sync(); err != nil {
		return err
	}
	f.loggedBytes = len(pending)
	f.logSize += int64(len(data))
	f.usage.add(int64(len(data)))
	return nil
}

// startLog creates the log of batch seq. It deletes the previous log only when the
// new one's name is durable.
func (f *folder) startLog(seq int) error {
	name := fileName(seq, logSuffix)
	f.deleteFile(name) // an earlier try may have left it empty
	log, err := f.fsys.Create(f.pathOf(name))
	if err != nil {
		return err
	}
	if err := f.fsys.SyncDir(f.path); err != nil {
		return errors.Join(err, log.Close())
	}
	if f.log != nil {
		f.closeLog()
		f.deleteFile(fileName(f.logSeq, logSuffix))
	}
	f.log = log
	f.logSeq = seq
	return nil
}

func (f *folder) closeLog() {
	if f.log == nil {
		return
	}
	_ = f.log.Close() // all that counts in it was synced
	f.log = nil
	f.loggedBytes = 0
	f.logSize = 0
}

// release leaves the drive for another process to send.
func (f *folder) release() {
	f.closeLog()
	_ = f.lock.Close() // closing the descriptor frees the lock in any case
}

// remove deletes a drive that is saved. It reports no error, because whatever
// cannot be deleted is only sent again, or cleared later.
func (f *folder) remove() {
	size := dirSize(f.path)
	// The header goes first, so that a crash cannot leave what looks like a drive
	// with batches missing.
	err := f.removeHeader()
	f.release()
	if err != nil {
		return
	}
	if err := f.fsys.RemoveAll(f.path); err != nil {
		return
	}
	f.usage.add(-size)
}

func (f *folder) removeHeader() error {
	if err := f.fsys.RemoveAll(f.pathOf(headerFile)); err != nil {
		return err
	}
	return f.fsys.SyncDir(f.path)
}

// setAside moves a drive that cannot be saved to where nobody sends it again, and
// returns its new path.
func (f *folder) setAside(reason error) (string, error) {
	text := []byte(reason.Error() + "\n")
	err := disk.Publish(f.fsys, f.pathOf(reasonFile), disk.Bytes(text))
	f.release() // Windows moves no folder with an open file
	if err != nil {
		return "", err
	}

	parent := filepath.Dir(f.path)
	if filepath.Base(parent) == refusedDir {
		return f.path, nil // it was sent from there by Resend, and refused again
	}
	refused := filepath.Join(parent, refusedDir)
	if err := disk.MakeDirs(f.fsys, refused); err != nil {
		return "", err
	}
	path := filepath.Join(refused, filepath.Base(f.path))
	if err := f.fsys.Rename(f.path, path); err != nil {
		return "", err
	}
	return path, nil
}
