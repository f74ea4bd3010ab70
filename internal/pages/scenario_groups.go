package pages

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/study"
	"github.com/tacho-telemetry/tacho/perf"
)

// These bound what the page shows. Its CSV files have every group and every value.
const (
	maxDrawnGroups = 40
	// maxDrawnValues is the most values that are drawn and listed beside the drivers' means.
	maxDrawnValues = 500
	// maxLanes is how many rows a group's drivers are spread over.
	maxLanes = 10
)

// measureByGroup is one measure in each group of drives.
type measureByGroup struct {
	Title, Caption string
	// Shown has the first of the Groups.
	Groups, Shown []measuredGroup
	Unit          shownUnit
	// Quantity is the measure with its unit.
	Quantity string
	// Missing says, for each reason, how many drives have no value.
	Missing []string
	// ShowsValues says that there are few enough values to show each.
	ShowsValues bool

	measure perf.Definition
	region  string
	key     driveKey
}

type measuredGroup struct {
	study.Summary
	Label   string
	Drivers []measuredDriver

	value string
}

// measuredDriver is one driver in a group, or one drive that names none.
type measuredDriver struct {
	Label  string
	Mean   float64
	Values []measuredValue
}

type measuredValue struct {
	study.Reading
	drive *study.Surveyed
	// Label and URL name the drive, and lead to the visit.
	Label, URL string
}

// Typical returns the value that is nearest to the driver's mean.
func (d measuredDriver) Typical() measuredValue {
	return slices.MinFunc(d.Values, func(a, b measuredValue) int {
		return cmp.Compare(math.Abs(a.Value-d.Mean), math.Abs(b.Value-d.Mean))
	})
}

// newMeasureByGroup notes a mistake, and returns nil, if the drives have no such measure or region.
func newMeasureByGroup(v *scenarioView) *measureByGroup {
	survey := v.Survey
	m := &measureByGroup{measure: survey.Measure, region: v.asked.Region, key: driveKey(v.asked.By)}
	switch {
	case m.measure.Name == "":
		v.Mistakes["measure"] = fmt.Sprintf("none of these drives has the measure %.80q", v.asked.Measure)
		return nil
	case !m.key.isValid():
		v.Mistakes["measure"] = fmt.Sprintf("%.80q is not driver, rig, tag or meta.KEY", m.key)
		return nil
	}
	m.Unit = v.unitFor(m.measure.Unit)
	m.Quantity = m.Unit.titled(m.measure.Label)
	m.gather(survey.Drives)
	m.Shown = m.Groups[:min(len(m.Groups), maxDrawnGroups)]

	m.Title = m.measure.Label
	each := "drives"
	if m.region != "" {
		m.Title += " in " + m.region
		each = "visits to the region"
	}
	if m.key != "" {
		name, _ := m.key.metadata()
		m.Title += ", by " + name
	}
	m.Title += ": " + v.Name
	m.Caption = fmt.Sprintf("Each driver's %s are averaged first, so a driver counts once in a group's n. "+
		"The interval is the 95%% confidence interval of the group's mean, by Student's t, and needs two drivers.", each)
	if len(m.Shown) < len(m.Groups) {
		m.Caption += fmt.Sprintf(" These are the first %d of %d groups.", len(m.Shown), len(m.Groups))
	}
	return m
}

func (m *measureByGroup) gather(drives []*study.Surveyed) {
	members := map[string][]*study.Surveyed{}
	missing := map[string]int{}
	values := 0
	for _, drive := range drives {
		if len(drive.Readings) == 0 {
			missing[drive.WhyNoReading]++
			continue
		}
		for _, group := range m.key.valuesOf(drive) {
			members[group] = append(members[group], drive)
			values += len(drive.Readings)
		}
	}
	m.ShowsValues = values <= maxDrawnValues
	for _, value := range slices.SortedFunc(maps.Keys(members), compareGroups) {
		m.Groups = append(m.Groups, m.groupOf(value, members[value]))
	}
	for _, reason := range slices.Sorted(maps.Keys(missing)) {
		m.Missing = append(m.Missing, hint.Count(missing[reason], "drive has", "drives have")+" no value: "+reason)
	}
}

