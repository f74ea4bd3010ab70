package logfile

// This file sends a checked file through a sampler, for the command and the API alike.

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

// SendOptions says how a file is played.
type SendOptions struct {
	// Tags are the drive's result tags.
	Tags []string
	// Speed is in times real time, or 0 for as fast as possible.
	Speed float64
	// Timeout is how long nothing may move before the sending is given up.
	Timeout time.Duration
	// Progress, if set, is told how many rows are done.
	Progress func(rows int)
}

// playback plays one checked file into a sampler.
type playback struct {
	SendOptions
	sampler *sampler.Sampler
	drive   *Drive
	// noSpool says that the sampler keeps the drive in memory, and so never gives it up by itself.
	noSpool bool
	// pacing says that the playback waits for a row's time, which is no stall.
	pacing atomic.Bool
}

// Send plays the file through a sampler, and waits until it is saved. The
// configuration has the drive's Channels, and what Session returned.
func (d *Drive) Send(ctx context.Context, config sampler.Config, o SendOptions) sampler.Result {
	s, err := sampler.Start(config)
	if err != nil {
		return sampler.Result{Err: err}
	}
	p := &playback{SendOptions: o, sampler: s, drive: d, noSpool: config.NoSpool}

	ctx, giveUp := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer giveUp()
	watching.Go(func() {
		p.watchUntilStalled(ctx)
		giveUp()
	})
	// Interrupting the sampler also frees a Record that is waiting for room.
	stopInterrupt := context.AfterFunc(ctx, s.Interrupt)
	defer stopInterrupt()

	if err := p.play(ctx); err != nil {
		return p.interrupt(ctx, err)
	}
	return s.Wait(ctx)
}

// play records the tags and every row.
func (p *playback) play(ctx context.Context) error {
	for _, tag := range p.Tags {
		if err := p.sampler.Tag(tag); err != nil {
			return err
		}
	}

	began := time.Now()
	return p.drive.Play(ctx, p.sampler, func(t tacho.Micros) { p.pace(ctx, began, t) })
}

// maxPaceSeconds keeps the wait at a tiny --speed within a time.Duration.
const maxPaceSeconds = 1e9

// pace waits until a row with the session time t is due.
func (p *playback) pace(ctx context.Context, began time.Time, t tacho.Micros) {
	if p.Speed == 0 {
		return
	}
	seconds := t.Seconds()/p.Speed - time.Since(began).Seconds()
	if seconds <= 0 {
		return
	}
	wait := time.Duration(min(seconds, maxPaceSeconds) * float64(time.Second))
	p.pacing.Store(true)
	defer p.pacing.Store(false)
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
}

// interrupt saves what was recorded before play failed, and says how far it came.
func (p *playback) interrupt(ctx context.Context, cause error) sampler.Result {
	p.sampler.Interrupt()
	result := p.sampler.Wait(ctx)
	if errors.Is(cause, sampler.ErrEnded) || errors.Is(cause, context.Canceled) {
		cause = errors.New("stopped")
	}
	err := fmt.Errorf("%w after %d of %d rows, so the session is interrupted until the file is sent again",
		cause, p.sampler.Status().Samples, p.drive.Rows)
	if result.Err != nil {
		err = fmt.Errorf("%w; %w", err, result.Err)
	}
	result.Err = err
	return result
}

const progressInterval = 50 * time.Millisecond

// watchUntilStalled reports the progress. It returns when ctx ends, or when nothing has
// moved for the timeout.
func (p *playback) watchUntilStalled(ctx context.Context) {
	var last sampler.Status
	lastMoved := time.Now()
	for time.Since(lastMoved) < p.Timeout {
		select {
		case <-ctx.Done():
			return
		case <-time.After(progressInterval):
		}
		status := p.sampler.Status()
		if p.noSpool && errors.Is(status.Err, sampler.ErrDenied) {
			return // Waiting will not mend a denial.
		}
		status.Err = nil // Another error is no progress.
		if status != last || p.pacing.Load() {
			last = status
			lastMoved = time.Now()
		}
		// A row counts for half when it is read, and for the rest when the broker has it.
		published := status.Samples * status.Published / max(status.Batches, 1)
		if p.Progress != nil {
			p.Progress((status.Samples + published) / 2)
		}
	}
}
