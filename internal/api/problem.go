package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/live"
	"github.com/tacho-telemetry/tacho/internal/params"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/study"
)

const problemType = "application/problem+json"

// Problem is an error as RFC 9457 gives it.
type Problem = huma.ErrorModel

// Problemf returns a problem with a status and a detail.
func Problemf(status int, format string, args ...any) *Problem {
	return &Problem{
		Type:   "about:blank",
		Status: status,
		Title:  http.StatusText(status),
		Detail: fmt.Sprintf(format, args...),
	}
}

func badRequest(format string, args ...any) error {
	return Problemf(http.StatusBadRequest, format, args...)
}

// ProblemPage shows a problem to a browser. If it reports false it has written
// nothing, and the browser gets the problem as JSON.
type ProblemPage func(http.ResponseWriter, *http.Request, *Problem) bool

// ShowProblems makes page answer the failed requests that ask for HTML.
func (s *Server) ShowProblems(page ProblemPage) { s.problemPage = page }

// writeError answers with the problem that an error stands for.
func (s *Server) writeError(w http.ResponseWriter, r *http.Request, err error) {
	s.logFailure(r.Context(), err)
	problem, ok := errors.AsType[*Problem](err)
	if !ok {
		problem = Problemf(statusOf(err), "%v", err)
	}
	if s.problemPage != nil && strings.HasPrefix(r.Header.Get("Accept"), "text/html") {
		if shown := s.problemPage(w, r, problem); shown {
			return
		}
	}
	if problem.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="Tacho"`)
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(problem.Status)
	var body any = problem
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		body = refusal
	}
	_ = json.NewEncoder(w).Encode(body) // This fails only if the client has gone.
}

// logFailure logs an error that is the server's own fault.
func (s *Server) logFailure(ctx context.Context, err error) {
	if statusOf(err) != http.StatusInternalServerError || errors.Is(err, context.Canceled) {
		return
	}
	c := callerOf(ctx)
	s.Log.Error("a request failed", "method", c.method, "path", c.path, "error", err)
}

// statuses gives the status for each kind of error. The first that matches counts.
var statuses = []struct {
	err    error
	status int
}{
	{session.ErrNotFound, http.StatusNotFound},
	{archive.ErrNoVideo, http.StatusNotFound},
	{archive.ErrNoAttachment, http.StatusNotFound},
	{context.DeadlineExceeded, http.StatusServiceUnavailable},
	{blob.ErrUnreachable, http.StatusServiceUnavailable},
	{live.ErrTooMany, http.StatusServiceUnavailable},
	{os.ErrDeadlineExceeded, http.StatusRequestTimeout},
	{archive.ErrReplaces, http.StatusForbidden},
	{session.ErrPurged, http.StatusGone},
	{archive.ErrInvalid, http.StatusBadRequest},
	{params.ErrInvalid, http.StatusBadRequest},
	{catalog.ErrQuery, http.StatusBadRequest},
	{export.ErrRequest, http.StatusBadRequest},
	{study.ErrMistake, http.StatusBadRequest},
	{roster.ErrInvalid, http.StatusBadRequest},
	{roster.ErrConflict, http.StatusConflict},
	{archive.ErrInputsLost, http.StatusConflict},
	{archive.ErrOtherDrive, http.StatusConflict},
	{blob.ErrNewer, http.StatusConflict},
}

func statusOf(err error) int {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Status
	}
	if isTooLarge(err) {
		return http.StatusRequestEntityTooLarge
	}
	for _, known := range statuses {
		if errors.Is(err, known.err) {
			return known.status
		}
	}
	return http.StatusInternalServerError
}

// isTooLarge reports whether reading a body failed at the route's limit.
func isTooLarge(err error) bool {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	return tooLarge
}
