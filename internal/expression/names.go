package expression

import (
	"fmt"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/hint"
)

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
