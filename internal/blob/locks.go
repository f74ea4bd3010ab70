package blob

import (
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/gofrs/flock"
)

// lockFiles is how many files a set of locks has. Every process that shares a
// folder must map a key to the same file, so this and the hash cannot change.
const lockFiles = 256

// locks maps any number of keys onto a fixed set of lock files, so that no file
// has to be deleted. The system frees the locks of a process that dies.
type locks struct {
	// prefix is the path of each file, without its number.
	prefix string
	// gates has a mutex in front of each file, so that goroutines can wait for
	// it without a thread each.
	gates [lockFiles]sync.Mutex
}

func (l *locks) lock(key string) (unlock func(), err error) {
	number := crc32.ChecksumIEEE([]byte(key)) % lockFiles
	gate := &l.gates[number]
	gate.Lock()

	file := flock.New(fmt.Sprintf("%s%02x", l.prefix, number))
	if err := file.Lock(); err != nil {
		gate.Unlock()
		return nil, fmt.Errorf("locking %s: %w", key, err)
	}
	return func() {
		_ = file.Close() // Closing the descriptor frees the lock in any case.
		gate.Unlock()
	}, nil
}
