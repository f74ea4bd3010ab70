package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	core "github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

func TestASessionsLifeInAFolder(t *testing.T) {
	t.Parallel()
	testLife(t, t.TempDir())
}

// join starts one more ingester on a broker and a store.
func join(t *testing.T, url, data string, flags ...string) *tacho {
	s := newTacho(t)
	s.data = data
	s.start(t, append([]string{"--nats", url}, flags...)...)
	return s
}

// part returns length bytes of a download.
func (s *tacho) part(t *testing.T, path string, from, length int) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+s.http+"/api/v1"+path, nil)
	testkit.Check(t, err)
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", from, from+length-1))
	response, err := http.DefaultClient.Do(request)
	testkit.Check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusPartialContent {
		t.Fatalf("%s: %s, %v: %.200s", path, response.Status, err, body)
	}
	return body
}

// testLife takes a session through all that can happen to it, on two ingesters
// that share the store which data and its flags name.
func testLife(t *testing.T, data string, flags ...string) {
	broker := rig.NewBroker(t)
	both := []*tacho{join(t, broker.URL, data, flags...), join(t, broker.URL, data, flags...)}
	direct := func(args ...string) outcome {
		return run(t, "", slices.Concat(args, []string{"--data", data}, flags)...)
	}
	for _, s := range both {
		s.ready(t)
	}
	broker.Publish(t, testkit.Cut(testkit.Scene("a", 1500, 1), testkit.Every(400))...)
	broker.Drain(t)
	direct("verify").has(t, "sessions checked: 1; files with problems: 0")

	var editing sync.WaitGroup
	for i := range 6 {
		editing.Go(func() {
			if o := both[i%2].do(t, "journal", "note", "a", fmt.Sprint(i+1), fmt.Sprint("note-", i)); o.code != 0 {
				t.Error(o.stderr)
			}
		})
	}
	editing.Wait()
	direct("verify").ok(t) // before any reader can mend what the two wrote
	notes := direct("export", "notes", "--format", "csv").ok(t)
	for i := range 6 {
		if strings.Count(notes, fmt.Sprint("note-", i)) != 1 {
			t.Errorf("note %d is not there once: %s", i, notes)
		}
	}

	fork := testkit.Cut(testkit.Drive("b", 1500, 2), testkit.Every(600))[1:]
	for i, b := range fork {
		b.Seq, b.Session.Fork = i, &core.Fork{ID: "a", T: fork[0].Times[0]}
	}
	broker.Publish(t, fork...)
	broker.Drain(t)

	testUploads(t, both)
	both[1].do(t, "sessions", "rebuild", "a", "--tolerance", "speed=0.5").ok(t)
	var info session.Info
	both[0].api(t, "/sessions/a", &info)
	if !slices.ContainsFunc(info.Channels, func(c session.Channel) bool { return c.Name == "speed" && c.Tolerance == 0.5 }) || len(info.Children) != 3 {
		t.Errorf("after a rebuild: %+v", info)
	}
	direct("verify").has(t, "sessions checked: 2; files with problems: 0")
	export := []string{"export", "curves", "--format", "csv", "--road-user", "all"}
	if curves := direct(export...).ok(t); curves != both[0].do(t, export...).ok(t) || !strings.Contains(curves, "\nb,lorry,") {
		t.Errorf("the store and the server export different curves: %.200s", curves)
	}

	forked := both[0].essence(t, "b")
	both[0].do(t, "sessions", "delete", "a", "--purge").ok(t)
	for _, s := range both {
		testkit.Eventually(t, "only the fork", func() bool { return s.listed(t, "--status", "complete") == "b" })
	}
	if both[1].do(t, "sessions", "rebuild", "b").ok(t); both[1].essence(t, "b") != forked {
		t.Error("the fork did not outlive its original")
	}
	both[1].do(t, "sessions", "show", "a").fails(t, 1, "purged")
	direct("verify").has(t, "sessions checked: 1; files with problems: 0")
}

// testUploads gives files to one ingester, and reads parts of them from the other.
func testUploads(t *testing.T, both []*tacho) {
	video, err := os.ReadFile(testkit.TinyVideo())
	testkit.Check(t, err)
	both[0].do(t, "video", "attach", "a", testkit.TinyVideo(), "--name", "front").ok(t)
	both[0].do(t, "attachment", "add", "a", testkit.TinyVideo(), "--name", "copy").ok(t)
	for path, uploaded := range map[string]bool{"videos/front": true, "attachments/copy": true, "videos/front/play": false, "videos/front/stills": false} {
		status, all := both[0].get(t, "/api/v1/sessions/a/"+path)
		if status != http.StatusOK || !bytes.HasPrefix(all, video[:4]) || bytes.Equal(all, video) != uploaded {
			t.Fatalf("%s: %d, with %d bytes", path, status, len(all))
		}
		if from := len(all) / 2; !bytes.Equal(both[1].part(t, "/sessions/a/"+path, from, 100), all[from:from+100]) {
			t.Errorf("%s: a range differs from the whole", path)
		}
	}
}
