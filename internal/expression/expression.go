// Package expression compiles the expressions that users write over a drive's channels
// and states, and evaluates them on its samples. docs/expressions.md describes the language.
//
// The syntax is that of github.com/expr-lang/expr, whose parser reads it. This package
// evaluates the parsed tree itself, because a search needs the same tree over ranges of
// values, which the library cannot do.
package expression

import (
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// The limits of an expression. Parts and depth are counted with each derived channel
// written out in its place.
const (
	maxLength = 1000 // characters
	maxParts  = 200
	maxDepth  = 50
)

// Expression is a compiled number or condition. Any number of goroutines may use it.
type Expression struct {
	root *node
	// inputs are what it reads of a drive. Each has its place in a row of values.
	inputs []input
}

// inputKind says what an input's value is at a time.
type inputKind int

const (
	channelValue inputKind = iota
	stateIs                // 1 while the state has the input's text, and otherwise 0
	stateNumber            // the state's text as a number
	sessionTime            // in seconds
)

type input struct {
	kind inputKind
	name string
	text string
}

func (in input) isState() bool { return in.kind == stateIs || in.kind == stateNumber }

// node is a part of an expression: an operation, or else an input, or else a constant.
// A condition's value is 1 where it holds, and 0 where it does not.
type node struct {
	isCondition bool
	operation   *operation
	operands    []*node
	isInput     bool
	input       int // its place in a row
	constant    float64
}

// value returns the node's value, given that of each input.
func (n *node) value(row []float64) float64 {
	switch {
	case n.isInput:
		return row[n.input]
	case n.operation == nil:
		return n.constant
	case n.operation == choice:
		if n.operands[0].value(row) != 0 {
			return n.operands[1].value(row)
		}
		return n.operands[2].value(row)
	case len(n.operands) == 1:
		return n.operation.apply(n.operands[0].value(row), 0)
	default:
		return n.operation.apply(n.operands[0].value(row), n.operands[1].value(row))
	}
}

// IsCondition reports whether the expression is true or false, and not a number.
func (e *Expression) IsCondition() bool { return e.root.isCondition }

// Channels returns the recorded channels that the expression reads.
func (e *Expression) Channels() []string {
	return e.names(func(in input) bool { return in.kind == channelValue })
}

// States returns the states that the expression reads.
func (e *Expression) States() []string { return e.names(input.isState) }

func (e *Expression) names(wanted func(input) bool) []string {
	var names []string
	for _, in := range e.inputs {
		if wanted(in) && !slices.Contains(names, in.name) {
			names = append(names, in.name)
		}
	}
	return names
}

// Span is a stretch of time that includes both its ends.
type Span struct{ From, To tacho.Micros }

// AllTime holds every time of any drive.
var AllTime = Span{0, 2 * tacho.MaxDuration}

// intersect returns what two lists of spans share. Each list is in order, with no overlap.
func intersect(a, b []Span) []Span {
	var shared []Span
	for len(a) > 0 && len(b) > 0 {
		both := Span{max(a[0].From, b[0].From), min(a[0].To, b[0].To)}
		if both.From <= both.To {
			shared = append(shared, both)
		}
		if a[0].To < b[0].To {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return shared
}
