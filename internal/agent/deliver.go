package agent

// This file takes one drive through a sampler, whatever it is read from.

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

const (
	// memoryLimit bounds the batches of one drive that wait in memory. Beyond it,
	// reading waits, and the rest of the drive stays in its file.
	memoryLimit = 16 << 20
	// stallTimeout is how long a drive may stand still although the broker has all its batches.
	stallTimeout = time.Minute
)

var errStalled = errors.New("the broker has its batches, but no ingester has saved them")

// deliver starts a sampler, has play record and end the drive, and waits for its result,
// however long the broker is away. isIdle reports whether play is waiting for its source.
func (c *Config) deliver(
	ctx context.Context, config sampler.Config, isIdle func() bool, play func(*sampler.Sampler) error,
) (*result, error) {
	config.NoSpool = true
	config.SpoolLimit = memoryLimit
	config.WaitForRoom = true // Batches are then cut by their content alone.
	s, err := sampler.Start(config)
	if err != nil {
		return refusal(err), nil
	}

	ctx, giveUp := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer giveUp(nil)
	watching.Go(func() {
		// A drive that is refused or purged stalls too, and the sampler tells that only
		// of one that has ended. Interrupting it also frees a Record that waits for room.
		c.awaitStall(ctx, s, isIdle)
		s.Interrupt()
		c.awaitStall(ctx, s, isIdle)
		giveUp(errStalled)
	})

	playErr := play(s)
	if playErr != nil {
		s.Interrupt()
	}
	saved := s.Wait(ctx)
	notice := logfile.Notice(saved, s.Status())
	switch {
	case saved.Status == "":
		return nil, context.Cause(ctx)
	case saved.Status == tacho.Refused || notice.Purged:
		// That holds for the rest of the drive too.
	case errors.Is(playErr, sampler.ErrEnded):
		return nil, errStalled
	case playErr != nil:
		return nil, playErr
	}
	return c.newResult(notice, config.Session.Drive), nil
}

// awaitStall returns when ctx ends, or when the broker has every batch and nothing
// has moved for the stallTimeout.
func (c *Config) awaitStall(ctx context.Context, s *sampler.Sampler, isIdle func() bool) {
	const checks = 10
	ticks := time.NewTicker(c.stallTimeout / checks)
	defer ticks.Stop()
	var last sampler.Status
	for unmoved := 0; unmoved < checks; {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
		status := s.Status()
		status.Err = nil // Another error is no progress.
		unmoved++
		if status != last || status.Published < status.Batches || isIdle() {
			unmoved = 0
		}
		last = status
	}
}
