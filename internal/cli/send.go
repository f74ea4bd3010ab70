package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

type sendCommand struct {
	Files []string `arg:"" optional:"" sep:"none" name:"file" help:"Delimited text, JSON Lines, a drive log, GPX or VBOX, in gzip or not; - for standard input, udp://ADDR, a folder of files that fit the profile's path, or the folder of a drive that was set aside."`

	Profile      string        `setting:"" group:"Source" placeholder:"NAME|FILE" help:"For files: airsim, carla, forza, gpx, motec, opends, openxc, racechrono, torque, trackaddict, unity, unreal, vbox or your own. For udp://: outgauge, outsim, beamng, forza or json."`
	With         []string      `group:"Source" sep:"none" placeholder:"OTHER=PROFILE" help:"A second stream, such as an eye tracker's, to merge by absolute time; may be repeated. OTHER may have {dir} and {file} for the drive's folder and name, the fields of the profile's path, and *."`
	WithOptional []string      `group:"Source" sep:"none" placeholder:"OTHER=PROFILE" help:"As --with, but a drive that lacks the stream is sent without it, with a warning."`
	Encoding     string        `setting:"" group:"Source" placeholder:"NAME" help:"The file's encoding, such as shift_jis, if it is not UTF-8, UTF-16 or Windows-1252."`
	Clock        string        `group:"Source" enum:"file,steady" default:"file" help:"steady spaces the samples evenly between gaps."`
	Silence      time.Duration `setting:"" group:"Source" default:"5s" help:"For udp://: end a drive after this long with no packet."`

	ID        string   `group:"Session" help:"The session's id. The default comes from the file's name, its samples and these flags."`
	Name      string   `group:"Session" help:"The session's name. The default is the file's."`
	Driver    string   `setting:"" group:"Session" help:"Who drove."`
	Scenario  string   `setting:"" group:"Session" help:"What was driven."`
	Rig       string   `setting:"" group:"Session" placeholder:"NAME" help:"The simulator's name."`
	Reports   []string `setting:"" group:"Session" placeholder:"KIND" help:"The kinds of mark that the simulator sends when they happen, such as collision,red_light."`
	StartedAt string   `group:"Session" placeholder:"TIME" help:"When, such as 2026-01-05T09:00:00Z."`
	Tag       []string `setting:"" group:"Session" sep:"none" help:"A result tag; may be repeated."`
	Meta      []string `setting:"" group:"Session" sep:"none" placeholder:"K=V" help:"Metadata; may be repeated. A value that is JSON keeps its type."`
	Tolerance []string `setting:"" group:"Session" placeholder:"CHANNEL=N" help:"A channel's tolerance, in its unit. 0 is exact."`

	Attach []string `group:"Session" sep:"none" placeholder:"FILE|URI" help:"A file to keep with the session, such as its scenario; may be repeated."`

	Video       string  `group:"Video" placeholder:"FILE" help:"A video to store with the session."`
	VideoOffset float64 `group:"Video" placeholder:"SECONDS" help:"The session time of the video's time zero."`
	senderFlags

	Spool    string        `setting:"" placeholder:"DIR" help:"Where drives are kept until they are saved."`
	SpoolMiB int64         `setting:"" name:"spool-mib" default:"1024" help:"The most that the spool may hold."`
	Resume   bool          `help:"Send what is left in the spool."`
	NoFork   bool          `help:"Send the folder of a fork that was refused as a drive by itself."`
	Timeout  time.Duration `setting:"" default:"1m" help:"Give up after this long with no progress. The drive stays in the spool."`
	Speed    float64       `placeholder:"N" help:"Play the file at N times real time. The default is as fast as possible."`
	DryRun   bool          `help:"Send nothing, and print a starter profile with each channel's range."`
}

func (c *sendCommand) Run(e *env) error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	config, err := c.samplerConfig(e)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(c.Files, isUDP) {
		return c.bridge(e, config)
	}

	options := logfile.Options{Tolerances: config.Tolerances, Steady: c.Clock == "steady", Encoding: c.Encoding}
	if c.Profile != "" {
		options.Profile, err = logfile.LoadProfile(c.Profile)
		if err != nil {
			return fmt.Errorf("--profile: %w", err)
		}
	}
	streams, err := c.parseStreamFlags(options.Profile)
	if err != nil {
		return err
	}
	defer streams.close()
	files, err := c.findFiles(e, options.Profile, streams)
	if err != nil {
		return err
	}
	if err := c.checkAddedFiles(); err != nil {
		return err
	}
	if c.Resume {
		if err := c.resume(e, config); err != nil {
			return err
		}
	}
	err = c.sendAll(e, files, func(name string) error { return c.send(e, name, config, options, streams) })
	if len(files) > 1 {
		streams.noteLacking(e, len(files))
	}
	return err
}

