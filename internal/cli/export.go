package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/params"
	"github.com/tacho-telemetry/tacho/internal/study"
)

type exportCommand struct {
	Table string `arg:"" help:"curves, resampled, raw, events, marks, notes, faults, reactions, road_users, sessions, performance, regions, summary or process."`
	serverFlag
	Data string `setting:"" placeholder:"DIR" help:"Read this data folder or s3://BUCKET/PREFIX, instead of asking a server."`
	storeFlags
	Output  string `short:"o" xor:"target" placeholder:"FILE" help:"The file to write. The default is standard output."`
	Dataset string `xor:"target" placeholder:"DIR" help:"Keep a folder with a file for each session, partitioned by date."`
	Format  string `help:"parquet, csv or json. The default follows the file's extension."`

	Session []string `group:"Filters" placeholder:"ID" help:"Only this session; may be repeated."`
	filterFlags
	zoneFlag

	Channel  []string `group:"Rows and columns" placeholder:"NAME" help:"Only these channels and states."`
	RoadUser []string `group:"Rows and columns" placeholder:"ID|all" help:"These road users too, beside the trainee."`
	AsDriven bool     `group:"Rows and columns" help:"Leave out the instructors' corrections, the trim included."`
	Start    string   `group:"Rows and columns" placeholder:"SECONDS" help:"From this session time."`
	End      string   `group:"Rows and columns" placeholder:"SECONDS" help:"Up to this session time."`
	Around   string   `group:"Rows and columns" placeholder:"NAME[:TEXT]" help:"Windows around each mark of this kind, or each change of this state."`
	Before   string   `group:"Rows and columns" placeholder:"SECONDS" help:"The window before each moment (2)."`
	After    string   `group:"Rows and columns" placeholder:"SECONDS" help:"The window after each moment (5)."`
	Rate     string   `group:"Rows and columns" placeholder:"HZ" help:"The rate of the table resampled."`

	Study string   `group:"Studies" placeholder:"FILE" help:"Measure and derive by this study, in the place of each session's own rules."`
	By    []string `group:"Studies" placeholder:"KEY" help:"The groups of the table summary: driver, scenario, rig or meta.KEY; may be repeated."`
}

func (c *exportCommand) Run(e *env, line *kong.Context) error {
	query, err := c.query()
	if err != nil {
		return usageError{err}
	}
	if query.Study, err = readStudyText(c.Study); err != nil {
		return err
	}
	request, err := query.Request()
	if err == nil && c.Dataset != "" {
		err = request.CheckDataset()
	}
	if err != nil {
		return usageError{err}
	}
	source, err := c.openExporter(e, line)
	if err != nil {
		return err
	}
	defer source.close()

	err = c.export(e, source, query, request)
	if api.IsStudyMistake(err) {
		return inStudyFile(c.Study, err)
	}
	return err
}

func (c *exportCommand) export(e *env, source exporter, query export.Query, request export.Request) error {
	write := func(w io.Writer) error { return source.write(e, query, w) }
	switch {
	case c.Dataset != "":
		return c.syncDataset(e, source, query, request)
	case namesFile(c.Output):
		return writeOutput(c.Output, write)
	case request.Format == export.Parquet && isTerminal(e.stdout):
		return usage("Parquet is not for a terminal: add -o FILE, or --format csv")
	}
	return write(e.stdout)
}

// query returns what the flags ask for.
func (c *exportCommand) query() (export.Query, error) {
	format, err := c.format()
	if err != nil {
		return export.Query{}, err
	}
	query := export.Query{
		Table:     c.Table,
		Sessions:  c.Session,
		Filter:    c.filter(),
		Format:    format,
		Channels:  params.Split(c.Channel),
		RoadUsers: params.Split(c.RoadUser),
		AsDriven:  c.AsDriven,
		Around:    c.Around,
		By:        c.By,
	}
	for _, number := range []struct {
		name, text string
		field      **float64
	}{
		{"start", c.Start, &query.Start},
		{"end", c.End, &query.End},
		{"before", c.Before, &query.Before},
		{"after", c.After, &query.After},
		{"rate", c.Rate, &query.Rate},
	} {
		*number.field, err = optionalNumber(number.name, number.text)
		if err != nil {
			return export.Query{}, err
		}
	}
	return query, nil
}

