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
	role, dir  string
	nats, http string
	requests   io.Writer
	answers    *json.Decoder
	js         jetstream.JetStream
}

// withProcess starts a server, calls use, and then stops it and removes its folder.
func (b *bench) withProcess(ctx context.Context, role string, use func(*process) error) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	p := &process{role: role}
	// It stays until the end of the run: on ext4, deleting thousands of files slows the making of the next.
	if p.dir, err = os.MkdirTemp(b.scratch, role); err != nil {
		return err
	}
	life, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(life, self, p.dir)
	// The user's own settings could point it at a real broker or store.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TACHO_") }), roleVariable+"="+role)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	cmd.Stderr, cmd.Cancel, cmd.WaitDelay = os.Stderr, stdin.Close, 15*time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() {
		stop()
		if waitErr := cmd.Wait(); cmd.ProcessState == nil || !cmd.ProcessState.Success() {
			err = errors.Join(err, fmt.Errorf("the %s process: %w", role, waitErr))
		}
	}()
	p.requests, p.answers = stdin, json.NewDecoder(stdout)
	hello, err := p.answer()
	if err != nil {
		return err
	}
	p.nats, p.http = hello.NATS, hello.HTTP
	conn, err := nats.Connect(p.nats)
	if err != nil {
		return err
	}
	defer conn.Close()
	if p.js, err = jetstream.New(conn); err != nil {
		return err
	}
	return use(p)
}

func (p *process) answer() (a answer, err error) {
	if err := p.answers.Decode(&a); err != nil {
		return a, fmt.Errorf("the %s process does not answer: %w", p.role, err)
	} else if a.Error != "" {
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
		} else if ok, err := done(); ok || err != nil {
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
