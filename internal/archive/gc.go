package archive

import (
	"runtime/debug"
	"sync"
)

// longDriveBatches is three hours at 60 Hz. Deriving a drive of that length or
// more runs the garbage collector sooner.
const longDriveBatches = 216

// eagerGCPercent is the collector's setting meanwhile. Go's default is 100.
const eagerGCPercent = 30

// eagerGC is shared by all archives, because the setting is the whole process's.
var eagerGC struct {
	mu sync.Mutex
	// users counts the long drives that are being derived.
	users int
	// previousPercent is the setting to go back to when there are none.
	previousPercent int
}

// collectGarbageSooner lasts until restore is called. Go lets a heap double
// before it collects, and a long drive's heap does so at once. That heap is
// nearly all numbers, so collecting it more often costs little.
func collectGarbageSooner() (restore func()) {
	eagerGC.mu.Lock()
	defer eagerGC.mu.Unlock()
	eagerGC.users++
	if eagerGC.users == 1 {
		previous := debug.SetGCPercent(eagerGCPercent)
		eagerGC.previousPercent = previous
		if previous >= 0 && previous < eagerGCPercent {
			debug.SetGCPercent(previous) // The operator has asked for sooner still.
		}
	}
	return restoreGC
}

func restoreGC() {
	eagerGC.mu.Lock()
	defer eagerGC.mu.Unlock()
	eagerGC.users--
	if eagerGC.users == 0 {
		debug.SetGCPercent(eagerGC.previousPercent)
	}
}
