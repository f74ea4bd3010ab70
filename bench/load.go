package main

import (
	"context"
	"sync"
	"time"
)

// pacerSize is how many simulators share a clock. One timer for each would cost
// the load generator more than the samplers do.
const pacerSize = 100

// paced is a simulator that is driving in real time.
type paced struct {
	*sender
	began time.Time
	done  chan error
}

// pacer records the samples of several simulators as they fall due.
type pacer struct {
	joins chan *paced
	late  series // seconds: the worst of each tick
}

func (p *pacer) run(ctx context.Context, samples int) {
	tick := time.NewTicker(step.Duration())
	defer tick.Stop()
	var driving []*paced
	for {
		select {
		case s, open := <-p.joins:
			if !open {
				return
			}
			driving = append(driving, s)
			continue
		case <-tick.C:
		}
		var late time.Duration
		still := driving[:0]
		for _, s := range driving {
			elapsed := time.Since(s.began)
			late = max(late, elapsed-time.Duration(s.next)*time.Second/hertz)
			if err := s.feed(ctx, min(samplesIn(elapsed)+1, samples)); err != nil || s.next == samples || ctx.Err() != nil {
				s.done <- err
			} else {
				still = append(still, s)
			}
		}
		if len(driving) > 0 {
			p.late.add(late.Seconds())
		}
		driving = still
	}
}

// load is a fleet of real samplers.
type load struct {
	simulators, samples int
	stagger             time.Duration
	spool               bool

	senders sync.Map // those that have started, as keys
	late    series   // seconds: of ticks, and of starts

	mu      sync.Mutex
	closing series // seconds from each End to its OnSaved
}

// drive returns when the last session was saved.
func (l *load) drive(ctx context.Context, in *ingester, d *drive) (time.Time, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	pacers := make([]pacer, (l.simulators+pacerSize-1)/pacerSize)
	var pacing sync.WaitGroup
	for i := range pacers {
		pacers[i].joins = make(chan *paced, pacerSize)
		pacing.Go(func() { pacers[i].run(ctx, l.samples) })
	}
	began := time.Now()
	last, _ := together(l.simulators, func(i int) (time.Time, error) {
		due := began.Add(l.stagger * time.Duration(i) / time.Duration(l.simulators))
		saved, err := l.simulate(ctx, in, d, sessionID(i), due, &pacers[i%len(pacers)])
		if err != nil {
			fail(err)
		}
		return saved, err
	})
	for i := range pacers {
		close(pacers[i].joins)
	}
	pacing.Wait()
	for _, p := range pacers {
		l.late = append(l.late, p.late...)
	}
	return last, context.Cause(ctx)
}

// simulate runs one drive. Its samples are due from when it should have started,
// so a slow start shows as lateness and does not thin the load.
func (l *load) simulate(ctx context.Context, in *ingester, d *drive, id string, due time.Time, p *pacer) (saved time.Time, err error) {
	if err := sleep(ctx, time.Until(due)); err != nil {
		return saved, err
	}
	c := in.config(id)
	if c.NoSpool = !l.spool; c.NoSpool {
		c.SpoolDir = ""
	}
	s, err := startSender(c, d)
	if err != nil {
		return saved, err
	}
	defer s.abandon()
	l.senders.Store(s, nil)
	defer l.senders.Delete(s)
	done := make(chan error, 1)
	p.joins <- &paced{s, due, done}
	if err := <-done; err != nil {
		return saved, err
	}
	ended := time.Now()
	saved, err = s.finish(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closing.add(saved.Sub(ended).Seconds())
	return saved, err
}

// unsent returns the batches that are finished but have not reached the broker.
func (l *load) unsent() (batches int) {
	l.senders.Range(func(s, _ any) bool {
		status := s.(*sender).Status()
		batches += max(status.Batches-status.Published, 0)
		return true
	})
	return batches
}
