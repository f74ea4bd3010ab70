package sampler

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/hint"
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
	// Frame is the one that positions and directions are given in.
	Frame Frame

	// OnSaved is called exactly once: when the ingester has saved the whole
	// drive, or when it is known that this sampler will not see that happen. It
	// must not call Close or Wait.
	OnSaved func(Result)
	// Poll holds OnSaved back until the game calls Poll or Wait, so that it runs
	// on the game's own thread. Otherwise it runs on another goroutine.
	Poll bool
	// Log hears what happens in the background, such as a broker out of reach.
	Log *slog.Logger

	// NoLive keeps the drive off the live wall, which otherwise gets its latest
	// state five times a second.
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

	// Tests replace these.
	fsys                           disk.FS
	syncEvery, maxAge, resendAfter time.Duration
}

// DefaultSpoolDir returns $TACHO_SPOOL, or else a folder in the user's local
// application data.
func DefaultSpoolDir() (string, error) {
	if dir := os.Getenv("TACHO_SPOOL"); dir != "" {
		return dir, nil
	}
	var base string
	var err error
	switch runtime.GOOS {
	case "windows":
		base, err = os.UserCacheDir() // LocalAppData, which does not roam
	case "darwin":
		base, err = os.UserConfigDir() // Application Support, which is not purged
	default:
		if base = os.Getenv("XDG_STATE_HOME"); base == "" {
			base, err = os.UserHomeDir()
			base = filepath.Join(base, ".local", "state")
		}
	}
	if err != nil {
		return "", fmt.Errorf("there is no default spool folder, so name one: %w", err)
	}
	return filepath.Join(base, "tacho", "spool"), nil
}

func (c *Config) fillDefaults() (err error) {
	c.URL = cmp.Or(c.URL, nats.DefaultURL)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.SpoolLimit = cmp.Or(c.SpoolLimit, DefaultSpoolLimit)
	c.syncEvery, c.maxAge, c.resendAfter = cmp.Or(c.syncEvery, time.Second), cmp.Or(c.maxAge, 5*time.Minute), cmp.Or(c.resendAfter, 30*time.Second)
	if c.fsys == nil {
		c.fsys = disk.OS{}
	}
	if c.SpoolLimit < 0 {
		return errors.New("the spool limit cannot be negative")
	}
	if c.SpoolDir == "" && !c.NoSpool {
		c.SpoolDir, err = DefaultSpoolDir()
	}
	return err
}

// header is all that turns a drive's records into batches.
type header struct {
	Session tacho.Session `json:"session"`
	// Channels is indexed by Field.
	Channels []tacho.Channel `json:"channels"`
}

// start returns the time that the drive's samples go on from.
func (h *header) start() tacho.Micros {
	if h.Session.Fork == nil {
		return 0
	}
	return h.Session.Fork.T
}

func token(n int) string { return strings.ToLower(rand.Text()[:n]) }

func (c *Config) header() (header, error) {
	h := header{c.Session, tacho.StandardChannels()}
	s := &h.Session
	if s.StartedAt.IsZero() {
		s.StartedAt = time.Now().Add(-h.start().Duration())
	}
	s.StartedAt = s.StartedAt.UTC().Truncate(time.Microsecond)
	s.ID, s.Drive = cmp.Or(s.ID, s.StartedAt.Format("20060102-150405-")+token(8)), cmp.Or(s.Drive, token(20))
	switch err := s.Validate(); {
	case err != nil:
		return h, fmt.Errorf("session.%w", err)
	case c.Frame > Unity:
		return h, errors.New("there is no such frame")
	case len(c.Channels) > tacho.MaxChannels:
		return h, fmt.Errorf("%d channels is over the limit of %d", len(c.Channels), tacho.MaxChannels)
	}
	for i, ch := range c.Channels {
		if slices.ContainsFunc(c.Channels[:i], func(d tacho.Channel) bool { return d.Name == ch.Name }) {
			return h, fmt.Errorf("the channel %q is declared twice", ch.Name)
		} else if f, ok := h.field(ch.Name); ok {
			h.Channels[f] = ch
		} else {
			h.Channels = append(h.Channels, ch)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tolerances)) {
		f, ok := h.field(name)
		if !ok {
			return h, h.unknown(name)
		}
		h.Channels[f].Tolerance = c.Tolerances[name]
	}
	for _, ch := range h.Channels {
		if err := ch.Validate(); err != nil {
			return h, fmt.Errorf("the channel %.80q: %w", ch.Name, err)
		}
	}
	return h.own()
}

// own returns a copy that shares no memory with the caller's Config.
func (h header) own() (out header, err error) {
	data, err := json.Marshal(h)
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	out.Session.Metadata = slices.Clone(h.Session.Metadata) // as given, not escaped
	for i := range out.Session.Attachments {
		out.Session.Attachments[i].Metadata = slices.Clone(h.Session.Attachments[i].Metadata)
	}
	return out, err
}

func (h header) field(name string) (Field, bool) {
	i := slices.IndexFunc(h.Channels, func(c tacho.Channel) bool { return c.Name == name })
	return Field(i), i >= 0
}

func (h header) unknown(name string) error {
	var names []string
	for _, c := range h.Channels {
		names = append(names, c.Name)
	}
	return fmt.Errorf("there is no channel %.80q%s", name, hint.Nearest(name, names))
}
