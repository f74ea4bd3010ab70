package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/perf"
)

// derive builds a session from its inputs, and writes nothing. If the session
// is sealed, no more batches are awaited. Edits in extra apply after its own.
func (a *Archive) derive(id string, in store.Inputs, sealed bool, extra ...journal.Edit) (r *session.Result, err error) {
	a.cores <- struct{}{}
	defer func() {
		<-a.cores
		// Its batches come again after a restart, so a drive that met a bug here
		// would otherwise stop the service for everyone, for good.
		if p := recover(); p != nil {
			a.log.Error("a bug in Tacho", "session", id, "panic", p, "stack", string(debug.Stack()))
			r, err = nil, fmt.Errorf("deriving the session %s: %v", id, p)
		}
	}()
	if len(in.Batches) >= longDrive {
		defer beLean()()
	}
	h, err := a.header(id, in)
	if err != nil {
		return nil, err
	}
	counts := in.Counts()
	for _, e := range extra {
		counts.Edits++
		h.edits = append(h.edits, journal.Entry{N: counts.Edits, Edit: e})
	}
	d := deriver{state: h.state(), tracks: map[string]*track{}, tags: map[string]bool{}}
	w, err := a.walk(h.claim.Session, in, d.add)
	if err != nil {
		return nil, err
	}
	status := tacho.Recording
	if whole := w.ended && w.missing == 0; whole && !w.interrupted {
		status = tacho.Complete
	} else if whole || sealed {
		status = tacho.Interrupted
	}
	r = d.result(h.describe(d.state, status, counts), w.tree.Users)
	r.Session.Batches, r.Session.Inherited = w.whole, w.inherited
	d.review(r, status, func(visit func([]tacho.Track, bool)) {
		_, walkErr := a.walk(h.claim.Session, in, func(b *tacho.Batch, afterHole bool) error {
			visit(b.Children, afterHole)
			return nil
		})
		err = errors.Join(err, walkErr)
	})
	addProblems(r.Session, w, slices.Concat(h.lost, w.lost))
	return r, err
}

type deriver struct {
	state   journal.State
	tracks  map[string]*track // by road user
	samples perf.Samples
	tags    map[string]bool
}

func (d *deriver) track(id string) *track {
	if d.tracks[id] == nil {
		d.tracks[id] = &track{state: &d.state, channels: map[string]*channel{}}
	}
	return d.tracks[id]
}

func (d *deriver) add(b *tacho.Batch, afterHole bool) error {
	if afterHole {
		d.samples.Break()
		d.endRuns()
	}
	jobs := []func(){func() { d.samples.Add(b.Times, b.Columns) }}
	for _, t := range b.Tracks() {
		jobs = append(jobs, d.track(t.ID).add(t)...)
	}
	inParallel(jobs)
	for _, tag := range b.Tags {
		d.tags[tag] = true
	}
	return nil
}

// endRuns fits what each fitter holds, and puts a gap after it.
func (d *deriver) endRuns() {
	var jobs []func()
	for _, t := range d.tracks {
		for _, c := range t.channels {
			jobs = append(jobs, c.fitter.Break)
		}
	}
	inParallel(jobs)
}

// describe returns what is known of a session without reading its batches.
func (h header) describe(state journal.State, status tacho.Status, counts session.Counts) *session.Info {
	s := state.Session
	var was tacho.Status
	if state.Deleted {
		status, was = tacho.Deleted, status
	}
	if len(s.Metadata) == 0 {
		s.Metadata = []byte("{}")
	}
	for _, v := range state.Videos {
		if v.Warning != "" {
			s.Warnings = append(slices.Clip(s.Warnings), v.Warning)
		}
	}
	return &session.Info{
		Format: session.Format, ID: s.ID, Drive: s.Drive, Name: s.Name, Driver: s.Driver, Scenario: s.Scenario,
		StartedAt: s.StartedAt, Status: status, Was: was, MaxGap: s.Gap(), Metadata: s.Metadata, Tags: state.Tags(nil),
		Warnings: append([]string{}, s.Warnings...), Videos: state.Videos, Channels: []session.Channel{}, States: []string{},
		Attachments: state.Attachments, Children: []session.Child{}, Fork: s.Fork, Origins: h.origins,
		Revision: counts.Batches + counts.Edits, Inputs: counts,
	}
}

// result returns the scene as it was driven, with no performance.
func (d *deriver) result(info *session.Info, users []tacho.RoadUser) *session.Result {
	d.endRuns()
	trainee := d.track("")
	own := trainee.finish("")
	info.Samples, info.Duration = trainee.samples, trainee.last.Seconds()
	info.Channels, info.States = describeTracks(own)
	info.Warnings = append(info.Warnings, trainee.warnings()...)
	r := &session.Result{Session: info, Trainee: own}
	// Their order of appearance would depend on where the batches were cut.
	for _, u := range slices.SortedFunc(slices.Values(users), func(a, b tacho.RoadUser) int { return cmp.Compare(a.ID, b.ID) }) {
		if t := d.tracks[u.ID]; t != nil { // else only a batch that is set aside has it
			info.Children = append(info.Children, session.Child{RoadUser: u, Samples: t.samples, Start: t.first.Seconds(), End: t.last.Seconds()})
			r.Children = append(r.Children, t.finish(u.ID))
		}
	}
	info.ChildChannels, info.ChildStates = describeTracks(r.Children...)
	return r
}

// review measures a result, and applies the instructors' corrections to it.
func (d *deriver) review(r *session.Result, status tacho.Status, traffic func(func([]tacho.Track, bool))) {
	drive := perf.Drive{
		Session: d.state.Session, Interrupted: status != tacho.Complete, Samples: d.samples, Traffic: traffic,
		Events: r.Trainee.Events, Marks: r.Trainee.Marks, Tags: d.state.Tags(slices.Collect(maps.Keys(d.tags))),
	}
	for _, c := range r.Session.Children {
		drive.RoadUsers = append(drive.RoadUsers, c.RoadUser)
	}
	review := d.state.Review(drive, r.Session.Duration)
	if review.Moved {
		r.Driven = &session.Track{Events: r.Trainee.Events, Marks: r.Trainee.Marks}
	}
	r.Trainee.Events, r.Trainee.Marks, r.Notes, r.Performance = review.Events, review.Marks, review.Notes, review.Report
	for p := r.Performance; p != nil && status == tacho.Recording; p = p.AsDriven {
		p.Unavailable["score"] = "the drive is still being recorded"
	}
	r.Session.Tags, r.Session.Trim, r.Session.Skipped = r.Performance.Tags, review.Trim, review.Skipped
}

func addProblems(info *session.Info, w walked, lost []error) {
	if w.missing > 0 {
		info.Warnings = append(info.Warnings, fmt.Sprintf("The drive lacks %s, so it has a gap there.", plural(w.missing, "batch", "batches")))
	}
	if w.setAside != nil {
		info.Error = w.setAside.Error()
		info.Warnings = append(info.Warnings, "The drive is cut short: "+info.Error+".")
	}
	for _, err := range lost {
		if file, ok := errors.AsType[*blob.FileError](err); ok {
			info.Damaged = append(info.Damaged, file.Path)
		}
		info.Warnings = append(info.Warnings, fmt.Sprintf("The file %v.", err))
	}
}
