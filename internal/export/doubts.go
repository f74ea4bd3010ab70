package export

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/study"
	"github.com/tacho-telemetry/tacho/perf"
)

// doubts gathers the reasons why the drives' numbers may not compare, although none is null.
type doubts struct {
	twins  study.Twins
	copies someDrives
	// partial is by the name of a measure or a fault. The other two are by the kind of fault.
	partial, unchecked drivesByName
	checked            map[string]bool
}

type drivesByName map[string]*someDrives

func (d drivesByName) add(name, id string) {
	if d[name] == nil {
		d[name] = new(someDrives)
	}
	d[name].add(id)
}

func newDoubts() *doubts {
	return &doubts{partial: drivesByName{}, unchecked: drivesByName{}, checked: map[string]bool{}}
}

func (d *doubts) add(info *session.Info, report *perf.Report) {
	if d.twins.Add(info) {
		d.copies.add(info.ID)
	}
	for name := range report.Partial {
		d.partial.add(name, info.ID)
	}
	for _, kind := range report.Checked {
		d.checked[kind] = true
	}
	for name := range report.Unavailable {
		d.unchecked.add(name, info.ID) // It has measures too, which no drive is checked for.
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
		if d.checked[kind] {
			const warning = "%s: not checked for the fault %s, unlike the others, so it is not among their faults"
			warnings = append(warnings, fmt.Sprintf(warning, d.unchecked[kind], kind))
		}
	}
	return warnings
}
