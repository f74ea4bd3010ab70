package perf

import (
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/expression"
)

// This file finds the visits to the rules' regions, and measures each as if the drive were
// cut to it. The channels are read once for them all, so a visit costs what it spans.

const (
	// maxVisits bounds the visits of one drive, to all its regions.
	maxVisits = 10_000
	// maxOverlap is how many times the length of a drive its visits to one region may add
	// up to. Only the time around moments that are close together can overlap.
	maxOverlap = 20
)

// withVisits returns the analysis of the drive, and then those of its visits.
func (a *analysis) withVisits() []*analysis { return append([]*analysis{a}, a.visits...) }

// findVisits starts an analysis for each visit.
func (a *analysis) findVisits() {
	if a.report.CompletionTime == nil {
		for _, region := range a.rules.Regions {
			a.regionUnavailable(region, a.report.Unavailable[nameCompletionTime])
		}
		return
	}
	for _, region := range a.rules.Regions {
		windows, whyNone := a.visitsTo(region)
		if whyNone == "" {
			whyNone = a.whyTooMany(windows)
		}
		if whyNone != "" {
			a.regionUnavailable(region, whyNone)
			continue
		}
		for i, w := range windows {
			visit := &Visit{Region: region.Name, Visit: i + 1, Start: w.from.Seconds(), End: w.to.Seconds()}
			a.visits = append(a.visits, a.cutTo(w, visit))
		}
	}
}

func (a *analysis) regionUnavailable(region regionRule, reason string) {
	if a.report.UnavailableRegions == nil {
		a.report.UnavailableRegions = map[string]string{}
	}
	a.report.UnavailableRegions[region.Name] = reason
}

func (a *analysis) whyTooMany(windows []span) string {
	if len(a.visits)+len(windows) > maxVisits {
		return fmt.Sprintf("its %d visits put the drive over the limit of %d", len(windows), maxVisits)
	}
	total := 0.0
	for _, w := range windows {
		total += w.seconds()
	}
	if total > maxOverlap*a.window.seconds() {
		return fmt.Sprintf("its visits overlap, and add up to more than the limit of %d times the drive", maxOverlap)
	}
	return ""
}

// visitsTo returns the visits to a region within the window, in order, or else why the
// drive cannot tell.
func (a *analysis) visitsTo(region regionRule) (visits []span, whyNone string) {
	switch {
	case len(region.Polygon) > 0:
		return a.visitsToPolygon(newPolygon(region.Polygon))
	case region.When != "":
		values := a.evaluate(region.use())
		if !values.hasValueIn(a.window) {
			return nil, values.whyNone
		}
		return values.lasting(region.For, a.window), ""
	case region.Around != "":
		before, after := tacho.FromSeconds(region.Before), tacho.FromSeconds(region.After)
		for _, anchor := range expression.Anchors(region.Around, a.drive.Events, a.drive.Marks) {
			visits = a.appendInWindow(visits, span{anchor - before, anchor + after})
		}
		return visits, ""
	default:
		return a.appendInWindow(nil, span{tacho.FromSeconds(region.From), tacho.FromSeconds(region.To)}), ""
	}
}

// appendInWindow appends the part of a visit that is in the window, unless the two only touch.
func (a *analysis) appendInWindow(visits []span, visit span) []span {
	part := visit.intersection(a.window)
	if part.from < part.to || part == visit {
		return append(visits, part)
	}
	return visits
}

func (a *analysis) visitsToPolygon(area polygon) (visits []span, whyNone string) {
	for _, name := range []string{tacho.PositionX, tacho.PositionY} {
		if len(a.sharedChannel(name).overlapping(a.window)) == 0 {
			return nil, a.whyNoSamples(name)
		}
	}
	xs := a.sharedChannel(tacho.PositionX).within(a.window).without(a.teleports)
	sampledUntil := tacho.Micros(-1)
	for _, y := range a.sharedChannel(tacho.PositionY) {
		for _, x := range xs.within(y.span()) {
			found := area.visitsOf(&x, &y)
			// A car that is inside on both sides of a gap has made one pass, unless it was moved.
			gap := span{sampledUntil, x.from()}
			insideBefore := len(visits) > 0 && visits[len(visits)-1].to == gap.from
			insideAfter := len(found) > 0 && found[0].from == gap.to
			if insideBefore && insideAfter && len(spansOverlapping(a.teleports, gap)) == 0 {
				visits[len(visits)-1].to = found[0].to
				found = found[1:]
			}
			visits = append(visits, found...)
			sampledUntil = x.to()
		}
	}
	return visits, ""
}

// cutTo returns the analysis of a visit, which has no signals yet.
func (a *analysis) cutTo(window span, visit *Visit) *analysis {
	cut := *a
	cut.visit = visit
	cut.visits = nil
	cut.window = window
	cut.teleports = spansOverlapping(a.teleports, window)
	cut.report = &Report{CompletionTime: new(window.seconds()), Unavailable: map[string]string{}}
	cut.unavailable("only a whole drive has a score", nameScore)
	return &cut
}

// measureVisits has each visit take the measures that it can by itself.
func (a *analysis) measureVisits() {
	for _, each := range a.visits {
		each.speed = a.speed.within(each.window)
		each.drivenSpeed = a.drivenSpeed.within(each.window)
		each.measureWindow(each.channel(tacho.Steering), nil)

		// Faults are found in the whole drive, and the signals may be copies.
		each.report.Faults, each.report.Reactions = nil, nil
		each.speed, each.drivenSpeed = nil, nil
	}
}

// reportVisits puts the visits' measures in the drive's report.
func (a *analysis) reportVisits() {
	for _, each := range a.visits {
		each.report.Defined = a.report.Defined
		each.roundMeasures()
		visit := *each.visit
		visit.Measures = map[string]*float64{}
		visit.Unavailable = map[string]string{}
		for _, scalar := range each.report.Scalars() {
			visit.Measures[scalar.Name] = scalar.Value
			if scalar.Value == nil {
				visit.Unavailable[scalar.Name] = each.report.Unavailable[scalar.Name]
			}
		}
		a.report.Regions = append(a.report.Regions, visit)
	}
}
