package cli

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

type sendCommand struct {
	Files []string `arg:"" optional:"" sep:"none" name:"file" help:"Delimited text or JSON Lines, - for standard input, udp://ADDR, or the folder of a drive that was set aside."`
	NATS  string   `setting:"" name:"nats" default:"nats://127.0.0.1:4222" placeholder:"URL" help:"The NATS server (${default})."`

	Profile string        `setting:"" group:"Source" placeholder:"NAME|FILE" help:"For files: airsim, carla, forza, motec, openxc, unity, unreal or your own. For udp://: outgauge, outsim, beamng, forza or json."`
	Clock   string        `group:"Source" enum:"file,steady" default:"file" help:"steady spaces the samples evenly between gaps."`
	Silence time.Duration `setting:"" group:"Source" default:"5s" help:"For udp://: end a drive after this long with no packet."`

	ID        string   `group:"Session" help:"The session's id. The default comes from the file's name, its samples and these flags."`
	Name      string   `group:"Session" help:"The session's name. The default is the file's."`
	Driver    string   `setting:"" group:"Session" help:"Who drove."`
	Scenario  string   `setting:"" group:"Session" help:"What was driven."`
	StartedAt string   `group:"Session" placeholder:"TIME" help:"When, such as 2026-01-05T09:00:00Z."`
	Tag       []string `setting:"" group:"Session" sep:"none" help:"A result tag; may be repeated."`
	Meta      []string `setting:"" group:"Session" sep:"none" placeholder:"K=V" help:"Metadata; may be repeated. A value that is JSON keeps its type."`
	Tolerance []string `setting:"" group:"Session" placeholder:"CHANNEL=N" help:"A channel's tolerance, in its unit. 0 is exact."`

	Attach []string `group:"Session" sep:"none" placeholder:"FILE|URI" help:"A file to keep with the session, such as its scenario; may be repeated."`

	Video       string  `group:"Video" placeholder:"FILE" help:"A video to store with the session."`
	VideoOffset float64 `group:"Video" placeholder:"SECONDS" help:"The session time of the video's time zero."`
	serverFlag
	natsFlags

	Spool    string        `setting:"" placeholder:"DIR" help:"Where drives are kept until they are saved."`
	SpoolMiB int64         `setting:"" name:"spool-mib" default:"1024" help:"The most that the spool may hold."`
	Resume   bool          `help:"Send what is left in the spool."`
	NoFork   bool          `help:"Send the folder of a fork that was refused as a drive by itself."`
	Timeout  time.Duration `setting:"" default:"1m" help:"Give up after this long with no progress. The drive stays in the spool."`
	Speed    float64       `placeholder:"N" help:"Play the file at N times real time. The default is as fast as possible."`
	DryRun   bool          `help:"Send nothing, and print a starter profile with each channel's range."`
}

func (c *sendCommand) check() error {
	switch {
	case len(c.Files) == 0 && !c.Resume:
		return usage("name a file to send, or give --resume")
	case len(c.Files) > 1 && (c.ID != "" || c.Video != ""):
		return usage("--id and --video are for one file")
	case c.Resume && c.DryRun:
		return usage("--resume and --dry-run cannot go together")
	case !(c.Speed >= 0) || c.Timeout <= 0 || c.SpoolMiB < 1 || c.SpoolMiB > 1<<30:
		return usage("--speed, --timeout or --spool-mib is out of range")
	case !(math.Abs(c.VideoOffset) <= tacho.MaxDuration.Seconds()):
		return usage("--video-offset is not within 7 days")
	}
	if err := tacho.CheckID(cmp.Or(c.ID, "a")); err != nil {
		return usage("--id: %v", err)
	}
	for i, file := range c.Attach {
		if slices.ContainsFunc(c.Attach[:i], func(other string) bool { return attachmentName(other) == attachmentName(file) }) {
			return usage("--attach: two files would have the name %s", attachmentName(file))
		}
	}
	for _, tag := range c.Tag {
		if err := tacho.CheckTag(tag); err != nil {
			return usage("--tag: %v", err)
		}
	}
	return nil
}

