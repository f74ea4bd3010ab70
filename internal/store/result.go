package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file is what is derived from a session's inputs, and can be built again.

const (
	eventsFormat = "tacho.events/1"

	sessionFile     = "session.json"
	curvesFile      = "curves.bin"
	sceneFile       = "scene.bin"
	eventsFile      = "events.json"
	performanceFile = "performance.json"
)

type eventsContent struct {
	Format   string               `json:"format"`
	Events   []tacho.Event        `json:"events"`
	Marks    []tacho.Mark         `json:"marks"`
	Notes    []journal.SignedNote `json:"notes,omitempty"`
	Driven   *session.Track       `json:"as_driven,omitempty"`
	Children []session.Track      `json:"children,omitempty"`
}

// WriteResult seals a session, and fills in its Files. If it fails part way,
// readers notice by those checksums.
func (s *Store) WriteResult(r *session.Result) error {
	if _, err := s.ReadResult(r.Session, session.Everything); errors.Is(err, ErrNewer) || errors.Is(err, ErrUnreachable) {
		return err
	}
	files, err := encodeResult(r)
	// Another process may have linked a batch and not yet synced its folder.
	if err = errors.Join(err, s.files.sync(sessionPath(r.Session.ID, "batches"))); err != nil {
		return err
	}
	saved := make(chan error, len(files))
	r.Session.Files = map[string]string{}
	for name, data := range files {
		r.Session.Files[name] = digest(data)
		s.Save(sessionPath(r.Session.ID, name), data, Replace, func(err error) { saved <- err })
	}
	for range files {
		err = errors.Join(err, <-saved)
	}
	if err != nil {
		return err
	}
	return s.saveJSON(SessionPath(r.Session.ID), r.Session, Replace)
}

func encodeResult(r *session.Result) (files map[string][]byte, err error) {
	var errs [4]error
	files = map[string][]byte{}
	eventful := slices.DeleteFunc(slices.Clone(r.Children), func(t session.Track) bool { return len(t.Events)+len(t.Marks) == 0 })
	files[curvesFile], errs[0] = encodeCurves(session.Track{Curves: r.Trainee.Curves})
	files[eventsFile], errs[1] = encodeJSON(eventsContent{eventsFormat, r.Trainee.Events, r.Trainee.Marks, r.Notes, r.Driven, eventful})
	if files[performanceFile], errs[2] = encodeJSON(r.Performance); len(r.Children) > 0 {
		files[sceneFile], errs[3] = encodeCurves(r.Children...)
	}
	return files, errors.Join(errs[:]...)
}

// digest is no CRC, because data that ends in its own CRC always has the same one.
func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// SessionPath returns the path of session.json within the store.
func SessionPath(id string) string { return sessionPath(id, sessionFile) }

// CurvesPath returns the path of the file with a road user's curves.
func CurvesPath(id, roadUser string) string {
	if roadUser != "" {
		return sessionPath(id, sceneFile)
	}
	return sessionPath(id, curvesFile)
}

// ReadSession returns session.json, which only a sealed session has.
func (s *Store) ReadSession(id string) (*session.Info, error) {
	info := &session.Info{Attachments: []journal.Attachment{}, Children: []session.Child{}}
	if err := s.readJSON(SessionPath(id), session.Format, info); err != nil {
		return nil, err
	} else if info.ID != id {
		return nil, damaged(SessionPath(id), "it is not this session's")
	}
	return info, nil
}

// ReadResult returns the parts that were sealed with info. Its error joins one
// for each file that is wrong.
func (s *Store) ReadResult(info *session.Info, parts session.Parts) (*session.Result, error) {
	r := &session.Result{Session: info}
	var errs []error
	read := func(wanted bool, name string, decode func(rel string, data []byte) error) {
		if !wanted {
			return
		}
		rel := sessionPath(info.ID, name)
		data, err := s.read(rel)
		if err == nil {
			err = decode(rel, data)
		}
		if err == nil && digest(data) != info.Files[name] {
			err = damaged(rel, "it does not match its checksum in "+sessionFile)
		}
		errs = append(errs, err)
	}
	var own, scene map[string][]curves.Curve
	var moments eventsContent
	read(parts.Curves, curvesFile, func(rel string, data []byte) (err error) {
		own, err = decodeCurves(rel, data, parts)
		return err
	})
	read(parts.Curves && len(parts.RoadUsers) > 0 && len(info.Children) > 0, sceneFile, func(rel string, data []byte) (err error) {
		scene, err = decodeCurves(rel, data, parts)
		return err
	})
	read(parts.Events, eventsFile, func(rel string, data []byte) error { return decodeJSON(rel, eventsFormat, data, &moments) })
	read(parts.Performance, performanceFile, func(rel string, data []byte) error {
		err := decodeJSON(rel, perf.Format, data, &r.Performance)
		explainNewMeasures(r.Performance)
		return err
	})
	r.Trainee.Curves, r.Trainee.Events, r.Trainee.Marks, r.Notes, r.Driven = own[""], moments.Events, moments.Marks, moments.Notes, moments.Driven
	eventful := map[string]session.Track{}
	for _, t := range moments.Children {
		eventful[t.ID] = t
	}
	for _, c := range info.Children {
		r.Children = append(r.Children, session.Track{ID: c.ID, Curves: scene[c.ID], Events: eventful[c.ID].Events, Marks: eventful[c.ID].Marks})
	}
	return r, errors.Join(errs...)
}

// explainNewMeasures gives a reason for those that a stored report is too old to have.
func explainNewMeasures(p *perf.Report) {
	if p == nil || p.Unavailable == nil {
		return
	}
	for _, s := range p.Scalars() {
		if s.Value == nil && p.Unavailable[s.Name] == "" {
			p.Unavailable[s.Name] = "the session was measured before Tacho had this"
		}
	}
}
