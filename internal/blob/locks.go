package blob

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tacho-telemetry/tacho/internal/keyed"
)

// lockFiles is how many files a set of locks has. Every process that shares a
// folder must map a key to the same file, so this and the hash cannot change.
const lockFiles = 256

const (
	// lockPatience is how long another process is waited for. It may be frozen,
	// and then it would hold its lock for ever.
	lockPatience = time.Second
	// lockPollInterval is how often a file is tried meanwhile.
	lockPollInterval = 2 * time.Millisecond
)

// locks gives each key to one goroutine of this process at a time, and keeps
// other processes away from it too, as far as it can without a long wait.
//
// Between processes, any number of keys map onto a fixed set of lock files, so
// that no file has to be deleted. The system frees the locks of a process that dies.
type locks struct {
	// prefix is the path of each file, without its number.
	prefix string
	// gaveUp hears of a file that could not be locked, once until it can be again.
	gaveUp func(file string, reason error)

	keys  keyed.Mutex
	files [lockFiles]lockFile
}

// lockFile is shared by all the keys that this process holds in it.
type lockFile struct {
	mu sync.Mutex
	// lock is the open file while holders is above 0.
	lock    *flock.Flock
	holders int
	// stuck says that the last try failed, so the next one does not wait.
	stuck bool
}

var errHeldElsewhere = errors.New("another process holds it, and is slow or frozen")

// lock fails only if ctx ends.
func (l *locks) lock(ctx context.Context, key string) (unlock func(), err error) {
	unlockKey, err := l.keys.Lock(ctx, key)
	if err != nil {
		return nil, err
	}
	release, locked := l.lockFile(key)
	if !locked {
		return unlockKey, nil
	}
	return func() {
		release()
		unlockKey()
	}, nil
}

// lockFile keeps other processes away from a key, and reports whether it could.
func (l *locks) lockFile(key string) (release func(), locked bool) {
	number := crc32.ChecksumIEEE([]byte(key)) % lockFiles
	file := &l.files[number]
	return file.release, file.acquire(fmt.Sprintf("%s%02x", l.prefix, number), l.gaveUp)
}

func (f *lockFile) acquire(path string, gaveUp func(file string, reason error)) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.holders > 0 {
		f.holders++
		return true
	}

	patience := lockPatience
	if f.stuck {
		patience = 0
	}
	lock := flock.New(path)
	if err := lockWithin(lock, patience); err != nil {
		if !f.stuck {
			gaveUp(path, err)
		}
		f.stuck = true
		return false
	}
	f.stuck = false
	f.lock = lock
	f.holders = 1
	return true
}

func lockWithin(lock *flock.Flock, patience time.Duration) error {
	deadline := time.Now().Add(patience)
	for {
		locked, err := lock.TryLock()
		if locked || err != nil {
			return err
		}
		if !time.Now().Before(deadline) {
			return errHeldElsewhere
		}
		time.Sleep(lockPollInterval)
	}
}

func (f *lockFile) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.holders--
	if f.holders == 0 {
		_ = f.lock.Close() // Closing the descriptor frees the lock in any case.
		f.lock = nil
	}
}
