package perf

import (
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// whyNoPass returns "" unless more of the drive was lost than the rules allow.
func (a *analysis) whyNoPass() string {
	lost := a.countLosses()
	switch {
	case lost <= a.rules.AllowedLosses:
		return ""
	case a.rules.AllowedLosses == 0:
		return "part of the recording was lost, and it may have held a fault"
	default:
		return fmt.Sprintf("%s parts of the recording were lost, and the rules allow %s",
			formatNumber(lost), formatNumber(a.rules.AllowedLosses))
	}
}

// countLosses sums the losses between the start and the finish.
func (a *analysis) countLosses() float64 {
	judged := a.judged()
	var lost float64
	for _, mark := range a.drive.Marks {
		if mark.Kind != tacho.MarkLost || !judged.holds(mark.T) {
			continue
		}
		count, hasCount := hint.LeadingCount(mark.Label)
		if !hasCount {
			count = 1
		}
		lost += float64(count)
	}
	return lost
}
