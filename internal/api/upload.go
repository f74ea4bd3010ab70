package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// findUploadTarget is findSession, but lets through an upload that can wait for its
// session: one that names its drive, or whose drive is on the live wall.
func (s *Server) findUploadTarget(r *http.Request) error {
	if r.URL.Query().Get("drive") != "" {
		return nil
	}
	if _, onWall := s.Wall.Drive(r.PathValue("id")); onWall {
		return nil
	}
	return s.findSession(r)
}

// uploader returns who makes an upload, and which drive it is for. drive may be empty.
func (s *Server) uploader(ctx context.Context, in FileEdit, drive string) (archive.Editor, error) {
	by := in.editor(ctx)
	if drive != "" {
		if err := tacho.CheckDrive(drive); err != nil {
			return by, badRequest("drive: %v", err)
		}
		by.Drive = drive
		by.Early = true
		return by, nil
	}
	if errors.Is(s.Archive.Find(in.ID), session.ErrNotFound) {
		heard, onWall := s.Wall.Drive(in.ID)
		by.Drive = heard.Drive
		by.Early = onWall
	}
	return by, nil
}
