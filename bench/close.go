package main

import (
	"context"
	"time"

	"github.com/tacho-telemetry/tacho"
)

func (b *bench) closing(ctx context.Context) error {
	d := b.drives[0].endless()
	// An hour is a whole number of batches, which would leave nothing to send.
	samples := samplesIn(b.hour)/tacho.BatchSize*tacho.BatchSize + tacho.BatchSize - 1
	var c costs
	for range b.rounds {
		err := b.withIngester(ctx, func(in *ingester) error {
			s, err := in.startFast(sessionID(0), d)
			if err != nil {
				return err
			}
			defer s.abandon()
			if err := s.feed(ctx, samples); err != nil {
				return err
			} else if err := in.catchUp(ctx, s); err != nil {
				return err
			} else if err := b.measure("close", in.process, &c, func() (time.Time, error) { return s.finish(ctx) }); err != nil {
				return err
			}
			return in.checkSessions(1, samples)
		})
		if err != nil {
			return err
		}
	}
	b.say("From `End` to `OnSaved`, for %v at 60 Hz and a last batch that is all but full: %s samples. The earlier batches are stored and the ingester is idle, as after driving in real time. %s", b.hour, count(samples), d.endlessNote())
	t := newTable("Time", "Target", "CPU of the sampler", "CPU of the ingester")
	t.add(c.seconds.in(" s"), verdictAt(b.hour == time.Hour, "under 1 s", c.seconds.median() < 1), c.clientCPU.in(" s"), c.serverCPU.in(" s"))
	b.show(t)
	return nil
}

// catchUp waits until every full batch is stored, and the ingester has nothing to do.
func (in *ingester) catchUp(ctx context.Context, s *sender) error {
	err := until(ctx, 10*time.Millisecond, func() (bool, error) { return s.Status().Published >= s.next/tacho.BatchSize, nil })
	if err != nil {
		return err
	} else if err := in.drained(ctx); err != nil {
		return err
	}
	const pause = 200 * time.Millisecond
	var last usage
	return until(ctx, pause, func() (bool, error) {
		now, err := in.ask(request{})
		idle := now.CPU-last.CPU < pause.Seconds()/20
		last = now
		return idle, err
	})
}
