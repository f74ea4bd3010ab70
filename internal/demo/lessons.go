package demo

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

// Lesson is one simulated drive.
type Lesson struct {
	Session tacho.Session
	Care    float64
	Seed    uint64
	// KeepsScenario says that Scenario is to be attached to the session.
	KeepsScenario bool
	// RealTime makes Send take as long as the drive does.
	RealTime bool
}

// Lessons returns the demo's drives: a few for each simulated driver, on the
// days before now. The last is a fork of an earlier one, which must be sent first.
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
				Metadata:  fmt.Appendf(nil, `{"simulated":true,"care":%g,"length_m":%g,"width_m":%g}`, care, carLength, carWidth),
			}})
		}
	}
	first := &out[slices.IndexFunc(out, func(l Lesson) bool { return l.Session.ID == retried })]
	first.KeepsScenario = true
	again := first.again()
	first.Session.Attachments = []tacho.Attachment{{
		Name: "engine-replay", URI: "simulated://replays/" + retried, Replay: true, Offset: -4.5, Metadata: []byte(`{"simulated":true}`),
	}}
	return append(out, again)
}

// The lesson whose first right turn is driven again, from the straight before it.
const (
	retried     = "sim-learner-2"
	retriedFrom = 5 // a piece of the route
)

func (l Lesson) again() Lesson {
	d, s := l.trip(), &l.Session
	s.Fork = &tacho.Fork{ID: s.ID, T: d[d.reaches(starts[retriedFrom])].T}
	s.ID, s.Name, s.StartedAt = "sim-learner-again", s.Name+", again from the right turn", s.StartedAt.Add(20*time.Minute)
	return l
}

func (l Lesson) trip() (d trip) {
	_ = drive(l.Care, l.Seed, l.Session.Fork, func(s *State) error { // only this function could fail
		d = append(d, *s)
		return nil
	})
	return d
}

// Send drives the lesson and its traffic through a sampler, and waits until it is saved.
func (l Lesson) Send(ctx context.Context, c sampler.Config) error {
	c.Session, c.WaitForRoom = l.Session, true
	s, err := sampler.Start(c)
	if err != nil {
		return err
	}
	if err = cmp.Or(s.Tag("simulated"), l.record(ctx, s)); err != nil {
		s.Interrupt()
	}
	return cmp.Or(err, s.Wait(ctx).Err)
}

func (l Lesson) record(ctx context.Context, s *sampler.Sampler) error {
	var sample sampler.Sample
	var from tacho.Micros
	if l.Session.Fork != nil {
		from = l.Session.Fork.T
	}
	d := l.trip()
	traffic, began := d.traffic(l.Care), time.Now()
	for tick, state := range d {
		if state.T < from {
			continue
		} else if l.RealTime {
			time.Sleep((state.T - from).Duration() - time.Since(began))
		}
		state.Fill(&sample)
		err := cmp.Or(ctx.Err(), s.Record(&sample))
		for _, m := range state.Marks {
			err = cmp.Or(err, s.Mark(m.Kind, m.Label))
		}
		if tick%trafficEvery == 0 {
			err = cmp.Or(err, recordTraffic(s, traffic, tick, &sample))
		}
		if err != nil {
			return err
		}
	}
	return nil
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
