package cli

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/schollz/progressbar/v3"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/export"
)

type exportCommand struct {
	Table string `arg:"" help:"curves, resampled, raw, events, marks, notes, faults, reactions, road_users, sessions, performance or process."`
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
}

// exporter is a server or a data folder.
type exporter interface {
	plan(query url.Values) (export.Plan, error)
	// write shows progress and warnings unless it is for part of a dataset.
	write(query url.Values, w io.Writer) error
}

func (c *exportCommand) query() (url.Values, error) {
	format := c.Format
	if extension := strings.ToLower(filepath.Ext(c.Output)); format == "" && extension != "" {
		formats := map[string]string{".parquet": export.Parquet, ".pq": export.Parquet, ".csv": export.CSV, ".json": export.JSON, ".jsonl": export.JSON, ".ndjson": export.JSON}
		if format = formats[extension]; format == "" {
			return nil, usage("the extension %s names no format: use .parquet, .csv or .jsonl, or add --format", extension)
		}
	}
	v := with(c.values(), "format", format, "start", c.Start, "end", c.End, "around", c.Around, "before", c.Before, "after", c.After, "rate", c.Rate)
	if v["session"], v["channel"], v["road_user"] = c.Session, c.Channel, c.RoadUser; c.AsDriven {
		v.Set("as_driven", "true")
	}
	return v, nil
}

func (c *exportCommand) Run(e *env, flags *kong.Context) error {
	query, err := c.query()
	if err != nil {
		return err
	}
	request, err := export.ParseRequest(c.Table, query)
	if err != nil {
		return usageError{err}
	}
	var from exporter = remoteExporter{e, c.serverFlag, c.Table}
	switch server := typed(flags, "server"); {
	case server && typed(flags, "data"):
		return usage("--server and --data cannot go together")
	case c.Dataset != "" && c.Table == export.Process:
		return usage("process is one JSON document, and no dataset")
	case c.Data != "" && !server:
		local, err := c.openLocal(e)
		if err != nil {
			return err
		}
		defer func() { local.close() }()
		from = local
	case typed(flags, "timezone"):
		return usage("--timezone goes with --data: a server's days follow its own")
	}
	write := func(w io.Writer) error { return from.write(query, w) }
	switch {
	case c.Dataset != "":
		return c.syncDataset(e, from, request, query)
	case c.Output != "" && c.Output != "-":
		return writeOutput(c.Output, write)
	case request.Format == export.Parquet && isTerminal(e.stdout):
		return usage("Parquet is not for a terminal: add -o FILE, or --format csv")
	}
	return write(e.stdout)
}

// writeOutput makes a file appear whole or not at all. A device or a pipe is
// written to as it is, and a link stays a link.
func writeOutput(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(write(f), f.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return disk.Publish(disk.OS{}, path, write)
}

func (c *exportCommand) syncDataset(e *env, from exporter, request export.Request, query url.Values) error {
	plan, err := from.plan(query)
	if err != nil {
		return err
	}
	warn(e, plan.Warnings)
	part := maps.Clone(query)
	for _, p := range catalog.FilterParams {
		part.Del(p.Name)
	}
	bar := e.progress("exporting", int64(len(plan.Sessions)))
	n, err := export.SyncDataset(e.ctx, c.Dataset, request, plan, func(id string, w io.Writer) error {
		return from.write(with(part, "session", id, "part", "true"), w)
	}, func() { _ = bar.Add(1) })
	if _ = bar.Finish(); err == nil {
		_, err = fmt.Fprintf(e.stdout, "%d written, %d unchanged, %d removed\n", n.Written, n.Kept, n.Removed)
	}
	return err
}

func warn(e *env, warnings []string) {
	for _, warning := range warnings {
		e.note("warning: %s", warning)
	}
}

type remoteExporter struct {
	e *env
	serverFlag
	table string
}

func (r remoteExporter) plan(query url.Values) (plan export.Plan, err error) {
	return plan, r.do(r.e, http.MethodGet, "/export"+segment(r.table)+"/plan", query, nil, &plan)
}

func (r remoteExporter) write(query url.Values, w io.Writer) error {
	response, err := r.call(r.e, http.MethodGet, "/export"+segment(r.table), query, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for _, encoded := range response.Header.Values(api.WarningHeader) {
		warning, _ := url.QueryUnescape(encoded)
		warn(r.e, []string{warning})
	}
	if !query.Has("part") && !isTerminal(w) && isTerminal(r.e.stderr) {
		bar := r.e.progress("exporting", -1, progressbar.OptionShowBytes(true))
		defer bar.Close()
		w = io.MultiWriter(w, bar)
	}
	if _, err := io.Copy(w, response.Body); err != nil {
		return fmt.Errorf("the export broke off: %w", err)
	}
	return nil
}

// localExporter makes a catalog of its own when it needs one, since it may not
// write in the data folder, and no ingester may be keeping that one current.
type localExporter struct {
	e       *env
	table   string
	archive *archive.Archive
	index   func() (*catalog.Catalog, error)
	close   func()
}

func (c *exportCommand) openLocal(e *env) (*localExporter, error) {
	zone, zoneErr := c.zone()
	archive, err := c.openArchive(e.ctx, c.Data)
	if err = cmp.Or(zoneErr, err); err != nil {
		return nil, err
	}
	l := &localExporter{e: e, table: c.Table, archive: archive, close: func() {}}
	l.index = func() (*catalog.Catalog, error) {
		dir, err := os.MkdirTemp("", "tacho-export-")
		if err != nil {
			return nil, err
		}
		index := catalog.New(filepath.Join(dir, "catalog.db"), catalog.SourceOf(archive), zone, slog.New(slog.DiscardHandler))
		l.close = func() {
			index.Close()
			_ = os.RemoveAll(dir) // it is in the system's temporary folder
		}
		return index, nil
	}
	return l, nil
}

func (l *localExporter) plan(query url.Values) (export.Plan, error) {
	job, err := export.Choose(l.e.ctx, l.archive, l.index, l.table, query)
	if err != nil {
		return export.Plan{}, err
	}
	return job.Plan, nil
}

func (l *localExporter) write(query url.Values, w io.Writer) error {
	job, err := export.Choose(l.e.ctx, l.archive, l.index, l.table, query)
	if err != nil {
		return err
	}
	if warn(l.e, job.Warnings); query.Has("part") || isTerminal(w) {
		return job.Write(l.e.ctx, w, func() {})
	}
	bar := l.e.progress("exporting", int64(len(job.Sessions)))
	defer bar.Close()
	return job.Write(l.e.ctx, w, func() { _ = bar.Add(1) })
}
