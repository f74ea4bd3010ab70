package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

var warnings = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))

// startedAt is the start of every drive.
var startedAt = time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)

// config gives a simulator a spool of its own, and a header that is the same in
// every round, so that its messages are too.
func (in *ingester) config(id string) sampler.Config {
	return sampler.Config{
		URL:      in.nats,
		SpoolDir: filepath.Join(in.dir, "spools", id),
		Log:      warnings,
		Session:  tacho.Session{ID: id, Drive: "bench", Driver: id, Scenario: "bench", StartedAt: startedAt},
	}
}

// sender is a sampler that is fed from a drive.
type sender struct {
	*sampler.Sampler
	drive *drive
	next  int       // the number of the next sample to record
	saved time.Time // when OnSaved was called
}

func startSender(c sampler.Config, d *drive) (s *sender, err error) {
	s = &sender{drive: d}
	c.OnSaved = func(sampler.Result) { s.saved = time.Now() }
	s.Sampler, err = sampler.Start(c)
	return s, err
}

// startFast starts a sender that waits for its own spool instead of dropping samples.
func (in *ingester) startFast(id string, d *drive) (*sender, error) {
	c := in.config(id)
	c.WaitForRoom = true
	return startSender(c, d)
}

// feed records until so many samples have been.
func (s *sender) feed(ctx context.Context, total int) error {
	var sample sampler.Sample
	for ; s.next < total; s.next++ {
		if s.next%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		s.drive.fill(&sample, s.next)
		if err := s.Record(&sample); err != nil {
			return fmt.Errorf("%s, sample %d: %w", s.ID(), s.next, err)
		}
	}
	return nil
}

// finish ends the drive, and returns when OnSaved said that all of it is stored.
func (s *sender) finish(ctx context.Context) (time.Time, error) {
	r := s.Wait(ctx)
	if r.Err != nil {
		return s.saved, fmt.Errorf("%s: %w", r.ID, r.Err)
	}
	if r.Status != tacho.Complete || r.Samples != s.next {
		return s.saved, fmt.Errorf("%s is %s, with %d of %d samples", r.ID, r.Status, r.Samples, s.next)
	}
	return s.saved, nil
}

// abandon stops the sampler if it still runs.
func (s *sender) abandon() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	s.Wait(ended)
}

// send records so many samples as fast as it can, and returns when they were saved.
func (in *ingester) send(ctx context.Context, id string, d *drive, samples int) (time.Time, error) {
	s, err := in.startFast(id, d)
	if err != nil {
		return time.Time{}, err
	}
	defer s.abandon()
	if err := s.feed(ctx, samples); err != nil {
		return time.Time{}, err
	}
	return s.finish(ctx)
}

// feedAndStore records until so many samples have been, and waits until every full batch is stored.
func (in *ingester) feedAndStore(ctx context.Context, s *sender, total int) error {
	if err := s.feed(ctx, total); err != nil {
		return err
	}
	err := until(ctx, 10*time.Millisecond, func() (bool, error) {
		return s.Status().Published >= total/tacho.BatchSize, nil
	})
	if err != nil {
		return err
	}
	return in.drained(ctx)
}
