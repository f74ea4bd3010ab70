package derive

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// minParallelBytes is the size of the smallest batch that is worth more than one core.
const minParallelBytes = 64 << 10

func inTurn(jobs []func()) {
	for _, job := range jobs {
		job()
	}
}

// inParallel runs jobs on every core. A panic in a job is raised again in the
// caller, which may recover from it.
func inParallel(jobs []func()) {
	var taken atomic.Int64
	var panicked atomic.Pointer[any]
	work := func() {
		defer func() {
			if value := recover(); value != nil {
				panicked.Store(&value)
			}
		}()
		for {
			next := int(taken.Add(1)) - 1
			if next >= len(jobs) {
				return
			}
			jobs[next]()
		}
	}

	// The caller is one of the workers.
	workers := min(runtime.GOMAXPROCS(0), len(jobs))
	var others sync.WaitGroup
	for range workers - 1 {
		others.Go(work)
	}
	work()
	others.Wait()

	if value := panicked.Load(); value != nil {
		panic(*value)
	}
}
