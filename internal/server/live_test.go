package server_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/server"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/sampler"
)

// serve runs a server on a broker until stop is called, or the test ends.
func serve(t *testing.T, link server.BrokerConfig) (s *server.Server, stop func()) {
	st, err := store.Open(t.TempDir(), disk.OS{})
	testkit.Check(t, err)
	t.Cleanup(func() { st.Close() })
	s, err = server.New(t.Context(), server.Config{Store: st, Zone: time.UTC, HTTPAddress: "127.0.0.1:0", Broker: link, Log: rig.Quiet})
	testkit.Check(t, err)
	t.Cleanup(s.Close)
	running, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- s.Run(running) }()
	stop = sync.OnceFunc(func() {
		cancel()
		testkit.Check(t, <-stopped)
	})
	t.Cleanup(stop)
	return s, stop
}

func TestFollowingWithTheDeployedPermissionsAndWithoutThem(t *testing.T) {
	t.Parallel()
	withoutTails := []string{`, "tacho.tail.ask.*"`, "", `, "tacho.tail.>"`, "", `"tacho.tail.part.*"`, "", `"tacho.tail.>"`, ""}
	for name, c := range map[string]struct {
		replacements []string
		judgedTo     float64
		faults       int
	}{
		"deployed":                   {nil, 39.99, 2},
		"those of the first release": {withoutTails, 29.99, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			link := deployedBroker(t, c.replacements...)
			s, _ := serve(t, link)
			client, err := api.NewClient(s.HTTPURL(), "", nil)
			testkit.Check(t, err)
			drive, err := sampler.Start(sampler.Config{URL: link.URL, NoSpool: true})
			testkit.Check(t, err)
			var sample sampler.Sample
			for i := range 4000 {
				sample.SetTime(time.Duration(i) * 10 * time.Millisecond)
				sample.Set(sampler.Speed, 10)
				testkit.Check(t, drive.Record(&sample))
				if i == 1000 || i == 3500 {
					testkit.Check(t, drive.Mark("off_road", ""))
				}
			}

			testkit.Eventually(t, "the faults so far", func() bool {
				list, err := api.GetLive.Call(t.Context(), client, api.LiveRequest{})
				testkit.Check(t, err)
				return len(list.Items) == 1 && list.Items[0].JudgedTo == c.judgedTo && len(list.Items[0].Faults) == c.faults
			})
			if result := drive.Wait(t.Context()); result.Err != nil || result.Status != tacho.Complete || result.Faults != 2 {
				t.Errorf("%+v", result)
			}
		})
	}
}

// A server that had to cut a stream off would break it, and not end it.
func TestAServerThatStopsEndsItsStreams(t *testing.T) {
	t.Parallel()
	s, stop := serve(t, server.BrokerConfig{Listen: "127.0.0.1:0"})
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.HTTPURL()+"/live/stream", nil)
	testkit.Check(t, err)
	request.Header.Set("Accept", "text/event-stream")
	response, err := http.DefaultClient.Do(request)
	testkit.Check(t, err)
	defer response.Body.Close()
	stop()
	events, err := io.ReadAll(response.Body)
	if err != nil || !strings.Contains(string(events), "event: wall\ndata: {") {
		t.Errorf("the stream had %q: %v", events, err)
	}
}
