package pages

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file puts a performance report into words.

// measure is one figure of a report, as a page shows it.
type measure struct {
	Name, Label, Value, Note string
	// URL leads to the moment that the note names.
	URL string
}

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

// newMeasure returns a measure whose note says why the report lacks it, if it does.
func newMeasure(r *perf.Report, name, label, value string) measure {
	return measure{Name: name, Label: label, Value: value, Note: sentence(r.Unavailable[name])}
}

// measures returns the figures that every session's page shows.
func measures(r *perf.Report, p preferences) []measure {
	reaction := newMeasure(r, "reaction_time_s", "Reaction time", seconds(r.ReactionTime))
	if r.HazardsMissed != nil {
		reaction.Note = fmt.Sprintf("Hazards: %d; missed: %d", *r.Hazards, *r.HazardsMissed)
	}
	reversalRate := withUnit(1, 1, " a min", r.LargeReversals)
	reversals := newMeasure(r, "large_reversals_per_min", "Steering reversals", reversalRate)
	if r.SmallReversals != nil {
		reversals.Note = withUnit(1, 1, " small ones a minute", r.SmallReversals)
	}
	return []measure{
		newMeasure(r, "completion_time_s", "Time", clock(r.CompletionTime)),
		newMeasure(r, "distance_m", "Distance", p.Distance(r.Distance)),
		newMeasure(r, "mean_speed_mps", "Mean speed", p.Speed(r.MeanSpeed)),
		newMeasure(r, "max_speed_mps", "Top speed", p.Speed(r.MaxSpeed)),
		reaction,
		newMeasure(r, "speeding_s", "Over the limit", withUnit(1, 1, " s", r.Speeding)),
		newMeasure(r, "sdlp_m", "Lane wander (SDLP)", withUnit(2, 1, " m", r.SDLP)),
		reversals,
		newMeasure(r, "start_count", "Starts", fixed(0, r.StartCount)),
		newMeasure(r, "steering_count", "Steering inputs", fixed(0, r.SteeringCount)),
		newMeasure(r, "gear_changes", "Gear changes", fixed(0, r.GearChanges)),
		newMeasure(r, "signal_uses", "Signals", fixed(0, r.SignalUses)),
	}
}

// encounters returns the measures that need other road users, if there are any.
func encounters(info *session.Info, r *perf.Report) []measure {
	if len(info.Children) == 0 {
		return nil
	}
	headway := newMeasure(r, "min_headway_s", "Least headway", seconds(r.MinHeadway))
	headway.pointTo(info, r.MinHeadwayAt)
	collision := newMeasure(r, "min_ttc_s", "Least time to collision", seconds(r.MinTTC))
	collision.pointTo(info, r.MinTTCAt)
	return []measure{headway, collision}
}

// pointTo makes the note name an encounter and lead to it, if there is one.
func (m *measure) pointTo(info *session.Info, at *perf.Encounter) {
	if at == nil {
		return
	}
	m.Note = roadUserName(info, at.RoadUser) + ", at " + clock(at.T)
	m.URL = replayURL(info.ID, at.T)
}
