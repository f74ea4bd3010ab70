package logfile

// This file makes a session of a file that has been checked.

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

// Labels are what the sender said of a file, as it was typed. They are part of the
// default id, so that one file can be sent for two drivers.
type Labels struct {
	Name, Driver, Scenario, StartedAt string
	Tags, Metadata                    []string
}

// Session completes the sender's header with what the file says. Sending a file twice
// in the same way gives the same id and drive token, so the second time changes nothing.
func (d *Drive) Session(given tacho.Session, labels Labels) (tacho.Session, error) {
	s := d.ownSession(labels)
	s.ID = cmp.Or(given.ID, s.ID)
	s.Name = cmp.Or(given.Name, s.Name)
	s.Driver = cmp.Or(given.Driver, s.Driver)
	s.Scenario = cmp.Or(given.Scenario, s.Scenario)
	s.Rig = cmp.Or(given.Rig, s.Rig)
	if given.Reports != nil {
		s.Reports = given.Reports
	}
	if !given.StartedAt.IsZero() {
		s.StartedAt = given.StartedAt
	}
	if s.StartedAt.IsZero() {
		s.StartedAt = d.options.Modified
	}
	var err error
	s.Metadata, err = mergeMetadata(s.Metadata, given.Metadata)
	return s, err
}

// ownSession returns the header that the file gives.
func (d *Drive) ownSession(labels Labels) tacho.Session {
	if d.header != nil {
		return *d.header
	}
	// If the text that is hashed changed, a file that is sent again would get a new id.
	typed := []any{labels.Name, labels.Driver, labels.Scenario, labels.StartedAt, labels.Tags, labels.Metadata}
	fromPath := d.options.FromPath
	if len(fromPath.values) > 0 {
		typed = append(typed, fromPath.values)
	}
	if d.profile.maxGap() != tacho.DefaultMaxGap {
		typed = append(typed, d.profile.maxGap()) // A stored session's cannot be changed.
	}
	s := tacho.Session{
		ID:        idWithDigest(d.options.Name, fmt.Sprintf("%s %q %v", d.Hash, typed, d.options.Tolerances)),
		Drive:     d.Hash,
		Name:      cmp.Or(fromPath.values[nameField], strings.ToValidUTF8(d.options.Name, "?")),
		Driver:    fromPath.values[driverField],
		Scenario:  fromPath.values[scenarioField],
		Rig:       fromPath.values[rigField],
		StartedAt: d.Start,
		Warnings:  d.Warnings,
	}
	if d.profile.MaxGap > 0 {
		s.MaxGap = d.profile.maxGap()
	}
	metadata := map[string]any{}
	for key, value := range d.Title {
		metadata[key] = value
	}
	maps.Copy(metadata, fromPath.metadata())
	if len(metadata) > 0 {
		s.Metadata, _ = json.Marshal(metadata) // Texts and finite numbers cannot fail.
	}
	return s
}

// mergeMetadata adds the sender's metadata, which wins, to the file's own.
func mergeMetadata(own, given json.RawMessage) (json.RawMessage, error) {
	if len(given) == 0 {
		return own, nil
	}
	if len(own) == 0 {
		return given, nil
	}
	merged := map[string]json.RawMessage{}
	for _, metadata := range []json.RawMessage{own, given} {
		var members map[string]json.RawMessage
		if err := json.Unmarshal(metadata, &members); err != nil {
			return nil, fmt.Errorf("add to the file's own metadata: %w", err)
		}
		maps.Copy(merged, members)
	}
	return json.Marshal(merged)
}

// Play records the whole file, and ends the drive. If it fails, it leaves the drive open.
// It calls pace, if that is set, before each row with its time from the first.
func (d *Drive) Play(ctx context.Context, s *sampler.Sampler, pace func(tacho.Micros)) error {
	if pace == nil {
		pace = func(tacho.Micros) {}
	}
	r := NewRecorder(s)
	if d.header != nil {
		return d.playLog(ctx, r, pace)
	}
	if err := d.declareRoadUsers(r); err != nil {
		return err
	}
	entry := Entry{isRow: true}
	err := d.Each(ctx, func(row *Row) error {
		pace(row.T)
		d.fillEntry(&entry, row)
		if err := r.Record(row.T, &entry); err != nil {
			return &lineError{line: row.line, err: err}
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.End(false)
	return nil
}

// declareRoadUsers adds those of the profile to the scene, each after its parent.
func (d *Drive) declareRoadUsers(r *Recorder) error {
	for _, id := range sortedKeys(d.roadUsers) {
		for _, member := range slices.Backward(d.profile.lineage(id)) {
			if err := r.Record(0, &Entry{RoadUser: member, Declares: d.roadUsers[member]}); err != nil {
				return fmt.Errorf("%s: %s: %w", roadUsersKey, member, err)
			}
		}
	}
	return nil
}

func (d *Drive) fillEntry(entry *Entry, row *Row) {
	entry.RoadUser = row.RoadUser
	entry.Marks = row.Marks
	entry.Values = entry.Values[:0]
	entry.States = entry.States[:0]
	for i, v := range row.Values {
		if !math.IsNaN(v) {
			entry.Values = append(entry.Values, Value{Channel: d.Channels[i].Name, V: v})
		}
	}
	for i, value := range row.States {
		switch value {
		case "":
		case Cleared:
			entry.States = append(entry.States, State{Name: d.States[i]})
		default:
			entry.States = append(entry.States, State{Name: d.States[i], Value: value})
		}
	}
}
