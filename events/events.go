// Package events reduces a session's states, such as gear and turn signal, to
// their first value and each change, and keeps its marks in order.
package events

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// Log collects the events and marks of one session. What it holds does not
// depend on how they were cut into batches. The zero value is an empty log.
type Log struct {
	current map[string]string // each state's latest value
	events  []tacho.Event     // the changes, in the order that they were added
	marks   []tacho.Mark
}

// Add takes the next events and marks. Each state's events must come in order
// of time. One that repeats its state's current value is dropped.
func (l *Log) Add(events []tacho.Event, marks []tacho.Mark) {
	if l.current == nil {
		l.current = map[string]string{}
	}
	for _, e := range events {
		if current, known := l.current[e.Channel]; known && current == e.Value {
			continue
		}
		l.current[e.Channel] = e.Value
		l.events = append(l.events, e)
	}
	l.marks = append(l.marks, marks...)
}

// Events returns the changes in order of time, and then of state.
func (l *Log) Events() []tacho.Event {
	out := slices.Clone(l.events)
	slices.SortStableFunc(out, func(a, b tacho.Event) int {
		return cmp.Or(cmp.Compare(a.T, b.T), strings.Compare(a.Channel, b.Channel))
	})
	return out
}

// Marks returns the marks in order of time.
func (l *Log) Marks() []tacho.Mark {
	out := slices.Clone(l.marks)
	slices.SortStableFunc(out, func(a, b tacho.Mark) int { return cmp.Compare(a.T, b.T) })
	return out
}

// Of returns the events of one state.
func Of(events []tacho.Event, state string) []tacho.Event {
	count := 0
	for _, e := range events {
		if e.Channel == state {
			count++
		}
	}
	out := slices.Grow([]tacho.Event(nil), count)
	for _, e := range events {
		if e.Channel == state {
			out = append(out, e)
		}
	}
	return out
}

// Between returns the events from one time to another, out of a list in order of
// time. It starts with the value that each state has at the first.
func Between(events []tacho.Event, from, to tacho.Micros) []tacho.Event {
	start := sort.Search(len(events), func(i int) bool { return events[i].T > from })
	end := sort.Search(len(events), func(i int) bool { return events[i].T > to })

	// Each state's last event up to from is moved to that time.
	var log Log
	seen := map[string]bool{}
	for _, e := range slices.Backward(events[:start]) {
		if seen[e.Channel] {
			continue
		}
		seen[e.Channel] = true
		e.T = from
		log.Add([]tacho.Event{e}, nil)
	}
	if start < end {
		log.Add(events[start:end], nil)
	}
	return log.Events()
}
