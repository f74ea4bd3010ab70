// Package agent sends the drives of one rig.
//
// A simulator appends a drive to a log, and the agent follows that log and is its
// sampler. The log is the only spool. After a crash the agent reads it again from
// its start, which gives the same batches, and the ingester takes repeats without harm.
// So the agent needs no state but the files in its folder.
//
// One goroutine looks at the folder several times a second, and decides which logs
// are sent (logs.go). Each try to send one has a goroutine of its own (follow.go).
package agent

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tacho-telemetry/tacho/internal/agent/video"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

// Config says what an agent follows, and where that goes.
type Config struct {
	// Logs is the folder that simulators write their logs in.
	Logs string
	// Rig names the simulator in each session whose log does not.
	Rig string
	// Silence is how long a log may stand still before its drive counts as interrupted,
	// and how long a watched file must stand still before it counts as finished.
	Silence time.Duration
	// DiskLimit is how many bytes the folder of logs should hold at most.
	DiskLimit int64

	// Watch is a folder whose finished files are sent too, or "".
	Watch string
	// Profile says how those are read. It is nil to recognise the usual columns.
	Profile *logfile.Profile

	// Sampler says how to reach the broker.
	Sampler sampler.Config
	// ServerURL is the address of the pages, for the link in a result.
	ServerURL string

	// Video says how drives get their video.
	Video video.Options

	Log *slog.Logger

	// videos is set by Run.
	videos *video.Service

	// Only tests set these. The defaults are the stallTimeout, and the silence plus the followGrace.
	stallTimeout time.Duration
	putOffAfter  time.Duration
}

const (
	lockFile = "agent.lock"
	// videoFolder is in the folder of logs, and holds the videos that wait.
	videoFolder = "agent-video"
	// scanEvery is how often the folder of logs is looked at.
	scanEvery = 200 * time.Millisecond
)

// DefaultLogs returns $TACHO_LOGS, or else the folder named logs beside the default spool.
func DefaultLogs() (string, error) {
	if dir := os.Getenv("TACHO_LOGS"); dir != "" {
		return dir, nil
	}
	spool, err := sampler.DefaultSpoolDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(filepath.Dir(filepath.Clean(spool)), "logs"), nil
}

// Run sends drives until ctx ends. It fails only at its start, as when the folder
// cannot be written or another agent has it. A server that is away is no failure.
func Run(ctx context.Context, config Config) error {
	config.fillDefaults()
	if err := config.check(ctx); err != nil {
		return err
	}
	lock, err := lockFolder(config.Logs)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }() // Closing the descriptor frees the lock in any case.
	config.videos, err = video.New(video.Config{
		Options: config.Video,
		Logs:    config.Logs,
		Dir:     filepath.Join(config.Logs, videoFolder),
		Silence: config.Silence,
		Log:     config.Log,
	})
	if err != nil {
		return err
	}

	var running sync.WaitGroup
	running.Go(func() { config.videos.Run(ctx) })
	if config.Watch != "" {
		running.Go(func() { newWatcher(&config).run(ctx) })
	}
	newLogFolder(&config).run(ctx)
	running.Wait()
	return nil
}

func (c *Config) fillDefaults() {
	if c.stallTimeout == 0 {
		c.stallTimeout = stallTimeout
	}
	if c.putOffAfter == 0 {
		c.putOffAfter = c.Silence + followGrace
	}
	c.Sampler.Log = c.Log
}

// check finds at the start what would otherwise fail every drive.
func (c *Config) check(ctx context.Context) error {
	if err := disk.MakeDirs(disk.OS{}, c.Logs); err != nil {
		return fmt.Errorf("the folder for logs cannot be made: %w", err)
	}
	if c.Watch != "" {
		if err := checkWatched(c.Watch, c.Logs); err != nil {
			return err
		}
	}
	// With no drives to send, this only checks the broker's address and the options.
	nothingToSend := c.Sampler
	nothingToSend.SpoolDir = filepath.Join(c.Logs, "no-spool")
	_, err := sampler.Resume(ctx, nothingToSend)
	return err
}

func lockFolder(dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("the folder %s cannot be written: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("another agent is following %s", dir)
	}
	return lock, nil
}

// A try that fails is repeated after a wait that doubles, between these bounds.
const (
	firstRetryWait   = time.Second
	longestRetryWait = 5 * time.Minute
)

// retries spaces out the tries of something that fails. The zero value is due.
type retries struct {
	wait time.Duration // the latest wait, or 0 if nothing has failed
	next time.Time
}

func (r *retries) failed() {
	r.wait = min(max(2*r.wait, firstRetryWait), longestRetryWait)
	r.next = time.Now().Add(r.wait)
}

func (r *retries) isDue() bool { return !time.Now().Before(r.next) }

// problem logs an error that may last once, and not at each try.
type problem struct{ last string }

func (p *problem) report(log *slog.Logger, what string, err error) {
	if err == nil {
		p.last = ""
		return
	}
	if err.Error() != p.last {
		p.last = err.Error()
		log.Error(what, "error", err)
	}
}