// readStudyText returns the text of the file that --study names, if it names one, once it has parsed.
func readStudyText(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("--study: %w", err)
	}
	defer file.Close()
	// Editors on Windows may write UTF-16, or a byte order mark.
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, study.MaxBytes+1))
	if err != nil {
		return "", fmt.Errorf("--study: %w", err)
	}
	if len(text) == 0 {
		return "", fmt.Errorf("%s: the study is empty", path)
	}
	if len(text) <= study.MaxBytes && !utf8.Valid(text) {
		return "", fmt.Errorf("%s: the study is not in UTF-8: save it again with that encoding", path)
	}
	if _, err := study.Parse(string(text)); err != nil {
		return "", inStudyFile(path, err)
	}
	return string(text), nil
}

// inStudyFile gives a mistake the name of its file, which a server does not know.
func inStudyFile(path string, mistake error) error {
	return fmt.Errorf("%s: %s", cmp.Or(path, "the rules"), strings.TrimPrefix(mistake.Error(), "study: "))
}

// format returns --format, or else the format of the output's extension. With neither it is empty.
func (c *exportCommand) format() (string, error) {
	extension := strings.ToLower(filepath.Ext(c.Output))
	if c.Format != "" || extension == "" {
		return c.Format, nil
	}
	switch extension {
	case ".parquet", ".pq":
		return export.Parquet, nil
	case ".csv":
		return export.CSV, nil
	case ".json", ".jsonl", ".ndjson":
		return export.JSON, nil
	}
	return "", fmt.Errorf("the extension %s names no format: use .parquet, .csv or .jsonl, or add --format", extension)
}

// openExporter chooses between a server and a data folder. A --server that was
// typed wins over a data folder that comes from the settings.
func (c *exportCommand) openExporter(e *env, line *kong.Context) (exporter, error) {
	serverTyped := typed(line, "server")
	switch {
	case serverTyped && typed(line, "data"):
		return nil, usage("--server and --data cannot go together")
	case c.Data != "" && !serverTyped:
		return c.openLocal(e)
	case typed(line, "timezone"):
		return nil, usage("--timezone goes with --data: a server's days follow its own")
	}
	return remoteExporter{c}, nil
}

func (c *exportCommand) openLocal(e *env) (exporter, error) {
	zone, err := c.zone()
	if err != nil {
		return nil, err
	}
	sessions, err := c.openArchive(e.ctx, c.Data)
	if err != nil {
		return nil, err
	}
	return &localExporter{archive: sessions, zone: zone}, nil
}

func (c *exportCommand) syncDataset(e *env, source exporter, query export.Query, request export.Request) error {
	plan, err := source.plan(e, query)
	if err != nil {
		return err
	}
	warn(e, plan.Warnings)
	writePart := func(id string, w io.Writer) error { return source.write(e, query.PartFor(id, plan), w) }
	bar := e.progress("exporting", int64(len(plan.Sessions)))
	counts, err := export.SyncDataset(e.ctx, c.Dataset, request, plan, writePart, func() { _ = bar.Add(1) })
	_ = bar.Finish()
	if err != nil {
		return err
	}
	for _, id := range counts.Outdated {
		e.note("warning: the file of the session %s is from an earlier run, and may not have the columns of the others", id)
	}
	_, err = fmt.Fprintf(e.stdout, "%d written, %d unchanged, %d removed\n", counts.Written, counts.Kept, counts.Removed)
	return err
}

// namesFile reports whether the value of --output is a file, and not standard output.
func namesFile(output string) bool { return output != "" && output != "-" }

// writeOutput makes a file appear whole or not at all. A device or a pipe is
// written to as it is, and a link stays a link.
func writeOutput(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return writeInPlace(path, write)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return disk.Publish(disk.OS{}, target, write)
	}
	// Without this check, a missing folder would be reported under the name of the draft.
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return disk.Publish(disk.OS{}, path, write)
}

func writeInPlace(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := write(file); err != nil {
		_ = file.Close() // The first error says more.
		return err
	}
	return file.Close()
}

func warn(e *env, warnings []string) {
	for _, warning := range warnings {
		e.note("warning: %s", warning)
	}
}
