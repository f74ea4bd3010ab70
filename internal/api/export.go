package api

import (
	"context"
	"io"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/export"
)

func (s *Server) exportJob(ctx context.Context, query export.Query) (*export.Job, error) {
	openCatalog := func() (*catalog.Catalog, error) { return s.Catalog, nil }
	return export.Choose(ctx, s.Archive, openCatalog, query)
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
	name := query.Table
	if len(job.Sessions) == 1 {
		name = job.Sessions[0].ID + "-" + name
	}
	mediaType, extension := job.Request().MediaType()
	return Download{
		mediaType: mediaType,
		fileName:  name + extension,
		warnings:  job.Warnings,
		write:     func(w io.Writer) error { return job.Write(ctx, w, func() {}) },
	}, nil
}
