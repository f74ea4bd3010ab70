package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/agent"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/wire"
	"github.com/tacho-telemetry/tacho/sampler"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// station is a rig with its agent, and the server that it sends to.
type station struct {
	config   agent.Config
	address  string // where the broker listens, once it is started
	broker   *rig.Broker
	ingester *rig.Ingester

	mu     sync.Mutex
	logged bytes.Buffer
}

// newStation starts neither the agent nor the server.
func newStation(t *testing.T) *station {
	t.Parallel()
	s := &station{address: testkit.FreeAddress(t)}
	s.config = agent.Config{
		Logs:      t.TempDir(),
		Rig:       "rig-1",
		Silence:   time.Minute,
		DiskLimit: 1 << 30,
		Sampler:   sampler.Config{URL: "nats://" + s.address},
		ServerURL: "http://tacho.example/",
		Log:       slog.New(slog.NewTextHandler(s, nil)),
	}
	return s
}

// Write takes the agent's own log.
func (s *station) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logged.Write(p)
}

// said returns how often the agent has logged some text.
func (s *station) said(text string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Count(s.logged.String(), text)
}

func (s *station) awaitSaid(t *testing.T, text string) {
	t.Helper()
	testkit.Eventually(t, "the agent to say "+text, func() bool { return s.said(text) > 0 })
}

func (s *station) startServer(t *testing.T) {
	s.broker = rig.NewBroker(t, s.address)
	s.ingester = s.broker.Ingest(t, rig.Options{})
}

func (s *station) startAgent(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	started := s.said("following")
	go func() { ended <- agent.Run(ctx, s.config) }()
	stop = sync.OnceFunc(func() {
		cancel()
		testkit.Check(t, <-ended)
	})
	t.Cleanup(stop)
	testkit.Eventually(t, "the agent", func() bool { return s.said("following") > started })
	return stop
}

func (s *station) logPath(name string) string { return filepath.Join(s.config.Logs, name+".jsonl") }

// write appends text to a log.
func (s *station) write(t *testing.T, name string, text ...string) {
	t.Helper()
	file, err := os.OpenFile(s.logPath(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testkit.Check(t, err)
	_, err = file.WriteString(strings.Join(text, ""))
	testkit.Check(t, errors.Join(err, file.Close()))
}

type result struct {
	wire.Notice
	URL      string `json:"url"`
	LogBytes int    `json:"log_bytes"`
}

// awaitResult waits until the result beside a file of the logs' folder has a status.
func (s *station) awaitResult(t *testing.T, name string, status tacho.Status) result {
	t.Helper()
	return awaitResult(t, filepath.Join(s.config.Logs, name+".result.json"), status)
}

func awaitResult(t *testing.T, path string, status tacho.Status) (r result) {
	t.Helper()
	testkit.Eventually(t, path+" to be "+string(status), func() bool {
		content, err := os.ReadFile(path)
		if err != nil {
			return false
		}
		r = result{}
		testkit.Check(t, json.Unmarshal(content, &r))
		return r.Status == status
	})
	return r
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (s *station) awaitRemoved(t *testing.T, name string) {
	t.Helper()
	testkit.Eventually(t, "the log to be removed", func() bool { return !exists(s.logPath(name)) })
}

// checkSameAs fails unless the session id is what a drive gives when it is sent as batches.
func (s *station) checkSameAs(t *testing.T, id string, drive *tacho.Batch) {
	t.Helper()
	reference := *drive
	reference.Session.ID = "reference-of-" + id
	s.broker.Send(t, &reference)
	if rig.Essence(t, s.ingester.Result(t, id)) != rig.Essence(t, s.ingester.Result(t, reference.Session.ID)) {
		t.Errorf("%s is not the drive that was logged", id)
	}
}
