package live

import (
	"cmp"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/events"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/perf"
)

// Faults are found by package perf, as they are at the seal, but in the tail alone. So the
// cost does not grow with the drive. What perf finds in the later half of the tail replaces
// what it found there before. The earlier half is there for context, such as the look that
// came before a turn, and its faults stay as they were when more was known of them.

const (
	// window is how much of a drive is searched for faults, at the least.
	window = 60 * tacho.Second
	// longestWindow is how far that grows to hold a long fault, with leadIn before it.
	longestWindow = 120 * tacho.Second
	leadIn        = 5 * tacho.Second
	// windowStep is how far the window moves at a time. Each move gathers its samples anew.
	windowStep = 10 * tacho.Second
)

// judge keeps the faults that have been found so far in a drive, as it was driven.
type judge struct {
	// faults is in order of time. It is replaced and never changed, so it can be shared.
	faults []perf.Fault
	// to is the time up to which the drive has been judged.
	to tacho.Micros

	// samples has the trainee's samples in some parts of the tail. firstPart and nextPart
	// count the parts before those, and up to their end.
	samples             perf.Samples
	firstPart, nextPart int
	// rulesID names the rules whose channels samples keeps.
	rulesID string
}

// gather brings the samples up to date with a tail.
func (j *judge) gather(t *tail, rules *perf.Rules) {
	if j.firstPart != t.dropped || j.rulesID != rules.ID() {
		j.samples = *perf.NewSamples(rules)
		j.rulesID = rules.ID()
		j.firstPart = t.dropped
		j.nextPart = t.dropped
	}
	for _, p := range t.parts[j.nextPart-t.dropped:] {
		j.samples.Add(p.Times, p.Columns)
	}
	j.nextPart = t.count()
}

// update judges a tail, which must still have some of what was judged the last time.
func (j *judge) update(t *tail, state journal.State) {
	j.gather(t, state.Rules)
	drive := t.asDrive(state.Session, j.samples)
	found := perf.Measure(drive, state.Rules).Faults

	settledUntil := 0.0
	if t.dropped > 0 {
		settledUntil = (t.from + min(window, j.to-t.from)/2).Seconds()
	}
	// A start mark may come late, and then what went before it was only practice.
	start := drive.Marks[slices.IndexFunc(drive.Marks, isStart)].T.Seconds()
	faults := slices.DeleteFunc(slices.Clone(j.faults), func(f perf.Fault) bool {
		return f.T >= settledUntil || f.T < start
	})

	settled := len(faults)
	for _, fault := range found {
		i := -1
		if fault.T < settledUntil {
			i = slices.IndexFunc(faults[:settled], func(f perf.Fault) bool { return overlap(f, fault) })
		}
		switch {
		case i >= 0 && faults[i].T == fault.T:
			faults[i] = fault
		case i >= 0 && fault.End >= settledUntil:
			// The tail no longer has this fault's beginning, which may have been its worst part.
			faults[i].End = fault.End
		case i >= 0:
		case fault.End >= settledUntil || fault.T == fault.End:
			// A fault that is one moment may be a mark that was sent for an earlier time.
			faults = append(faults, fault)
		}
	}
	slices.SortStableFunc(faults, func(a, b perf.Fault) int {
		return cmp.Or(cmp.Compare(a.T, b.T), cmp.Compare(a.Kind, b.Kind))
	})
	j.faults = faults
	j.to = t.to
}

// needsFrom returns how far back the tail must reach for the next update. That is before
// any fault that may still change, so that its description covers the whole of it.
func (j *judge) needsFrom() tacho.Micros {
	from := j.to - window
	for _, fault := range j.faults {
		if tacho.FromSeconds(fault.End) >= j.to-window/2 {
			from = min(from, tacho.FromSeconds(fault.T)-leadIn)
		}
	}
	from = max(from, j.to-longestWindow)
	return from - from%windowStep
}

func overlap(a, b perf.Fault) bool { return a.Kind == b.Kind && a.T <= b.End && b.T <= a.End }

func isStart(mark tacho.Mark) bool { return mark.Kind == startMark }

// asDrive returns a tail as package perf takes it. It always has a start mark.
func (t *tail) asDrive(header tacho.Session, samples perf.Samples) *perf.Drive {
	drive := &perf.Drive{Session: header, Samples: samples, Interrupted: true, InProgress: true, RoadUsers: t.roadUsers}
	var log events.Log
	log.Add(t.earlierEvents, t.earlierMarks)
	for _, p := range t.parts {
		log.Add(p.Events, p.Marks)
	}
	drive.Events = log.Events()
	drive.Marks = log.Marks()
	if !slices.ContainsFunc(drive.Marks, isStart) {
		// Without one, perf would start at the tail's first sample, and pass over the earlier marks.
		drive.Marks = slices.Insert(drive.Marks, 0, tacho.Mark{Kind: startMark})
	}
	drive.Traffic = func(visit func([]tacho.Track, bool)) {
		for _, p := range t.parts {
			visit(p.Children, false)
		}
	}
	return drive
}
