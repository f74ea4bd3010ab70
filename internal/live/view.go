package live

import (
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// View is what is known of a followed drive at one moment. Nobody changes it.
type View struct {
	// Header is the session's, or the one that it will have when its first batch is saved.
	Header derive.Header
	// Faults, Dismissed and Notes are those so far, with the instructors' edits. Faults is never nil.
	Faults    []perf.Fault
	Dismissed []perf.Dismissal
	Notes     []journal.SignedNote
	// JudgedTo is the time up to which faults have been looked for, in seconds.
	JudgedTo float64

	isComplete bool
	// found has the faults as they were driven.
	found []perf.Fault
	// tail holds the sketch, after the parts that are real.
	tail tail
	// edition rises whenever a tail is replaced by one that does not go on from it.
	edition int64
	// outdated is closed when there is a later view, or the drive is no longer followed.
	outdated chan struct{}
}

// review applies the journal to the faults that were found, and lists its notes.
func (v *View) review() {
	state := v.Header.State()
	// Package perf takes the faults that were found as if somebody had added them.
	var found []perf.Ruling
	for _, fault := range v.found {
		found = append(found, perf.Ruling{Fault: fault})
	}
	applyRulings := func(corrected *perf.Drive) (*perf.Report, error) {
		drive := perf.Drive{Session: state.Session, Rulings: slices.Concat(found, corrected.Rulings)}
		return perf.Measure(&drive, state.Rules), nil
	}
	review, _ := state.Review(perf.Drive{}, tacho.MaxDuration.Seconds(), applyRulings) // Only measuring can fail.
	v.Faults = review.Report.Faults
	v.Dismissed = review.Report.Dismissed
	v.Notes = review.Notes
}

// Outdated returns a channel that is closed when it is time to ask for another view.
func (v *View) Outdated() <-chan struct{} { return v.outdated }

// IsOf reports whether the view is of a drive on the wall. If not, another drive has that one's id.
func (v *View) IsOf(drive Drive) bool {
	if drive.Drive == "" {
		return !v.isComplete // A drive that is still sending cannot be the one that has ended.
	}
	return isSameDrive(drive.Drive, v.Header.Sent.Drive)
}

// IsComplete reports whether the session is sealed with all of its drive. The view then has no samples and no faults.
func (v *View) IsComplete() bool { return v.isComplete }

// IsStored reports whether the session exists, which it does once a batch is saved.
func (v *View) IsStored() bool { return v.Header.Inputs.Batches > 0 }

// Duration returns the time of the latest sample that has been heard, in seconds.
func (v *View) Duration() float64 { return v.tail.to.Seconds() }

// Unsaved returns what the archive needs to know to take an edit at a moment that it lacks.
func (v *View) Unsaved() archive.Unsaved {
	return archive.Unsaved{Sent: v.Header.Sent, Duration: v.Duration(), Faults: v.Faults}
}

// Result returns the session as if it had only its latest minute or so, and all that
// is not saved. For a drive that has no batch yet, that is the whole of it.
func (v *View) Result(parts session.Parts) (*session.Result, error) {
	first := v.tail.declarationsFor(v.tail.parts)
	first.Events = v.tail.earlierEvents
	result, err := deriveParts(v.Header, first, v.tail.parts, parts.Performance)
	if err != nil {
		return nil, err
	}
	info := result.Session
	info.Batches = v.Header.Inputs.Batches
	if !v.IsStored() {
		// An upload that waits for its drive cannot be fetched yet.
		info.Videos = slices.DeleteFunc(info.Videos, func(video journal.Video) bool { return video.SHA256 != "" })
		info.Attachments = slices.DeleteFunc(info.Attachments, journal.Attachment.Stored)
	}
	return result.View(parts), nil
}

// Cursor is how much of a drive a viewer has had.
type Cursor struct {
	edition int64
	// next counts the parts that the viewer has had or passed over.
	next int
	// batches is how many stored batches the viewer had to begin with.
	batches int
}

// CursorAfter returns the cursor of a viewer who has the session's first batches. They
// must have been loaded after the view was taken, or there may be a hole after them.
func (v *View) CursorAfter(batches int) Cursor {
	return Cursor{edition: v.edition, next: v.tail.dropped, batches: batches}
}

// Continues reports whether the view goes on from a cursor. If not, the viewer must start again.
func (v *View) Continues(c Cursor) bool {
	return c.edition == v.edition && c.next >= v.tail.dropped
}

// Since returns the curves, events and marks that follow a cursor, as they were driven,
// and moves the cursor past them. It returns nil if there are none.
func (v *View) Since(c *Cursor) (*session.Result, error) {
	unseen := slices.Clone(v.tail.parts[c.next-v.tail.dropped:])
	unseen = slices.DeleteFunc(unseen, func(p part) bool { return p.seq < c.batches })
	c.next = v.tail.count()
	if len(unseen) == 0 {
		return nil, nil
	}
	unedited := derive.Header{Sent: v.Header.Sent, Rules: v.Header.Rules}
	return deriveParts(unedited, v.tail.declarationsFor(unseen), unseen, false)
}

// deriveParts derives a session from some parts alone. first has what they need to stand by themselves.
func deriveParts(header derive.Header, first *tacho.Batch, parts []part, withMeasures bool) (*session.Result, error) {
	addAll := func(sequence *derive.Sequence) error {
		if err := sequence.Add(first); err != nil {
			return err
		}
		for i, p := range parts {
			if err := sequence.Add(renumbered(p.Batch, i+1)); err != nil {
				return err
			}
		}
		return nil
	}
	running := derive.Start(header)
	running.Samples = nil // They are gathered only if the measures need them.
	if err := addAll(running.Sequence()); err != nil {
		return nil, err
	}
	return running.Result(header, derive.Options{
		Tools:        derive.Tools{Source: addAll, Measure: perf.Measure},
		SkipMeasures: !withMeasures,
	})
}

// renumbered returns a copy of a batch that a derive.Sequence can take as the one with a
// number. A sequence writes to the columns' declarations, so those are not shared.
func renumbered(batch *tacho.Batch, seq int) *tacho.Batch {
	copied := *batch
	copied.Seq = seq
	copied.Last = false
	copied.Interrupted = false
	copied.Columns = slices.Clone(batch.Columns)
	copied.Children = slices.Clone(batch.Children)
	for i, child := range copied.Children {
		copied.Children[i].Columns = slices.Clone(child.Columns)
	}
	return &copied
}
