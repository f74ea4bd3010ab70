package cli

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/export"
)

// exporter is a server or a data folder. Both give the same bytes for a query.
type exporter interface {
	plan(e *env, query export.Query) (export.Plan, error)
	// write also prints the export's warnings, and shows its progress.
	write(e *env, query export.Query, w io.Writer) error
	close()
}

// showsProgress is false for a part of a dataset, which has one bar for all its
// parts, and where a bar would mix with the table.
func showsProgress(e *env, query export.Query, w io.Writer) bool {
	return !query.Part && !isTerminal(w) && isTerminal(e.stderr)
}

type remoteExporter struct{ remote }

func (r remoteExporter) plan(e *env, query export.Query) (export.Plan, error) {
	return call(e, r, api.PlanExport, query)
}

func (r remoteExporter) write(e *env, query export.Query, w io.Writer) error {
	stream, err := download(e, r, api.Export, query)
	if err != nil {
		return err
	}
	defer stream.Close()
	warn(e, stream.Warnings)
	if showsProgress(e, query, w) {
		const unknownSize = -1
		bar := e.progress("exporting", unknownSize, progressbar.OptionShowBytes(true))
		defer bar.Close()
		w = io.MultiWriter(w, bar)
	}
	if _, err := io.Copy(w, stream); err != nil {
		return fmt.Errorf("the export broke off: %w", err)
	}
	return nil
}

func (remoteExporter) close() {}

// localExporter makes a catalog of its own when it needs one, since it may not
// write in the data folder, and no ingester may be keeping that one current.
type localExporter struct {
	archive *archive.Archive
	zone    *time.Location
	// catalog is nil until a query needs it. Its file is in the temporary folder catalogDir.
	catalog    *catalog.Catalog
	catalogDir string
}

func (l *localExporter) openCatalog() (*catalog.Catalog, error) {
	if l.catalog != nil {
		return l.catalog, nil
	}
	dir, err := os.MkdirTemp("", "tacho-export-")
	if err != nil {
		return nil, err
	}
	quiet := slog.New(slog.DiscardHandler)
	l.catalogDir = dir
	l.catalog = catalog.New(filepath.Join(dir, "catalog.db"), catalog.SourceOf(l.archive), l.zone, quiet)
	return l.catalog, nil
}

func (l *localExporter) plan(e *env, query export.Query) (export.Plan, error) {
	job, err := export.Choose(e.ctx, l.archive, l.openCatalog, query)
	if err != nil {
		return export.Plan{}, err
	}
	return job.Plan, nil
}

func (l *localExporter) write(e *env, query export.Query, w io.Writer) error {
	job, err := export.Choose(e.ctx, l.archive, l.openCatalog, query)
	if err != nil {
		return err
	}
	warn(e, job.Warnings)
	warned := len(job.Warnings)
	if err := writeJob(e, job, showsProgress(e, query, w), w); err != nil {
		return err
	}
	warn(e, job.Warnings[warned:])
	return nil
}

func writeJob(e *env, job *export.Job, withProgress bool, w io.Writer) error {
	if !withProgress {
		return job.Write(e.ctx, w, func() {})
	}
	bar := e.progress("exporting", int64(len(job.Sessions)))
	defer bar.Close()
	return job.Write(e.ctx, w, func() { _ = bar.Add(1) })
}

func (l *localExporter) close() {
	if l.catalog != nil {
		l.catalog.Close()
		_ = os.RemoveAll(l.catalogDir) // The system clears its temporary folder in any case.
	}
}
