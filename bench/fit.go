package main

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/simplify"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
)

func (d *drive) fit() []curves.Curve {
	fitted := make([]curves.Curve, len(d.columns))
	for j, c := range d.columns {
		fitted[j] = curves.Fit(c.Channel, tacho.DefaultMaxGap, d.times, c.values)
	}
	return fitted
}

// timeOrb returns the time that orb takes to simplify lines, which it overwrites.
func timeOrb(input []stretch, lines []orb.LineString) time.Duration {
	for i, s := range input {
		lines[i] = append(lines[i][:0], s.line...)
	}
	began := time.Now()
	for i, s := range input {
		lines[i] = simplify.DouglasPeucker(s.tolerance).LineString(lines[i])
	}
	return time.Since(began)
}

func (b *bench) fit(ctx context.Context) (err error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	profile, err := b.profile("fit", 0, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, profile.stop()) }()

	t := newTable("Drive", "Values", "Tacho, a value", "orb, a value", "Tacho is faster by", "Target",
		"Tacho's worst error", "orb's")
	for _, d := range b.drives {
		if err := b.fitDrive(ctx, d, t); err != nil {
			return err
		}
	}
	b.say("`curves.Fit`, with its check, beside orb's Douglas-Peucker on (seconds, value), pass by pass in turn on one core. " +
		"orb's input is built outside its time. Errors are in tolerances, so over 1 breaks the bound.")
	b.show(t)
	return nil
}

// fitDrive adds a drive's line to the table.
func (b *bench) fitDrive(ctx context.Context, d *drive, t *table) error {
	input, values := d.stretches()
	lines := make([]orb.LineString, len(input))
	var ours, theirs series
	for range b.rounds {
		runtime.GC()
		var tachoTime, orbTime time.Duration
		passes := 0
		for ; tachoTime+orbTime < b.fitTime; passes++ {
			if err := ctx.Err(); err != nil {
				return err
			}
			orbTime += timeOrb(input, lines)
			began := time.Now()
			d.fit()
			tachoTime += time.Since(began)
		}
		ours.add(float64(tachoTime) / float64(passes*values))
		theirs.add(float64(orbTime) / float64(passes*values))
	}
	_, worst, err := d.checkedFit()
	if err != nil {
		return err
	}
	var orbWorst float64
	for i, s := range input {
		orbWorst = max(orbWorst, s.worst(lines[i]))
	}
	speed := theirs.over(ours)
	t.add(d.name, count(values), ours.in(" ns"), theirs.in(" ns"), speed.in("×"),
		verdict("at least 3×", speed.median() >= 3), figure(worst), figure(orbWorst))
	return nil
}
