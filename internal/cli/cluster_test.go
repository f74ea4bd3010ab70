//go:build outside

package cli_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	core "github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

func TestTheCluster(t *testing.T) {
	t.Parallel()
	endpoint, program := testkit.SeaweedFS(t), buildNATS(t)
	t.Run("NATS settings", func(t *testing.T) {
		t.Parallel()
		c := startNATS(t, program)
		testMoreReplicas(t, c)
		testPermissions(t, c)
	})
	t.Run("on a bucket", func(t *testing.T) {
		t.Parallel()
		c := startNATS(t, program) // now, since it takes a while to elect a leader
		t.Run("ranges", func(t *testing.T) { testRanges(t, endpoint) })
		t.Run("a session's life", func(t *testing.T) { testLife(t, "s3://drives/life", "--s3-endpoint", endpoint, "--local", t.TempDir()) })
		t.Run("kills", func(t *testing.T) { testKills(t, endpoint, c) })
	})
}

// A range of a video, in any of its forms, fetches little more than that range.
func testRanges(t *testing.T, endpoint string) {
	var fetched atomic.Int64
	proxy := testkit.Proxy(t, endpoint, func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.Method != http.MethodGet || strings.HasSuffix(r.URL.Path, ".index") || r.URL.RawQuery != "" {
			pass.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder() // so that it is counted before it is given
		pass.ServeHTTP(answer, r)
		fetched.Add(int64(answer.Body.Len()))
		for key, values := range answer.Header() {
			w.Header()[key] = values
		}
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	})
	path := filepath.Join(t.TempDir(), "noise.webm")
	testkit.Tool(t, nil, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "color=gray:s=320x240:d=3,noise=alls=100:allf=t",
		"-c:v", "libvpx", "-b:v", "60M", "-qmax", "4", "-deadline", "realtime", "-cpu-used", "8", path)
	video, err := os.ReadFile(path)
	if testkit.Check(t, err); len(video) < 2<<20 {
		t.Fatalf("the video has only %d bytes", len(video))
	}
	s := newTacho(t) // with its broker embedded
	s.data = "s3://drives/ranges"
	s.start(t, "--s3-endpoint", proxy, "--local", t.TempDir(), "--log-format", "json")
	s.ready(t)
	s.publish(t, testkit.Drive("a", 300, 1))
	s.do(t, "video", "attach", "a", path, "--name", "front").ok(t)
	s.do(t, "attachment", "add", "a", path, "--name", "copy").ok(t)
	for _, form := range []string{"videos/front", "attachments/copy", "videos/front/play", "videos/front/stills"} {
		_, all := s.get(t, "/api/v1/sessions/a/"+form)
		if !bytes.Contains(all, video[len(video)-5000:][:100]) {
			t.Fatalf("%s lacks the last frame", form)
		}
		fetched.Store(0)
		from := len(all) / 2
		if part := s.part(t, "/sessions/a/"+form, from, 100_000); !bytes.Equal(part, all[from:from+100_000]) || fetched.Load() > 500_000 {
			t.Errorf("%s: the range is wrong, or took %d bytes", form, fetched.Load())
		}
		t.Logf("%s: 100,000 bytes of %d took %d", form, len(all), fetched.Load())
	}
	if strings.Contains(s.stderr.String(), testkit.S3Secret) {
		t.Error("the secret is in the log")
	}
}

func testKills(t *testing.T, endpoint string, c *natsCluster) {
	const drives, kinds, data = 50, 5, "s3://drives/kills"
	flags := []string{"--s3-endpoint", endpoint, "--local", t.TempDir(), "--replicas", "3"}
	victim, survivor := join(t, c.url("ingester"), data, flags...), join(t, c.url("ingester"), data, flags...)
	defer func() {
		if t.Failed() {
			t.Log(survivor.stderr.String())
		}
	}()
	files, alone := make([]string, kinds), rig.NewBroker(t)
	reference := alone.Ingest(t, rig.Options{})
	send := func(i int, url string, flags ...string) {
		args := []string{"send", files[i%kinds], "--id", fmt.Sprint("d", i), "--started-at", "2026-01-05T09:00:00Z", "--nats", url, "--spool", t.TempDir(), "--timeout", "3m"}
		if o := run(t, "", append(args, flags...)...); o.code != 0 {
			t.Errorf("d%d: %s", i, o.stderr)
		}
	}
	var want [kinds]string
	for i := range kinds {
		files[i] = testkit.WriteCSV(t, testkit.Drive("a", 3100+800*i, uint64(i)))
		send(i, alone.URL)
		want[i] = rig.Essence(t, reference.Result(t, fmt.Sprint("d", i)))
	}
	victim.ready(t)
	survivor.ready(t)
	c.replicated(t)

	var sending sync.WaitGroup
	defer sending.Wait()
	var saved atomic.Int32
	for i := range drives {
		sending.Go(func() {
			send(i, c.url("sampler"), "--speed", fmt.Sprint(55-i)) // so that there are batches at every stage
			saved.Add(1)
		})
	}
	testkit.Eventually(t, "the first batches", func() bool { return survivor.listed(t, "--status", "recording") != "" })
	testkit.Eventually(t, "both ingesters to be sealing", func() bool {
		return min(strings.Count(victim.stderr.String(), "sealed"), strings.Count(survivor.stderr.String(), "sealed")) >= 4
	})
	var stream jetstream.Stream
	testkit.Eventually(t, "the stream's leader", func() bool {
		stream, _ = c.js.Stream(t.Context(), broker.StreamName)
		return stream != nil && stream.CachedInfo().Cluster.Leader != ""
	})
	then := stream.CachedInfo()
	testkit.Check(t, c.servers[then.Cluster.Leader].Process.Kill())
	victim.kill(t)
	unsaved := drives - saved.Load()
	killed := time.Now()
	sending.Wait()
	t.Logf("all were saved %.0f s after the kills", time.Since(killed).Seconds())

	st, err := store.OpenBucketReadOnly(t.Context(), blob.Bucket{URL: data, Endpoint: endpoint})
	testkit.Check(t, err)
	defer st.Close()
	sessions := archive.New(st, nil, rig.Quiet)
	for i := range drives {
		id := fmt.Sprint("d", i)
		r, err := sessions.Load(t.Context(), id, session.Everything)
		if err != nil || r.Session.Status != core.Complete || rig.Essence(t, r) != want[i%kinds] {
			t.Errorf("%s differs from a run on one machine: %v", id, err)
		}
	}
	run(t, "", "verify", "--data", data, "--s3-endpoint", endpoint).has(t, "sessions checked: 50; files with problems: 0")
	testkit.Eventually(t, "the survivor to list them all", func() bool { return len(strings.Fields(survivor.listed(t, "--status", "complete"))) == drives })
	if t.Logf("the kills met %d drives under way, with %d batches sent and %d in the stream", unsaved, then.State.LastSeq, then.State.Msgs); unsaved == 0 {
		t.Error("the kills met no drive")
	}
}
