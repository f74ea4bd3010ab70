package sampler

import (
	"io/fs"
	"path/filepath"
	"sync"
	"time"
)

// remeasureEvery is how long a spool's size is trusted before its files are listed again.
const remeasureEvery = 2 * time.Second

// usage is the size of a spool. The samplers of one process share it and add
// what they write, and it is measured anew now and then to see what other
// processes have done.
type usage struct {
	dir string

	// mu guards the fields below.
	mu         sync.Mutex
	bytes      int64     // the last measurement, with this process's changes since
	measuredAt time.Time // zero until the first measurement
}

// usages maps the path of each spool that this process has used to its *usage.
var usages sync.Map

func usageOf(dir string) *usage {
	shared, _ := usages.LoadOrStore(filepath.Clean(dir), &usage{dir: dir})
	return shared.(*usage)
}

// add counts bytes that were written, or deleted if n is negative.
func (u *usage) add(n int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.bytes += n
}

// total returns the spool's size in bytes.
func (u *usage) total() int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	if time.Since(u.measuredAt) > remeasureEvery {
		u.bytes = dirSize(u.dir)
		u.measuredAt = time.Now()
	}
	return u.bytes
}

// dirSize adds up the files under dir. It skips any that it cannot read, since
// files come and go while it looks.
func dirSize(dir string) int64 {
	var total int64
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
		return nil
	})
	return total
}
