package perf

import (
	"math"
	"slices"
)

// fullScore is the score of a drive with no fault.
const fullScore = 100.0

// score sets the score, if the drive can have one, and the tags with the verdict.
func (a *analysis) score() {
	tags := append([]string{}, a.drive.Tags...) // never nil, which would be null in JSON
	if reason := a.whyNoScore(); reason != "" {
		a.unavailable(reason, nameScore)
	} else {
		score := a.scoreAfterFaults()
		a.report.Score = &score
		tags = append(tags, a.verdict(score))
	}

	// The simulator may have tagged the drive too. Of the two verdicts, Failed wins.
	if slices.Contains(tags, Failed) {
		tags = withoutPass(tags)
	} else if reason := a.whyNoPass(); reason != "" {
		// What was lost can only have made the drive worse. So a fail stands, and a pass does not.
		tags = withoutPass(tags)
		a.report.Score = nil
		a.unavailable(reason, nameScore)
	}
	slices.Sort(tags)
	a.report.Tags = slices.Compact(tags)
}

func withoutPass(tags []string) []string {
	return slices.DeleteFunc(tags, func(tag string) bool { return tag == Passed })
}

// whyNoScore returns "" if the drive can be scored.
func (a *analysis) whyNoScore() string {
	report := a.report
	switch {
	case a.drive.Interrupted:
		return "the drive was interrupted"
	case report.Distance == nil:
		return report.Unavailable[nameDistance]
	case *report.Distance < a.rules.MinDistance:
		return "the drive is under " + formatNumber(a.rules.MinDistance) + " m"
	}
	checked := slices.Sorted(slices.Values(report.Checked))
	for _, kind := range a.rules.Require {
		if _, found := slices.BinarySearch(checked, kind); !found {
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

func (a *analysis) verdict(score float64) string {
	critical := slices.ContainsFunc(a.report.Faults, func(f Fault) bool { return f.Severity == Critical })
	if critical || score < a.report.PassMark {
		return Failed
	}
	return Passed
}
