package ingest

import (
	"runtime/debug"
	"sync"
)

// longDrive is the count of batches from which deriving is lean: three hours at 60 Hz.
const longDrive = 216

var lean struct {
	sync.Mutex
	users, before int
}

// beLean makes the garbage collector run sooner, until done is called. Go lets a
// heap double, which a long drive's does at once. That heap is nearly all numbers,
// so collecting it more often costs little.
func beLean() (done func()) {
	lean.Lock()
	defer lean.Unlock()
	if lean.users++; lean.users == 1 {
		if lean.before = debug.SetGCPercent(30); lean.before >= 0 && lean.before < 30 {
			debug.SetGCPercent(lean.before)
		}
	}
	return func() {
		lean.Lock()
		defer lean.Unlock()
		if lean.users--; lean.users == 0 {
			debug.SetGCPercent(lean.before)
		}
	}
}
