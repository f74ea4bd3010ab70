package store

import (
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/gofrs/flock"
)

// locks maps any number of keys onto a fixed set of lock files, so that none
// has to be deleted. The system frees the locks of a process that dies.
type locks struct {
	prefix string
	// A mutex in front of each file lets goroutines wait without a thread each.
	stripes [256]sync.Mutex
}

func (l *locks) lock(key string) (unlock func(), err error) {
	i := uint8(crc32.ChecksumIEEE([]byte(key)))
	l.stripes[i].Lock()
	file := flock.New(fmt.Sprintf("%s%02x", l.prefix, i))
	if err := file.Lock(); err != nil {
		l.stripes[i].Unlock()
		return nil, fmt.Errorf("locking %s: %w", key, err)
	}
	return func() {
		_ = file.Close() // closing the descriptor frees the lock in any case
		l.stripes[i].Unlock()
	}, nil
}
