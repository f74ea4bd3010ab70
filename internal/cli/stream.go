package cli

// This file sends drives through a sampler, from a file or from the spool, and reports what became of them.

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

// stream plays a checked file through a sampler, and waits until it is saved.
func (c *sendCommand) stream(e *env, config sampler.Config, drive *logfile.Drive) sampler.Result {
	bar := e.progress("sending "+config.Session.ID, int64(drive.Rows))
	defer bar.Close()
	return drive.Send(e.ctx, config, logfile.SendOptions{
		Tags:     c.Tag,
		Speed:    c.Speed,
		Timeout:  c.Timeout,
		Progress: func(rows int) { _ = bar.Set(rows) },
	})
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
