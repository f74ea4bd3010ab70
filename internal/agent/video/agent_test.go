package video_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/agent"
	"github.com/tacho-telemetry/tacho/internal/agent/video"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/sampler"
)

func TestNothingInALogChoosesAFile(t *testing.T) {
	site := apitest.NewSite(t)
	client, err := api.NewClient(site.Base, "", nil)
	testkit.Check(t, err)
	root := t.TempDir()
	logs, videos, private := filepath.Join(root, "logs"), filepath.Join(root, "videos"), filepath.Join(root, "private")
	tiny, err := os.ReadFile(testkit.TinyVideo())
	testkit.Check(t, err)
	for _, dir := range []string{logs, videos, private} {
		testkit.Check(t, os.Mkdir(dir, 0o700))
	}
	secret := filepath.Join(private, "secret.webm")
	testkit.Check(t, os.WriteFile(secret, tiny, 0o600))
	testkit.Check(t, os.WriteFile(filepath.Join(videos, "own.webm"), tiny, 0o600))
	before := testkit.Snapshot(t, private)

	// The drive spans the time of both files, and names the private one wherever it can.
	const relative = "../private/secret.webm"
	links := []map[string]string{
		{"name": "a", "uri": secret}, {"name": "b", "uri": relative}, {"name": "c", "uri": "file://" + secret},
	}
	for name, session := range map[string]map[string]any{
		"links": {"name": relative, "driver": secret, "rig": relative, "videos": links},
		"id":    {"id": relative},
		"token": {"drive": relative},
	} {
		header, err := json.Marshal(map[string]any{"session": session})
		testkit.Check(t, err)
		text := fmt.Appendf(header, "\n"+`{"time": 0, "timestamp": %d, "speed": 1}`+"\n"+
			`{"time": 60, "speed": 1, "end": true}`+"\n", time.Now().Unix()-30)
		testkit.Check(t, os.WriteFile(filepath.Join(logs, name+".jsonl"), text, 0o600))
	}

	var running sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer running.Wait()
	defer stop()
	running.Go(func() {
		err := agent.Run(ctx, agent.Config{
			Logs: logs, Silence: 100 * time.Millisecond, DiskLimit: 1 << 30, Log: rig.Quiet,
			Sampler: sampler.Config{URL: site.URL},
			Video:   video.Options{Videos: videos, Client: client},
		})
		if err != nil {
			t.Error(err)
		}
	})

	var stored []string
	testkit.Eventually(t, "the drive's own video", func() bool {
		session, _ := api.GetSession.Call(ctx, client, api.SessionRef{ID: "links"}) // It may not exist yet.
		stored = nil
		for _, v := range session.Videos {
			if v.Size > 0 {
				stored = append(stored, v.Name)
			}
		}
		return slices.Contains(stored, "own")
	})
	if len(stored) != 1 || !maps.Equal(before, testkit.Snapshot(t, private)) {
		t.Errorf("the videos %q are stored, or the private folder has changed", stored)
	}
}
