package logfile

// This file decides how long a state keeps its value: across blank cells, and where a stream stops.

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// Cleared is in a row's States where a state loses its value. It is sent as an empty text.
// No cell can give it, since it is not UTF-8.
const Cleared = "\xff"

const (
	// longBlank is how long a state's cells must stay blank to be warned of.
	longBlank = tacho.Second
	// fewestRepeats is how many repeats show that a state is written in every row.
	fewestRepeats = 5
	// maxWarnedStates keeps the warnings of a wide file within those that a session may have.
	maxWarnedStates = 10
)

// stateEvidence follows how a file writes its states.
type stateEvidence struct {
	columns  []stateColumn
	previous []string // the states of the row before
	// rows counts those that have a state. Of them, idleRows say nothing but what the row just before said.
	rows, idleRows int
}

// stateColumn counts the cells of one state.
type stateColumn struct {
	values  int // the cells that are not blank
	repeats int // those of them that are the same as in the row just before
	// These are times for which blank cells have kept a value.
	blank, currentBlank, longestBlank tacho.Micros
}

// add takes the time since the row before, which is 0 after a gap.
func (e *stateEvidence) add(r *Row, step tacho.Micros) {
	if e.columns == nil {
		e.columns = make([]stateColumn, len(r.States))
		e.previous = make([]string, len(r.States))
	}
	if !allEmpty(r.States) {
		e.rows++
		if step > 0 && len(r.Marks) == 0 && slices.Equal(r.States, e.previous) {
			e.idleRows++
		}
	}
	for i, value := range r.States {
		e.columns[i].add(value, e.previous[i], step)
	}
	copy(e.previous, r.States)
}

func (c *stateColumn) add(value, previous string, step tacho.Micros) {
	switch {
	case value != "":
		c.values++
		c.currentBlank = 0
		if value == previous && step > 0 {
			c.repeats++
		}
	case c.values > 0:
		c.blank += step
		c.currentBlank += step
		c.longestBlank = max(c.longestBlank, c.currentBlank)
	}
}

// ticks reports whether the file has rows even while nothing happens, unlike a log of changes.
func (e *stateEvidence) ticks() bool {
	const rowsPerIdleRow = 3
	return e.idleRows > 0 && rowsPerIdleRow*e.idleRows >= e.rows
}

// hasDoubtfulBlanks reports whether the column mostly repeats its value, and yet is blank for long.
// A logger that writes only changes, or at a slower rate, does not repeat itself in the very next row.
func (c *stateColumn) hasDoubtfulBlanks() bool {
	return c.repeats >= fewestRepeats && 2*c.repeats >= c.values && c.longestBlank >= longBlank
}

// blankDoubts returns a phrase for each state whose blank cells may not mean that the value stays.
// A phrase follows the name of whoever has the state, and has no full stop at its end.
func (c *checker) blankDoubts() []string {
	const (
		finding = "repeats %s row after row, but its column %.80q is blank for %.1f s of the file, where the value before is kept"
		ifValue = "If a blank is a value of its own, such as %s, give that state in a profile map: {%q: %[1]s}"
		ifStays = `If the value does stay, confirm it with map: {%q: ""}`
		ifLost  = "If it means that tracking was lost, leave those rows out with skip: {column: %.80q, values: [%q]}"
	)
	var doubts []string
	for i, column := range c.states.columns {
		f := c.layout.states[i]
		if !f.hasBlanks || !column.hasDoubtfulBlanks() || len(doubts) == maxWarnedStates {
			continue
		}
		sentences := []string{
			fmt.Sprintf(finding, f.name, f.title, column.blank.Seconds()),
			fmt.Sprintf(ifValue, wordForBlank(f.name), f.blankCell),
			fmt.Sprintf(ifStays, f.blankCell),
		}
		if c.isStream {
			sentences = append(sentences, fmt.Sprintf(ifLost, f.title, f.blankCell))
		}
		doubts = append(doubts, strings.Join(sentences, ". "))
	}
	return doubts
}

// wordForBlank returns the value that a state is likeliest to have where its logger writes none.
func wordForBlank(state string) string {
	switch state {
	case tacho.Gear:
		return "neutral"
	case tacho.TurnSignal:
		return tacho.SignalOff
	}
	return "nothing"
}

// clearingStates adds a row just after each that is a stream's last, or its last before a gap.
// That row clears the states. The row after a gap has them again, unless it gives others.
func (s *Stream) clearingStates(rows iter.Seq2[*Row, error], maxGap tacho.Micros) iter.Seq2[*Row, error] {
	if !s.isSampled() {
		return rows
	}
	return func(yield func(*Row, error) bool) {
		held := make([]string, len(s.States))
		var latest tacho.Micros
		clearStates := func() (goOn bool) {
			row := s.clearingRow(latest+1, held)
			return row.isEmpty() || yield(row, nil)
		}
		for row, err := range rows {
			if err != nil {
				yield(nil, err)
				return
			}
			isAfterGap := row.T-latest > maxGap
			if isAfterGap && !clearStates() {
				return
			}
			latest = row.T
			for i, state := range row.States {
				held[i] = cmp.Or(state, held[i])
			}
			if isAfterGap {
				resumed := *row
				resumed.States = slices.Clone(held)
				row = &resumed
			}
			if !yield(row, nil) {
				return
			}
		}
		clearStates()
	}
}

// clearingRow returns a row that clears each state that has a value and can be empty.
func (s *Stream) clearingRow(t tacho.Micros, held []string) *Row {
	row := &Row{T: t, Values: slices.Repeat([]float64{math.NaN()}, len(s.Channels)), States: make([]string, len(held))}
	for i, name := range s.States {
		if held[i] != "" && name != tacho.Gear && name != tacho.TurnSignal {
			row.States[i] = Cleared
		}
	}
	return row
}

// isSampled reports whether a stream has rows all the time that it is recording. A log
// of states and marks may have them only when something happens, and so has no gaps.
func (s *Stream) isSampled() bool { return len(s.Channels) > 0 || s.ticks }
