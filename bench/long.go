package main

import (
	"context"
	"slices"
	"time"
)

func (b *bench) long(ctx context.Context) error {
	d := b.drives[0].endless()
	var short, long costs
	send := func(name string, length time.Duration, c *costs) func() error {
		return func() error {
			return b.withIngester(ctx, func(in *ingester) error {
				if err := b.measure(name, in.process, c, func() (time.Time, error) { return in.send(ctx, sessionID(0), d, samplesIn(length)) }); err != nil {
					return err
				}
				return in.checkSessions(1, samplesIn(length))
			})
		}
	}
	for round := range b.rounds {
		if err := inTurn(round, send("short", b.hour, &short), send("long", 10*b.hour, &long)); err != nil {
			return err
		}
	}
	b.say("Each drive is sent at 60 Hz of its own time, as fast as it goes, through a spool to a new ingester process. It is timed from `sampler.Start` to `OnSaved`. %s", d.endlessNote())
	full, slower := b.hour == time.Hour, long.seconds.over(short.seconds)
	t := newTable("", b.hour.String(), (10 * b.hour).String(), "Ratio", "Target")
	t.add("Time", short.seconds.in(" s"), long.seconds.in(" s"), slower.in("×"), verdictAt(full, "at most 12×", slower.median() <= 12))
	t.add("Peak memory of the ingester", short.peak.in(" MB"), long.peak.in(" MB"), "", verdictAt(full, "under 500 MB in every round", slices.Max(long.peak) < 500))
	t.add("CPU of the sampler", short.clientCPU.in(" s"), long.clientCPU.in(" s"), "", "")
	t.add("CPU of the ingester", short.serverCPU.in(" s"), long.serverCPU.in(" s"), "", "")
	b.show(t)
	return nil
}
