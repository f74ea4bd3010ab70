// Package derive turns a session's batches and edits into its curves, events
// and report. It does no I/O: the caller reads the files, and hands them over.
//
// The result depends only on the samples and the edits. It makes no difference
// where the batches were cut, or how often a result was taken along the way.
package derive

import (
	"cmp"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// traineeID is the trainee's id among the road users.
const traineeID = ""

// Fault is a failure that the session's own inputs cause, so that trying again
// in the same way would fail again.
type Fault struct {
	Err error
}

func (f Fault) Error() string { return f.Err.Error() }
func (f Fault) Unwrap() error { return f.Err }

// Running is the derivation of a drive so far. It fits each batch as that is added
// to its Sequence, so a result costs little, and can be taken at any time. It is
// for one goroutine at a time.
type Running struct {
	settings fitSettings
	sequence *Sequence
	// tracks has each road user's fitters and events, by id.
	tracks map[string]*track

	// Samples has the trainee's whole drive, which the measures need. It is by far
	// the largest part. If the owner sets it to nil, it is read again when it is needed.
	Samples *perf.Samples
	// samplesFor are the rules whose channels Samples keeps.
	samplesFor *perf.Rules
}

// Start returns the derivation of a session before its first batch.
func Start(header Header) *Running {
	state := header.State()
	r := &Running{
		settings:   fitSettingsOf(state),
		tracks:     map[string]*track{},
		Samples:    perf.NewSamples(state.Rules),
		samplesFor: state.Rules,
	}
	r.sequence = NewSequence(r.add)
	return r
}

// Sequence takes the session's batches.
func (r *Running) Sequence() *Sequence {
	return r.sequence
}

// Serves reports whether the curves are those that a header calls for. Of all
// edits, only new tolerances can make that false.
func (r *Running) Serves(header Header) bool {
	return r.settings.equal(fitSettingsOf(header.State()))
}

// MayChange reports whether a batch that was added may yet be replaced in the
// store, because it was cut off or could not be read.
func (r *Running) MayChange() bool {
	return r.sequence.interrupted || len(r.sequence.lost) > 0
}

// Size returns about how many bytes of memory the derivation holds beside its Samples.
func (r *Running) Size() int {
	size := sessionBytes + r.sequence.boundaries.volume.size()
	for _, user := range r.sequence.boundaries.tree.Users {
		size += channelBytes + len(user.Metadata)
	}
	for _, track := range r.tracks {
		for _, channel := range track.channels {
			size += channelBytes + channel.fitter.Size()
		}
	}
	return size
}

func (r *Running) track(id string) *track {
	if r.tracks[id] == nil {
		r.tracks[id] = newTrack(id, r.settings)
	}
	return r.tracks[id]
}

// add is the Visitor that takes each batch.
func (r *Running) add(batch *tacho.Batch, afterGap bool) error {
	if afterGap {
		r.endRuns()
	}
	var jobs []func()
	if r.Samples != nil {
		jobs = append(jobs, func() { addSamples(r.Samples, batch, afterGap) })
	}
	for _, sent := range batch.Tracks() {
		fitJobs := r.track(sent.ID).add(sent)
		jobs = append(jobs, fitJobs...)
	}
	if BatchSize(batch) < minParallelBytes {
		inTurn(jobs)
		return nil
	}
	inParallel(jobs)
	return nil
}

// endRuns fits what each fitter still holds, and puts a gap after it.
func (r *Running) endRuns() {
	for _, track := range r.tracks {
		for _, channel := range track.channels {
			channel.fitter.Break()
		}
	}
}

// snapshot returns every road user's curves and events as they were driven, and
// describes them in info.
func (r *Running) snapshot(info *session.Info) *session.Result {
	trainee := r.track(traineeID)
	tracks := []*track{trainee}

	// Their order of appearance would depend on where the batches were cut.
	byID := func(a, b tacho.RoadUser) int { return cmp.Compare(a.ID, b.ID) }
	for _, user := range slices.SortedFunc(slices.Values(r.sequence.boundaries.tree.Users), byID) {
		track := r.tracks[user.ID]
		if track == nil {
			continue // Only a batch that is set aside has this road user.
		}
		tracks = append(tracks, track)
		info.Children = append(info.Children, session.Child{
			RoadUser: user,
			Samples:  track.samples,
			Start:    track.first.Seconds(),
			End:      track.last.Seconds(),
		})
	}

	snapshots := snapshotAll(tracks)
	result := &session.Result{Session: info, Trainee: snapshots[0]}
	result.Children = append(result.Children, snapshots[1:]...)

	info.Samples = trainee.samples
	info.Duration = trainee.last.Seconds()
	info.Channels = describeChannels(result.Trainee)
	info.States = stateNames(result.Trainee)
	info.Warnings = append(info.Warnings, trainee.warnings()...)
	info.ChildChannels = describeChannels(result.Children...)
	info.ChildStates = stateNames(result.Children...)
	return result
}
