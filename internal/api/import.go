package api

// This file imports a file as a drive. import_request.go reads the parameters,
// import_answer.go has the answers, and import_stored.go adds to them from the store.

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/sampler"
)

const (
	// MaxImportBytes is the size of the largest file that can be imported.
	MaxImportBytes = 256 << 20
	// importTime is the longest that an import lasts, with its upload.
	importTime = time.Hour
	// maxImports is how many files are on disk at once. Further requests wait.
	maxImports = 8
	// importStall is how long a drive may make no progress before it is given up.
	importStall = time.Minute
	// importMemory bounds the batches that a sampler holds until they are saved.
	importMemory = 32 << 20
)

// importOwner names the drafts of imports. No session can have it as its id.
const importOwner = "+import"

// importer holds what the imports of a server share.
type importer struct {
	// files counts the files on disk, and readers those that are being checked or sent.
	files, readers *semaphore.Weighted
	// running ends when the server stops.
	running context.Context
	stop    context.CancelFunc
}

func newImporter() *importer {
	running, stop := context.WithCancel(context.Background())
	return &importer{
		files:   semaphore.NewWeighted(maxImports),
		readers: semaphore.NewWeighted(int64(max(2, runtime.GOMAXPROCS(0)/2))),
		running: running,
		stop:    stop,
	}
}

// StopImports gives up the drives that are being sent, which go on even without their clients.
func (s *Server) StopImports() { s.importer.stop() }

func (s *Server) importSession(ctx context.Context, in ImportRequest) (Import, error) {
	job, err := in.parse(s.Catalog.Zone())
	if err != nil {
		return Import{}, err
	}
	if !in.DryRun {
		if err := s.checkBroker(ctx); err != nil {
			return Import{}, err
		}
	}

	if err := s.importer.files.Acquire(ctx, 1); err != nil {
		return Import{}, err
	}
	defer s.importer.files.Release(1)
	upload, err := s.Archive.Store().Blobs().Receive(blob.Owner{Name: importOwner}, in.Content)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return Import{}, badRequest("the body: is cut short")
	}
	if err != nil {
		return Import{}, err
	}
	defer upload.Discard()
	file, err := os.Open(upload.Path)
	if err != nil {
		return Import{}, err
	}
	defer file.Close()

	if err := s.importer.readers.Acquire(ctx, 1); err != nil {
		return Import{}, err
	}
	defer s.importer.readers.Release(1)
	return s.importFile(ctx, job, io.NewSectionReader(file, 0, upload.Size))
}

// checkBroker returns a problem if a drive could not be saved now.
func (s *Server) checkBroker(ctx context.Context) error {
	if s.Sampler == nil {
		return Problemf(http.StatusServiceUnavailable, "this server has no broker, so it cannot take drives")
	}
	err := s.Ready()
	if err == nil {
		return nil
	}
	const notNow = "the server cannot take drives just now, so send the file again later"
	if !UserOf(ctx).SeesEverything() {
		return Problemf(http.StatusServiceUnavailable, notNow)
	}
	return Problemf(http.StatusServiceUnavailable, "%s: %v", notNow, err)
}

// importFile checks a file to its end, and then sends it unless this is a dry run.
func (s *Server) importFile(ctx context.Context, job importJob, file *io.SectionReader) (Import, error) {
	drive, err := logfile.CheckCorrected(ctx, file, job.options, job.corrections)
	if ctx.Err() != nil {
		return Import{}, ctx.Err()
	}
	if err != nil {
		return Import{}, refusalOf(drive, err)
	}
	header, err := drive.Session(job.given, job.labels)
	if err != nil {
		return Import{}, refusalOf(drive, err)
	}
	if err := header.Validate(); err != nil {
		return Import{}, refusalOf(drive, err)
	}

	answer := importOf(drive, header)
	answer.Existed = s.Archive.Find(header.ID) == nil && s.CheckScope(ctx, header.ID) == nil
	s.warnOfTwins(ctx, &answer, header.Name)
	if job.dryRun {
		err := s.addSeatedDriver(ctx, &answer, header)
		return answer, err
	}
	if err := s.checkImportInScope(ctx, header); err != nil {
		return Import{}, err
	}
	result := s.sendDrive(ctx, job, drive, header)
	if result.Err != nil {
		return Import{}, s.explainUnsaved(result)
	}
	s.Log.Info("imported a file", "session", result.ID, "token", UserOf(ctx).Name)

	answer.URL = callerOf(ctx).origin + "/sessions/" + result.ID
	answer.Status = result.Status
	answer.Score = result.Score
	answer.Verdict = result.Verdict
	answer.Faults = result.Faults
	err = s.addWhatIsStored(ctx, &answer)
	return answer, err
}

// sendDrive goes on if the client hangs up, so that no half of a drive is left.
// The sampler has no spool, since the client has the file until it is told that it is saved.
func (s *Server) sendDrive(ctx context.Context, job importJob, drive *logfile.Drive, header tacho.Session) sampler.Result {
	sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), importTime)
	defer cancel()
	stopWatching := context.AfterFunc(s.importer.running, cancel)
	defer stopWatching()

	config := *s.Sampler
	config.Session = header
	config.Channels = drive.Channels
	config.Tolerances = job.options.Tolerances
	config.NoSpool = true
	config.SpoolLimit = importMemory
	config.WaitForRoom = true
	config.NoLive = true
	config.Log = s.Log
	return drive.Send(sending, config, logfile.SendOptions{Tags: job.labels.Tags, Timeout: importStall})
}

// explainUnsaved returns the problem of a drive that a sampler could not save.
func (s *Server) explainUnsaved(result sampler.Result) error {
	cause := access.Redact(result.Err.Error())
	switch {
	case result.ID == "":
		return badRequest("%s", cause) // The sampler did not start with these parameters.
	case errors.Is(result.Err, sampler.ErrDeleted) && errors.Is(s.Archive.Find(result.ID), session.ErrPurged):
		return Problemf(http.StatusConflict,
			"this drive was sent before as %s, which has been purged for good: to import it again, give it another name or id", result.ID)
	case errors.Is(result.Err, sampler.ErrDeleted):
		return Problemf(http.StatusConflict,
			"this drive was sent before as %s, which has been deleted: restore that, or give this one another name or id", result.ID)
	case errors.Is(result.Err, sampler.ErrRefused):
		return Problemf(http.StatusConflict, "%s", cause)
	case errors.Is(result.Err, sampler.ErrDenied):
		return Problemf(http.StatusServiceUnavailable,
			"the broker does not let this server send drives: its NATS user must be allowed to publish to tacho.batch.*")
	}
	return Problemf(http.StatusServiceUnavailable, "%s is not known to be saved, so send the file again: %s", result.ID, cause)
}
