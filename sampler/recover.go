package sampler

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file makes an outbox again from a folder that another process left.

// abandonedAfter is how long a folder with no header must be untouched before it
// is certain that no process is still making it.
const abandonedAfter = time.Hour

// adopt locks a drive's folder and returns its outbox. It returns nil and no
// error if a live process has the folder, or if it holds no drive.
func adopt(c *Config, path string) (*outbox, error) {
	f := newFolder(c, path)
	if _, err := os.Stat(f.pathOf(headerFile)); errors.Is(err, fs.ErrNotExist) {
		f.removeIfAbandoned()
		return nil, nil
	}
	locked, err := f.lock.TryLock()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // its owner has just finished
	}
	if !locked {
		return nil, err
	}
	box, err := f.recoverDrive()
	if box == nil {
		f.release()
	}
	return box, err
}

// removeIfAbandoned deletes a folder with no header if it is what a crash left of
// one that was being made or removed: it has a drive's name and a lock, and is old.
func (f *folder) removeIfAbandoned() {
	if !driveFolderName.MatchString(filepath.Base(f.path)) {
		return
	}
	if _, err := os.Stat(f.pathOf(lockFile)); err != nil {
		return
	}
	info, err := os.Stat(f.path)
	if err != nil || time.Since(info.ModTime()) <= abandonedAfter {
		return
	}
	_ = f.fsys.RemoveAll(f.path) // the next start tries again
}

// recoverDrive reads a locked folder, and ends its drive if a crash cut it off. It
// returns nil and no error if there is no drive to send.
func (f *folder) recoverDrive() (*outbox, error) {
	content, err := readSpoolFile(f.pathOf(headerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // its owner finished just before the lock was taken
	}
	if err != nil {
		return nil, err
	}
	var h header
	if err := json.Unmarshal(content, &h); err != nil {
		return nil, err
	}
	box, err := f.listBatches(h)
	if err != nil {
		return nil, err
	}
	if box.end != notLast {
		return box, nil
	}

	logPath := f.pathOf(fileName(box.staged, logSuffix))
	records, err := readLog(logPath)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 && box.staged == 0 {
		f.remove() // nothing was ever recorded
		return nil, nil
	}
	if err := stageInterrupted(box, h, records); err != nil {
		return nil, fmt.Errorf("%s: %w", logPath, err)
	}
	return box, nil
}

// listBatches returns an outbox in which the batches on disk are ready. No other
// goroutine has that outbox yet, so it needs no lock.
func (f *folder) listBatches(h header) (*outbox, error) {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return nil, err
	}
	box := newOutbox(h, f)
	var batches []int
	newestLog := 0
	for _, entry := range entries { // in order of name, and so of number
		suffix := filepath.Ext(entry.Name())
		seq, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), suffix))
		if err != nil {
			continue // it is neither a batch nor a log
		}
		if suffix == logSuffix {
			newestLog = max(newestLog, seq)
		}
		if end := slices.Index(batchSuffixes[:], suffix); end >= 0 {
			batches = append(batches, seq)
			box.staged = seq + 1
			box.end = ending(end)
		}
	}

	// If every batch was pruned, the log's number says how many there were.
	box.staged = max(box.staged, newestLog)
	box.spooled = box.staged
	box.ready = box.staged
	box.first = box.staged
	if len(batches) > 0 {
		box.first = slices.Min(batches)
	}
	return box, nil
}

// readLog returns a log's records, up to any frame that a crash tore. A log that
// does not exist has none.
func readLog(path string) ([]byte, error) {
	file, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	records, _, err := parseFrames(file)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return records, nil
}

// stageInterrupted makes a log's records the last batch of a drive that was cut off.
func stageInterrupted(box *outbox, h header, records []byte) error {
	batcher, err := newBatcher(h, box.staged, box.stage)
	if err != nil {
		return err
	}
	if err := batcher.add(records); err != nil {
		return err
	}
	batcher.cut(interrupted)
	// If this fails, the batch is sent from memory. The log stays, and the same
	// batch is made from it next time.
	_ = box.persist(nil, false)
	return nil
}