func (c *sendCommand) Run(e *env) error {
	config, err := c.config(e)
	if err = cmp.Or(c.check(), err); err != nil {
		return err
	}
	if slices.ContainsFunc(c.Files, isUDP) {
		return c.bridge(e, config)
	}
	options := logfile.Options{Tolerances: config.Tolerances, Steady: c.Clock == "steady"}
	if c.Profile != "" {
		if options.Profile, err = logfile.LoadProfile(c.Profile); err != nil {
			return fmt.Errorf("--profile: %w", err)
		}
	}
	if c.Video != "" {
		if _, err := archive.Probe(c.Video, new(journal.Video)); err != nil {
			return fmt.Errorf("%s: %w", c.Video, err)
		}
	}
	for _, file := range c.Attach {
		if _, err := os.Stat(file); err != nil && !strings.Contains(file, "://") {
			return fmt.Errorf("--attach: %w", err)
		}
	}
	if c.Resume {
		if err := c.resume(e, config); err != nil {
			return err
		}
	}
	if len(c.Files) == 1 {
		if err := c.send(e, c.Files[0], config, options); err != nil {
			return fmt.Errorf("%s: %w", c.Files[0], err)
		}
		return nil
	}
	return forEach(e, c.Files, func(name string) error { return c.send(e, name, config, options) })
}

// brokerOptions offers --token and --ca to the broker too, unless it has its own.
func (c *sendCommand) brokerOptions() ([]nats.Option, error) {
	options, err := c.natsOptions()
	if c.Token != "" && c.NATSCreds+c.NATSCert == "" && !strings.Contains(c.NATS, "@") {
		options = append(options, nats.Token(strings.TrimSpace(c.Token)))
	}
	if err == nil && c.CA != "" && c.NATSCA == "" {
		var pool *x509.CertPool
		pool, err = readAuthorities("--ca", c.CA)
		options = append(options, func(o *nats.Options) error {
			o.TLSConfig = cmp.Or(o.TLSConfig, &tls.Config{MinVersion: tls.VersionTLS12})
			o.TLSConfig.RootCAs = pool
			return nil
		})
	}
	return options, err
}

// config returns what the flags say of every drive.
func (c *sendCommand) config(e *env) (config sampler.Config, err error) {
	config = sampler.Config{
		URL: c.NATS, SpoolDir: c.Spool, SpoolLimit: c.SpoolMiB << 20, WaitForRoom: true, DropFork: c.NoFork, Log: slog.New(noteHandler{e}),
		Session: tacho.Session{ID: c.ID, Name: c.Name, Driver: c.Driver, Scenario: c.Scenario},
	}
	if config.NATS, err = c.brokerOptions(); err != nil {
		return config, err
	}
	if config.Tolerances, err = parseTolerances(c.Tolerance); err != nil {
		return config, err
	}
	if c.StartedAt != "" {
		if config.Session.StartedAt, err = api.ParseTime(c.StartedAt, time.Local); err != nil {
			return config, usage("--started-at: %v", err)
		}
	}
	config.Session.Metadata, err = parseMetadata(c.Meta)
	return config, err
}

func parseMetadata(pairs []string) (json.RawMessage, error) {
	metadata := map[string]any{}
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, usage("--meta: %q is not KEY=VALUE", pair)
		}
		// A long serial number would lose digits as a double, so it stays text.
		var value any
		if json.Unmarshal([]byte(text), &value) != nil || longNumber.MatchString(text) {
			value = text
		}
		metadata[key] = value
	}
	if len(metadata) == 0 {
		return nil, nil
	}
	return json.Marshal(metadata)
}

var (
	longNumber = regexp.MustCompile(`^-?[0-9]{16,}$`)
	notInID    = regexp.MustCompile(`[^a-z0-9_]+`)
)

func (c *sendCommand) send(e *env, name string, config sampler.Config, options logfile.Options) error {
	file, err := openInput(e, name)
	if errors.Is(err, errFolder) && !c.DryRun {
		return c.resend(e, name, config)
	} else if err != nil {
		return err
	}
	defer file.close()
	drive, err := logfile.Check(e.ctx, file.SectionReader, options)
	if c.DryRun {
		fmt.Fprint(e.stdout, drive.Starter)
	} else if err != nil && drive.Starter != "" {
		return fmt.Errorf("%w (--dry-run prints a profile to start from)", err)
	}
	if err != nil {
		return err
	}
	e.note("mapped: %s", strings.Join(drive.Mapped, "; "))
	if len(drive.Ignored) > 0 {
		e.note("ignored: %s", strings.Join(drive.Ignored, ", "))
	}
	if warn(e, drive.Warnings); drive.Uneven {
		e.note("warning: the clock comes in bursts; if the simulator's steps are even, add --clock steady")
	}
	if c.DryRun {
		_, err := fmt.Fprintf(e.stdout, "# %d rows over %g s, with the hash %s\n", drive.Rows, drive.Duration.Seconds(), drive.Hash)
		return err
	}
	c.describe(e, &config, file, drive)
	result := c.stream(e, config, drive)
	if err := report(e, result); err != nil {
		return err
	}
	return c.addFiles(e, result.ID)
}

