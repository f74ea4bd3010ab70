package perf

import (
	"math"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// fullScore is the score of a drive with no fault.
const fullScore = 100.0

// score sets the score, if the drive can have one, and the tags with the verdict.
func (a *analysis) score() {
	tags := append([]string{}, a.drive.Tags...) // never nil, which would be null in JSON
	saysFailed := func(tag string) bool { return strings.EqualFold(tag, Failed) }
	if slices.ContainsFunc(tags, saysFailed) && !a.drive.Lenient {
		tags = append(tags, Failed)
	}
	whyNoPass := a.whyNoPass()
	a.report.DataLost = whyNoPass != ""
	started, finished := a.progress()
	a.report.Unfinished = started && !finished && !a.drive.InProgress && !a.drive.Lenient
	lacksFinish := !finished && a.rules.requiresFinish()

	reason := a.whyNoScore()
	score := a.scoreAfterFaults()
	switch {
	case a.drive.Interrupted || lacksFinish:
		a.unavailable(a.whyIncomplete(), nameScore)
	case reason != "":
		a.unavailable(reason, nameScore)
	default:
		a.report.Score = &score
		tags = append(tags, a.verdict(score))
	}
	// With no score, the faults that were found can still be enough to fail a drive.
	fails := a.hasCriticalFault() || (reason == "" && a.verdict(score) == Failed)
	if fails && !a.drive.InProgress && !a.drive.Lenient {
		tags = append(tags, Failed)
	}
	if lacksFinish {
		tags = withoutPass(tags)
	}

	// The simulator may have tagged the drive too. Of the two verdicts, Failed wins.
	if slices.Contains(tags, Failed) {
		tags = withoutPass(tags)
	} else if a.report.DataLost {
		// What was lost can only have made the drive worse. So a fail stands, and a pass does not.
		tags = withoutPass(tags)
		a.report.Score = nil
		a.unavailable(whyNoPass, nameScore)
	}
	slices.Sort(tags)
	a.report.Tags = slices.Compact(tags)
}

func withoutPass(tags []string) []string {
	return slices.DeleteFunc(tags, func(tag string) bool { return tag == Passed })
}

// progress reports whether the drive has a start mark, and whether it has a finish mark
// that is not before its first start. A trim makes no difference to either.
func (a *analysis) progress() (started, finished bool) {
	var start tacho.Micros
	if i := slices.IndexFunc(a.drive.Marks, func(m tacho.Mark) bool { return m.Kind == markStart }); i >= 0 {
		started = true
		start = a.drive.Marks[i].T
	}
	finished = slices.ContainsFunc(a.drive.Marks, func(m tacho.Mark) bool { return m.Kind == markFinish && m.T >= start })
	return started, finished
}

// whyIncomplete is for a drive that was interrupted, or lacks the finish that its rules require.
func (a *analysis) whyIncomplete() string {
	if a.drive.Interrupted {
		return "the drive was interrupted"
	}
	return "the rules require a finish mark, and the drive never finished"
}

// whyNoScore returns "" if enough was measured to judge the drive.
func (a *analysis) whyNoScore() string {
	report := a.report
	switch {
	case report.Distance == nil:
		return report.Unavailable[nameDistance]
	case *report.Distance < a.rules.MinDistance:
		return "the drive is under " + formatNumber(a.rules.MinDistance) + " m"
	}
	checked := slices.Sorted(slices.Values(report.Checked))
	for _, kind := range a.rules.Require {
		if _, found := slices.BinarySearch(checked, kind); !found && !a.rules.isFinish(kind) {
			return "the rules require the check " + kind + ", and " + report.Unavailable[kind]
		}
	}
	return ""
}

func (a *analysis) scoreAfterFaults() float64 {
	score := fullScore
	for _, fault := range a.report.Faults {
		score -= fault.Points
	}
	// Only stored rules that no rules file can give have points so far below 0.
	return min(max(0, roundMeasure(score)), math.MaxFloat64)
}

func (a *analysis) hasCriticalFault() bool {
	return slices.ContainsFunc(a.report.Faults, func(f Fault) bool { return f.Severity == Critical })
}

func (a *analysis) verdict(score float64) string {
	if a.hasCriticalFault() || score < a.report.PassMark {
		return Failed
	}
	return Passed
}
