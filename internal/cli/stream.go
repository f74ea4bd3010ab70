package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

// stream plays a checked file through a sampler, and waits until it is saved.
func (c *sendCommand) stream(e *env, config sampler.Config, drive *logfile.Drive) sampler.Result {
	s, err := sampler.Start(config)
	if err != nil {
		return sampler.Result{Err: err}
	}
	ctx, giveUp := context.WithCancel(e.ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer giveUp()
	var pacing atomic.Bool
	bar := e.progress("sending "+config.Session.ID, int64(drive.Rows))
	watching.Go(func() { c.watch(ctx, s, &pacing, bar, giveUp) })
	// This also frees a Record that is waiting for room.
	defer context.AfterFunc(ctx, s.Interrupt)()

	err = c.record(ctx, s, drive, &pacing)
	if err != nil {
		s.Interrupt()
	}
	result := s.Wait(ctx)
	if err != nil {
		if errors.Is(err, sampler.ErrEnded) || errors.Is(err, context.Canceled) {
			err = errors.New("stopped")
		}
		if err = fmt.Errorf("%w after %d of %d rows, so the session is interrupted until the file is sent again", err, s.Status().Samples, drive.Rows); result.Err != nil {
			err = fmt.Errorf("%w; %w", err, result.Err)
		}
		result.Err = err
	}
	return result
}

func (c *sendCommand) record(ctx context.Context, s *sampler.Sampler, drive *logfile.Drive, pacing *atomic.Bool) error {
	fields := make([]sampler.Field, len(drive.Channels))
	var err error
	for i := 0; err == nil && i < len(fields); i++ {
		fields[i], err = s.Field(drive.Channels[i].Name)
	}
	for _, tag := range c.Tag {
		err = cmp.Or(err, s.Tag(tag))
	}
	if err != nil {
		return err
	}
	var sample sampler.Sample
	began := time.Now()
	return drive.Each(ctx, func(row *logfile.Row) error {
		if wait := row.T.Seconds()/c.Speed - time.Since(began).Seconds(); c.Speed > 0 && wait > 0 {
			pacing.Store(true)
			select {
			case <-ctx.Done():
			case <-time.After(time.Duration(min(wait, 1e9) * float64(time.Second))):
			}
			pacing.Store(false)
		}
		sample.SetTime(row.T.Duration())
		for i, v := range row.Values {
			sample.Set(fields[i], v)
		}
		for i, value := range row.States {
			if value != "" {
				sample.SetState(drive.States[i], value)
			}
		}
		if err := s.Record(&sample); err != nil || row.Mark.Kind == "" {
			return err
		}
		return s.Mark(row.Mark.Kind, row.Mark.Label)
	})
}

// watch moves the bar, and gives up when nothing has moved for the timeout.
func (c *sendCommand) watch(ctx context.Context, s *sampler.Sampler, pacing *atomic.Bool, bar *progressbar.ProgressBar, giveUp func()) {
	defer bar.Close()
	var last sampler.Status
	for moved := time.Now(); time.Since(moved) < c.Timeout; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(50 * time.Millisecond):
		}
		status := s.Status()
		if status.Err = nil; status != last || pacing.Load() {
			last, moved = status, time.Now()
		}
		// Read rows count for half, and those that the broker has for the rest.
		sent := status.Samples * status.Published / max(status.Batches, 1)
		_ = bar.Set((status.Samples + sent) / 2)
	}
	giveUp()
}

func (c *sendCommand) resume(e *env, config sampler.Config) error {
	ctx, cancel := context.WithTimeout(e.ctx, c.Timeout)
	defer cancel()
	results, failure := sampler.Resume(ctx, config)
	if failure == nil && len(results) == 0 {
		e.note("the spool has nothing to send")
	}
	for _, r := range results {
		if err := report(e, r); err != nil {
			e.note("tacho: %v", err)
			failure = cmp.Or(failure, errReported)
		}
	}
	return failure
}

func (c *sendCommand) resend(e *env, folder string, config sampler.Config) error {
	ctx, cancel := context.WithTimeout(e.ctx, c.Timeout)
	defer cancel()
	return report(e, sampler.Resend(ctx, config, folder))
}
