package logfile

import (
	"math"

	"github.com/tacho-telemetry/tacho"
)

// kind is the part of a profile that has a column.
type kind int

const (
	topKind kind = iota // the time, the mark, skip or the road user
	channelKind
	inputKind
	stateKind
)

// sectionKeys has the key in a profile of each kind but the topKind.
var sectionKeys = map[kind]string{channelKind: "channels", inputKind: "inputs", stateKind: "states"}

// keysOf returns the keys that lead to a column of this kind in a profile.
func (k kind) keysOf(name string) []string {
	if k == topKind {
		return []string{name}
	}
	return []string{sectionKeys[k], name}
}

// noColumn is the index of a field that is a constant, or a clock that is a rate.
const noColumn = -1

// field is a profile's column that was found in a file.
type field struct {
	Column
	kind  kind
	name  string // what it is read as: a channel, a state, an input, or time, mark, skip or road_user
	owner string // the id of the road user whose it is, or "" for the trainee
	index int    // its place in the header, or noColumn
	title string // its title in the header

	unit            string  // the unit that it is read in
	unitAssumed     bool    // neither the profile nor the file stated the unit
	unitFromBuiltIn bool    // a built-in profile stated it, which is not sure of this file
	factor          float64 // converts from that unit into Tacho's

	// low and high bound the numbers so far, as the file has them. Before the
	// first, low is above high.
	low, high float64
	// betweenGears counts the cells of a gear that were no whole number.
	betweenGears int
	// hasBlanks says that a state has had a cell with no value that its map does not list. blankCell is the latest, such as "" or NA.
	hasBlanks bool
	blankCell string
}

func newField(k kind, name string, c Column) *field {
	return &field{Column: c, kind: k, name: name, index: noColumn, unit: c.Unit, low: math.Inf(1), high: math.Inf(-1)}
}

// fullName returns what the field is read as, with its road user: speed, or lorry.speed.
func (f *field) fullName() string {
	if f.owner == "" {
		return f.name
	}
	return f.owner + "." + f.name
}

// cellOf returns the field's cell in a record, or its constant.
func (f *field) cellOf(r record) string {
	if f.index == noColumn {
		return *f.Value
	}
	return r.cells[f.index]
}

// inDoubt reports whether nothing gave the field's unit, or a scale that stands for one.
func (f *field) inDoubt() bool { return f.unitAssumed && (f.Assumed || math.Abs(f.scale()) == 1) }

// largest returns the largest size of the field's numbers, whatever their sign.
func (f *field) largest() float64 { return max(f.high, -f.low) }

func (f *field) span() float64 { return f.high - f.low }

func (f *field) isShareOfLock() bool {
	return f.name == tacho.Steering && (f.unit == "normalized" || f.unit == "%")
}

func (f *field) errorAt(r record, err error) error {
	return &lineError{line: r.line, column: f.title, err: err}
}
