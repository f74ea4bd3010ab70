package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// Encoded is a result as the files that are still to be written.
type Encoded struct {
	// Session describes the result, with the digests of all its files.
	Session *session.Info
	// files has those to write beside session.json, by name.
	files map[string][]byte
}

// EncodeResult returns all the derived files of a result. It does not change the result.
func EncodeResult(result *session.Result) (Encoded, error) {
	files, err := encodeReview(result)
	if err != nil {
		return Encoded{}, err
	}
	files[curvesFile], err = encodeCurves(result.Trainee)
	if err != nil {
		return Encoded{}, fmt.Errorf("encoding %s: %w", curvesFile, err)
	}
	if len(result.Children) > 0 {
		files[sceneFile], err = encodeCurves(result.Children...)
		if err != nil {
			return Encoded{}, fmt.Errorf("encoding %s: %w", sceneFile, err)
		}
	}

	info := *result.Session
	info.Files = map[string]string{}
	for name, data := range files {
		info.Files[name] = blob.Digest(data)
	}
	return Encoded{Session: &info, files: files}, nil
}

// EncodeRevision is EncodeResult for a result that has the curves of the stored
// one. It leaves out every file that stays as it is.
func EncodeRevision(result *session.Result, stored *session.Info) (Encoded, error) {
	files, err := encodeReview(result)
	if err != nil {
		return Encoded{}, err
	}
	info := *result.Session
	info.Files = maps.Clone(stored.Files)
	for name, data := range files {
		info.Files[name] = blob.Digest(data)
		if info.Files[name] == stored.Files[name] {
			delete(files, name)
		}
	}
	return Encoded{Session: &info, files: files}, nil
}

// encodeReview returns the files that an instructor's corrections can change.
func encodeReview(result *session.Result) (map[string][]byte, error) {
	events, err := encodeEvents(result)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", eventsFile, err)
	}
	report, err := blob.EncodeJSON(result.Performance)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", performanceFile, err)
	}
	return map[string][]byte{eventsFile: events, performanceFile: report}, nil
}

func encodeEvents(result *session.Result) ([]byte, error) {
	content := eventsContent{
		Format: eventsFormat,
		Events: result.Trainee.Events,
		Marks:  result.Trainee.Marks,
		Notes:  result.Notes,
		Driven: result.Driven,
	}
	for _, child := range result.Children {
		if len(child.Events) > 0 || len(child.Marks) > 0 {
			content.Children = append(content.Children, child)
		}
	}
	return blob.EncodeJSON(content)
}

// WriteResult writes a session's derived files. It writes session.json last, with
// the digests of the others. If it fails part way, readers notice that those do
// not match.
func (s *Store) WriteResult(result Encoded) error {
	info := result.Session
	if err := s.CheckReplaceable(info); err != nil {
		return err
	}
	// Another process may have stored a batch and not yet synced its folder.
	if err := s.blobs.Sync(sessionPath(info.ID, batchesDir)); err != nil {
		return err
	}

	outcomes := make(chan error, len(result.files))
	for name, data := range result.files {
		s.blobs.Save(sessionPath(info.ID, name), data, blob.Replace, func(err error) { outcomes <- err })
	}
	var errs []error
	for range result.files {
		errs = append(errs, <-outcomes)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	content := sessionContent{Info: info, Derivation: info.Derivation}
	return s.blobs.SaveJSON(SessionPath(info.ID), content, blob.Replace)
}

// formatBytes is enough of any derived file to hold its format.
const formatBytes = 64

// CheckReplaceable fails if a derived file is from a newer release, or may be.
func (s *Store) CheckReplaceable(info *session.Info) error {
	allCurrent := true
	for _, name := range derivedFiles(info) {
		start, err := s.blobs.ReadStart(sessionPath(info.ID, name), formatBytes)
		if errors.Is(err, blob.ErrUnreachable) {
			return err
		}
		if !errors.Is(err, fs.ErrNotExist) && !isCurrent(name, start) {
			allCurrent = false
		}
	}
	if allCurrent {
		return nil
	}

	// A file is damaged or newer. Reading it all says which.
	_, err := s.ReadResult(info, session.Everything)
	if errors.Is(err, blob.ErrNewer) || errors.Is(err, blob.ErrUnreachable) {
		return err
	}
	return nil
}

// CheckDigests fails if a derived file is not the one that was sealed with info.
func (s *Store) CheckDigests(info *session.Info) error {
	for _, name := range derivedFiles(info) {
		data, err := s.blobs.Read(sessionPath(info.ID, name))
		if err != nil {
			return err
		}
		if err := checkDigest(info, name, data); err != nil {
			return err
		}
	}
	return nil
}

// derivedFiles returns the names of the files that a session has beside session.json.
func derivedFiles(info *session.Info) []string {
	names := []string{curvesFile, eventsFile, performanceFile}
	if len(info.Children) > 0 {
		names = append(names, sceneFile)
	}
	return names
}

// isCurrent reports whether a derived file starts as one that this release can replace.
func isCurrent(name string, start []byte) bool {
	switch name {
	case eventsFile:
		return blob.IsCurrentJSON(start, eventsFormat)
	case performanceFile:
		return blob.IsCurrentJSON(start, perf.Format)
	default:
		return curvesFormat.IsCurrent(start)
	}
}
