package logfile

// This file joins the channels and states of several sources into those of one drive.

import (
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// quantities are the channels and the states that a row has places for.
type quantities struct {
	channels []tacho.Channel
	states   []string
}

func (q *quantities) channelPlace(name string) int {
	return slices.IndexFunc(q.channels, func(c tacho.Channel) bool { return c.Name == name })
}

func (q *quantities) has(name string) bool {
	return q.channelPlace(name) >= 0 || slices.Contains(q.states, name)
}

// placement says where each value and state of one source's rows goes in the drive's.
type placement struct{ values, states []int }

// include adds what a source has and q lacks, and returns where the source's rows go.
// A name means the same for every source.
func (q *quantities) include(source quantities) (placement, error) {
	var p placement
	for _, channel := range source.channels {
		if !q.has(channel.Name) {
			q.channels = append(q.channels, channel)
		}
		place := q.channelPlace(channel.Name)
		if place < 0 {
			return p, fmt.Errorf("%s is a channel here, and a state elsewhere", channel.Name)
		}
		if unit := q.channels[place].Unit; unit != channel.Unit {
			return p, fmt.Errorf("%s is in %q here, and in %q elsewhere: give it one unit, or another name", channel.Name, channel.Unit, unit)
		}
		p.values = append(p.values, place)
	}
	for _, state := range source.states {
		if !q.has(state) {
			q.states = append(q.states, state)
		}
		place := slices.Index(q.states, state)
		if place < 0 {
			return p, fmt.Errorf("%s is a state here, and a channel elsewhere", state)
		}
		p.states = append(p.states, place)
	}
	return p, nil
}

// widen returns a copy of a source's row that has a place for each of q's channels and states.
func (q *quantities) widen(row *Row, p placement) *Row {
	wide := &Row{
		T:        row.T,
		Values:   slices.Repeat([]float64{math.NaN()}, len(q.channels)),
		States:   make([]string, len(q.states)),
		RoadUser: row.RoadUser,
		line:     row.line,
	}
	p.copyInto(wide, row)
	return wide
}

func (p placement) copyInto(wide, row *Row) {
	for i, place := range p.values {
		wide.Values[place] = row.Values[i]
	}
	for i, place := range p.states {
		wide.States[place] = row.States[i]
	}
	wide.Marks = append(wide.Marks, row.Marks...)
}

// isEmpty reports whether the row has no value, state or mark.
func (r *Row) isEmpty() bool {
	hasValue := slices.ContainsFunc(r.Values, func(v float64) bool { return !math.IsNaN(v) })
	return !hasValue && allEmpty(r.States) && len(r.Marks) == 0
}
