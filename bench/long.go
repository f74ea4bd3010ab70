package main

import (
	"context"
	"slices"
	"time"
)

func (b *bench) long(ctx context.Context) error {
	d := b.drives[0].endless()
	send := func(name string, samples int, c *costs) error {
		return b.withIngester(ctx, func(in *ingester) error {
			err := b.measure(name, in.process, c, func() (time.Time, error) {
				return in.send(ctx, sessionID(0), d, samples)
			})
			if err != nil {
				return err
			}
			return in.checkSessions(1, samples)
		})
	}
	var short, long costs
	err := b.inTurn(
		func() error { return send("short", samplesIn(b.hour), &short) },
		func() error { return send("long", samplesIn(10*b.hour), &long) },
	)
	if err != nil {
		return err
	}
	b.say("Each drive is sent at 60 Hz of its own time, as fast as it goes, through a spool to a new ingester process. "+
		"It is timed from `sampler.Start` to `OnSaved`. %s", d.endlessNote())
	fullSize := b.hour == time.Hour
	slower := long.seconds.over(short.seconds)
	t := newTable("", b.hour.String(), (10 * b.hour).String(), "Ratio", "Target")
	t.add("Time", short.seconds.in(" s"), long.seconds.in(" s"), slower.in("×"),
		verdictAt(fullSize, "at most 12×", slower.median() <= 12))
	t.add("Peak memory of the ingester", short.peak.in(" MB"), long.peak.in(" MB"), "",
		verdictAt(fullSize, "under 500 MB in every round", slices.Max(long.peak) < 500))
	t.add("CPU of the sampler", short.clientCPU.in(" s"), long.clientCPU.in(" s"), "", "")
	t.add("CPU of the ingester", short.serverCPU.in(" s"), long.serverCPU.in(" s"), "", "")
	b.show(t)
	return nil
}
