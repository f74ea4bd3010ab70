package store

import (
	"errors"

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

// sessionContent is session.json. What it has beside the Info is for the archive
// alone, and is in no export.
type sessionContent struct {
	*session.Info
	session.Derivation
}

// ReadSession returns session.json, which only a sealed session has.
func (s *Store) ReadSession(id string) (*session.Info, error) {
	// A file from before attachments and road users has neither list.
	info := &session.Info{Attachments: []journal.Attachment{}, Children: []session.Child{}}
	content := sessionContent{Info: info}
	if err := s.blobs.ReadJSON(SessionPath(id), session.Format, &content); err != nil {
		return nil, err
	}
	info.Derivation = content.Derivation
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
	explainNewMeasures(report.AsDriven)
}
