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
	"syscall"

	"github.com/tacho-telemetry/tacho/internal/cli"
)

// This program is also the servers that it measures. The variable names which
// one a process is, and its argument is its folder. It answers requests on its
// standard input, and stops when that closes, so it cannot outlive its parent.
const (
	roleVariable  = "BENCH_ROLE"
	roleIngester  = "ingester"
	roleJetStream = "jetstream"
)

// request asks for the process's usage, after doing whatever else it says.
type request struct {
	StartProfile string // a path, less its ending
	StopProfile  bool
	Acknowledged int // wait until bare JetStream has consumed so many
}

// answer follows each request. The first is unasked, and has the addresses.
type answer struct {
	usage
	NATS, HTTP string
	Error      string
}

func serveIfChild() {
	role := os.Getenv(roleVariable)
	if role == "" {
		return
	}
	signal.Ignore(os.Interrupt, syscall.SIGPIPE) // the parent stops it, in its own time
	ctx, stop := context.WithCancel(context.Background())
	acknowledged := newTally()
	go func() {
		defer stop()
		answerRequests(acknowledged)
	}()
	var err error
	if role == roleJetStream {
		err = serveJetStream(ctx, os.Args[1], acknowledged)
	} else {
		err = serveIngester(ctx, os.Args[1])
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", role, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func tell(a answer) { _ = json.NewEncoder(os.Stdout).Encode(a) } // fails only if the parent has gone

func answerRequests(acknowledged *tally) {
	var profile *ownProfile
	for in := json.NewDecoder(os.Stdin); ; {
		var r request
		err := in.Decode(&r)
		switch {
		case err != nil:
			return
		case r.Acknowledged > 0:
			go func() { // so that the end of the input is still seen
				acknowledged.await(r.Acknowledged)
				tell(answer{usage: ownUsage()})
			}()
			continue
		case r.StartProfile != "":
			profile, err = startOwnProfile(r.StartProfile)
		case r.StopProfile:
			err = profile.stop()
		}
		a := answer{usage: ownUsage()}
		if err != nil {
			a.Error = err.Error()
		}
		tell(a)
	}
}

// serveIngester is "tacho ingest" with its defaults, on ports that the system
// chooses. It passes on whatever the log has above the level of information.
func serveIngester(ctx context.Context, dir string) error {
	log, logWriter := io.Pipe()
	code := 0
	go func() {
		args := []string{"ingest", "--data", filepath.Join(dir, "data"), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log-format", "json"}
		code = cli.Run(ctx, args, nil, io.Discard, logWriter)
		logWriter.CloseWithError(io.EOF)
	}()
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		var entry struct{ Level, Msg, NATS, HTTP string }
		if json.Unmarshal(line, &entry) != nil || entry.Level != "INFO" {
			fmt.Fprintf(os.Stderr, "ingester: %s", line)
		} else if entry.Msg == "listening" {
			tell(answer{NATS: entry.NATS, HTTP: entry.HTTP})
		}
	}
	if code != 0 {
		return errors.New("it failed")
	}
	return nil
}
