package expression

import (
	"fmt"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/hint"
)

// Doubts returns a sentence for each text that a state is compared with, and never has in
// some drives. values has those that each state has. The standard states' are checked when
// the expression is compiled.
func (e *Expression) Doubts(values map[string][]string) []string {
	var doubts []string
	for _, in := range e.inputs {
		if in.kind == stateIs {
			doubts = append(doubts, DoubtOf(in.name, in.text, values)...)
		}
	}
	return doubts
}

// DoubtOf is Doubts for one state and one text.
func DoubtOf(state, text string, values map[string][]string) []string {
	had := values[state]
	if isStandardState(state) || len(had) == 0 || slices.Contains(had, text) {
		return nil
	}
	return []string{fmt.Sprintf("%s is never %.80q in these drives%s", state, text, hint.Nearest(text, had))}
}

// CheckNames reports a name in the expression that is taken to be a mistake, since it is
// no standard one and is not among those of some drives. others are more names to offer.
func (e *Expression) CheckNames(channels, states, others []string) error {
	standard := StandardNames()
	for _, in := range e.inputs {
		isChannel := slices.Contains(channels, in.name)
		isState := slices.Contains(states, in.name)
		switch {
		case in.kind == sessionTime, slices.Contains(standard, in.name):
		case in.isState() && isState, !in.isState() && isChannel:
		case isState:
			return fmt.Errorf(`%s is a state, whose values are text: write %[1]s == "VALUE", or float(%[1]s)`, in.name)
		case isChannel:
			return fmt.Errorf("%s is a number, and has no text", in.name)
		default:
			known := slices.Compact(slices.Sorted(slices.Values(slices.Concat(standard, channels, states, others))))
			return fmt.Errorf("the drives have no channel or state %q%s", in.name, hint.Nearest(in.name, known))
		}
	}
	return nil
}
