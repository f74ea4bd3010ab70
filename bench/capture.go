package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

// traffic is what samplers published.
type traffic struct {
	drives   [][]*nats.Msg
	messages int
	samples  int
	bytes    int
}

// sendAll sends n copies of a drive at once, and returns when the last was saved.
func (in *ingester) sendAll(ctx context.Context, n int, d *drive) (time.Time, error) {
	return together(n, func(i int) (time.Time, error) {
		return in.send(ctx, sessionID(i), d, len(d.times))
	})
}

// capture listens in on a round that is not timed.
func (in *ingester) capture(ctx context.Context, n int, d *drive) (traffic, error) {
	conn := in.js.Conn()
	heard, err := conn.SubscribeSync(wire.BatchSubjectPrefix + ">")
	if err != nil {
		return traffic{}, err
	}
	const noLimit = -1
	if err := heard.SetPendingLimits(noLimit, noLimit); err != nil {
		return traffic{}, err
	}
	if err := conn.Flush(); err != nil {
		return traffic{}, err
	}
	if _, err := in.sendAll(ctx, n, d); err != nil {
		return traffic{}, err
	}
	if err := conn.Flush(); err != nil {
		return traffic{}, err
	}
	sent, err := collect(ctx, heard)
	if err != nil {
		return traffic{}, err
	}
	if want := n * len(d.times); sent.samples != want {
		return traffic{}, fmt.Errorf("the captured messages hold %d of %d samples", sent.samples, want)
	}
	return sent, nil
}

// collect takes the messages that a subscription holds. A batch that was sent again counts once.
func collect(ctx context.Context, heard *nats.Subscription) (traffic, error) {
	waiting, _, err := heard.Pending()
	if err != nil {
		return traffic{}, err
	}
	var sent traffic
	bySubject := map[string][]*nats.Msg{}
	for range waiting {
		m, err := heard.NextMsgWithContext(ctx)
		if err != nil {
			return traffic{}, err
		}
		isSame := func(earlier *nats.Msg) bool { return bytes.Equal(earlier.Data, m.Data) }
		if slices.ContainsFunc(bySubject[m.Subject], isSame) {
			continue
		}
		message, err := wire.Parse(m.Header, m.Data)
		if err != nil {
			return traffic{}, err
		}
		batch, err := message.Decode()
		if err != nil {
			return traffic{}, err
		}
		bySubject[m.Subject] = append(bySubject[m.Subject], m)
		sent.messages++
		sent.samples += len(batch.Times)
		sent.bytes += len(m.Data)
	}
	sent.drives = slices.Collect(maps.Values(bySubject))
	return sent, nil
}
