package demo

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

// Lesson is one simulated drive.
type Lesson struct {
	Session tacho.Session
	Care    float64
	Seed    uint64
	// RealTime makes Send take as long as the drive does.
	RealTime bool
}

// Lessons returns the demo's drives: a few for each simulated driver, on the
// days before now.
func Lessons(now time.Time) []Lesson {
	drivers := []struct {
		name  string
		cares []float64
	}{
		{"careful", []float64{1, 1, 1, 1}},
		{"learner", []float64{0.15, 0.3, 0.5, 0.6, 0.8, 0.9}},
		{"careless", []float64{0, 0.2, 0, 0.1}},
	}
	var out []Lesson
	for d, driver := range drivers {
		for n, care := range driver.cares {
			daysAgo := 2*(len(driver.cares)-n) - 1
			id := fmt.Sprintf("sim-%s-%d", driver.name, n+1)
			out = append(out, Lesson{Care: care, Seed: uint64(100*d + n), Session: tacho.Session{
				ID: id, Drive: "simulated", Name: fmt.Sprintf("Simulated town drive %d", n+1), Driver: "sim-" + driver.name, Scenario: "town",
				StartedAt: now.Truncate(time.Hour).Add(-time.Duration(24*daysAgo+d) * time.Hour),
				Metadata:  fmt.Appendf(nil, `{"simulated":true,"care":%g}`, care),
			}})
		}
	}
	return out
}

// Send drives the lesson through a sampler, and waits until it is saved.
func (l Lesson) Send(ctx context.Context, c sampler.Config) error {
	c.Session, c.WaitForRoom = l.Session, true
	s, err := sampler.Start(c)
	if err != nil {
		return err
	}
	var sample sampler.Sample
	began := time.Now()
	err = cmp.Or(s.Tag("simulated"), Drive(l.Care, l.Seed, func(state *State) error {
		if l.RealTime {
			time.Sleep(state.T.Duration() - time.Since(began))
		}
		state.Fill(&sample)
		err := cmp.Or(ctx.Err(), s.Record(&sample))
		for _, m := range state.Marks {
			err = cmp.Or(err, s.Mark(m.Kind, m.Label))
		}
		return err
	}))
	if err != nil {
		s.Interrupt()
	}
	return cmp.Or(err, s.Wait(ctx).Err)
}

// Fill sets every part of a sample but the marks.
func (s *State) Fill(sample *sampler.Sample) {
	sample.SetTime(s.T.Duration())
	sample.Set(sampler.Steering, s.Steering)
	sample.Set(sampler.Throttle, s.Throttle)
	sample.Set(sampler.Brake, s.Brake)
	sample.Set(sampler.Speed, s.Speed)
	sample.Set(sampler.HeadYaw, s.HeadYaw)
	sample.Set(sampler.HeadPitch, s.HeadPitch)
	sample.Set(sampler.LaneOffset, s.LaneOffset)
	sample.Set(sampler.SpeedLimit, s.Limit)
	sample.SetPosition(s.X, s.Y, 0)
	sample.SetDirection(math.Cos(s.Heading), math.Sin(s.Heading), 0)
	sample.SetGear(s.Gear)
	sample.SetSignal(s.Signal)
}
