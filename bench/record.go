package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/tacho-telemetry/tacho/sampler"
)

// recording holds the figures for one state of the broker. Times are ns a sample.
type recording struct {
	config        func(id string) sampler.Config
	alone, filled series
	paced         float64
	allocations   int64
}

func (b *bench) record(ctx context.Context) error {
	// The broker that is down hangs up at once. Its port stays ours, so that no
	// other program can come to have it.
	dead, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer dead.Close()
	go func() {
		for conn, err := dead.Accept(); err == nil; conn, err = dead.Accept() {
			_ = conn.Close()
		}
	}()
	d := b.drives[0].endless()
	var up, down recording
	err = b.withIngester(ctx, func(in *ingester) (err error) {
		up.config = in.config
		down.config = func(id string) sampler.Config {
			c := in.config(id + "-down")
			c.URL, c.Log = "nats://"+dead.Addr().String(), slog.New(slog.DiscardHandler)
			return c
		}
		profile, err := b.profile("record", 0, in.process)
		for round := 0; err == nil && round < b.rounds; round++ {
			err = inTurn(round, func() error { return up.bursts(ctx, d, b.recordSamples, true) }, func() error { return down.bursts(ctx, d, b.recordSamples, false) })
		}
		if err != nil {
			return err
		}
		return errors.Join(profile.stop(), up.inRealTime(ctx, d, b.pacedTime), down.inRealTime(ctx, d, b.pacedTime))
	})
	if err != nil {
		return err
	}
	b.say("A sample has all 14 standard channels, gear and signal, and the spool is on. The mean time is over bursts of %d calls, with pauses in which the background writer keeps up. Allocations are those under `Set` and `Record` in a drive's first %s samples, in real time at 60 Hz. A call timed alone there includes the clock, and caches that have gone cold.", hertz, count(samplesIn(b.pacedTime)))
	slower := down.alone.over(up.alone)
	t := newTable("", "Broker up", "Broker down", "Target")
	t.add("`Record`", up.alone.in(" ns"), down.alone.in(" ns"), verdict("under 200 ns", max(up.alone.median(), down.alone.median()) < 200))
	t.add("Down over up", "", slower.in("×"), verdict("no slower, to within 5%", slower.median() <= 1.05))
	t.add("Allocations", count(int(up.allocations)), count(int(down.allocations)), verdict("none", up.allocations+down.allocations == 0))
	t.add("With the `Set` calls", up.filled.in(" ns"), down.filled.in(" ns"), "")
	t.add("One `Record` alone at 60 Hz, median", figure(up.paced)+" ns", figure(down.paced)+" ns", "")
	b.show(t)
	return nil
}

// bursts adds a round. Bursts of Record alone, on samples that are filled ahead,
// alternate with bursts that fill one sample as they go, as a simulator does.
func (r *recording) bursts(ctx context.Context, d *drive, samples int, up bool) error {
	s, err := startSender(r.config(sessionID(len(r.alone))), d)
	if err != nil {
		return err
	}
	defer s.abandon()
	const warmUp = 25 // pairs of bursts, in which the buffers grow to suit this pace
	var alone, filled series
	ready := make([]sampler.Sample, hertz)
	for pair := 0; pair < warmUp || len(alone)*2*hertz < samples; pair++ {
		for i := range ready {
			d.fill(&ready[i], s.next+i)
		}
		began := time.Now()
		for i := range ready {
			if err := s.Record(&ready[i]); err != nil {
				return err
			}
		}
		between := time.Now()
		s.next += hertz
		err := s.feed(ctx, s.next+hertz)
		if ended := time.Now(); pair >= warmUp {
			alone.add(float64(between.Sub(began)) / hertz)
			filled.add(float64(ended.Sub(between)) / hertz)
		}
		if err := errors.Join(err, sleep(ctx, 3*time.Millisecond)); err != nil {
			return err
		}
	}
	r.alone.add(alone.mean())
	r.filled.add(filled.mean())
	if up {
		_, err = s.finish(ctx)
	} else if s.Status().Published > 0 {
		err = errors.New("a broker that should be down took a batch")
	}
	return err
}

func (r *recording) inRealTime(ctx context.Context, d *drive, length time.Duration) error {
	s, err := startSender(r.config("paced"), d)
	if err != nil {
		return err
	}
	defer s.abandon()
	var times series
	sample := new(sampler.Sample)
	r.allocations = allocationsUnder(timeOneTick, func() {
		for began := time.Now(); err == nil && s.next < samplesIn(length); s.next++ {
			took, recordErr := timeOneTick(s, sample)
			times.add(float64(took))
			err = errors.Join(recordErr, sleep(ctx, time.Until(began.Add(time.Duration(s.next+1)*step.Duration()))))
		}
	})
	r.paced = times.median()
	return err
}

func timeOneTick(s *sender, sample *sampler.Sample) (time.Duration, error) {
	s.drive.fill(sample, s.next)
	began := time.Now()
	err := s.Record(sample)
	return time.Since(began), err
}
