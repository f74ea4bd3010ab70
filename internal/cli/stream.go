package cli

// This file sends drives through a sampler, from a file or from the spool, and reports what became of them.

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

// playback plays one checked file into a sampler.
type playback struct {
	sampler *sampler.Sampler
	drive   *logfile.Drive
	speed   float64 // times real time, or 0 for as fast as possible
	// pacing says that the playback waits for a row's time, which is no stall.
	pacing atomic.Bool
}

// stream plays a checked file through a sampler, and waits until it is saved.
func (c *sendCommand) stream(e *env, config sampler.Config, drive *logfile.Drive) sampler.Result {
	s, err := sampler.Start(config)
	if err != nil {
		return sampler.Result{Err: err}
	}
	p := &playback{sampler: s, drive: drive, speed: c.Speed}

	ctx, giveUp := context.WithCancel(e.ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer giveUp()
	bar := e.progress("sending "+config.Session.ID, int64(drive.Rows))
	watching.Go(func() {
		defer bar.Close()
		p.watchUntilStalled(ctx, bar, c.Timeout)
		giveUp()
	})
	// Interrupting the sampler also frees a Record that is waiting for room.
	stopInterrupt := context.AfterFunc(ctx, s.Interrupt)
	defer stopInterrupt()

	if err := p.play(ctx, c.Tag); err != nil {
		return p.interrupt(ctx, err)
	}
	return s.Wait(ctx)
}

// play records the tags and every row.
func (p *playback) play(ctx context.Context, tags []string) error {
	for _, tag := range tags {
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
	if p.speed == 0 {
		return
	}
	seconds := t.Seconds()/p.speed - time.Since(began).Seconds()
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

// watchUntilStalled moves the bar. It returns when ctx ends, or when nothing has
// moved for the timeout.
func (p *playback) watchUntilStalled(ctx context.Context, bar *progressbar.ProgressBar, timeout time.Duration) {
	var last sampler.Status
	lastMoved := time.Now()
	for time.Since(lastMoved) < timeout {
		select {
		case <-ctx.Done():
			return
		case <-time.After(progressInterval):
		}
		status := p.sampler.Status()
		status.Err = nil // Another error is no progress.
		if status != last || p.pacing.Load() {
			last = status
			lastMoved = time.Now()
		}
		// A row counts for half when it is read, and for the rest when the broker has it.
		published := status.Samples * status.Published / max(status.Batches, 1)
		_ = bar.Set((status.Samples + published) / 2)
	}
}

// resume sends what earlier runs left in the spool.
func (c *sendCommand) resume(e *env, config sampler.Config) error {
	ctx, cancel := context.WithTimeout(e.ctx, c.Timeout)
	defer cancel()
	results, err := sampler.Resume(ctx, config)
	if err == nil && len(results) == 0 {
		e.note("the spool has nothing to send")
	}
	reporter := &resultReporter{e: e}
	for _, result := range results {
		reporter.report(result, maybeAFork)
	}
	if err != nil {
		return err
	}
	return reporter.err()
}

// resend sends the folder of a drive that was set aside.
func (c *sendCommand) resend(e *env, folder string, config sampler.Config) error {
	ctx, cancel := context.WithTimeout(e.ctx, c.Timeout)
	defer cancel()
	result := sampler.Resend(ctx, config, folder)
	if c.NoFork {
		return reportResult(e, result, notAFork)
	}
	return reportResult(e, result, maybeAFork)
}

// forkStatus is what the command knows of whether a drive was sent as a fork. A
// file or a game's packets never make one, and a drive from the spool may be one.
type forkStatus int

const (
	notAFork forkStatus = iota
	maybeAFork
)

// reportResult prints the id of a drive that is saved. For any other, it returns
// an error that says what to do.
func reportResult(e *env, r sampler.Result, fork forkStatus) error {
	switch {
	case r.Err == nil:
		if r.Status != tacho.Complete {
			e.note("%s was cut off, and is saved as %s", r.ID, r.Status)
		}
		_, err := fmt.Fprintln(e.stdout, r.ID)
		return err
	case errors.Is(r.Err, sampler.ErrPending):
		return fmt.Errorf("gave up on %s: %w; tacho send --resume sends it", r.ID, r.Err)
	case errors.Is(r.Err, sampler.ErrDeleted):
		return fmt.Errorf("%s: %w; restore it, or choose another --id", r.ID, r.Err)
	case r.SetAside == "":
		return r.Err
	}
	err := fmt.Errorf("%w; it is set aside in %s", r.Err, r.SetAside)
	if fork == maybeAFork {
		return fmt.Errorf("%w; if it is a fork, tacho send %s --no-fork saves the new part by itself", err, r.SetAside)
	}
	return err
}

// resultReporter reports many drives, from any goroutine, and goes on after one that failed.
type resultReporter struct {
	e      *env
	mu     sync.Mutex // keeps the lines of each drive together, and guards failed
	failed bool
}

func (r *resultReporter) report(result sampler.Result, fork forkStatus) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := reportResult(r.e, result, fork); err != nil {
		r.e.note("tacho: %v", err)
		r.failed = true
	}
}

// err returns errReported if any drive failed.
func (r *resultReporter) err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failed {
		return errReported
	}
	return nil
}
