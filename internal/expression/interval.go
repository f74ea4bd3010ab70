package expression

import "math"

// interval is a range that a value is sure to lie in. Rounding never reverses an order,
// so the same arithmetic on its ends gives a range that is as sure.
type interval struct{ low, high float64 }

var (
	// anything may be any number, or none at all.
	anything = interval{math.Inf(-1), math.Inf(1)}
	// perhaps is a condition that may hold or not.
	perhaps = interval{0, 1}
)

func exactly(v float64) interval { return interval{v, v} }

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func (i interval) isFinite() bool { return isFinite(i.low) && isFinite(i.high) }

func (i interval) holdsZero() bool { return i.low <= 0 && 0 <= i.high }

func (i interval) union(other interval) interval {
	return interval{min(i.low, other.low), max(i.high, other.high)}
}

// widened adds a margin, and a little more for the rounding of the values themselves.
func (i interval) widened(margin float64) interval {
	const rounding = 1e-12
	margin += rounding * (margin + max(math.Abs(i.low), math.Abs(i.high)))
	return interval{i.low - margin, i.high + margin}
}

// bounds returns a range of the node's value, given one of each input's.
func (n *node) bounds(row []interval) interval {
	switch {
	case n.isInput:
		return row[n.input]
	case n.operation == nil:
		return exactly(n.constant)
	case n.operation == choice:
		return n.choiceBounds(row)
	}
	a := n.operands[0].bounds(row)
	var b interval
	if len(n.operands) == 2 {
		b = n.operands[1].bounds(row)
	}
	switch {
	case a.isFinite() && b.isFinite():
		return n.operation.bound(a, b)
	case n.isCondition:
		return perhaps
	default:
		return anything
	}
}

func (n *node) choiceBounds(row []interval) interval {
	condition := n.operands[0].bounds(row)
	switch {
	case condition.low == 1:
		return n.operands[1].bounds(row)
	case condition.high == 0:
		return n.operands[2].bounds(row)
	default:
		return n.operands[1].bounds(row).union(n.operands[2].bounds(row))
	}
}

// atCorners bounds an operation whose extremes are at the ends of its operands' ranges.
// Where it has no value at one of those, the ends of the result are NaN, and so not finite.
func atCorners(apply func(a, b float64) float64) func(a, b interval) interval {
	return func(a, b interval) interval {
		p, q := apply(a.low, b.low), apply(a.low, b.high)
		r, s := apply(a.high, b.low), apply(a.high, b.high)
		return interval{min(p, q, r, s), max(p, q, r, s)}
	}
}

func boundAbs(a, _ interval) interval {
	low, high := math.Abs(a.low), math.Abs(a.high)
	if a.holdsZero() {
		return interval{0, max(low, high)}
	}
	return interval{min(low, high), max(low, high)}
}

func boundHypot(a, b interval) interval { return atCorners(hypot)(boundAbs(a, a), boundAbs(b, b)) }

func boundQuotient(a, b interval) interval {
	if b.holdsZero() {
		return anything
	}
	return atCorners(divide)(a, b)
}

// boundPower knows a positive base, and any base to a constant whole power above 0.
func boundPower(base, exponent interval) interval {
	isWhole := exponent.low == exponent.high && exponent.low > 0 && exponent.low == math.Floor(exponent.low)
	if base.low <= 0 && !isWhole {
		return anything
	}
	result := atCorners(math.Pow)(base, exponent)
	if base.holdsZero() {
		result = result.union(exactly(0))
	}
	return result.widened(0) // Unlike the others, a power is not always the nearest double.
}

func boundEqual(a, b interval) interval {
	switch {
	case a.high < b.low || b.high < a.low:
		return exactly(0)
	case a.low == a.high && a == b:
		return exactly(1)
	default:
		return perhaps
	}
}

func boundUnequal(a, b interval) interval {
	equal := boundEqual(a, b)
	return interval{1 - equal.high, 1 - equal.low}
}
