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
	config   func(id string) sampler.Config
	brokerUp bool

	alone       series  // Record alone, in bursts
	filled      series  // Record with the Set calls, in bursts
	paced       float64 // the median of single calls of Record, in real time
	allocations int64   // under Set and Record, in real time
}

// startDeadBroker listens, and hangs up on each caller at once. The port stays
// ours, so that no other program can come to have it.
func startDeadBroker(ctx context.Context) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.Close() // Nothing was written.
		}
	}()
	return listener, nil
}

func (b *bench) record(ctx context.Context) error {
	dead, err := startDeadBroker(ctx)
	if err != nil {
		return err
	}
	defer dead.Close()
	d := b.drives[0].endless()
	return b.withIngester(ctx, func(in *ingester) error {
		up := &recording{config: in.config, brokerUp: true}
		down := &recording{config: func(id string) sampler.Config {
			c := in.config(id + "-down")
			c.URL = "nats://" + dead.Addr().String()
			c.Log = slog.New(slog.DiscardHandler)
			return c
		}}
		profile, err := b.profile("record", 0, in.process)
		if err != nil {
			return err
		}
		err = b.inTurn(
			func() error { return up.bursts(ctx, d, b.recordSamples) },
			func() error { return down.bursts(ctx, d, b.recordSamples) },
		)
		if err := errors.Join(err, profile.stop()); err != nil {
			return err
		}
		for _, r := range []*recording{up, down} {
			if err := r.inRealTime(ctx, d, b.pacedTime); err != nil {
				return err
			}
		}
		b.showRecording(up, down)
		return nil
	})
}

func (b *bench) showRecording(up, down *recording) {
	b.say("A sample has all 14 standard channels, gear and signal, and the spool is on. "+
		"The mean time is over bursts of %d calls, with pauses in which the background writer keeps up. "+
		"Allocations are those under `Set` and `Record` in a drive's first %s samples, in real time at 60 Hz. "+
		"A call timed alone there includes the clock, and caches that have gone cold.",
		hertz, count(samplesIn(b.pacedTime)))
	slower := down.alone.over(up.alone)
	t := newTable("", "Broker up", "Broker down", "Target")
	t.add("`Record`", up.alone.in(" ns"), down.alone.in(" ns"), "")
	t.add("Down over up", "", slower.in("×"), verdict("no slower, to within 5%", slower.median() <= 1.05))
	t.add("Allocations", count(int(up.allocations)), count(int(down.allocations)),
		verdict("none", up.allocations+down.allocations == 0))
	t.add("With the `Set` calls", up.filled.in(" ns"), down.filled.in(" ns"), "")
	t.add("One `Record` alone at 60 Hz, median", figure(up.paced)+" ns", figure(down.paced)+" ns", "")
	b.show(t)
}

// bursts adds a round. Bursts of Record alone, on samples that are filled ahead,
// alternate with bursts that fill one sample as they go, as a simulator does.
func (r *recording) bursts(ctx context.Context, d *drive, samples int) error {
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
		if err := s.feed(ctx, s.next+hertz); err != nil {
			return err
		}
		ended := time.Now()
		if pair >= warmUp {
			alone.add(float64(between.Sub(began)) / hertz)
			filled.add(float64(ended.Sub(between)) / hertz)
		}
		if err := sleep(ctx, 3*time.Millisecond); err != nil {
			return err
		}
	}
	r.alone.add(alone.mean())
	r.filled.add(filled.mean())
	if r.brokerUp {
		_, err := s.finish(ctx)
		return err
	}
	if s.Status().Published > 0 {
		return errors.New("a broker that should be down took a batch")
	}
	return nil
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
		began := time.Now()
		for ; err == nil && s.next < samplesIn(length); s.next++ {
			var took time.Duration
			took, err = timeOneTick(s, sample)
			if err != nil {
				return
			}
			times.add(float64(took))
			nextDue := began.Add(time.Duration(s.next+1) * step.Duration())
			err = sleep(ctx, time.Until(nextDue))
		}
	})
	if err != nil {
		return err
	}
	r.paced = times.median()
	return nil
}

func timeOneTick(s *sender, sample *sampler.Sample) (time.Duration, error) {
	s.drive.fill(sample, s.next)
	began := time.Now()
	err := s.Record(sample)
	return time.Since(began), err
}
