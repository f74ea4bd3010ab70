package broker_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// startIn starts a server on a folder, with its stream and a client.
func startIn(t testing.TB, dir string) (*broker.Embedded, *rig.Broker) {
	server, err := broker.Start(dir, "127.0.0.1:0", broker.Guard{}, rig.Quiet)
	testkit.Check(t, err)
	queue, err := broker.Connect(server.URL(), broker.Layout{})
	testkit.Check(t, err)
	defer queue.Close()
	testkit.Check(t, queue.Prepare(t.Context()))
	conn, err := nats.Connect(server.URL(), nats.NoReconnect())
	testkit.Check(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	testkit.Check(t, err)
	return server, &rig.Broker{JS: js}
}

func TestARewriteKeepsOthersBatchesWhereverItIsCutOff(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server, client := startIn(t, dir)
	const kept = 12 // These are more than a snapshot sends before it waits for its reader.
	for i := range kept {
		body := make([]byte, 900<<10)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(body)
		client.PublishMessage(t, "kept", wire.Message{Body: body})
	}
	client.PublishMessage(t, "dropped", wire.Message{Body: []byte("Trainee 7")})
	testkit.Check(t, server.Rewrite(t.Context(), broker.Drop{Purged: []string{"dropped"}}))
	if found := testkit.Search(t, dir, regexp.MustCompile("Trainee 7")); len(found) > 0 {
		t.Errorf("the batch is still in %q", found)
	}
	testkit.Check(t, server.Close())

	inUse := filepath.Join(dir, "jetstream")
	for when, crash := range map[string]func() error{
		"while copying":       func() error { return os.MkdirAll(filepath.Join(dir, "rewrite", "jetstream"), 0o700) },
		"between the renames": func() error { return os.Rename(inUse, filepath.Join(dir, "replaced")) },
		"after the renames":   func() error { return os.Mkdir(filepath.Join(dir, "replaced"), 0o700) },
	} {
		testkit.Check(t, crash())
		server, client := startIn(t, dir)
		files, err := os.ReadDir(dir)
		testkit.Check(t, err)
		if backlog := client.Backlog(t); backlog != kept || len(files) != 2 {
			t.Errorf("after a crash %s, %d batches wait, and the folder has %v", when, backlog, files)
		}
		testkit.Check(t, server.Close())
	}
}

// BenchmarkRewrite measures how long an erasure keeps the samplers waiting, with the notices of 10,000 drives.
func BenchmarkRewrite(b *testing.B) {
	server, client := startIn(b, b.TempDir())
	b.Cleanup(func() { testkit.Check(b, server.Close()) })
	for i := range 10_000 {
		_, err := client.JS.Publish(b.Context(), fmt.Sprintf("$KV.%s.drive-%d.d1", wire.NoticeBucket, i), make([]byte, 200))
		testkit.Check(b, err)
	}
	for b.Loop() {
		testkit.Check(b, server.Rewrite(b.Context(), broker.Drop{Purged: []string{"drive-7"}}))
	}
}
