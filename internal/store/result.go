package store

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file is what is derived from a session's inputs, and can be built again.

// SessionFormat names the version of session.json.
const SessionFormat = "tacho.session/1"

const (
	eventsFormat = "tacho.events/1"

	sessionFile     = "session.json"
	curvesFile      = "curves.bin"
	eventsFile      = "events.json"
	performanceFile = "performance.json"
)

var curvesFormat = binaryFormat{"TCVS", 1}

// Session is the content of session.json.
type Session struct {
	Format    string          `json:"format"`
	ID        string          `json:"id"`
	Drive     string          `json:"drive"`
	Name      string          `json:"name"`
	Driver    string          `json:"driver"`
	Scenario  string          `json:"scenario"`
	StartedAt time.Time       `json:"started_at"`
	Status    tacho.Status    `json:"status" enum:"recording,complete,interrupted,deleted"`
	Was       tacho.Status    `json:"was,omitempty" doc:"The status that a deleted session would have"`
	Error     string          `json:"error,omitempty" doc:"Why some batches are set aside"`
	Samples   int             `json:"samples"`
	Duration  float64         `json:"duration_s" doc:"The time of the last sample"`
	MaxGap    tacho.Micros    `json:"max_gap_us"`
	Metadata  json.RawMessage `json:"metadata"`
	Tags      []string        `json:"tags"`
	Warnings  []string        `json:"warnings"`
	Videos    []journal.Video `json:"videos"`
	Channels  []Channel       `json:"channels"`
	States    []string        `json:"states"`

	Batches  int      `json:"batches" doc:"How many are stored with no hole"`
	Revision int      `json:"revision" doc:"Rises with each batch and each edit"`
	Inputs   Counts   `json:"inputs" doc:"What this was built from"`
	Damaged  []string `json:"damaged,omitempty" doc:"The inputs that could not be read"`
	// Files ties the other derived files to this one, which is written last.
	Files map[string]string `json:"files,omitempty" doc:"The SHA-256 of each derived file"`
}

// Channel describes one curve.
type Channel struct {
	tacho.Channel
	Samples  int     `json:"samples"`
	Points   int     `json:"points"`
	MaxError float64 `json:"max_error"`
}

// Result is a session with what is derived from it.
type Result struct {
	Session     *Session
	Curves      []curves.Curve
	Events      []tacho.Event
	Marks       []tacho.Mark
	Performance *perf.Report
}

// Parts chooses what of a Result to read beside its Session.
type Parts struct {
	Curves, Events, Performance bool
	// Channels, if it has names, limits Curves to them.
	Channels []string
}

// Everything is all the parts.
var Everything = Parts{Curves: true, Events: true, Performance: true}

// Wants reports whether a channel's curve is among the parts.
func (p Parts) Wants(channel string) bool {
	return p.Curves && (len(p.Channels) == 0 || slices.Contains(p.Channels, channel))
}

type eventsContent struct {
	Format string        `json:"format"`
	Events []tacho.Event `json:"events"`
	Marks  []tacho.Mark  `json:"marks"`
}

// WriteResult seals a session, and fills in its Files. If it fails part way,
// readers notice by those checksums.
func (s *Store) WriteResult(r *Result) error {
	if _, err := s.ReadResult(r.Session, Everything); errors.Is(err, ErrNewer) {
		return err
	}
	curvesData, err1 := encodeCurves(r.Curves)
	eventsData, err2 := encodeJSON(eventsContent{eventsFormat, r.Events, r.Marks})
	performanceData, err3 := encodeJSON(r.Performance)
	// Another process may have linked a batch and not yet synced its folder.
	err := errors.Join(err1, err2, err3, s.fsys.SyncDir(s.Path(sessionPath(r.Session.ID, "batches"))))
	if err != nil {
		return err
	}
	files := map[string][]byte{curvesFile: curvesData, eventsFile: eventsData, performanceFile: performanceData}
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

// digest is no CRC, because data that ends in its own CRC always has the same one.
func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// SessionPath returns the path of session.json within the store.
func SessionPath(id string) string { return sessionPath(id, sessionFile) }

// CurvesPath returns the path of a session's curves within the store.
func CurvesPath(id string) string { return sessionPath(id, curvesFile) }

// ReadSession returns session.json, which only a sealed session has.
func (s *Store) ReadSession(id string) (*Session, error) {
	info := new(Session)
	if err := s.readJSON(SessionPath(id), SessionFormat, info); err != nil {
		return nil, err
	} else if info.ID != id {
		return nil, damaged(SessionPath(id), "it is not this session's")
	}
	return info, nil
}

// ReadResult returns the parts that were sealed with info. Its error joins one
// for each file that is wrong.
func (s *Store) ReadResult(info *Session, parts Parts) (*Result, error) {
	r := &Result{Session: info}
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
	read(parts.Curves, curvesFile, func(rel string, data []byte) (err error) {
		r.Curves, err = decodeCurves(rel, data, parts)
		return err
	})
	read(parts.Events, eventsFile, func(rel string, data []byte) error {
		var content eventsContent
		err := decodeJSON(rel, eventsFormat, data, &content)
		r.Events, r.Marks = content.Events, content.Marks
		return err
	})
	read(parts.Performance, performanceFile, func(rel string, data []byte) error {
		return decodeJSON(rel, perf.Format, data, &r.Performance)
	})
	return r, errors.Join(errs...)
}

// encodeCurves writes an index of names and sizes, and then the curves.
func encodeCurves(all []curves.Curve) ([]byte, error) {
	index := binary.AppendUvarint(curvesFormat.start(), uint64(len(all)))
	var bodies []byte
	for _, c := range all {
		body, err := c.MarshalBinary()
		if err != nil {
			return nil, err
		}
		index = append(append(index, byte(len(c.Channel.Name))), c.Channel.Name...)
		index, bodies = binary.AppendUvarint(index, uint64(len(body))), append(bodies, body...)
	}
	return finish(append(index, bodies...)), nil
}

func decodeCurves(rel string, data []byte, parts Parts) ([]curves.Curve, error) {
	body, err := curvesFormat.open(rel, data)
	if err != nil {
		return nil, err
	}
	type entry struct {
		name string
		size uint64
	}
	var index []entry
	count, n := binary.Uvarint(body)
	for ; n > 0 && count > 0; count-- {
		if body = body[n:]; len(body) == 0 || len(body) <= int(body[0]) {
			break
		}
		e := entry{name: string(body[1 : 1+int(body[0])])}
		body = body[1+len(e.name):]
		e.size, n = binary.Uvarint(body)
		index = append(index, e)
	}
	if n <= 0 || count > 0 {
		return nil, damaged(rel, "its index is malformed")
	}
	body = body[n:]
	var out []curves.Curve
	for _, e := range index {
		if e.size > uint64(len(body)) {
			return nil, damaged(rel, "its index is malformed")
		}
		if parts.Wants(e.name) {
			out = append(out, curves.Curve{})
			if err := out[len(out)-1].UnmarshalBinary(body[:e.size]); err != nil {
				return nil, damaged(rel, err)
			}
		}
		body = body[e.size:]
	}
	return out, nil
}
