package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/tacho-telemetry/tacho/internal/cli"
)

// This program is also the servers that it measures. The variable names which
// one a process is, and its first argument is its folder. It answers requests on
// its standard input, and stops when that closes, so it cannot outlive its parent.
const (
	roleVariable  = "BENCH_ROLE"
	roleIngester  = "ingester"
	roleJetStream = "jetstream"
	roleInfluxDB  = "influxdb"
)

// request asks for the server's usage, after doing whatever else it says.
type request struct {
	StartProfile string // a path, less its ending
	StopProfile  bool
	Acknowledged int // wait until bare JetStream has consumed so many
}

// answer follows each request. The first is unasked, and has the addresses.
type answer struct {
	usage
	NATS  string
	HTTP  string
	Error string
}

// child is this process, when it is a server.
type child struct {
	// acknowledged counts the messages that bare JetStream has consumed.
	acknowledged *tally
	// serverPID is set if the server is another program, which this process started.
	serverPID atomic.Int64
	// profile is the one that is under way, if any is.
	profile *ownProfile
}

// serveIfChild does not return if this process is a server.
func serveIfChild() {
	role := os.Getenv(roleVariable)
	if role == "" {
		return
	}
	signal.Ignore(os.Interrupt, syscall.SIGPIPE) // The parent stops it, in its own time.
	ctx, stop := context.WithCancel(context.Background())
	c := &child{acknowledged: newTally()}
	go func() {
		defer stop()
		c.answerRequests()
	}()

	dir := os.Args[1]
	var err error
	switch role {
	case roleJetStream:
		err = serveJetStream(ctx, dir, c.acknowledged)
	case roleInfluxDB:
		err = c.serveInfluxDB(ctx, dir, os.Args[2])
	default:
		err = serveIngester(ctx, dir)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", role, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func tell(a answer) {
	_ = json.NewEncoder(os.Stdout).Encode(a) // This fails only if the parent has gone.
}

// answerRequests returns when the standard input ends.
func (c *child) answerRequests() {
	requests := json.NewDecoder(os.Stdin)
	for {
		var r request
		if err := requests.Decode(&r); err != nil {
			return
		}
		if r.Acknowledged > 0 {
			// The wait is in the background, so that the end of the input is still seen.
			go func() {
				c.acknowledged.await(r.Acknowledged)
				tell(answer{usage: c.usage()})
			}()
			continue
		}
		var err error
		if r.StartProfile != "" {
			c.profile, err = startOwnProfile(r.StartProfile)
		} else if r.StopProfile {
			err = c.profile.stop()
		}
		a := answer{usage: c.usage()}
		if err != nil {
			a.Error = err.Error()
		}
		tell(a)
	}
}

func (c *child) usage() usage {
	if pid := c.serverPID.Load(); pid != 0 {
		return usageOf(int(pid))
	}
	return ownUsage()
}

// serveIngester is "tacho ingest" with its defaults, on ports that the system
// chooses. It passes on whatever the log has above the level of information.
func serveIngester(ctx context.Context, dir string) error {
	args := []string{
		"ingest",
		"--data", filepath.Join(dir, "data"),
		"--listen", "127.0.0.1:0",
		"--http", "127.0.0.1:0",
		"--log-format", "json",
	}
	log, logWriter := io.Pipe()
	exitCode := 0
	go func() {
		exitCode = cli.Run(ctx, args, nil, io.Discard, logWriter)
		logWriter.CloseWithError(io.EOF)
	}()
	lines := bufio.NewReader(log)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		var entry struct{ Level, Msg, NATS, HTTP string }
		err = json.Unmarshal(line, &entry)
		if err != nil || entry.Level != "INFO" {
			fmt.Fprintf(os.Stderr, "ingester: %s", line)
		} else if entry.Msg == "listening" {
			tell(answer{NATS: entry.NATS, HTTP: entry.HTTP})
		}
	}
	if exitCode != 0 {
		return errors.New("it failed")
	}
	return nil
}
