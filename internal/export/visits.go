package export

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/study"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file measures the drives for the tables regions and summary, and for faults under a study. It warns of what they lack.

// wholeDrive is the region that every drive has one visit to.
const wholeDrive = "all"

// measuredDrive is a drive under the study, or under its own rules.
type measuredDrive struct {
	*session.Result
	report *perf.Report
	// ownFaults are the kinds that its rules define.
	ownFaults []string
}

// addRules notes the measures and the regions that a session will be measured by.
func (j *Job) addRules(info *session.Info) error {
	rules, err := j.measurer.RulesOf(info.ID)
	if err != nil {
		return err
	}
	j.addMeasures(info.ID, rules.Measures(info.Scenario))
	for _, name := range rules.Regions(info.Scenario) {
		if !slices.Contains(j.regions, name) {
			j.regions = append(j.regions, name)
		}
	}
	return nil
}

// measureEach measures the drives side by side, and calls use with each in order. It
// calls done after each, and adds to the job's warnings.
func (j *Job) measureEach(ctx context.Context, use func(measuredDrive) error, done func()) error {
	ids := make([]string, len(j.Sessions))
	for i, planned := range j.Sessions {
		ids[i] = planned.ID
	}
	coverage := regionCoverage{entered: map[string]bool{}, unavailable: map[regionReason]*someDrives{}}
	doubts := newDoubts()
	var recording someDrives
	for outcome, err := range study.InOrder(ctx, ids, j.measure) {
		switch {
		case err != nil:
			return err
		case errors.Is(outcome.Err, archive.ErrRecording):
			recording.add(outcome.ID)
		case outcome.Err != nil && (j.choice == byName || errors.Is(outcome.Err, blob.ErrUnreachable)):
			return fmt.Errorf("measure the session %s: %w", outcome.ID, outcome.Err)
		case outcome.Err != nil:
			j.leaveOut(outcome.ID, outcome.Err)
		default:
			coverage.add(outcome.ID, outcome.Result.report)
			drive := outcome.Result
			named := *drive.Result
			if named.Session, err = j.measurer.Named(named.Session); err != nil {
				return err
			}
			drive.Result = &named
			doubts.add(drive)
			if err := use(drive); err != nil {
				return err
			}
		}
		done()
	}
	if recording.count > 0 {
		j.warn("a drive that is still being recorded cannot be measured, which leaves out " + recording.String())
	}
	j.warn(coverage.warnings(j.regions)...)
	j.warn(doubts.warnings()...)
	return nil
}

func (j *Job) measure(ctx context.Context, id string) (measuredDrive, error) {
	s, err := j.source.Load(ctx, id, session.Parts{Events: true, AsDriven: j.request.AsDriven})
	if err != nil {
		return measuredDrive{}, err
	}
	rules, err := j.measurer.RulesOf(id)
	if err != nil {
		return measuredDrive{}, err
	}
	report, err := j.measurer.Measure(ctx, s.Session)
	return measuredDrive{Result: s, report: report, ownFaults: rules.Faults(s.Session.Scenario)}, err
}

// visit is a row of the table regions.
type visit struct {
	perf.Visit
	// faults counts the drive's faults that begin in it.
	faults int
}

// visits returns the whole drive, and then its visits to the regions.
func (d measuredDrive) visits() []visit {
	whole := perf.Visit{Region: wholeDrive, Visit: 1, Measures: valuesOf(d.report), Unavailable: d.report.Unavailable}
	from, to := d.measuredSpan()
	whole.Start = from.Seconds()
	whole.End = to.Seconds()
	visits := []visit{{Visit: whole, faults: len(d.report.Faults)}}

	var starts []tacho.Micros
	for _, fault := range d.report.Faults {
		starts = append(starts, tacho.FromSeconds(fault.T))
	}
	slices.Sort(starts)
	for _, v := range d.report.Regions {
		first, _ := slices.BinarySearch(starts, tacho.FromSeconds(v.Start))
		afterLast, _ := slices.BinarySearch(starts, tacho.FromSeconds(v.End)+1)
		visits = append(visits, visit{Visit: v, faults: afterLast - first})
	}
	return visits
}

// measuredSpan returns what the whole drive's measures are of.
func (d measuredDrive) measuredSpan() (from, to tacho.Micros) {
	if d.report.CompletionTime == nil {
		return 0, 0
	}
	from = tacho.FromSeconds(*d.report.MeasuredFrom)
	return from, from + tacho.FromSeconds(*d.report.CompletionTime)
}

// regionCoverage gathers which regions the drives enter, and which they cannot tell of.
type regionCoverage struct {
	drives      int
	entered     map[string]bool
	unavailable map[regionReason]*someDrives
}

type regionReason struct{ region, reason string }

// maxReasons bounds the warnings of one table that give a reason why a region is unavailable.
const maxReasons = 20

func (c *regionCoverage) add(id string, report *perf.Report) {
	c.drives++
	for _, v := range report.Regions {
		c.entered[v.Region] = true
	}
	for _, region := range slices.Sorted(maps.Keys(report.UnavailableRegions)) {
		key := regionReason{region: region, reason: report.UnavailableRegions[region]}
		if c.unavailable[key] == nil && len(c.unavailable) >= maxReasons {
			key.reason = "the reasons are too many to list"
		}
		if c.unavailable[key] == nil {
			c.unavailable[key] = new(someDrives)
		}
		c.unavailable[key].add(id)
	}
}

func (c *regionCoverage) warnings(regions []string) []string {
	var warnings []string
	for _, region := range regions {
		var reasons []string
		untold := 0
		for key, drives := range c.unavailable {
			if key.region == region {
				reasons = append(reasons, fmt.Sprintf("the region %s is unavailable in %s: %s", region, drives, key.reason))
				untold += drives.count
			}
		}
		slices.Sort(reasons)
		warnings = append(warnings, reasons...)
		if !c.entered[region] && untold < c.drives {
			warnings = append(warnings, fmt.Sprintf("no drive enters the region %s, so it has no rows", region))
		}
	}
	return warnings
}

// someDrives counts drives for a warning, and keeps the ids of the first few.
type someDrives struct {
	count int
	ids   []string
}

func (d *someDrives) add(id string) {
	const mostNamed = 3
	d.count++
	if len(d.ids) < mostNamed {
		d.ids = append(d.ids, id)
	}
}

func (d *someDrives) String() string {
	named := strings.Join(d.ids, ", ")
	if d.count > len(d.ids) {
		named += " and others"
	}
	return fmt.Sprintf("%s (%s)", hint.Count(d.count, "drive", "drives"), named)
}
