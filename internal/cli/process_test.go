package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	vocabulary "github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/cli"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// The test binary is also the real program, for tests that need a process.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_TACHO") != "" {
		cli.Main()
	}
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "TACHO_") {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

type output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}

type outcome struct {
	code           int
	stdout, stderr string
}

// run runs a command in this process.
func run(t testing.TB, stdin string, args ...string) outcome {
	return runIn(t.Context(), stdin, args...)
}

func runIn(ctx context.Context, stdin string, args ...string) outcome {
	var stdout, stderr output
	code := cli.Run(ctx, args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

func (o outcome) ok(t testing.TB) string {
	t.Helper()
	if o.code != 0 {
		t.Fatalf("exit code %d: %s", o.code, o.stderr)
	}
	return o.stdout
}

func (o outcome) fails(t testing.TB, code int, want string) {
	t.Helper()
	if o.code != code || !strings.Contains(o.stdout+o.stderr, want) {
		t.Errorf("exit code %d with %q; want %d with %q", o.code, o.stdout+o.stderr, code, want)
	}
}

type process struct {
	cmd            *exec.Cmd
	stdout, stderr output
	wait           func() int
}

// spawn runs a command as a process of its own, which ends with the test.
func spawn(t testing.TB, args ...string) *process {
	t.Helper()
	p := &process{cmd: exec.CommandContext(t.Context(), os.Args[0], args...)}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(os.Environ(), "RUN_AS_TACHO=1"), &p.stdout, &p.stderr
	testkit.Check(t, p.cmd.Start())
	p.wait = sync.OnceValue(func() int {
		_ = p.cmd.Wait()
		return p.cmd.ProcessState.ExitCode()
	})
	t.Cleanup(func() {
		if p.wait(); strings.Contains(p.stderr.String(), "DATA RACE") || strings.Contains(p.stderr.String(), "panic") {
			t.Error(p.stderr.String())
		}
	})
	return p
}

// kill is kill -9.
func (p *process) kill(t testing.TB) {
	if err := p.cmd.Process.Kill(); !errors.Is(err, os.ErrProcessDone) {
		testkit.Check(t, err)
	}
	p.wait()
}

// tacho is a real "tacho ingest", and the flags that reach it.
type tacho struct {
	*process
	data, spool, listen, http string
}

func newTacho(t testing.TB) *tacho {
	return &tacho{data: t.TempDir(), spool: t.TempDir(), listen: testkit.FreeAddress(t), http: testkit.FreeAddress(t)}
}

func serve(t *testing.T, flags ...string) *tacho {
	t.Parallel()
	s := newTacho(t)
	s.start(t, flags...)
	s.ready(t)
	return s
}

func (s *tacho) start(t testing.TB, flags ...string) {
	s.process = spawn(t, append([]string{"ingest", "--data", s.data, "--listen", s.listen, "--http", s.http}, flags...)...)
}

func (s *tacho) ready(t testing.TB) {
	t.Helper()
	testkit.Eventually(t, "/readyz", func() bool { status, _ := s.get(t, "/readyz"); return status == http.StatusOK })
}

func (s *tacho) get(t testing.TB, path string) (status int, body []byte) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+s.http+path, nil)
	testkit.Check(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	body, _ = io.ReadAll(response.Body)
	return response.StatusCode, body
}

func (s *tacho) api(t testing.TB, path string, v any) {
	t.Helper()
	status, body := s.get(t, "/api/v1"+path)
	if status != http.StatusOK {
		t.Fatalf("%s: %d %s", path, status, body)
	}
	testkit.Check(t, json.Unmarshal(body, v))
}

func (s *tacho) sendArgs(args ...string) []string {
	return append([]string{"send", "--nats", "nats://" + s.listen, "--server", s.http, "--spool", s.spool}, args...)
}

func (s *tacho) send(t testing.TB, args ...string) outcome { return run(t, "", s.sendArgs(args...)...) }

// do runs a command that works through --server.
func (s *tacho) do(t testing.TB, args ...string) outcome {
	return run(t, "", append(args, "--server", s.http)...)
}

// publish sends a drive that no file can hold, and waits until it is sealed.
func (s *tacho) publish(t testing.TB, drive *vocabulary.Batch) {
	conn, err := nats.Connect("nats://" + s.listen)
	testkit.Check(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	testkit.Check(t, err)
	(&rig.Broker{JS: js}).Send(t, drive)
}
