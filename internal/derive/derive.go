// Package derive turns a session's batches and edits into its curves, events
// and report. It does no I/O: the caller reads the files, and hands them over.
//
// The result depends only on the samples and the edits, and not on where the
// batches were cut.
package derive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// traineeID is the trainee's id among the road users.
const traineeID = ""

// Source adds all of a session's stored batches to a sequence, in order.
type Source func(*Sequence) error

// Session derives a session. With sealed, no more batches are awaited, so a
// drive that lacks some counts as interrupted.
//
// It calls source once, and again if it has to measure against other road
// users. Their samples are too many to hold.
func Session(header Header, source Source, sealed bool) (*session.Result, error) {
	d := &deriver{state: header.State(), tracks: map[string]*track{}, tags: map[string]bool{}}
	sequence := NewSequence(d.add)
	if err := source(sequence); err != nil {
		return nil, err
	}
	status := sequence.status(sealed)

	info := header.describe(d.state, status)
	info.Batches = sequence.contiguous
	info.Inherited = sequence.inherited
	result := d.finishTracks(info, sequence.boundaries.tree.Users)
	if err := d.measure(result, status, source); err != nil {
		return nil, err
	}
	warnOfProblems(info, header, sequence)
	return result, nil
}

// deriver gathers a session from its batches.
type deriver struct {
	state journal.State
	// tracks has each road user's fitters and events, by id.
	tracks map[string]*track
	// samples has the trainee's whole drive, which the measures need.
	samples perf.Samples
	// tags has those that the simulator sent.
	tags map[string]bool
}

func (d *deriver) track(id string) *track {
	if d.tracks[id] == nil {
		d.tracks[id] = newTrack(id, &d.state)
	}
	return d.tracks[id]
}

// add is the Visitor that takes each batch.
func (d *deriver) add(batch *tacho.Batch, afterGap bool) error {
	if afterGap {
		d.samples.Break()
		d.endRuns()
	}
	keepSamples := func() { d.samples.Add(batch.Times, batch.Columns) }
	jobs := []func(){keepSamples}
	for _, sent := range batch.Tracks() {
		fitJobs := d.track(sent.ID).add(sent)
		jobs = append(jobs, fitJobs...)
	}
	inParallel(jobs)
	for _, tag := range batch.Tags {
		d.tags[tag] = true
	}
	return nil
}

// endRuns fits what each fitter still holds, and puts a gap after it.
func (d *deriver) endRuns() {
	var jobs []func()
	for _, track := range d.tracks {
		for _, channel := range track.channels {
			jobs = append(jobs, channel.fitter.Break)
		}
	}
	inParallel(jobs)
}

// finishTracks returns every road user's curves and events as they were driven,
// and describes them in info.
func (d *deriver) finishTracks(info *session.Info, roadUsers []tacho.RoadUser) *session.Result {
	d.endRuns()
	trainee := d.track(traineeID)
	result := &session.Result{Session: info, Trainee: trainee.finish()}
	info.Samples = trainee.samples
	info.Duration = trainee.last.Seconds()
	info.Channels = describeChannels(result.Trainee)
	info.States = stateNames(result.Trainee)
	info.Warnings = append(info.Warnings, trainee.warnings()...)

	// Their order of appearance would depend on where the batches were cut.
	byID := func(a, b tacho.RoadUser) int { return cmp.Compare(a.ID, b.ID) }
	for _, user := range slices.SortedFunc(slices.Values(roadUsers), byID) {
		track := d.tracks[user.ID]
		if track == nil {
			continue // Only a batch that is set aside has this road user.
		}
		result.Children = append(result.Children, track.finish())
		info.Children = append(info.Children, session.Child{
			RoadUser: user,
			Samples:  track.samples,
			Start:    track.first.Seconds(),
			End:      track.last.Seconds(),
		})
	}
	info.ChildChannels = describeChannels(result.Children...)
	info.ChildStates = stateNames(result.Children...)
	return result
}

// measure applies the instructors' corrections to a result, and gives it its report.
func (d *deriver) measure(result *session.Result, status tacho.Status, source Source) error {
	info := result.Session
	traffic := &trafficReader{source: source}
	drive := perf.Drive{
		Session:     d.state.Session,
		Interrupted: status != tacho.Complete,
		Samples:     d.samples,
		Traffic:     traffic.read,
		Events:      result.Trainee.Events,
		Marks:       result.Trainee.Marks,
		Tags:        d.state.Tags(slices.Collect(maps.Keys(d.tags))),
	}
	for _, child := range info.Children {
		drive.RoadUsers = append(drive.RoadUsers, child.RoadUser)
	}
	review := d.state.Review(drive, info.Duration)
	if traffic.err != nil {
		return traffic.err
	}
	if status == tacho.Recording {
		explainMissingScore(review.Report)
	}

	if review.Moved {
		result.Driven = &session.Track{Events: drive.Events, Marks: drive.Marks}
	}
	result.Trainee.Events = review.Events
	result.Trainee.Marks = review.Marks
	result.Notes = review.Notes
	result.Performance = review.Report
	info.Tags = review.Report.Tags
	info.Trim = review.Trim
	info.Skipped = review.Skipped
	return nil
}

// trafficReader gives package perf the road users' samples, by reading the batches again.
type trafficReader struct {
	source Source
	// err is why a reading failed. perf has no way to return it.
	err error
}

func (r *trafficReader) read(visit func(roadUsers []tacho.Track, afterGap bool)) {
	sequence := NewSequence(func(batch *tacho.Batch, afterGap bool) error {
		visit(batch.Children, afterGap)
		return nil
	})
	if err := r.source(sequence); err != nil {
		r.err = err
	}
}

func explainMissingScore(report *perf.Report) {
	const reason = "the drive is still being recorded"
	report.Unavailable["score"] = reason
	if report.AsDriven != nil {
		report.AsDriven.Unavailable["score"] = reason
	}
}

// warnOfProblems tells of the batches and files that the session was built without.
func warnOfProblems(info *session.Info, header Header, sequence *Sequence) {
	if sequence.missing > 0 {
		batches := hint.Count(sequence.missing, "batch", "batches")
		info.Warnings = append(info.Warnings, fmt.Sprintf("The drive lacks %s, so it has a gap there.", batches))
	}
	if sequence.setAside != nil {
		info.Error = sequence.setAside.Error()
		info.Warnings = append(info.Warnings, fmt.Sprintf("The drive is cut short: %s.", info.Error))
	}
	for _, file := range slices.Concat(header.Lost, sequence.lost) {
		info.Damaged = append(info.Damaged, file.Path)
		info.Warnings = append(info.Warnings, fmt.Sprintf("The file %v.", file.Err))
	}
}
