package export

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/study"
)

// headerKeys are what a summary can group by, beside the keys of the metadata.
var headerKeys = []string{"driver", "scenario", "rig"}

const maxGroupKeys = 8

// checkGroupKeys refuses a key that no drive could have.
func checkGroupKeys(keys []string) error {
	if len(keys) > maxGroupKeys {
		return badRequest("by: %d keys are over the limit of %d", len(keys), maxGroupKeys)
	}
	for i, key := range keys {
		if slices.Contains(keys[:i], key) {
			return badRequest("by: %.80q is given twice", key)
		}
		if !slices.Contains(headerKeys, key) && !strings.HasPrefix(key, metaParameter) {
			return badRequest("by: %.80q is not driver, scenario, rig or meta.KEY", key)
		}
	}
	return nil
}

// groupedMetadata returns the keys of the metadata that the request groups by.
func (r Request) groupedMetadata() []string {
	var keys []string
	for _, by := range r.By {
		if key, isMeta := strings.CutPrefix(by, metaParameter); isMeta {
			keys = append(keys, key)
		}
	}
	return keys
}

// groupValues returns a drive's value of each key. It is the zero Scalar where there is none.
func groupValues(info *session.Info, keys []string) []session.Scalar {
	header := map[string]string{"driver": info.Driver, "scenario": info.Scenario, "rig": info.Rig}
	metadata := session.Scalars(info.Metadata)
	values := make([]session.Scalar, len(keys))
	for i, by := range keys {
		if key, isMeta := strings.CutPrefix(by, metaParameter); isMeta {
			values[i] = metadata[key]
		} else if header[by] != "" {
			values[i] = session.Scalar{Text: header[by], Value: header[by]}
		}
	}
	return values
}

// grouping is what a plan finds out about the groups of a summary.
type grouping struct {
	// lacking has the drives with no value, by key.
	lacking  [maxGroupKeys]someDrives
	noDriver someDrives
	columns  []column
}

func (g *grouping) add(info *session.Info, keys []string) {
	for i, value := range groupValues(info, keys) {
		if value.Value == nil {
			g.lacking[i].add(info.ID)
		}
	}
	if info.Driver == "" {
		g.noDriver.add(info.ID)
	}
}

// chooseGroups gives each key its column, once every session is added. It refuses a key that none has.
func (j *Job) chooseGroups() error {
	kinds := map[string]kind{}
	for _, key := range j.request.groupedMetadata() {
		kinds[key] = j.metaKeys.kinds[key]
	}
	meta := metaColumns(kinds)
	j.warn(j.metaKeys.warnings(meta)...)

	for i, by := range j.request.By {
		switch lacking := &j.grouping.lacking[i]; {
		case lacking.count > 0 && lacking.count == len(j.Sessions):
			return j.absentKeyError(by)
		case lacking.count > 0:
			j.warn(fmt.Sprintf("%s is missing in %s, so it is null in the group of those", by, lacking))
		}
		c := optional(by, text)
		if at := slices.IndexFunc(meta, func(c metaColumn) bool { return metaParameter+c.key == by }); at >= 0 {
			c = meta[at].column
		}
		j.grouping.columns = append(j.grouping.columns, c)
	}
	if noDriver := &j.grouping.noDriver; noDriver.count > 0 {
		j.warn(fmt.Sprintf("no driver is named in %s, so each counts as a driver of its own", noDriver))
	}
	return nil
}

func (j *Job) absentKeyError(by string) error {
	key, isMeta := strings.CutPrefix(by, metaParameter)
	if !isMeta {
		return badRequest("by: none of the chosen drives has a %s", by)
	}
	known := slices.Sorted(maps.Keys(j.metaKeys.kinds))
	return badRequest("by: none of the chosen drives has the metadata %.80q%s", key, hint.Nearest(key, known))
}

func (j *Job) summaryColumns() []column { return slices.Concat(j.grouping.columns, j.table.columns) }

// group is the drives that have the same values of the keys.
type group struct {
	values []session.Scalar
	// regions has the values of each measure, in the order of the table's, by region.
	regions map[string][]study.Group
}

// summarizer holds a sum for each driver of each group, and none of the drives.
type summarizer struct {
	keys     []string
	measures []string
	units    map[string]string
	groups   map[string]*group
}

// faultsMeasure is the count of faults, which a summary has after the measures.
const faultsMeasure = "faults"

// writeSummary writes a row for each group, region and measure.
func (j *Job) writeSummary(ctx context.Context, out *rowWriter, done func()) error {
	s := summarizer{keys: j.request.By, units: map[string]string{}, groups: map[string]*group{}}
	for _, c := range slices.Concat(releasedMeasures, laterMeasures, j.named) {
		s.measures = append(s.measures, c.name)
	}
	s.measures = append(s.measures, faultsMeasure)
	add := func(drive measuredDrive) error {
		s.add(drive)
		return nil
	}
	if err := j.measureEach(ctx, add, done); err != nil {
		return err
	}

	groups := slices.SortedFunc(maps.Values(s.groups), func(a, b *group) int {
		return compareGroups(j.grouping.columns, a, b)
	})
	for _, g := range groups {
		for _, region := range append([]string{wholeDrive}, j.regions...) {
			for m, values := range g.regions[region] {
				for i, c := range j.grouping.columns {
					out.scalar(c, g.values[i])
				}
				out.text(region)
				out.text(s.measures[m])
				writeStatistics(out, values.Summary())
				out.text(s.units[s.measures[m]])
			}
		}
	}
	return nil
}

func (s *summarizer) add(drive measuredDrive) {
	for _, scalar := range drive.report.Scalars() {
		s.units[scalar.Name] = cmp.Or(s.units[scalar.Name], scalar.Unit)
	}
	info := drive.Session
	g := s.groupOf(info)
	for _, v := range drive.visits() {
		if g.regions[v.Region] == nil {
			g.regions[v.Region] = make([]study.Group, len(s.measures))
		}
		for m, name := range s.measures {
			value := v.Measures[name]
			if name == faultsMeasure {
				value = new(float64(v.faults))
			}
			if value != nil {
				g.regions[v.Region][m].Add(info.Driver, info.ID, *value)
			}
		}
	}
}

func (s *summarizer) groupOf(info *session.Info) *group {
	values := groupValues(info, s.keys)
	var name strings.Builder
	for _, value := range values {
		fmt.Fprintf(&name, "%t %q ", value.Value != nil, value.Text)
	}
	if s.groups[name.String()] == nil {
		s.groups[name.String()] = &group{values: values, regions: map[string][]study.Group{}}
	}
	return s.groups[name.String()]
}

// compareGroups orders groups by each key in turn: numbers by size, and null last.
func compareGroups(columns []column, a, b *group) int {
	for i, c := range columns {
		x, y := a.values[i], b.values[i]
		order := cmp.Compare(x.Text, y.Text)
		switch {
		case x.Value == nil && y.Value != nil:
			order = 1
		case x.Value != nil && y.Value == nil:
			order = -1
		case c.kind == number && kindOf(x) == number && kindOf(y) == number:
			order = cmp.Compare(x.Value.(float64), y.Value.(float64))
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func writeStatistics(out *rowWriter, s study.Summary) {
	out.integer(s.N)
	out.numberOrNull(s.Mean)
	out.numberOrNull(s.SD)
	out.numberOrNull(s.Low)
	out.numberOrNull(s.High)
}
