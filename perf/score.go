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
		tags = slices.DeleteFunc(tags, func(tag string) bool { return tag == Passed })
	}
	slices.Sort(tags)
	a.report.Tags = slices.Compact(tags)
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
	for _, kind := range a.rules.Require {
		if !slices.Contains(report.Checked, kind) {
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
	return max(0, roundMeasure(score))
}

func (a *analysis) verdict(score float64) string {
	critical := slices.ContainsFunc(a.report.Faults, func(f Fault) bool { return f.Severity == Critical })
	if critical || score < a.report.PassMark {
		return Failed
	}
	return Passed
}

// applyRulings adds and dismisses faults as the instructors have decided.
func (a *analysis) applyRulings() {
	for _, ruling := range a.drive.Rulings {
		if ruling.Reason != "" {
			a.dismiss(ruling)
			continue
		}
		fault := ruling.Fault
		fault.Edit = ruling.Edit
		fault.Points = a.rules.points(fault.Severity)
		a.report.Faults = append(a.report.Faults, fault)
	}
}

// dismiss moves one fault to the dismissed ones: of those that the ruling could
// mean, the one that starts nearest to its own.
func (a *analysis) dismiss(ruling Ruling) {
	faults := a.report.Faults
	distance := func(i int) float64 { return math.Abs(faults[i].T - ruling.T) }
	nearest := -1
	for i, fault := range faults {
		if !ruling.couldMean(fault) {
			continue
		}
		if nearest < 0 || distance(i) < distance(nearest) {
			nearest = i
		}
	}
	if nearest < 0 {
		return
	}
	dismissal := Dismissal{Fault: faults[nearest], Reason: ruling.Reason, Edit: ruling.Edit}
	a.report.Dismissed = append(a.report.Dismissed, dismissal)
	a.report.Faults = slices.Delete(faults, nearest, nearest+1)
}

// couldMean reports whether a dismissal may be about a fault. An overlap is enough,
// so that a dismissal follows a fault that new rules have moved a little.
func (r *Ruling) couldMean(fault Fault) bool {
	sameKind := fault.Kind == r.Kind && fault.Edit == r.Fault.Edit
	overlaps := fault.T <= r.End && r.T <= fault.End
	endedInTime := r.By == 0 || fault.End <= r.By
	return sameKind && overlaps && endedInTime
}
