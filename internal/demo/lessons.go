package demo

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/perf"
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

// reports are the kinds of mark that the simulated car sends. It cannot collide, or leave its route.
var reports = []string{"start", "finish", "hazard", "junction", "lane_change", "red_light", "stop_sign"}

// Rules returns the demo's rules: the default ones, with no score for a drive of the town
// route that never finished. Users' own drives, which may have no marks, still get one.
func Rules() *perf.Rules {
	rules, err := perf.ParseRules([]byte("name: demo\nscenarios: {town: {require: [finish]}}"))
	if err != nil {
		panic(err) // The text never changes, and a test reads it.
	}
	return rules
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
	var lessons []Lesson
	for d, driver := range drivers {
		for n, care := range driver.cares {
			// Each driver drives every other day up to yesterday, at an hour of their own.
			daysAgo := 2*(len(driver.cares)-n) - 1
			ago := time.Duration(24*daysAgo+d) * time.Hour
			const metadata = `{"simulated":true,"care":%g,"length_m":%g,"width_m":%g}`
			session := tacho.Session{
				ID:        fmt.Sprintf("sim-%s-%d", driver.name, n+1),
				Drive:     "simulated",
				Name:      fmt.Sprintf("Simulated town drive %d", n+1),
				Driver:    "sim-" + driver.name,
				Scenario:  "town",
				Rig:       fmt.Sprintf("sim-bay-%d", n%2+1),
				Reports:   reports,
				StartedAt: now.Truncate(time.Hour).Add(-ago),
				Metadata:  fmt.Appendf(nil, metadata, care, carLength, carWidth),
			}
			lessons = append(lessons, Lesson{Session: session, Care: care, Seed: uint64(100*d + n)})
		}
	}

	i := slices.IndexFunc(lessons, func(l Lesson) bool { return l.Session.ID == retried })
	original := &lessons[i]
	original.KeepsScenario = true
	fork := original.fork() // It keeps the scenario too, but has no replay.
	original.Session.Attachments = []tacho.Attachment{{
		Name:     "engine-replay",
		URI:      "simulated://replays/" + retried,
		Replay:   true,
		Offset:   -4.5,
		Metadata: []byte(`{"simulated":true}`),
	}}
	return append(lessons, fork)
}

// The lesson whose first right turn is driven again, from the straight before it.
const (
	retried     = "sim-learner-2"
	retriedFrom = 5 // a piece of the route
)

// fork returns the lesson that drives l again from the piece retriedFrom.
func (l Lesson) fork() Lesson {
	states := l.trip()
	moment := states[states.reaches(starts[retriedFrom])].T
	l.Session.Fork = &tacho.Fork{ID: l.Session.ID, T: moment}
	l.Session.ID = "sim-learner-again"
	l.Session.Name += ", again from the right turn"
	l.Session.StartedAt = l.Session.StartedAt.Add(20 * time.Minute)
	return l
}

// trip simulates the whole lesson. That of a fork includes the part before its moment.
func (l Lesson) trip() trip {
	var states trip
	// A drive fails only if its callback does.
	_ = drive(l.Care, l.Seed, l.Session.Fork, func(s *State) error {
		states = append(states, *s)
		return nil
	})
	return states
}

// Send drives the lesson and its traffic through a sampler, and waits until it is saved.
func (l Lesson) Send(ctx context.Context, config sampler.Config) error {
	config.Session = l.Session
	config.WaitForRoom = true
	s, err := sampler.Start(config)
	if err != nil {
		return err
	}
	if err := l.record(ctx, s); err != nil {
		s.Interrupt()
		s.Wait(ctx) // The first error is the one to report.
		return err
	}
	return s.Wait(ctx).Err
}

func (l Lesson) record(ctx context.Context, s *sampler.Sampler) error {
	if err := s.Tag("simulated"); err != nil {
		return err
	}
	var from tacho.Micros
	if l.Session.Fork != nil {
		from = l.Session.Fork.T
	}
	states := l.trip()
	first, last := &states[0], &states[len(states)-1]
	first.Marks = append(first.Marks, tacho.Mark{Kind: "start"})
	last.Marks = append(last.Marks, tacho.Mark{Kind: "finish"})
	traffic := states.traffic(l.Care)
	began := time.Now()
	var sample sampler.Sample
	for tick, state := range states {
		if state.T < from {
			continue
		}
		if l.RealTime {
			time.Sleep((state.T - from).Duration() - time.Since(began))
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := state.record(s, &sample); err != nil {
			return err
		}
		if tick%trafficEvery != 0 {
			continue
		}
		if err := recordTraffic(s, traffic, tick, &sample); err != nil {
			return err
		}
	}
	return nil
}

// record fills the sample with the state, and records it and the state's marks.
func (s *State) record(to *sampler.Sampler, sample *sampler.Sample) error {
	s.Fill(sample)
	if err := to.Record(sample); err != nil {
		return err
	}
	for _, m := range s.Marks {
		if err := to.Mark(m.Kind, m.Label); err != nil {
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
