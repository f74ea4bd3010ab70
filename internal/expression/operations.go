package expression

import "math"

// operation is an operator or a function. One with a single operand ignores the second.
type operation struct {
	operands        int
	takesConditions bool
	givesCondition  bool
	apply           func(a, b float64) float64
	// bound returns a range that holds every result for operands in two finite ranges.
	bound func(a, b interval) interval
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// arithmetic is an operation on numbers that has its extremes where its operands have theirs.
func arithmetic(operands int, apply func(a, b float64) float64) *operation {
	return &operation{operands: operands, apply: apply, bound: atCorners(apply)}
}

func boundedBy(o *operation, bound func(a, b interval) interval) *operation {
	o.bound = bound
	return o
}

func comparison(apply func(a, b float64) float64) *operation {
	o := arithmetic(2, apply)
	o.givesCondition = true
	return o
}

func logic(operands int, apply func(a, b float64) float64) *operation {
	o := arithmetic(operands, apply)
	o.takesConditions = true
	o.givesCondition = true
	return o
}

func greater(a, b float64) float64 { return max(a, b) }
func lesser(a, b float64) float64  { return min(a, b) }
func divide(a, b float64) float64  { return a / b }

// hypot rounds each square, so that no processor fuses it with the sum.
func hypot(a, b float64) float64 { return math.Sqrt(float64(a*a) + float64(b*b)) }

var (
	negation = logic(1, func(a, _ float64) float64 { return 1 - a })
	both     = logic(2, lesser)
	either   = logic(2, greater)
	power    = boundedBy(arithmetic(2, math.Pow), boundPower)
	// choice is "condition ? a : b". The nodes evaluate it themselves.
	choice = &operation{operands: 3}
)

var unaryOperators = map[string]*operation{
	"-":   arithmetic(1, func(a, _ float64) float64 { return -a }),
	"+":   arithmetic(1, func(a, _ float64) float64 { return a }),
	"!":   negation,
	"not": negation,
}

var binaryOperators = map[string]*operation{
	"+":   arithmetic(2, func(a, b float64) float64 { return a + b }),
	"-":   arithmetic(2, func(a, b float64) float64 { return a - b }),
	"*":   arithmetic(2, func(a, b float64) float64 { return a * b }),
	"/":   boundedBy(arithmetic(2, divide), boundQuotient),
	"**":  power,
	"^":   power,
	"<":   comparison(func(a, b float64) float64 { return truth(a < b) }),
	"<=":  comparison(func(a, b float64) float64 { return truth(a <= b) }),
	">":   comparison(func(a, b float64) float64 { return truth(a > b) }),
	">=":  comparison(func(a, b float64) float64 { return truth(a >= b) }),
	"==":  boundedBy(comparison(func(a, b float64) float64 { return truth(a == b) }), boundEqual),
	"!=":  boundedBy(comparison(func(a, b float64) float64 { return truth(a != b) }), boundUnequal),
	"&&":  both,
	"and": both,
	"||":  either,
	"or":  either,
}

var functions = map[string]*operation{
	"abs":   boundedBy(arithmetic(1, func(a, _ float64) float64 { return math.Abs(a) }), boundAbs),
	"sqrt":  arithmetic(1, func(a, _ float64) float64 { return math.Sqrt(a) }),
	"floor": arithmetic(1, func(a, _ float64) float64 { return math.Floor(a) }),
	"ceil":  arithmetic(1, func(a, _ float64) float64 { return math.Ceil(a) }),
	"round": arithmetic(1, func(a, _ float64) float64 { return math.Round(a) }),
	"min":   arithmetic(2, lesser),
	"max":   arithmetic(2, greater),
	"hypot": boundedBy(arithmetic(2, hypot), boundHypot),
}
