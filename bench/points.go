package main

import (
	"context"
	"fmt"

	"github.com/paulmach/orb"

	"github.com/tacho-telemetry/tacho/curves"
)

// checkedFit returns a drive's control points, and their worst error in tolerances.
func (d *drive) checkedFit() (points int, worst float64, err error) {
	for j, curve := range d.fit() {
		checker := curves.NewChecker(&curve)
		err := checker.Add(d.times, d.columns[j].values)
		if err == nil {
			err = checker.Finish()
		}
		if err != nil {
			return 0, 0, fmt.Errorf("%s, %s: %w", d.name, curve.Channel.Name, err)
		}
		points += curve.Len()
		worst = max(worst, curve.MaxError/curve.Channel.Tolerance)
	}
	return points, worst, nil
}

// checkedPoints returns a peer's points, or an error if it breaks the bound by
// more than the rounding of doubles.
func checkedPoints(input []stretch, peer func(stretch) orb.LineString) (points int, err error) {
	for _, s := range input {
		kept := peer(s)
		if worst := s.worst(kept); !(worst <= 1+1e-6) {
			return 0, fmt.Errorf("it is off by %v tolerances", worst)
		}
		points += len(kept)
	}
	return points, nil
}

func (b *bench) points(context.Context) error {
	t := newTable("Drive", "Tacho", "Target", "Douglas-Peucker on the value", "Over Tacho", "Swinging door", "Over Tacho")
	for _, d := range b.drives {
		ours, _, err := d.checkedFit()
		if err != nil {
			return err
		}
		input, _ := d.stretches()
		peucker, err := checkedPoints(input, peuckerByValue)
		if err != nil {
			return fmt.Errorf("%s, Douglas-Peucker: %w", d.name, err)
		}
		door, err := checkedPoints(input, swingingDoor)
		if err != nil {
			return fmt.Errorf("%s, swinging door: %w", d.name, err)
		}
		target := "none"
		if d.maxPoints > 0 {
			target = verdict("at most "+count(d.maxPoints), ours <= d.maxPoints)
		}
		t.add(d.name, count(ours), target, count(peucker), ratio(peucker, ours), count(door), ratio(door, ours))
	}
	b.say("Summed over the channels, at the default tolerances. All three were checked to keep the bound at every sample.")
	b.show(t)
	return nil
}
