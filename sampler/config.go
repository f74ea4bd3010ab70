package sampler

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// DefaultSpoolLimit is 1 GiB: 40 hours of every standard channel at 60 Hz, before
// compression.
const DefaultSpoolLimit = 1 << 30

// Config describes a drive and where it goes. The zero value records the
// standard channels to a Tacho on this machine.
type Config struct {
	// URL is the NATS server, or several with commas between them.
	URL string
	// NATS adds options to the connection, such as credentials.
	NATS []nats.Option
	// Domain is the JetStream domain that has Tacho's stream. It is needed when URL
	// is a leaf node with a domain of its own.
	Domain string

	// Session is the drive's header. Start fills in an empty ID, Drive or
	// StartedAt. Leave Drive empty unless it is a hash of the samples: two drives
	// with one ID and one Drive are taken for the same.
	//
	// With Session.Fork, the drive's times go on from Fork.T, and the default
	// StartedAt is that long ago.
	Session tacho.Session
	// Channels declares more channels, or replaces a standard declaration. Every
	// road user may have any of them.
	Channels []tacho.Channel
	// Tolerances changes the tolerance of channels by name. 0 is exact.
	Tolerances map[string]float64
	// Frame is the convention that positions and directions are given in.
	Frame Frame

	// OnSaved is called exactly once: when the ingester has saved the whole
	// drive, or when it is known that this sampler will not see that happen. It
	// must not call Close or Wait.
	OnSaved func(Result)
	// Poll holds OnSaved back until the game calls Poll or Wait, so that it runs
	// on the game's own thread. Otherwise it runs on another goroutine.
	Poll bool
	// Log receives what happens in the background, such as a broker out of reach.
	Log *slog.Logger

	// NoLive keeps the drive off the live wall, which otherwise gets its latest
	// state five times a second, and all that it records while somebody watches.
	NoLive bool

	// SpoolDir keeps drives until they are saved. Any number of samplers may
	// share it. It defaults to DefaultSpoolDir.
	SpoolDir string
	// SpoolLimit bounds that folder, in bytes. Each sampler may add its current
	// batch beyond it. It defaults to DefaultSpoolLimit.
	SpoolLimit int64
	// NoSpool keeps the drive in memory only, so that a crash loses it.
	NoSpool bool
	// WaitForRoom is for senders of files: Record waits instead of failing when
	// the spool is full, and batches are cut by their content alone, so that the
	// same file always gives the same batches.
	WaitForRoom bool

	// DropFork is for Resend: it sends a fork that was refused as a drive by
	// itself, which starts at the fork's moment.
	DropFork bool

	// Only tests set the fields below.
	fsys        disk.FS       // what the spool is written through
	syncEvery   time.Duration // how often the writer syncs the spool's log
	maxBatchAge time.Duration // how long a partial batch may wait before it is sent
	resendAfter time.Duration // how long a notice may stand still before batches are sent again
}

const (
	defaultSyncEvery   = time.Second
	defaultMaxBatchAge = 5 * time.Minute
	defaultResendAfter = 30 * time.Second
)

// DefaultSpoolDir returns $TACHO_SPOOL, or else a folder in the user's local
// application data.
func DefaultSpoolDir() (string, error) {
	if dir := os.Getenv("TACHO_SPOOL"); dir != "" {
		return dir, nil
	}
	base, err := localDataDir()
	if err != nil {
		return "", fmt.Errorf("there is no default spool folder, so name one: %w", err)
	}
	return filepath.Join(base, "tacho", "spool"), nil
}

// localDataDir returns the user's folder for data that stays on this machine and
// that the system does not clear.
func localDataDir() (string, error) {
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // LocalAppData, which does not roam
	case "darwin":
		return os.UserConfigDir() // Application Support, which is not purged
	}
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, ".local", "state"), nil
}

// fillDefaults fills in the connection's and the spool's settings. The session's
// defaults are newHeader's job.
func (c *Config) fillDefaults() error {
	c.URL = cmp.Or(c.URL, nats.DefaultURL)
	c.SpoolLimit = cmp.Or(c.SpoolLimit, DefaultSpoolLimit)
	c.syncEvery = cmp.Or(c.syncEvery, defaultSyncEvery)
	c.maxBatchAge = cmp.Or(c.maxBatchAge, defaultMaxBatchAge)
	c.resendAfter = cmp.Or(c.resendAfter, defaultResendAfter)
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	if c.fsys == nil {
		c.fsys = disk.OS{}
	}
	if err := wire.CheckDomain(c.Domain); err != nil {
		return err
	}
	if c.SpoolLimit < 0 {
		return errors.New("the spool limit cannot be negative")
	}
	if c.SpoolDir == "" && !c.NoSpool {
		dir, err := DefaultSpoolDir()
		if err != nil {
			return err
		}
		c.SpoolDir = dir
	}
	return nil
}
