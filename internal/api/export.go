package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/study"
)

// studyLocation marks the problem that is a mistake in an export's study.
const studyLocation = "query.study"

// IsStudyMistake reports whether an export failed, here or on a server, for a mistake in its study.
func IsStudyMistake(err error) bool {
	problem, isProblem := errors.AsType[*Problem](err)
	if !isProblem {
		return errors.Is(err, study.ErrMistake)
	}
	return slices.ContainsFunc(problem.Errors, func(d *huma.ErrorDetail) bool { return d != nil && d.Location == studyLocation })
}

func (s *Server) exportJob(ctx context.Context, query export.Query) (*export.Job, error) {
	openCatalog := func() (*catalog.Catalog, error) { return s.Catalog, nil }
	job, err := export.Choose(ctx, s.Archive, openCatalog, query)
	if errors.Is(err, study.ErrMistake) {
		problem := Problemf(http.StatusBadRequest, "%v", err)
		problem.Errors = []*huma.ErrorDetail{{Location: studyLocation, Message: problem.Detail}}
		return nil, problem
	}
	return job, err
}

func (s *Server) planExport(ctx context.Context, query export.Query) (export.Plan, error) {
	job, err := s.exportJob(ctx, query)
	if err != nil {
		return export.Plan{}, err
	}
	return job.Plan, nil
}

func (s *Server) export(ctx context.Context, query export.Query) (Download, error) {
	job, err := s.exportJob(ctx, query)
	if err != nil {
		return Download{}, err
	}
	write := func(w io.Writer) error { return job.Write(ctx, w, func() {}) }
	if job.Request().MeasuresDrives() {
		// Its warnings are known only when it is written, and go in the headers.
		if write, err = writeAhead(ctx, write); err != nil {
			return Download{}, err
		}
	}
	name := query.Table
	if len(job.Sessions) == 1 {
		name = job.Sessions[0].ID + "-" + name
	}
	mediaType, extension := job.Request().MediaType()
	return Download{
		mediaType: mediaType,
		fileName:  name + extension,
		warnings:  job.Warnings,
		write:     write,
	}, nil
}

// writeAhead has write fill a temporary file, which lasts as long as the request. It returns what copies that file.
func writeAhead(ctx context.Context, write func(io.Writer) error) (func(io.Writer) error, error) {
	file, err := os.CreateTemp("", "tacho-export-")
	if err != nil {
		return nil, fmt.Errorf("make a temporary file for the table: %w", err)
	}
	// Where an open file can be removed, not even a crash leaves it behind.
	isRemoved := os.Remove(file.Name()) == nil
	context.AfterFunc(ctx, func() {
		_ = file.Close() // Nothing in it is wanted any more.
		if !isRemoved {
			_ = os.Remove(file.Name())
		}
	})
	if err := write(file); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	}, nil
}
