//go:build outside

package cli_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// natsCluster is three real servers with the settings in deploy/nats.
type natsCluster struct {
	addresses []string
	servers   map[string]*exec.Cmd // by name
	js        jetstream.JetStream  // as an ingester
}

func buildNATS(t *testing.T) (program string) {
	program = filepath.Join(t.TempDir(), "nats-server")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program, "github.com/nats-io/nats-server/v2").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return program
}

func startNATS(t *testing.T, program string) *natsCluster {
	c := &natsCluster{servers: map[string]*exec.Cmd{}}
	routes := []string{testkit.FreeAddress(t), testkit.FreeAddress(t), testkit.FreeAddress(t)}
	settings := filepath.Join(testkit.Root(), "deploy", "nats", "server.conf")
	for i, route := range routes {
		name, address := fmt.Sprint("nats", i), testkit.FreeAddress(t)
		check, server := exec.CommandContext(t.Context(), program, "-t", "-c", settings), exec.CommandContext(t.Context(), program, "-c", settings)
		server.Env = append(os.Environ(), "NATS_NAME="+name, "NATS_LISTEN="+address, "NATS_CLUSTER_LISTEN="+route, "NATS_STORE="+t.TempDir(),
			"NATS_ROUTES=[nats://route:route-pw@"+strings.Join(routes, ", nats://route:route-pw@")+"]",
			"NATS_ROUTE_PASSWORD=route-pw", "NATS_SAMPLER_PASSWORD=sampler-pw", "NATS_INGESTER_PASSWORD=ingester-pw")
		check.Env = server.Env
		if out, err := check.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		testkit.Check(t, server.Start())
		t.Cleanup(func() { _ = server.Wait() }) // it was killed
		c.addresses, c.servers[name] = append(c.addresses, address), server
	}
	js, err := jetstream.New(c.connect(t, "ingester", nats.CustomInboxPrefix(broker.InboxPrefix)))
	testkit.Check(t, err)
	c.js = js
	return c
}

func (c *natsCluster) url(role string) string {
	prefix := "nats://" + role + ":" + role + "-pw@"
	return prefix + strings.Join(c.addresses, ","+prefix)
}

func (c *natsCluster) connect(t *testing.T, role string, options ...nats.Option) (conn *nats.Conn) {
	testkit.Eventually(t, "a NATS server", func() bool {
		var err error
		conn, err = nats.Connect(c.url(role), append(options, nats.ReconnectWait(100*time.Millisecond))...)
		return err == nil
	})
	t.Cleanup(conn.Close)
	return conn
}

// replicated waits until the stream, its consumer and the notices are each up to
// date on all three servers, and returns the stream.
func (c *natsCluster) replicated(t *testing.T) (batches *jetstream.StreamInfo) {
	t.Helper()
	onThree := func(c *jetstream.ClusterInfo) bool {
		return c != nil && c.Leader != "" && len(c.Replicas) == 2 && c.Replicas[0].Current && c.Replicas[1].Current
	}
	testkit.Eventually(t, "three replicas", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		notices, err1 := c.js.Stream(ctx, "KV_"+wire.NoticeBucket)
		consumer, err2 := c.js.Consumer(ctx, broker.StreamName, broker.ConsumerName)
		stream, err3 := c.js.Stream(ctx, broker.StreamName)
		if errors.Join(err1, err2, err3) != nil {
			return false
		}
		batches = stream.CachedInfo()
		return onThree(batches.Cluster) && onThree(notices.CachedInfo().Cluster) && onThree(consumer.CachedInfo().Cluster)
	})
	return batches
}

// A stream that was made with one replica gets three, and keeps its batches.
func testMoreReplicas(t *testing.T, c *natsCluster) {
	prepare := func(replicas int) {
		queue, err := broker.Connect(c.url("ingester"), broker.Layout{Replicas: replicas})
		testkit.Check(t, err)
		defer queue.Close()
		testkit.Eventually(t, "the stream", func() bool { return queue.Prepare(t.Context()) == nil })
	}
	prepare(0)
	sampler, err := jetstream.New(c.connect(t, "sampler"))
	testkit.Check(t, err)
	_, err = sampler.Publish(t.Context(), wire.BatchSubjectPrefix+"a", []byte("{}"))
	testkit.Check(t, err)
	for _, replicas := range []int{3, 0} {
		if prepare(replicas); c.replicated(t).State.Msgs != 1 {
			t.Errorf("with %d replicas asked for, the batch is gone", replicas)
		}
	}
}

func testPermissions(t *testing.T, c *natsCluster) {
	for role, rules := range map[string]map[string]bool{
		"sampler": {
			"publish tacho.live.a": true, "subscribe $KV.TACHO_SESSIONS.a.d": true,
			"publish $KV.TACHO_SESSIONS.a.d": false, "publish $JS.API.STREAM.PURGE.TACHO_BATCHES": false, "publish $JS.ACK.x": false,
			"publish $JS.API.CONSUMER.MSG.NEXT.TACHO_BATCHES.ingest": false, "publish $JS.API.STREAM.MSG.GET.TACHO_BATCHES": false,
			"subscribe tacho.batch.*": false, "subscribe tacho.live.*": false, "subscribe _TACHO_INGEST.>": false,
		},
		"ingester": {"subscribe tacho.live.*": true, "publish $JS.API.STREAM.DELETE.TACHO_BATCHES": false, "publish tacho.live.a": false},
	} {
		for rule, allowed := range rules {
			conn := c.connect(t, role, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
			if subject, ok := strings.CutPrefix(rule, "publish "); ok {
				testkit.Check(t, conn.Publish(subject, nil))
			} else {
				_, err := conn.SubscribeSync(strings.TrimPrefix(rule, "subscribe "))
				testkit.Check(t, err)
			}
			if testkit.Check(t, conn.Flush()); errors.Is(conn.LastError(), nats.ErrPermissionViolation) == allowed {
				t.Errorf("%s, %s: %v", role, rule, conn.LastError())
			}
		}
	}
	if _, err := nats.Connect(c.addresses[0]); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("with no password: %v", err)
	}
}
