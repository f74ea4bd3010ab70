package pages

import (
	"maps"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file puts a performance report into words.

// explain says how a report came to its score and verdict.
func explain(r *perf.Report) string {
	if r.Unfinished {
		return explainVerdict(r) + " The drive started and never finished."
	}
	return explainVerdict(r)
}

func explainVerdict(r *perf.Report) string {
	if r.Score == nil {
		why := "There is no score, because " + r.WhyNoScore() + "."
		switch verdict := r.Verdict(); {
		case verdict == perf.Failed && failsByFaults(r):
			why += " The faults in what was recorded fail it all the same."
		case verdict != "":
			why += " The simulator reported the drive as " + verdict + "."
		}
		return why
	}
	why := explainScore(r.Faults)
	switch {
	case slices.ContainsFunc(r.Faults, isCritical):
		return why + " A critical fault fails the drive, whatever its score."
	case r.Verdict() == perf.Failed && *r.Score >= r.PassMark:
		return why + " The simulator reported the drive as failed."
	}
	return why + " The pass mark is " + fixed(2, r.PassMark) + "."
}

func isCritical(f perf.Fault) bool { return f.Severity == perf.Critical }

// failsByFaults reports whether a report's faults are enough to fail it.
func failsByFaults(r *perf.Report) bool {
	score := 100.0
	for _, f := range r.Faults {
		score -= f.Points
	}
	return score < r.PassMark || slices.ContainsFunc(r.Faults, isCritical)
}

// explainScore says how many points the faults of each severity cost.
func explainScore(faults []perf.Fault) string {
	counts := map[perf.Severity]int{}
	points := map[perf.Severity]float64{}
	for _, f := range faults {
		counts[f.Severity]++
		points[f.Severity] += f.Points
	}
	var losses []string
	for _, severity := range []perf.Severity{perf.Critical, perf.Serious, perf.Minor} {
		if points[severity] > 0 {
			noun := string(severity) + " fault"
			losses = append(losses, fixed(2, points[severity])+" for "+hint.Count(counts[severity], noun, noun+"s"))
		}
	}
	if len(losses) == 0 {
		return "No points were lost."
	}
	return "100, less " + strings.Join(losses, " and ") + "."
}

// uncheckedFaults returns the kinds of fault that could not be checked, by reason.
// A report lists them together with the figures that could not be measured.
func uncheckedFaults(r *perf.Report) map[string][]string {
	kinds := maps.Clone(r.Unavailable)
	for _, scalar := range r.Scalars() {
		delete(kinds, scalar.Name)
	}
	byReason := map[string][]string{}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		reason := kinds[kind]
		byReason[reason] = append(byReason[reason], kind)
	}
	return byReason
}
