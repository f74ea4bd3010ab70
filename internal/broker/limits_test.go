package broker_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

const (
	mib = 1 << 20
	// noLimits does not let the room on the test's disk decide anything.
	noLimits = `jetstream { max_file_store: 1TB }`
)

// account returns the configuration of a server whose clients are in an account with some limits.
func account(limits string) string {
	return noLimits + `
		accounts { school { jetstream { ` + limits + ` }, users: [{user: rig, password: rig}] } }
		no_auth_user: rig`
}

func connect(t *testing.T, b *rig.Broker, layout broker.Layout) *broker.Queue {
	t.Helper()
	ignoreErrors := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	queue, err := broker.Connect(b.URL, layout, ignoreErrors)
	testkit.Check(t, err)
	t.Cleanup(queue.Close)
	return queue
}

func prepared(t *testing.T, b *rig.Broker) *broker.Queue {
	t.Helper()
	queue := connect(t, b, broker.Layout{})
	testkit.Check(t, queue.Prepare(t.Context()))
	return queue
}

func streamConfig(t *testing.T, b *rig.Broker, name string) jetstream.StreamConfig {
	t.Helper()
	stream, err := b.JS.Stream(t.Context(), name)
	testkit.Check(t, err)
	return stream.CachedInfo().Config
}

func consumerConfig(t *testing.T, b *rig.Broker) jetstream.ConsumerConfig {
	t.Helper()
	consumer, err := b.JS.Consumer(t.Context(), broker.StreamName, broker.ConsumerName)
	testkit.Check(t, err)
	return consumer.CachedInfo().Config
}

// checkIngests fails unless a fetch from the empty stream succeeds, and a drive of 40 batches is then stored.
func checkIngests(t *testing.T, b *rig.Broker) {
	t.Helper()
	testkit.Check(t, prepared(t, b).Fetch(t.Context(), 32, func(jetstream.Msg) { t.Error("the stream is not empty") }))
	b.Ingest(t, rig.Options{})
	b.Publish(t, testkit.Cut(testkit.Drive("a", 400, 1), testkit.Every(10))...)
	b.Drain(t)
	if n := b.Notice(t, "a", "d1"); n.Status != tacho.Complete || n.Samples != 400 {
		t.Errorf("the notice is %+v", n)
	}
}

func TestDrivesAreStoredWithinAnOperatorsLimits(t *testing.T) {
	const unlimited = -1
	for name, c := range map[string]struct {
		config     string
		stream     int64
		notices    int64
		ackPending int
	}{
		"none":               {noLimits, 4096 * mib, unlimited, unlimited},
		"a request's batch":  {`jetstream { max_file_store: 1TB, limits { max_request_batch: 25 } }`, 4096 * mib, unlimited, unlimited},
		"a small server":     {`jetstream { max_file_store: 1GB }`, 1016 * mib, unlimited, unlimited},
		"sizes are required": {account(`max_bytes_required: true`), 4096 * mib, 8 * mib, unlimited},
		"a small account":    {account(`max_file: 100MB, max_bytes_required: true`), 56 * mib, 8 * mib, unlimited},
		"just the default":   {account(`max_file: 4GB`), 2040 * mib, 8 * mib, unlimited},
		"small streams":      {account(`disk_max_stream_bytes: 512MB`), 504 * mib, unlimited, unlimited},
		"pending batches":    {account(`max_ack_pending: 5`), 4096 * mib, unlimited, 5},
		"fewer on the server": {
			strings.Replace(account(`max_ack_pending: 50`), "1TB", "1TB, limits { max_ack_pending: 7 }", 1),
			4096 * mib, unlimited, 7,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := rig.NewConfiguredBroker(t, c.config)
			checkIngests(t, b)
			if got := streamConfig(t, b, broker.StreamName).MaxBytes; got != c.stream {
				t.Errorf("the stream has %d bytes, want %d", got, c.stream)
			}
			if got := streamConfig(t, b, "KV_"+wire.NoticeBucket).MaxBytes; got != c.notices {
				t.Errorf("the notices have %d bytes, want %d", got, c.notices)
			}
			if got := consumerConfig(t, b).MaxAckPending; got != c.ackPending {
				t.Errorf("%d batches may be pending, want %d", got, c.ackPending)
			}
		})
	}
}

