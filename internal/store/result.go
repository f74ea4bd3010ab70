package store

import (
	"errors"
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

const eventsFormat = "tacho.events/1"

// eventsContent is events.json.
type eventsContent struct {
	Format string               `json:"format"`
	Events []tacho.Event        `json:"events"`
	Marks  []tacho.Mark         `json:"marks"`
	Notes  []journal.SignedNote `json:"notes,omitempty"`
	Driven *session.Track       `json:"as_driven,omitempty"`
	// Children has only the road users that have an event or a mark.
	Children []session.Track `json:"children,omitempty"`
}

// WriteResult writes a session's derived files, and fills in its Files. It
// writes session.json last, with the digests of the others. If it fails part
// way, readers notice that those do not match.
func (s *Store) WriteResult(result *session.Result) error {
	info := result.Session
	if err := s.checkReplaceable(info); err != nil {
		return err
	}
	files, err := encodeResult(result)
	if err != nil {
		return err
	}
	// Another process may have stored a batch and not yet synced its folder.
	if err := s.blobs.Sync(sessionPath(info.ID, batchesDir)); err != nil {
		return err
	}

	info.Files = map[string]string{}
	outcomes := make(chan error, len(files))
	for name, data := range files {
		info.Files[name] = blob.Digest(data)
		s.blobs.Save(sessionPath(info.ID, name), data, blob.Replace, func(err error) { outcomes <- err })
	}
	var errs []error
	for range files {
		errs = append(errs, <-outcomes)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return s.blobs.SaveJSON(SessionPath(info.ID), info, blob.Replace)
}

// checkReplaceable fails if a derived file is from a newer release, or may be.
func (s *Store) checkReplaceable(info *session.Info) error {
	_, err := s.ReadResult(info, session.Everything)
	if errors.Is(err, blob.ErrNewer) || errors.Is(err, blob.ErrUnreachable) {
		return err
	}
	return nil
}

// encodeResult returns every derived file but session.json, by name.
func encodeResult(result *session.Result) (map[string][]byte, error) {
	files := map[string][]byte{}
	var err error

	files[curvesFile], err = encodeCurves(result.Trainee)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", curvesFile, err)
	}
	files[eventsFile], err = encodeEvents(result)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", eventsFile, err)
	}
	files[performanceFile], err = blob.EncodeJSON(result.Performance)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", performanceFile, err)
	}
	if len(result.Children) > 0 {
		files[sceneFile], err = encodeCurves(result.Children...)
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", sceneFile, err)
		}
	}
	return files, nil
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

// ReadSession returns session.json, which only a sealed session has.
func (s *Store) ReadSession(id string) (*session.Info, error) {
	// A file from before attachments and road users has neither list.
	info := &session.Info{Attachments: []journal.Attachment{}, Children: []session.Child{}}
	if err := s.blobs.ReadJSON(SessionPath(id), session.Format, info); err != nil {
		return nil, err
	}
	if info.ID != id {
		return nil, blob.Damaged(SessionPath(id), "it is not this session's")
	}
	return info, nil
}

// ReadResult returns the parts that were sealed with info. Its error joins one
// error for each file that is wrong.
func (s *Store) ReadResult(info *session.Info, parts session.Parts) (*session.Result, error) {
	var traineeCurves, sceneCurves map[string][]curves.Curve
	var events eventsContent
	var report *perf.Report
	var errs []error
	var err error

	if parts.Curves {
		traineeCurves, err = s.readCurves(info, curvesFile, parts)
		errs = append(errs, err)
	}
	if parts.Curves && len(parts.RoadUsers) > 0 && len(info.Children) > 0 {
		sceneCurves, err = s.readCurves(info, sceneFile, parts)
		errs = append(errs, err)
	}
	if parts.Events {
		errs = append(errs, s.readDerivedJSON(info, eventsFile, eventsFormat, &events))
	}
	if parts.Performance {
		errs = append(errs, s.readDerivedJSON(info, performanceFile, perf.Format, &report))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}

	explainNewMeasures(report)
	return &session.Result{
		Session:     info,
		Trainee:     session.Track{Curves: traineeCurves[""], Events: events.Events, Marks: events.Marks},
		Children:    childTracks(info, sceneCurves, events),
		Notes:       events.Notes,
		Performance: report,
		Driven:      events.Driven,
	}, nil
}

// childTracks joins each road user's curves with its events and marks.
func childTracks(info *session.Info, sceneCurves map[string][]curves.Curve, events eventsContent) []session.Track {
	withEvents := map[string]session.Track{}
	for _, track := range events.Children {
		withEvents[track.ID] = track
	}
	var tracks []session.Track
	for _, child := range info.Children {
		track := withEvents[child.ID]
		track.ID = child.ID
		track.Curves = sceneCurves[child.ID]
		tracks = append(tracks, track)
	}
	return tracks
}

func (s *Store) readDerivedJSON(info *session.Info, name, format string, v any) error {
	rel := sessionPath(info.ID, name)
	data, err := s.blobs.Read(rel)
	if err != nil {
		return err
	}
	if err := blob.DecodeJSON(rel, format, data, v); err != nil {
		return err
	}
	return checkDigest(info, name, data)
}

// checkDigest checks that a derived file is the one that was sealed with info.
// It comes after decoding, so that a newer file is reported as newer.
func checkDigest(info *session.Info, name string, data []byte) error {
	if blob.Digest(data) != info.Files[name] {
		return blob.Damaged(sessionPath(info.ID, name), "it does not match its checksum in %s", sessionFile)
	}
	return nil
}

// explainNewMeasures gives a reason for each measure that a stored report is too old to have.
func explainNewMeasures(report *perf.Report) {
	if report == nil || report.Unavailable == nil {
		return
	}
	for _, scalar := range report.Scalars() {
		if scalar.Value == nil && report.Unavailable[scalar.Name] == "" {
			report.Unavailable[scalar.Name] = "the session was measured before Tacho had this"
		}
	}
}
