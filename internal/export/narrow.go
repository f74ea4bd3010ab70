package export

import (
	"iter"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file writes the tables that have a row for each thing that happened, or for each session or road user.

// timedRows yields the items that fall in each window. It has written the cells of
// an item's row up to its time, and the caller writes the rest.
func timedRows[T any](out *rowWriter, windows []window, items []T, timeOf func(T) tacho.Micros) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, w := range windows {
			for _, item := range items {
				t := timeOf(item)
				if !w.holds(t) {
					continue
				}
				out.startTimedRow()
				out.time(t, w)
				if !yield(item) {
					return
				}
			}
		}
	}
}

func writeEvents(j *Job, out *rowWriter, s loaded, windows []window) error {
	timeOf := func(e tacho.Event) tacho.Micros { return e.T }
	for _, track := range s.Tracks() {
		out.roadUser = track.ID
		var wanted []tacho.Event
		for _, event := range track.Events {
			if j.request.wants(event.Channel) {
				wanted = append(wanted, event)
			}
		}
		for event := range timedRows(out, windows, wanted, timeOf) {
			out.text(event.Channel)
			out.text(event.Value)
		}
	}
	return nil
}

func writeMarks(_ *Job, out *rowWriter, s loaded, windows []window) error {
	timeOf := func(m tacho.Mark) tacho.Micros { return m.T }
	for _, track := range s.Tracks() {
		out.roadUser = track.ID
		for mark := range timedRows(out, windows, track.Marks, timeOf) {
			out.text(mark.Kind)
			out.text(mark.Label)
		}
	}
	return nil
}

func writeNotes(_ *Job, out *rowWriter, s loaded, windows []window) error {
	timeOf := func(n journal.SignedNote) tacho.Micros { return tacho.FromSeconds(n.T) }
	for note := range timedRows(out, windows, s.Notes, timeOf) {
		out.number(note.End)
		out.text(note.Text)
		out.text(note.Author)
		out.instant(note.At)
		out.integer(note.Edit)
	}
	return nil
}

func writeFaults(_ *Job, out *rowWriter, s loaded, windows []window) error {
	timeOf := func(f perf.Fault) tacho.Micros { return tacho.FromSeconds(f.T) }
	for fault := range timedRows(out, windows, s.Performance.Faults, timeOf) {
		out.text(fault.Kind)
		out.number(fault.End)
		out.text(string(fault.Severity))
		out.number(fault.Points)
		out.text(fault.Detail)
		if fault.Edit > 0 {
			out.integer(fault.Edit)
		} else {
			out.null()
		}
	}
	return nil
}

func writeReactions(_ *Job, out *rowWriter, s loaded, windows []window) error {
	timeOf := func(r perf.Reaction) tacho.Micros { return tacho.FromSeconds(r.T) }
	for r := range timedRows(out, windows, s.Performance.Reactions, timeOf) {
		out.text(r.Label)
		out.numberOrNull(r.Brake)
		out.numberOrNull(r.ThrottleRelease)
		out.numberOrNull(r.Steer)
		out.numberOrNull(r.Reaction)
		out.boolean(r.Missed)
		out.textOrNull(r.NotJudged)
	}
	return nil
}

func writeRoadUsers(_ *Job, out *rowWriter, s loaded, _ []window) error {
	for _, child := range s.Session.Children {
		if len(child.Metadata) == 0 {
			child.Metadata = []byte("{}")
		}
		out.text(s.Session.ID)
		out.text(child.ID)
		out.textOrNull(child.Parent)
		out.text(child.Name)
		out.json(child.Metadata)
		out.integer(child.Samples)
		out.number(child.Start)
		out.number(child.End)
	}
	return nil
}

// writeHeader writes session_id and the headerColumns.
func writeHeader(out *rowWriter, s *session.Info) {
	out.text(s.ID)
	out.text(s.Name)
	out.text(s.Driver)
	out.text(s.Scenario)
	out.instant(s.StartedAt)
	out.text(string(s.Status))
	out.json(s.Tags)
	out.integer(s.Revision)
}

func writeSession(j *Job, out *rowWriter, s loaded, _ []window) error {
	info := s.Session
	writeHeader(out, info)
	out.integer(info.Samples)
	out.number(info.Duration)
	out.json(info.Metadata)
	out.json(info.Warnings)
	out.text(info.Rig)
	out.scalars(j.meta, session.Scalars(info.Metadata))
	return nil
}

func writePerformance(j *Job, out *rowWriter, s loaded, _ []window) error {
	report := s.Performance
	writeHeader(out, s.Session)
	if !j.isFromFolder(dateColumn.name) {
		out.instant(report.Date)
	}
	out.text(report.RulesID)
	out.textOrNull(report.Verdict())
	out.integer(len(report.Faults))
	values := valuesOf(report)
	out.measures(releasedMeasures, values)
	writeEncounter(out, report.MinHeadwayAt)
	writeEncounter(out, report.MinTTCAt)
	scoreAsDriven := report.Score
	if report.AsDriven != nil {
		scoreAsDriven = report.AsDriven.Score
	}
	out.numberOrNull(scoreAsDriven)
	out.text(s.Session.Rig)
	out.textOrNull(report.WhyNoScore())
	out.measures(laterMeasures, values)
	out.measures(j.named, values)
	out.scalars(j.meta, session.Scalars(s.Session.Metadata))
	return nil
}

// writeEncounter writes a road user and a time, or two nulls.
func writeEncounter(out *rowWriter, e *perf.Encounter) {
	if e == nil {
		out.null()
		out.null()
		return
	}
	out.text(e.RoadUser)
	out.number(e.T)
}
