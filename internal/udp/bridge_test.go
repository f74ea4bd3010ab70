package udp_test

import (
	"context"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/udp"
	"github.com/tacho-telemetry/tacho/sampler"
)

func TestTheJSONBridgeStartsAForkAtItsTime(t *testing.T) {
	b := rig.NewBroker(t)
	in := b.Ingest(t, rig.Options{})
	b.Send(t, testkit.Drive("a", 3000, 1))
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testkit.Check(t, err)
	defer func() { testkit.Check(t, conn.Close()) }()
	results, stopped := make(chan sampler.Result, 2), make(chan error)
	bridge := udp.Bridge{
		Profile: "json", Config: sampler.Config{URL: b.URL, NoSpool: true, Log: rig.Quiet},
		Silence: time.Minute, Patience: time.Minute, Saved: func(r sampler.Result) { results <- r },
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	go func() { stopped <- bridge.Run(ctx, conn) }()
	defer func() { cancel(); testkit.Check(t, <-stopped) }()

	const from = 20 * tacho.Second
	for _, clock := range [][2]string{{`"time":500,`, `"time":500.5,`}, {"", ""}} {
		sender, err := new(net.Dialer).DialContext(ctx, "udp", conn.LocalAddr().String())
		testkit.Check(t, err)
		before := time.Now().Truncate(time.Microsecond)
		for _, datagram := range []string{`{"session":{"fork":{"id":"a","t_us":20000000}},` + clock[0] + `"speed":1}`, `{` + clock[1] + `"speed":2,"end":true}`} {
			_, err = sender.Write([]byte(datagram))
			testkit.Check(t, err)
		}
		var r sampler.Result
		select {
		case r = <-results:
		case <-ctx.Done():
		}
		if testkit.Check(t, sender.Close()); r.Status != tacho.Complete || r.Samples != 2 {
			t.Fatalf("%+v", r)
		}
		var times []tacho.Micros
		testkit.Check(t, in.Batches(r.ID, func(b *tacho.Batch) error {
			times = append(times, b.Times...)
			return nil
		}))
		times = slices.DeleteFunc(times, func(at tacho.Micros) bool { return at < from })
		began := in.Result(t, r.ID).Session.StartedAt.Add(from.Duration())
		if len(times) != 2 || times[0] != from || clock[0] != "" && fmt.Sprint(times[1]) != "20500000" || began.Before(before) || began.After(time.Now()) {
			t.Errorf("samples at %v, from %v", times, began)
		}
	}
}
