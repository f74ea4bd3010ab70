package expression

import (
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// The time around an anchor, in seconds, unless a user gives another.
const (
	DefaultBefore = 2.0
	DefaultAfter  = 5.0
)

// Anchors returns the times, in order, of the marks of a kind and the changes of a state.
// around is that name, or "name:text" to match the label or the value too.
func Anchors(around string, events []tacho.Event, marks []tacho.Mark) []tacho.Micros {
	name, text, hasText := strings.Cut(around, ":")
	var times []tacho.Micros
	hadValue := false // A state's first value is no change, and nor is one after it has had none.
	for _, event := range events {
		if event.Channel != name {
			continue
		}
		if hadValue && event.Value != "" && (!hasText || event.Value == text) {
			times = append(times, event.T)
		}
		hadValue = event.Value != ""
	}
	for _, mark := range marks {
		if mark.Kind == name && (!hasText || mark.Label == text) {
			times = append(times, mark.T)
		}
	}
	slices.Sort(times)
	return times
}