// sendAll goes on after a file that fails.
func (c *sendCommand) sendAll(e *env, files []string, send func(name string) error) error {
	if len(files) == 1 {
		if err := send(files[0]); err != nil {
			return fmt.Errorf("%s: %w", files[0], err)
		}
		return nil
	}
	var failed []string
	err := forEach(e, files, func(name string) error {
		e.note("%s:", name)
		err := send(name)
		if err != nil {
			failed = append(failed, name)
		}
		return err
	})
	if len(failed) > 0 && e.ctx.Err() == nil {
		e.note("%d of the %d files failed: %s", len(failed), len(files), someOf(failed))
	}
	return err
}

// checkAddedFiles finds a wrong video or attachment before any drive is sent.
func (c *sendCommand) checkAddedFiles() error {
	if c.Video != "" {
		if _, err := archive.Probe(c.Video, new(journal.Video)); err != nil {
			return fmt.Errorf("%s: %w", c.Video, err)
		}
	}
	for _, file := range c.Attach {
		if strings.Contains(file, "://") {
			continue // A URI is only referred to.
		}
		if _, err := os.Stat(file); err != nil {
			return fmt.Errorf("--attach: %w", err)
		}
	}
	return nil
}

// send sends one file, or the folder of a drive that was set aside.
func (c *sendCommand) send(e *env, name string, config sampler.Config, options logfile.Options, streams streamFlags) error {
	file, err := openInput(e, name)
	if errors.Is(err, errFolder) {
		return c.sendFolder(e, name, config)
	}
	if err != nil {
		return err
	}
	defer file.close()

	options.Name = file.stem
	options.Modified = file.modified
	if options.FromPath, err = readPath(options.Profile, name); err != nil {
		return err
	}
	drive, err := logfile.Check(e.ctx, file.content, options)
	if c.DryRun {
		// The profile is printed even for a file that is refused, since editing it is how the user mends that.
		fmt.Fprint(e.stdout, drive.Starter)
	}
	if err != nil {
		noteRefusal(e, name, drive)
		if !c.DryRun {
			noteStarter(e, drive, "--profile")
		}
		return err
	}
	drive, err = streams.mergeInto(e, drive, driveFile{name, options.FromPath}, config.Session.StartedAt)
	if err != nil {
		return err
	}
	noteHowRead(e, drive)
	if c.DryRun {
		_, err := fmt.Fprintf(e.stdout, "# %d rows over %g s, with the hash %s\n", drive.Rows, drive.Duration.Seconds(), drive.Hash)
		return err
	}
	return c.deliver(e, drive, config, file.modified)
}

// deliver sends a drive that has been checked, from a file that was last written at that time.
func (c *sendCommand) deliver(e *env, drive *logfile.Drive, config sampler.Config, modified time.Time) error {
	config.Channels = drive.Channels
	if config.Session.StartedAt.IsZero() && drive.Start.IsZero() {
		e.note("the file has no absolute time, so the start is its modification time, %s (--started-at sets another)",
			modified.Format(time.RFC3339))
	}
	var err error
	config.Session, err = drive.Session(config.Session, c.labels())
	if err != nil {
		return err
	}
	result := c.stream(e, config, drive)
	if err := reportResult(e, result, notAFork); err != nil {
		return err
	}
	return c.addFiles(e, result.ID)
}

// noteRefusal lists the columns of a file that is refused, and what else is wrong with it.
func noteRefusal(e *env, name string, drive *logfile.Drive) {
	var columns []string
	for _, column := range drive.Columns {
		columns = append(columns, fmt.Sprintf("%d %q", column.Position, column.Title))
	}
	if len(columns) > 0 {
		e.note("%s has the columns %s", name, strings.Join(columns, ", "))
	}
	for _, reason := range drive.Further {
		e.note("also to mend: %s", reason)
	}
}

// noteStarter prints the profile to start from for a file that is refused, and names the flag that takes it.
func noteStarter(e *env, drive *logfile.Drive, flag string) {
	switch {
	case drive.Starter == "":
		return
	case drive.StarterWorks:
		e.note("This profile reads the file. Check it, save it as a file (--dry-run prints it alone), and give that to %s:", flag)
	default:
		e.note("This is a profile to start from, for %s:", flag)
	}
	e.note("")
	for line := range strings.Lines(drive.Starter) {
		e.note("%s", strings.TrimSuffix(line, "\n"))
	}
	e.note("")
}

// noteHowRead tells the user what was mapped, ignored and assumed.
func noteHowRead(e *env, drive *logfile.Drive) {
	if len(drive.Mapped) > 0 {
		e.note("mapped: %s", strings.Join(drive.Mapped, "; "))
	}
	if len(drive.Ignored) > 0 {
		e.note("ignored: %s", strings.Join(drive.Ignored, ", "))
	}
	warn(e, drive.Warnings)
	if drive.Uneven {
		e.note("warning: the clock comes in bursts; if the simulator's steps are even, add --clock steady")
	}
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