func (m *measureByGroup) groupOf(value string, drives []*study.Surveyed) measuredGroup {
	var group study.Group
	values := map[study.Unit][]measuredValue{}
	for _, drive := range drives {
		unit := study.Unit{Driver: drive.Driver}
		if drive.Driver == "" {
			unit.Session = drive.ID
		}
		for _, reading := range drive.Readings {
			group.Add(drive.Driver, drive.ID, reading.Value)
			label := cmp.Or(drive.Name, drive.ID)
			if m.region != "" {
				label += fmt.Sprintf(", visit %d", reading.Visit)
			}
			values[unit] = append(values[unit], measuredValue{reading, drive, label, replayURL(drive.ID, reading.Start)})
		}
	}
	measured := measuredGroup{Summary: group.Summary(), Label: m.key.groupLabel(value), value: value}
	for unit, mean := range group.Means() {
		label := cmp.Or(unit.Driver, "No driver ("+unit.Session+")")
		measured.Drivers = append(measured.Drivers, measuredDriver{Label: label, Mean: mean, Values: values[unit]})
	}
	slices.SortFunc(measured.Drivers, func(a, b measuredDriver) int { return roster.CompareNames(a.Label, b.Label) })
	return measured
}

// Figures returns the chart in each of the page's widths.
func (m *measureByGroup) Figures() []*figure {
	return []*figure{m.figure(narrowFigure), m.figure(paperFigure)}
}

var (
	driverPen   = pen{Fill: palette[0], Opacity: 0.85, Stroke: paper, Width: 1}
	valuePen    = pen{Fill: paper, Stroke: palette[0], Width: 1}
	intervalPen = pen{Stroke: ink, Width: 1.6}
)

func (m *measureByGroup) figure(width float64) *figure {
	const margin, meanHeight = 12, 26
	f := &figure{Title: m.Title, Caption: m.Caption, Width: width}
	top := m.drawLegend(f)
	names := m.namesWidth(width)
	laneHeight := 12.0
	if names > 0 {
		laneHeight = lineHeight
	}
	rowHeight := func(g measuredGroup) float64 {
		return lineHeight + 8 + float64(min(g.N, maxLanes))*laneHeight + meanHeight
	}
	bottom := top
	for _, group := range m.Shown {
		bottom += rowHeight(group)
	}
	low, high := m.valueRange()
	x := newAxis(low*m.Unit.scale, high*m.Unit.scale, margin+names, width-margin, 50)
	f.drawXAxis(x, top, bottom, m.Quantity)

	for _, group := range m.Shown {
		count := fmt.Sprintf(" (n = %d)", group.N)
		label := shorten(group.Label, width*0.85-textWidth(count)) + count
		f.draw(pen{Fill: paper}, boxPath(0, top, width, lineHeight+4))
		f.draw(pen{Stroke: roadColour, Width: 1}, segmentPath(margin, top, x.to, top))
		f.add(shape{pen: pen{Fill: ink}, X: margin, Y: top + 12, Anchor: "start", Text: label, Bold: true})
		for i, driver := range group.Drivers {
			y := top + lineHeight + 8 + (float64(i%maxLanes)+0.5)*laneHeight
			if names > 0 {
				f.write(dimInk, margin, y, "start", shorten(driver.Label, names-margin+1))
			}
			m.drawDriver(f, x, y, driver, group.N <= maxLanes)
		}
		top += rowHeight(group)
		m.drawMean(f, x, top-meanHeight/2, group)
	}
	return f
}

// namesWidth returns the room for the drivers' names. They have none on a phone, or where
// drivers share a lane, or are the groups.
func (m *measureByGroup) namesWidth(width float64) float64 {
	const gap = 12
	sharesLanes := slices.ContainsFunc(m.Shown, func(g measuredGroup) bool { return g.N > maxLanes })
	if width == narrowFigure || sharesLanes || m.key == "driver" {
		return 0
	}
	widest := 0.0
	for _, group := range m.Shown {
		for _, driver := range group.Drivers {
			widest = max(widest, textWidth(driver.Label))
		}
	}
	return min(widest, width/5) + gap
}

// drawsValues reports whether any driver has several values, which are few enough to draw.
func (m *measureByGroup) drawsValues() bool {
	hasSeveral := func(d measuredDriver) bool { return len(d.Values) > 1 }
	return m.ShowsValues && slices.ContainsFunc(m.Shown, func(g measuredGroup) bool {
		return slices.ContainsFunc(g.Drivers, hasSeveral)
	})
}