func (c *sendCommand) addFiles(e *env, id string) error {
	for _, file := range c.Attach {
		request := api.PutAttachmentRequest{FileEdit: authorFlag{}.fileEditOf(id, attachmentName(file))}
		if err := attach(e, c, file, request); err != nil {
			return fmt.Errorf("the drive is saved, but an attachment is not (run this again to add it): %w", err)
		}
	}
	if c.Video == "" {
		return nil
	}
	request := api.PutVideoRequest{FileEdit: authorFlag{}.fileEditOf(id, "main"), Offset: &c.VideoOffset}
	if err := uploadVideo(e, c, c.Video, request); err != nil {
		return fmt.Errorf("the drive is saved, but its video is not (run this again to add it): %w", err)
	}
	return nil
}

// describe completes the session's header. Sending a file twice in the same
// way gives the same id and token, so the second time changes nothing.
func (c *sendCommand) describe(e *env, config *sampler.Config, file *input, drive *logfile.Drive) {
	s := &config.Session
	flags := sha256.Sum256(fmt.Appendf(nil, "%s %q %v", drive.Hash, []any{s.Name, s.Driver, s.Scenario, c.StartedAt, c.Tag, c.Meta}, config.Tolerances))
	stem := strings.Trim(notInID.ReplaceAllString(strings.ToLower(file.stem), "-"), "-_")
	s.ID = cmp.Or(s.ID, fmt.Sprintf("%.48s-%x", cmp.Or(stem, "drive"), flags[:5]))
	s.Drive, s.Name, s.Warnings = drive.Hash, cmp.Or(s.Name, strings.ToValidUTF8(file.stem, "?")), drive.Warnings
	if s.StartedAt = cmp.Or(s.StartedAt, drive.Start); s.StartedAt.IsZero() {
		s.StartedAt = file.modified
		e.note("the file has no absolute time, so the start is its modification time, %s (--started-at sets another)", file.modified.Format(time.RFC3339))
	}
	if config.Channels = drive.Channels; len(drive.Title) > 0 {
		metadata := map[string]any{}
		for name, value := range drive.Title {
			metadata[name] = value
		}
		_ = json.Unmarshal(s.Metadata, &metadata) // the flags win, if there are any
		s.Metadata, _ = json.Marshal(metadata)    // it came from text and JSON
	}
}

// report prints the id of a drive that is saved, and else says what to do.
func report(e *env, r sampler.Result) error {
	switch {
	case r.Err == nil:
		if r.Status != tacho.Complete {
			e.note("%s was cut off, and is saved as %s", r.ID, r.Status)
		}
		_, err := fmt.Fprintln(e.stdout, r.ID)
		return err
	case errors.Is(r.Err, sampler.ErrPending):
		return fmt.Errorf("gave up on %s: %w; tacho send --resume sends it", r.ID, r.Err)
	case errors.Is(r.Err, sampler.ErrDeleted):
		return fmt.Errorf("%s: %w; restore it, or choose another --id", r.ID, r.Err)
	case r.SetAside != "" && strings.Contains(r.Err.Error(), "session.fork"):
		return fmt.Errorf("%w; tacho send %s --no-fork saves the new part by itself", r.Err, r.SetAside)
	case r.SetAside != "":
		return fmt.Errorf("%w; it is set aside in %s", r.Err, r.SetAside)
	}
	return r.Err
}

// input is a file that can be read twice, up to the size that it had at first.
type input struct {
	*io.SectionReader
	stem     string
	modified time.Time
	close    func()
}

var errFolder = errors.New("is a folder")

func openInput(e *env, name string) (*input, error) {
	if name == "-" {
		return copyInput(e, e.stdin, "drive")
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	stem := strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() {
		return &input{io.NewSectionReader(f, 0, info.Size()), stem, info.ModTime(), func() { _ = f.Close() }}, nil
	}
	defer f.Close()
	if err != nil || info.IsDir() {
		return nil, cmp.Or(err, errFolder)
	}
	return copyInput(e, f, stem)
}

// copyInput keeps a pipe's content in a temporary file.
func copyInput(e *env, r io.Reader, stem string) (*input, error) {
	f, err := os.CreateTemp("", "tacho-send-")
	if err != nil {
		return nil, err
	}
	in := &input{stem: stem, modified: time.Now(), close: func() { _, _ = f.Close(), os.Remove(f.Name()) }}
	copied := make(chan error, 1)
	go func() {
		size, err := io.Copy(f, r)
		in.SectionReader = io.NewSectionReader(f, 0, size)
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-e.ctx.Done():
		err = e.ctx.Err()
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}
