package main

import (
	"context"
	"time"

	"github.com/tacho-telemetry/tacho"
)

func (b *bench) closing(ctx context.Context) error {
	d := b.drives[0].endless()
	// An hour is a whole number of batches, which would leave nothing to send.
	fullBatches := samplesIn(b.hour) / tacho.BatchSize
	samples := (fullBatches+1)*tacho.BatchSize - 1
	var c costs
	for range b.rounds {
		err := b.withIngester(ctx, func(in *ingester) error { return b.closeOnce(ctx, in, d, samples, &c) })
		if err != nil {
			return err
		}
	}
	b.say("From `End` to `OnSaved`, for %v at 60 Hz and a last batch that is all but full: %s samples. "+
		"The earlier batches are stored and the ingester is idle, as after driving in real time. %s",
		b.hour, count(samples), d.endlessNote())
	target := verdictAt(b.hour == time.Hour, "at most 0.15 s", c.seconds.median() <= 0.15)
	t := newTable("Time", "Target", "CPU of the sampler", "CPU of the ingester")
	t.add(c.seconds.in(" s"), target, c.clientCPU.in(" s"), c.serverCPU.in(" s"))
	b.show(t)
	return nil
}

func (b *bench) closeOnce(ctx context.Context, in *ingester, d *drive, samples int, c *costs) error {
	s, err := in.startFast(sessionID(0), d)
	if err != nil {
		return err
	}
	defer s.abandon()
	if err := in.feedAndStore(ctx, s, samples); err != nil {
		return err
	}
	if err := in.awaitIdle(ctx); err != nil {
		return err
	}
	err = b.measure("close", in.process, c, func() (time.Time, error) { return s.finish(ctx) })
	if err != nil {
		return err
	}
	return in.checkSessions(1, samples)
}
