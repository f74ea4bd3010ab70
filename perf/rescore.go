package perf

import (
	"maps"
	"slices"
)

// Rescore returns what Measure would for a drive, without reading its samples.
// The report r must be of the same drive under the same rules, with the earlier
// rulings. Its tags, its driver and its start time may have been different too.
//
// It returns nil in the rare case that r does not say enough.
func (r *Report) Rescore(earlier []Ruling, d *Drive, rules *Rules) *Report {
	if rules == nil {
		rules = DefaultRules()
	}
	found, ok := r.foundFaults(earlier)
	if !ok {
		return nil
	}
	a := newAnalysis(d, rules)
	header := *a.report

	*a.report = *r
	a.report.Driver = header.Driver
	a.report.Date = header.Date
	a.report.Faults = found
	a.report.Checked = slices.Clone(r.Checked)
	a.report.Dismissed = nil
	a.report.AsDriven = nil
	a.report.Score = nil
	maps.Copy(header.Unavailable, r.Unavailable)
	delete(header.Unavailable, nameScore)
	a.report.Unavailable = header.Unavailable

	a.sortFaults()
	a.applyRulings()
	a.sortFaults()
	a.score()
	return a.report
}

// foundFaults returns the faults that the report had before any ruling. It fails if
// a dismissed one has the kind and the time of another, since their order is lost.
func (r *Report) foundFaults(rulings []Ruling) (found []Fault, ok bool) {
	type place struct {
		kind string
		t    float64
	}
	taken := map[place]bool{}
	found = []Fault{}
	for _, fault := range r.Faults {
		if fault.Edit == 0 {
			taken[place{fault.Kind, fault.T}] = true
			found = append(found, fault)
		}
	}
	// In JSON, a dismissal does not say whether its fault was an added one.
	dismissesAdded := map[int]bool{}
	for _, ruling := range rulings {
		dismissesAdded[ruling.Edit] = ruling.Fault.Edit != 0
	}
	for _, dismissal := range r.Dismissed {
		if dismissesAdded[dismissal.Edit] {
			continue
		}
		fault := dismissal.Fault
		if taken[place{fault.Kind, fault.T}] {
			return nil, false
		}
		taken[place{fault.Kind, fault.T}] = true
		found = append(found, fault)
	}
	return found, true
}
