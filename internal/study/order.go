package study

import (
	"context"
	"iter"
	"runtime"
	"sync"
)

// InOrder yields the result of some work for each id, in their order. It works ahead on
// every core, but holds only a few results, so memory does not grow with the ids. The
// work has stopped when the loop ends. If ctx ends first, the last error is its own.
func InOrder[Result any](
	ctx context.Context, ids []string, work func(ctx context.Context, id string) (Result, error),
) iter.Seq2[Outcome[Result], error] {
	return func(yield func(Outcome[Result], error) bool) {
		ctx, stop := context.WithCancel(ctx)
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()

		ahead := min(2*runtime.GOMAXPROCS(0), maxAhead)
		var started []chan Outcome[Result]
		for next := 0; next < len(ids) || len(started) > 0; started = started[1:] {
			for ; next < len(ids) && len(started) < ahead; next++ {
				id := ids[next]
				done := make(chan Outcome[Result], 1)
				started = append(started, done)
				running.Go(func() {
					result, err := work(ctx, id)
					done <- Outcome[Result]{ID: id, Result: result, Err: err}
				})
			}
			outcome := <-started[0]
			stopped := ctx.Err()
			if !yield(outcome, stopped) || stopped != nil {
				return
			}
		}
	}
}

// maxAhead bounds the drives that one request has in memory.
const maxAhead = 16

// Outcome is what the work gave for one session.
type Outcome[Result any] struct {
	ID     string
	Result Result
	// Err says why that session has no result. The others may still have theirs.
	Err error
}
