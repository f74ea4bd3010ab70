package cli

// This file checks the flags of send, and turns them into a sampler's configuration.

import (
	"encoding/json"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

// maxSpoolMiB keeps the spool's limit in bytes well within an int64.
const maxSpoolMiB = 1 << 30

func (c *sendCommand) checkFlags() error {
	// Each of these is false for NaN.
	speedInRange := c.Speed >= 0
	offsetInRange := math.Abs(c.VideoOffset) <= tacho.MaxDuration.Seconds()
	switch {
	case len(c.Files) == 0 && !c.Resume:
		return usage("name a file to send, or give --resume")
	case len(c.Files) > 1 && (c.ID != "" || c.Video != ""):
		return usage("--id and --video are for one file")
	case c.hasStreams() && (len(c.Files) == 0 || slices.ContainsFunc(c.Files, isUDP)):
		return usage("--with or --with-optional adds a stream to a file, and not to udp:// or the spool")
	case c.Resume && c.DryRun:
		return usage("--resume and --dry-run cannot go together")
	case !speedInRange, c.Timeout <= 0, c.SpoolMiB < 1, c.SpoolMiB > maxSpoolMiB:
		return usage("--speed, --timeout or --spool-mib is out of range")
	case !offsetInRange:
		return usage("--video-offset is not within 7 days")
	}
	if c.ID != "" {
		if err := tacho.CheckID(c.ID); err != nil {
			return usage("--id: %v", err)
		}
	}
	taken := map[string]bool{}
	for _, file := range c.Attach {
		name := attachmentName(file)
		if taken[name] {
			return usage("--attach: two files would have the name %s", name)
		}
		taken[name] = true
	}
	for _, tag := range c.Tag {
		if err := tacho.CheckTag(tag); err != nil {
			return usage("--tag: %v", err)
		}
	}
	return nil
}

// samplerConfig returns what the flags say of every drive.
func (c *sendCommand) samplerConfig(e *env) (sampler.Config, error) {
	natsOptions, err := c.brokerOptions()
	if err != nil {
		return sampler.Config{}, err
	}
	tolerances, err := parseTolerances(c.Tolerance)
	if err != nil {
		return sampler.Config{}, err
	}
	session, err := c.sessionFromFlags()
	if err != nil {
		return sampler.Config{}, err
	}
	return sampler.Config{
		URL:         c.NATS,
		NATS:        natsOptions,
		Domain:      c.NATSDomain,
		Session:     session,
		Tolerances:  tolerances,
		SpoolDir:    c.Spool,
		SpoolLimit:  c.SpoolMiB << 20,
		WaitForRoom: true,
		DropFork:    c.NoFork,
		Log:         slog.New(noteHandler{e}),
	}, nil
}

func (c *sendCommand) sessionFromFlags() (tacho.Session, error) {
	s := tacho.Session{ID: c.ID, Name: c.Name, Driver: c.Driver, Scenario: c.Scenario, Rig: c.Rig}
	if len(c.Reports) > 0 {
		s.Reports = c.Reports
	}
	var err error
	if c.StartedAt != "" {
		s.StartedAt, err = api.ParseTime(c.StartedAt, time.Local)
		if err != nil {
			return tacho.Session{}, usage("--started-at: %v", err)
		}
	}
	s.Metadata, err = parseMetadata(c.Meta)
	if err != nil {
		return tacho.Session{}, err
	}
	return s, nil
}

func (c *sendCommand) labels() logfile.Labels {
	return logfile.Labels{
		Name:      c.Name,
		Driver:    c.Driver,
		Scenario:  c.Scenario,
		StartedAt: c.StartedAt,
		Tags:      c.Tag,
		Metadata:  c.Meta,
	}
}

// parseMetadata reads the flag --meta.
func parseMetadata(pairs []string) (json.RawMessage, error) {
	metadata, err := logfile.ParseMetadata(pairs)
	if err != nil {
		return nil, usage("--meta: %v", err)
	}
	return metadata, nil
}