func (m *measureByGroup) drawLegend(f *figure) float64 {
	legend := []legendEntry{
		{"Mean and 95% interval", func(x, y float64) {
			drawInterval(f, x-12, x+12, y)
			f.draw(pen{Fill: ink}, diamondPath(x, y, 6))
		}},
		{"A driver's mean", func(x, y float64) { f.draw(driverPen, circlePath(x, y, 5.5)) }},
	}
	if m.drawsValues() {
		label := "One drive"
		if m.region != "" {
			label = "One visit"
		}
		legend = append(legend, legendEntry{label, func(x, y float64) { f.draw(valuePen, circlePath(x, y, 3)) }})
	}
	return f.drawLegend(legend)
}

func (m *measureByGroup) valueRange() (low, high float64) {
	var all []float64
	for _, group := range m.Shown {
		if group.Low != nil {
			all = append(all, *group.Low, *group.High)
		}
		for _, driver := range group.Drivers {
			all = append(all, driver.Mean)
			for _, value := range driver.Values {
				if m.ShowsValues {
					all = append(all, value.Value)
				}
			}
		}
	}
	return slices.Min(all), slices.Max(all)
}

// drawDriver joins a driver's values by a line, if the driver has the lane alone.
func (m *measureByGroup) drawDriver(f *figure, x axis, y float64, driver measuredDriver, hasLane bool) {
	mean := x.at(driver.Mean * m.Unit.scale)
	if m.ShowsValues && len(driver.Values) > 1 {
		var dots []shape
		left, right := mean, mean
		for _, value := range driver.Values {
			at := x.at(value.Value * m.Unit.scale)
			left, right = min(left, at), max(right, at)
			tip := fmt.Sprintf("%s, %s: %s", driver.Label, value.Label, m.Unit.Amount(value.Value))
			dots = append(dots, shape{pen: valuePen, Path: circlePath(at, y, 3), URL: value.URL, Tip: tip})
		}
		if hasLane {
			f.draw(pen{Stroke: roadColour, Width: 1}, segmentPath(left, y, right, y))
		}
		for _, dot := range dots {
			f.add(dot)
		}
	}
	tip := driver.Label + ": " + m.Unit.Amount(driver.Mean)
	if len(driver.Values) > 1 {
		tip += fmt.Sprintf(", the mean of %d", len(driver.Values))
	}
	f.add(shape{pen: driverPen, Path: circlePath(mean, y, 5.5), URL: driver.Typical().URL, Tip: tip})
}

func (m *measureByGroup) drawMean(f *figure, x axis, y float64, group measuredGroup) {
	if group.Low != nil {
		drawInterval(f, x.at(*group.Low*m.Unit.scale), x.at(*group.High*m.Unit.scale), y)
	}
	tip := group.Label + ": " + m.Unit.Amount(*group.Mean)
	f.add(shape{pen: pen{Fill: ink}, Path: diamondPath(x.at(*group.Mean*m.Unit.scale), y, 6), Tip: tip})
}

func drawInterval(f *figure, from, to, y float64) {
	f.draw(intervalPen, fmt.Sprintf("M%.1f %.1fv8m0-4H%.1fm0-4v8", from, y-4, to))
}

func (m *measureByGroup) regionCell() string { return cmp.Or(m.region, wholeDrive) }

func (m *measureByGroup) writeCSV(w http.ResponseWriter) {
	file := startCSV(w, "groups", m.key.column(), "region", "measure", "n", "mean", "sd", "ci95_low", "ci95_high", "unit")
	defer file.finish()
	for _, g := range m.Groups {
		file.row(g.value, m.regionCell(), m.measure.Name, g.N, g.Mean, g.SD, g.Low, g.High, m.measure.Unit)
	}
}

func (m *measureByGroup) writeValues(w http.ResponseWriter) {
	file := startCSV(w, "values", "group", "driver", "driver_mean", "session_id", "region", "visit", "t",
		"measure", "value", "unit", "replay")
	defer file.finish()
	for _, group := range m.Groups {
		for _, driver := range group.Drivers {
			for _, v := range driver.Values {
				file.row(group.value, v.drive.Driver, driver.Mean, v.drive.ID, m.regionCell(), v.Visit, v.Start,
					m.measure.Name, v.Value, m.measure.Unit, v.URL)
			}
		}
	}
}
