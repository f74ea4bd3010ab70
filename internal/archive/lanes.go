package archive

import (
	"context"
	"errors"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/derive"
)

const (
	// shortJobBytes is how much a job may decode in the short lane. It is two and a
	// half hours of every standard channel at 60 Hz.
	shortJobBytes = 64 << 20
	// fileCostBytes is what a file counts for beside its content.
	fileCostBytes = 8 << 10
)

// errLongJob stops a job that has used up its allowance.
var errLongJob = errors.New("the job is too long for the short lane")

// lanes bounds how many jobs run at once, and so their memory, without letting long
// ones hold up the rest. Nobody knows how long a job is until its batches have been
// decoded. So each starts in the short lane, and one that proves long is stopped
// and waits for the long lane, which runs one at a time.
type lanes struct {
	// short and long hold a token for each job that is running in them.
	short chan struct{}
	long  chan struct{}
	// shortBytes is the allowance of a job in the short lane.
	shortBytes int
}

func newLanes(shortJobs int) *lanes {
	return &lanes{short: make(chan struct{}, shortJobs), long: make(chan struct{}, 1), shortBytes: shortJobBytes}
}

// run calls job once, or twice if it proves long.
func (l *lanes) run(ctx context.Context, job func(*allowance) error) error {
	err := runIn(ctx, l.short, func() error { return job(&allowance{ctx: ctx, limit: l.shortBytes}) })
	if !errors.Is(err, errLongJob) {
		return err
	}
	return runIn(ctx, l.long, func() error { return job(unlimited(ctx)) })
}

func runIn(ctx context.Context, lane chan struct{}, job func() error) error {
	select {
	case lane <- struct{}{}:
		defer func() { <-lane }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return job()
}

// allowance says when a job must stop.
type allowance struct {
	ctx context.Context
	// limit is how many bytes the job may decode, or 0 for any number.
	limit int
	spent int
}

func unlimited(ctx context.Context) *allowance {
	return &allowance{ctx: ctx}
}

// check returns an error if the job may not read another batch.
func (w *allowance) check() error {
	if w.limit > 0 && w.spent > w.limit {
		return errLongJob
	}
	return w.ctx.Err()
}

func (w *allowance) spend(batch *tacho.Batch) {
	w.spent += fileCostBytes + derive.BatchSize(batch)
}
