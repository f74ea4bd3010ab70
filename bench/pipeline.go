package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

// traffic is what samplers published.
type traffic struct {
	drives          [][]*nats.Msg
	messages, bytes int
}

func (in *ingester) sendAll(ctx context.Context, n int, d *drive) (time.Time, error) {
	return together(n, func(i int) (time.Time, error) { return in.send(ctx, sessionID(i), d, len(d.times)) })
}

// capture listens in on a round that is not timed. A batch sent again counts once.
func (in *ingester) capture(ctx context.Context, n int, d *drive) (t traffic, err error) {
	conn := in.js.Conn()
	heard, err := conn.SubscribeSync(wire.BatchSubjectPrefix + ">")
	if err != nil {
		return t, err
	} else if err := errors.Join(heard.SetPendingLimits(-1, -1), conn.Flush()); err != nil {
		return t, err
	} else if _, err := in.sendAll(ctx, n, d); err != nil {
		return t, err
	} else if err := conn.Flush(); err != nil {
		return t, err
	}
	waiting, _, err := heard.Pending()
	if err != nil {
		return t, err
	}
	drives, samples := map[string][]*nats.Msg{}, 0
	for range waiting {
		m, err := heard.NextMsgWithContext(ctx)
		if err != nil {
			return t, err
		} else if slices.ContainsFunc(drives[m.Subject], func(old *nats.Msg) bool { return bytes.Equal(old.Data, m.Data) }) {
			continue
		}
		message, headerErr := wire.Parse(m.Header, m.Data)
		batch, err := message.Decode()
		if err := errors.Join(headerErr, err); err != nil {
			return t, err
		}
		drives[m.Subject] = append(drives[m.Subject], m)
		samples, t.messages, t.bytes = samples+len(batch.Times), t.messages+1, t.bytes+len(m.Data)
	}
	if t.drives = slices.Collect(maps.Values(drives)); samples != n*len(d.times) {
		return t, fmt.Errorf("the captured messages hold %d of %d samples", samples, n*len(d.times))
	}
	return t, nil
}

func (b *bench) pipeline(ctx context.Context) error {
	d := b.drives[0].asFloat32()
	var sent traffic
	err := b.withIngester(ctx, func(in *ingester) (err error) {
		sent, err = in.capture(ctx, b.atOnce, d)
		return err
	})
	var ours, theirs costs
	tacho := func(in *ingester) error {
		if err := b.measure("pipeline", in.process, &ours, func() (time.Time, error) { return in.sendAll(ctx, b.atOnce, d) }); err != nil {
			return err
		}
		return in.checkSessions(b.atOnce, len(d.times))
	}
	bare := func(p *process) error {
		if err := b.measure("bare", p, &theirs, func() (time.Time, error) { return p.relay(ctx, sent) }); err != nil {
			return err
		}
		return p.drained(ctx)
	}
	for round := 0; err == nil && round < b.rounds; round++ {
		err = inTurn(round, func() error { return b.withProcess(ctx, roleJetStream, bare) }, func() error { return b.withIngester(ctx, tacho) })
	}
	if err != nil {
		return err
	}
	samples := b.atOnce * len(d.times)
	b.say("%d drives at once, each %s as float32: %s samples in %s messages, %s MB in all. Tacho is timed from `sampler.Start` to the last `OnSaved`, with spools and fsync, and every session was complete. Bare JetStream has the same server and stream settings, and publishes, consumes and acknowledges the same messages, ready made. Each round has a new server process.",
		b.atOnce, d.name, count(samples), count(sent.messages), figure(float64(sent.bytes)/1e6))
	thousands := slices.Repeat(series{float64(samples) / 1e3}, b.rounds)
	speed := theirs.seconds.over(ours.seconds)
	t := newTable("", "Tacho", "Bare JetStream", "Ratio", "Target")
	t.add("Thousands of samples a second", thousands.over(ours.seconds).in(""), thousands.over(theirs.seconds).in(""), speed.in("×"), verdictAt(b.atOnce == fullDrives, "at least 0.5×", speed.median() >= 0.5))
	t.add("Time", ours.seconds.in(" s"), theirs.seconds.in(" s"), "", "")
	t.add("CPU of the senders", ours.clientCPU.in(" s"), theirs.clientCPU.in(" s"), "", "")
	t.add("CPU of the server", ours.serverCPU.in(" s"), theirs.serverCPU.in(" s"), "", "")
	t.add("Peak memory of the server", ours.peak.in(" MB"), theirs.peak.in(" MB"), "", "")
	b.show(t)
	return nil
}
