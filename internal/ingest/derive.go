package ingest

import (
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/events"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/perf"
)

// derive builds a session from its inputs, and writes nothing. If the session
// is sealed, no more batches are awaited. Edits in extra apply after its own.
func (a *Archive) derive(id string, in store.Inputs, sealed bool, extra ...journal.Edit) (r *store.Result, err error) {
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
	h, err := a.header(id, in)
	if err != nil {
		return nil, err
	}
	h.edits = append(h.edits, extra...)
	d := deriver{state: h.state(), channels: map[string]*channel{}, tags: map[string]bool{}}
	w, err := a.walk(h.claim.Session, in, d.add)
	if err != nil {
		return nil, err
	}
	counts := in.Counts()
	counts.Edits += len(extra)
	status := tacho.Recording
	if whole := w.ended && w.missing == 0; whole && !w.interrupted {
		status = tacho.Complete
	} else if whole || sealed {
		status = tacho.Interrupted
	}
	r = d.result(status, counts)
	r.Session.Batches = w.whole
	addProblems(r.Session, w, slices.Concat(h.lost, w.lost))
	return r, nil
}

type deriver struct {
	state    journal.State
	channels map[string]*channel
	log      events.Log
	samples  perf.Samples
	tags     map[string]bool
	count    int
	last     tacho.Micros
}

type channel struct {
	fitter  *curves.Fitter
	quality quality
}

func (d *deriver) add(b *tacho.Batch, afterHole bool) error {
	if afterHole {
		d.samples.Break()
		for _, c := range d.channels {
			c.fitter.Break()
		}
	}
	for _, column := range b.Columns {
		c := d.channels[column.Name]
		if c == nil {
			if tolerance, ok := d.state.Tolerances[column.Name]; ok {
				column.Tolerance = tolerance
			}
			gap := d.state.Session.Gap()
			c = &channel{curves.NewFitter(column.Channel, gap), newQuality(column.Channel, gap)}
			d.channels[column.Name] = c
		}
		c.fitter.Add(b.Times, column.Values)
		c.quality.add(b.Times, column.Values)
	}
	d.samples.Add(b.Times, b.Columns)
	d.log.Add(b.Events, b.Marks)
	for _, tag := range b.Tags {
		d.tags[tag] = true
	}
	if n := len(b.Times); n > 0 {
		d.count, d.last = d.count+n, b.Times[n-1]
	}
	return nil
}

// describe returns what is known of a session without reading its batches.
func describe(state journal.State, status tacho.Status, counts store.Counts) *store.Session {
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
	return &store.Session{
		Format: store.SessionFormat, ID: s.ID, Drive: s.Drive, Name: s.Name, Driver: s.Driver, Scenario: s.Scenario,
		StartedAt: s.StartedAt, Status: status, Was: was, MaxGap: s.Gap(), Metadata: s.Metadata, Tags: state.Tags(nil),
		Warnings: append([]string{}, s.Warnings...), Videos: state.Videos, Channels: []store.Channel{}, States: []string{},
		Revision: counts.Batches + counts.Edits, Inputs: counts,
	}
}

func (d *deriver) result(status tacho.Status, counts store.Counts) *store.Result {
	info := describe(d.state, status, counts)
	info.Samples, info.Duration = d.count, d.last.Seconds()
	r := &store.Result{Session: info, Events: append([]tacho.Event{}, d.log.Events()...), Marks: append([]tacho.Mark{}, d.log.Marks()...)}
	var qualities []quality
	for _, name := range slices.SortedFunc(maps.Keys(d.channels), tacho.CompareChannels) {
		if c := d.channels[name].fitter.Finish(); c.Samples > 0 {
			r.Curves, qualities = append(r.Curves, c), append(qualities, d.channels[name].quality)
			info.Channels = append(info.Channels, store.Channel{Channel: c.Channel, Samples: c.Samples, Points: c.Len(), MaxError: c.MaxError})
		}
	}
	info.Warnings = append(info.Warnings, warnings(qualities)...)
	for _, e := range r.Events {
		if !slices.Contains(info.States, e.Channel) {
			info.States = append(info.States, e.Channel)
		}
	}
	slices.Sort(info.States)
	r.Performance = perf.Measure(&perf.Drive{
		Session: d.state.Session, Interrupted: status != tacho.Complete, Samples: d.samples,
		Events: r.Events, Marks: r.Marks, Tags: d.state.Tags(slices.Collect(maps.Keys(d.tags))),
	}, d.state.Rules)
	if status == tacho.Recording {
		r.Performance.Unavailable["score"] = "the drive is still being recorded"
	}
	info.Tags = r.Performance.Tags
	return r
}

func addProblems(info *store.Session, w walked, lost []error) {
	if w.missing > 0 {
		info.Warnings = append(info.Warnings, fmt.Sprintf("The drive lacks %s, so it has a gap there.", plural(w.missing, "batch", "batches")))
	}
	if w.setAside != nil {
		info.Error = w.setAside.Error()
		info.Warnings = append(info.Warnings, "The drive is cut short: "+info.Error+".")
	}
	for _, err := range lost {
		if file, ok := errors.AsType[*store.FileError](err); ok {
			info.Damaged = append(info.Damaged, file.Path)
		}
		info.Warnings = append(info.Warnings, fmt.Sprintf("The file %v.", err))
	}
}