func TestTheLimitsOfAConsumerAreKeptAndObeyed(t *testing.T) {
	t.Parallel()
	b := rig.NewConfiguredBroker(t, noLimits)
	prepared(t, b)
	limited := consumerConfig(t, b)
	limited.MaxRequestBatch = 3
	limited.MaxRequestExpires = 200 * time.Millisecond
	limited.MaxRequestMaxBytes = 100 // less than one batch
	limited.AckWait = time.Hour      // so that the ingester has to update the consumer
	_, err := b.JS.UpdateConsumer(t.Context(), broker.StreamName, limited)
	testkit.Check(t, err)

	checkIngests(t, b)
	got := consumerConfig(t, b)
	kept := got.MaxRequestBatch == 3 && got.MaxRequestExpires == limited.MaxRequestExpires && got.MaxRequestMaxBytes == 100
	if !kept || got.AckWait != broker.AckWait {
		t.Errorf("the consumer is now %+v", got)
	}
}

func TestALimitThatCannotBeMetIsExplained(t *testing.T) {
	for name, c := range map[string]struct {
		config string
		layout broker.Layout
		want   string
	}{
		"a size that was asked for": {account(`max_file: 100MB`), broker.Layout{MaxBytes: 200 * mib}, "no room for 200 MiB"},
		"no room for the stream":    {account(`max_file: 10MB`), broker.Layout{}, "no room for 8 MiB"},
		"no room for the notices":   {account(`max_file: 1MB`), broker.Layout{}, "no room for 8 MiB"},
		"an unknown domain":         {noLimits, broker.Layout{Domain: "elsewhere"}, "--nats-domain"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			err := connect(t, rig.NewConfiguredBroker(t, c.config), c.layout).Prepare(t.Context())
			if !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestAFullBucketDropsItsOldestNotices(t *testing.T) {
	t.Parallel()
	b := rig.NewConfiguredBroker(t, account(`max_bytes_required: true`))
	queue := prepared(t, b)
	const notices = 40 // of a quarter of a MiB each
	for i := range notices {
		id := fmt.Sprint("s", i)
		testkit.Check(t, queue.UpdateNotice(t.Context(), wire.NoticeKey(id, "d1"), func(wire.Notice) (wire.Notice, error) {
			return wire.Notice{ID: id, Error: strings.Repeat("x", mib/4)}, nil
		}))
	}
	oldest := b.Notice(t, "s0", "d1")
	newest := b.Notice(t, fmt.Sprint("s", notices-1), "d1")
	if oldest.ID != "" || newest.ID == "" {
		t.Errorf("the oldest is of %q, and the newest of %q", oldest.ID, newest.ID)
	}
}

func TestFetchFailsOnlyWhenBatchesCannotBeTaken(t *testing.T) {
	fetch := func(ctx context.Context, queue *broker.Queue) error {
		return queue.Fetch(ctx, 32, func(jetstream.Msg) {})
	}
	t.Run("it is told to stop", func(t *testing.T) {
		t.Parallel()
		queue := prepared(t, rig.NewConfiguredBroker(t, noLimits))
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		testkit.Check(t, fetch(ctx, queue))
	})
	t.Run("taking a batch is slow", func(t *testing.T) {
		t.Parallel()
		b := rig.NewConfiguredBroker(t, noLimits)
		queue := prepared(t, b)
		b.Publish(t, testkit.Drive("a", 10, 1))
		testkit.Check(t, queue.Fetch(t.Context(), 32, func(jetstream.Msg) {
			// Two more fetches from the empty stream outlast any wait of the first.
			testkit.Check(t, fetch(t.Context(), queue))
			testkit.Check(t, fetch(t.Context(), queue))
		}))
	})
	t.Run("the consumer has gone", func(t *testing.T) {
		t.Parallel()
		b := rig.NewConfiguredBroker(t, noLimits)
		queue := prepared(t, b)
		testkit.Check(t, b.JS.DeleteConsumer(t.Context(), broker.StreamName, broker.ConsumerName))
		if fetch(t.Context(), queue) == nil {
			t.Error("no error")
		}
	})
	t.Run("the user may not fetch", func(t *testing.T) {
		t.Parallel()
		b := rig.NewConfiguredBroker(t, noLimits+`
			authorization { users: [{user: rig, password: rig, permissions { publish { deny: "$JS.API.CONSUMER.MSG.>" } }}] }
			no_auth_user: rig`)
		if fetch(t.Context(), prepared(t, b)) == nil {
			t.Error("no error")
		}
	})
}
