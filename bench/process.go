package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/broker"
)

// process is a server in a child process, with a folder of its own.
type process struct {
	role string
	dir  string
	// nats and http are the server's URLs. One that it lacks is empty.
	nats string
	http string
	// js is nil if the server has no NATS.
	js jetstream.JetStream

	requests io.Writer
	answers  *json.Decoder
}

// withProcess starts a server, calls use, and then stops it.
func (b *bench) withProcess(ctx context.Context, role string, use func(*process) error) (err error) {
	// The folder stays until the run ends. On ext4, deleting thousands of files slows the making of the next.
	dir, err := os.MkdirTemp(b.scratch, role)
	if err != nil {
		return err
	}
	p := &process{role: role, dir: dir}
	life, stop := context.WithCancel(ctx)
	defer stop()
	cmd, err := p.start(life, b.influxd)
	if err != nil {
		return err
	}
	defer func() {
		stop()
		waitErr := cmd.Wait() // After stop, this is an error even if the process ended well.
		if cmd.ProcessState == nil || !cmd.ProcessState.Success() {
			err = errors.Join(err, fmt.Errorf("the %s process: %w", role, waitErr))
		}
	}()

	hello, err := p.answer()
	if err != nil {
		return err
	}
	p.nats = hello.NATS
	p.http = hello.HTTP
	if p.nats == "" {
		return use(p)
	}
	conn, err := nats.Connect(p.nats)
	if err != nil {
		return err
	}
	defer conn.Close()
	p.js, err = jetstream.New(conn)
	if err != nil {
		return err
	}
	return use(p)
}

// start runs this program again as the server, until ctx ends.
func (p *process) start(ctx context.Context, influxd string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, p.dir, influxd)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), isServerSetting), roleVariable+"="+p.role)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	cmd.Stderr = os.Stderr
	cmd.Cancel = stdin.Close
	cmd.WaitDelay = 15 * time.Second
	p.requests = stdin
	p.answers = json.NewDecoder(stdout)
	return cmd, cmd.Start()
}

// isServerSetting reports whether a variable could point a server at the user's own broker or data.
func isServerSetting(variable string) bool {
	return strings.HasPrefix(variable, "TACHO_") || strings.HasPrefix(variable, "INFLUXDB_")
}

func (p *process) answer() (answer, error) {
	var a answer
	if err := p.answers.Decode(&a); err != nil {
		return a, fmt.Errorf("the %s process does not answer: %w", p.role, err)
	}
	if a.Error != "" {
		return a, fmt.Errorf("the %s process: %s", p.role, a.Error)
	}
	return a, nil
}

func (p *process) ask(r request) (usage, error) {
	if err := json.NewEncoder(p.requests).Encode(r); err != nil {
		return usage{}, err
	}
	a, err := p.answer()
	return a.usage, err
}

func (p *process) usage() (usage, error) { return p.ask(request{}) }

// awaitIdle waits until the server uses less than a twentieth of a core.
func (p *process) awaitIdle(ctx context.Context) error {
	const pause = 200 * time.Millisecond
	var last usage
	return until(ctx, pause, func() (bool, error) {
		now, err := p.usage()
		idle := now.CPU-last.CPU < pause.Seconds()/20
		last = now
		return idle, err
	})
}

// backlog returns how many batches the broker holds that are not acknowledged.
func (p *process) backlog(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	stream, err := p.js.Stream(ctx, broker.StreamName)
	if err != nil {
		return 0, fmt.Errorf("reading the backlog: %w", err)
	}
	return int(stream.CachedInfo().State.Msgs), nil
}

// drained waits until the backlog is empty.
func (p *process) drained(ctx context.Context) error {
	return until(ctx, 10*time.Millisecond, func() (bool, error) {
		n, err := p.backlog(ctx)
		return n == 0, err
	})
}

// until asks done after each pause, until it is true or fails.
func until(ctx context.Context, pause time.Duration, done func() (bool, error)) error {
	for {
		if err := sleep(ctx, pause); err != nil {
			return err
		}
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
