package sampler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
)

// Resume sends the drives that earlier runs left in the spool, and returns a
// result for each when all are saved or refused, or when ctx ends. Start does
// the same in the background. A drive that a crash cut off ends as interrupted.
func Resume(ctx context.Context, c Config) ([]Result, error) {
	if err := c.fillDefaults(); err != nil {
		return nil, err
	}
	l, err := dial(&c)
	if err != nil {
		return nil, err
	}
	defer l.conn.Close()
	return resume(ctx, &c, l, func() {})
}

// CheckSpool returns the error that Start would for a spool that cannot be
// written, so that a program can fail at its launch and not at its first drive.
func CheckSpool(c Config) error {
	if err := c.fillDefaults(); err != nil || c.NoSpool {
		return err
	}
	err := disk.MakeDirs(c.fsys, c.SpoolDir)
	if err == nil {
		var draft disk.Draft
		if draft, err = disk.WriteDraft(c.fsys, c.SpoolDir, disk.Bytes(fileStart())); err == nil {
			draft.Discard()
			return nil
		}
	}
	return fmt.Errorf("the spool folder %s cannot be written: %w", c.SpoolDir, err)
}

// Resend sends a drive that was set aside, from the folder that its Result
// named, under the id in c.Session.ID or else its own.
func Resend(ctx context.Context, c Config, folder string) Result {
	d, err := func() (*delivery, error) {
		if c.Session.ID != "" {
			if err := tacho.CheckID(c.Session.ID); err != nil {
				return nil, fmt.Errorf("the id %w", err)
			}
		}
		if err := c.fillDefaults(); err != nil {
			return nil, err
		}
		box, err := adopt(&c, filepath.Clean(folder))
		if err != nil {
			return nil, err
		} else if box == nil {
			return nil, fmt.Errorf("%s holds no drive, or a sampler is using it", folder)
		}
		l, err := dial(&c)
		if err != nil {
			box.folder.release()
			return nil, err
		}
		return newDelivery(l, box, &c), nil
	}()
	if err != nil {
		return Result{ID: c.Session.ID, Err: err}
	}
	defer d.link.conn.Close()
	d.leftover, d.rename, d.dropFork = true, c.Session.ID, c.DropFork
	return d.settle(d.run(ctx))
}

// resume calls sent once the broker has had all the leftovers.
func resume(ctx context.Context, c *Config, l *link, sent func()) ([]Result, error) {
	entries, err := os.ReadDir(c.SpoolDir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	var deliveries []*delivery
	var failed []Result
	for _, entry := range entries {
		if !entry.IsDir() || !folderName.MatchString(entry.Name()) {
			continue
		}
		if box, err := adopt(c, filepath.Join(c.SpoolDir, entry.Name())); err != nil {
			id, _, _ := strings.Cut(entry.Name(), ".")
			failed = append(failed, Result{ID: id, Err: err})
		} else if box != nil {
			deliveries = append(deliveries, newDelivery(l, box, c))
		}
	}
	results := make([]Result, len(deliveries))
	var running sync.WaitGroup
	for i, d := range deliveries {
		d.leftover = true
		running.Go(func() { results[i] = d.settle(d.run(ctx)) })
	}
	for _, d := range deliveries {
		<-d.sent
	}
	sent()
	running.Wait()
	return append(results, failed...), err
}

// folderName keeps a spool that is also someone's own folder from harm.
var folderName = regexp.MustCompile(`^[a-z0-9_-]+\.[a-z2-7]{8}$`)

// adopt takes charge of a drive's folder. It returns nil if a live process has
// it, or if it holds no drive.
func adopt(c *Config, path string) (*outbox, error) {
	f := &folder{fsys: c.fsys, path: path, lock: flock.New(filepath.Join(path, lockFile)), usage: usageOf(c.SpoolDir)}
	if _, err := os.Stat(f.file(headerFile)); errors.Is(err, fs.ErrNotExist) {
		f.clearRemains()
		return nil, nil
	}
	if locked, err := f.lock.TryLock(); !locked {
		if errors.Is(err, fs.ErrNotExist) {
			err = nil // its owner has just finished
		}
		return nil, err
	}
	box, err := f.recover()
	if box == nil {
		f.release()
	}
	return box, err
}

// clearRemains deletes what a crash left of a folder that was being made or
// removed: one with a lock and no header, untouched for an hour.
func (f *folder) clearRemains() {
	_, lockErr := os.Stat(f.file(lockFile))
	if info, err := os.Stat(f.path); err == nil && lockErr == nil && time.Since(info.ModTime()) > time.Hour && folderName.MatchString(filepath.Base(f.path)) {
		_ = f.fsys.RemoveAll(f.path) // the next start tries again
	}
}

// recover reads a locked folder, and ends its drive if a crash cut it off.
func (f *folder) recover() (*outbox, error) {
	content, err := readFile(f.file(headerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var h header
	if err == nil {
		err = json.Unmarshal(content, &h)
	}
	entries, listErr := os.ReadDir(f.path)
	if err = errors.Join(err, listErr); err != nil {
		return nil, err
	}
	box, logSeq := newOutbox(h, f), 0
	var batches []int
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		seq, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), suffix))
		if err != nil {
			continue
		} else if suffix == logSuffix {
			logSeq = max(logSeq, seq)
		}
		for end, s := range batchSuffix {
			if s == suffix {
				batches, box.staged, box.end = append(batches, seq), seq+1, end
			}
		}
	}
	box.staged = max(box.staged, logSeq)
	box.first, box.spooled, box.ready = slices.Min(append(batches, box.staged)), box.staged, box.staged
	if box.end != notLast {
		return box, nil
	}
	return f.interrupt(h, box)
}

// interrupt makes the log's records the drive's last batch.
func (f *folder) interrupt(h header, box *outbox) (*outbox, error) {
	path := f.file(name(box.staged, logSuffix))
	log, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	records, _, err := parseFrames(log)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	if len(records) == 0 && box.staged == 0 {
		f.remove() // nothing was ever recorded
		return nil, nil
	}
	b, err := newBatcher(h, box.staged, box.stage)
	if err == nil {
		err = b.add(records)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	b.cut(interrupted)
	// A failure leaves the log, from which the same batch is made next time.
	_ = box.persist(nil, false)
	return box, nil
}
