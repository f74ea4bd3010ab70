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
	// done gets nil after the last sample, or else what stopped the drive.
	done chan error
}

// pacer records the samples of several simulators as they fall due.
type pacer struct {
	joins   chan *paced
	driving []*paced
	late    series // seconds: the worst of each tick
}

// run gives each simulator so many samples. It returns when joins is closed.
func (p *pacer) run(ctx context.Context, samples int) {
	tick := time.NewTicker(step.Duration())
	defer tick.Stop()
	for {
		select {
		case s, open := <-p.joins:
			if !open {
				return
			}
			p.driving = append(p.driving, s)
		case <-tick.C:
			p.recordDue(ctx, samples)
		}
	}
}

// recordDue records every sample whose time has come. It reads the clock only
// twice, so it counts each sample as recorded when the last one was.
func (p *pacer) recordDue(ctx context.Context, samples int) {
	if len(p.driving) == 0 {
		return
	}
	now := time.Now()
	stopped := ctx.Err() != nil
	var late time.Duration
	stillDriving := p.driving[:0]
	for _, s := range p.driving {
		elapsed := now.Sub(s.began)
		nextDue := time.Duration(s.next) * time.Second / hertz
		late = max(late, elapsed-nextDue)
		err := s.feed(ctx, min(samplesIn(elapsed)+1, samples))
		if err != nil || s.next == samples || stopped {
			s.done <- err
		} else {
			stillDriving = append(stillDriving, s)
		}
	}
	p.driving = stillDriving
	p.late.add((late + time.Since(now)).Seconds())
}

// load is a fleet of real samplers.
type load struct {
	simulators int
	samples    int           // of each drive
	stagger    time.Duration // the time over which the starts are spread
	spool      bool
	// started, if set, is called with each simulator's number as it starts to drive.
	started func(i int, s *paced)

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
	// The first failure is returned as the cause of ctx.
	last, _ := together(l.simulators, func(i int) (time.Time, error) {
		due := began.Add(l.stagger * time.Duration(i) / time.Duration(l.simulators))
		saved, err := l.simulate(ctx, in, d, i, due, &pacers[i%len(pacers)])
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
func (l *load) simulate(ctx context.Context, in *ingester, d *drive, i int, due time.Time, p *pacer) (saved time.Time, err error) {
	if err := sleep(ctx, time.Until(due)); err != nil {
		return saved, err
	}
	c := in.config(sessionID(i))
	if !l.spool {
		c.NoSpool = true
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
	simulator := &paced{sender: s, began: due, done: done}
	p.joins <- simulator
	if l.started != nil {
		l.started(i, simulator)
	}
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
