package export

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/study"
)

// doubts gathers the reasons why the drives' numbers may not compare, although none is null.
type doubts struct {
	twins  study.Twins
	copies someDrives
	// partial is by the name of a measure or a fault.
	partial drivesByName
	// unchecked is by the kind of fault. It leaves out the built-in ones, which
	// are unchecked wherever a drive has no occasion for them, such as a junction.
	unchecked drivesByName
}

type drivesByName map[string]*someDrives

func (d drivesByName) add(name, id string) {
	if d[name] == nil {
		d[name] = new(someDrives)
	}
	d[name].add(id)
}

func newDoubts() *doubts {
	return &doubts{partial: drivesByName{}, unchecked: drivesByName{}}
}

func (d *doubts) add(drive measuredDrive) {
	info, report := drive.Session, drive.report
	if d.twins.Add(info) {
		d.copies.add(info.ID)
	}
	for name := range report.Partial {
		d.partial.add(name, info.ID)
	}
	for _, kind := range drive.ownFaults {
		if !slices.Contains(report.Checked, kind) {
			d.unchecked.add(kind, info.ID)
		}
	}
}

func (d *doubts) warnings() []string {
	var warnings []string
	if d.copies.count > 0 {
		warnings = append(warnings, fmt.Sprintf("%s: %s", &d.copies, study.TwinRemark))
	}
	for _, name := range slices.Sorted(maps.Keys(d.partial)) {
		warnings = append(warnings, fmt.Sprintf("%s: %s", d.partial[name], study.PartialRemark(name)))
	}
	for _, kind := range slices.Sorted(maps.Keys(d.unchecked)) {
		const warning = "%s: not checked for the fault %s, since its condition has no value, so the count of faults lacks it"
		warnings = append(warnings, fmt.Sprintf(warning, d.unchecked[kind], kind))
	}
	return warnings
}
