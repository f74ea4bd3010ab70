package ingest

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel runs jobs on every core. A panic in one comes to the caller.
func inParallel(jobs []func()) {
	var next atomic.Int64
	var failure atomic.Pointer[any]
	var working sync.WaitGroup
	work := func() {
		defer func() {
			if p := recover(); p != nil {
				failure.Store(&p)
			}
		}()
		for i := next.Add(1) - 1; i < int64(len(jobs)); i = next.Add(1) - 1 {
			jobs[i]()
		}
	}
	for range min(runtime.GOMAXPROCS(0), len(jobs)) - 1 {
		working.Go(work)
	}
	work()
	if working.Wait(); failure.Load() != nil {
		panic(*failure.Load())
	}
}
