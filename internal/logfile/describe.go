package logfile

// This file tells the user how a file was read.

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// ColumnReport says what a column of a file holds, and what it is read as.
type ColumnReport struct {
	Title string
	// Position counts from 1.
	Position int
	// ReadAs is the name in a profile that it is read as, or "" if it is not read.
	ReadAs string
	// Unit is that which it is read in, or else that which the file states.
	Unit string
	// Assumed says that nothing states that unit.
	Assumed bool
	// Low and High bound its numbers as the file has them. They are NaN if it has none.
	// They stop at any line that cannot be split into its cells.
	Low, High float64
	// Example is its first cell that is not empty.
	Example string
}

// reportColumns describes each column. The ranges and the layout may be nil.
func reportColumns(s *sample, ranges []columnRange, l *layout) []ColumnReport {
	reports := make([]ColumnReport, len(s.header))
	for i, title := range s.header {
		reports[i] = ColumnReport{Title: title, Position: i + 1, Low: math.NaN(), High: math.NaN()}
		if cells := s.cells(i); len(cells) > 0 {
			reports[i].Example = fmt.Sprintf("%.80s", cells[0])
		}
		if i < len(ranges) && ranges[i].isNumbers() {
			reports[i].Low, reports[i].High = ranges[i].low, ranges[i].high
		}
		if l != nil {
			reports[i].Unit = l.statedUnit(i)
		}
	}
	if l == nil {
		return reports
	}
	for _, f := range l.allFields() {
		if f.index == noColumn {
			continue
		}
		report := &reports[f.index]
		if f.owner != "" && report.ReadAs != "" {
			continue // Where a road user shares a column, its first use shows.
		}
		report.ReadAs = f.fullName()
		report.Unit = f.unit
		report.Assumed = f.unitAssumed
		// A column that is read may have numbers among words, or with a sign such as %.
		if math.IsNaN(report.Low) && f.low <= f.high {
			report.Low, report.High = f.low, f.high
		}
	}
	return reports
}

// describeMapping returns a phrase for each field, such as: speed from "Velocity" in km/h.
func (l *layout) describeMapping() []string {
	var phrases []string
	for _, f := range l.allFields() {
		phrase := fmt.Sprintf("%s from %q", f.fullName(), f.title)
		switch {
		case f.Rate != 0:
			phrase = fmt.Sprintf("%s at %g rows a second", f.name, f.Rate)
		case f.Part != 0:
			phrase = fmt.Sprintf("%s from part %d of %q", f.fullName(), f.Part, f.title)
		case f.Value != nil:
			phrase = fmt.Sprintf("%s as %q", f.fullName(), *f.Value)
		}
		if f.unit != "" {
			phrase += " in " + f.unit
		}
		phrases = append(phrases, phrase)
	}
	return phrases
}

// ignoredColumns returns the titles of the columns that are not read.
func (l *layout) ignoredColumns() []string {
	isRead := map[int]bool{}
	for _, f := range l.allFields() {
		isRead[f.index] = true
	}
	var titles []string
	for i, title := range l.header {
		if !isRead[i] {
			titles = append(titles, title)
		}
	}
	return titles
}

// starterProfile returns the YAML of a profile that reads the file as this layout did.
func (l *layout) starterProfile() string {
	var b strings.Builder
	for _, f := range []*field{l.time, l.mark, l.skip, l.roadUser} {
		if f != nil {
			fmt.Fprintln(&b, l.profileLine(f))
		}
	}
	l.writeSettings(&b)
	l.writeSections(&b, "")
	if len(l.roadUsers) > 0 {
		fmt.Fprintf(&b, "%s:\n", roadUsersKey)
	}
	for _, user := range l.roadUsers {
		user.writeRoadUser(&b)
	}
	return b.String()
}

// writeRoadUser writes the part of the profile that gave a road user's layout.
func (l *layout) writeRoadUser(b *strings.Builder) {
	const indent = "    "
	user := l.trainee.profile.RoadUsers[l.owner]
	fmt.Fprintf(b, "  %s:\n", flowYAML(l.owner))
	for _, setting := range [][2]string{{"name", user.Name}, {"parent", user.Parent}, {"speed_from", l.profile.SpeedFrom}} {
		if setting[1] != "" {
			fmt.Fprintf(b, "%s%s: %s\n", indent, setting[0], flowYAML(setting[1]))
		}
	}
	if len(user.Metadata) > 0 {
		fmt.Fprintf(b, "%smetadata: %s\n", indent, flowYAML(user.Metadata))
	}
	if user.Optional || l.trainee.profile.Optional {
		fmt.Fprintf(b, "%soptional: true\n", indent)
	}
	if l.skip != nil {
		fmt.Fprintln(b, indent+l.profileLine(l.skip))
	}
	l.writeSections(b, indent)
}

func (l *layout) writeSections(b *strings.Builder, indent string) {
	l.writeSection(b, indent, channelKind, l.channels)
	l.writeSection(b, indent, inputKind, slices.Concat(l.inputs, l.hemispheres()))
	l.writeSection(b, indent, stateKind, l.states)
}

// writeSettings writes what the profile says of the whole file.
func (l *layout) writeSettings(b *strings.Builder) {
	p := l.profile
	for _, setting := range [][2]string{
		{"path", p.Path}, {"encoding", p.Encoding}, {"separator", p.Separator}, {"decimal", p.Decimal},
	} {
		if setting[1] != "" {
			fmt.Fprintf(b, "%s: %s\n", setting[0], flowYAML(setting[1]))
		}
	}
	if p.Header != nil {
		fmt.Fprintln(b, "header:", *p.Header)
	}
	if s := p.Signals; s != nil {
		fmt.Fprintf(b, "signals: {name: %s, value: %s", s.Name, s.Value)
		if len(s.Unit) > 0 {
			fmt.Fprintf(b, ", unit: %s", s.Unit)
		}
		fmt.Fprintln(b, "}")
	}
	if p.Frame != "" {
		fmt.Fprintln(b, "frame:", p.Frame)
	}
	if p.SteeringLock > 0 {
		fmt.Fprintln(b, "steering_lock_deg:", p.SteeringLock)
	}
	if p.SpeedFrom != "" {
		fmt.Fprintln(b, "speed_from:", p.SpeedFrom)
	}
	if p.MaxGap > 0 {
		fmt.Fprintln(b, "max_gap_s:", p.MaxGap)
	}
}

func (l *layout) writeSection(b *strings.Builder, indent string, k kind, fields []*field) {
	if len(fields) == 0 {
		return
	}
	fmt.Fprintf(b, "%s%s:\n", indent, sectionKeys[k])
	for _, f := range fields {
		fmt.Fprintf(b, "%s  %s\n", indent, l.profileLine(f))
	}
}

// profileLine returns a field's line in a profile, with its range in a comment.
func (l *layout) profileLine(f *field) string {
	var settings []string
	add := func(isSet bool, key string, value any) {
		if isSet {
			settings = append(settings, key+": "+flowYAML(value))
		}
	}
	if f.index != noColumn {
		settings = append(settings, fmt.Sprint("column: ", namesOf(l.header, f.index)))
	}
	if f == l.time && l.clock.start != nil {
		settings = append(settings, fmt.Sprint("start: ", namesOf(l.header, l.clock.start.index)))
	}
	if f == l.time && l.clock.date != nil {
		settings = append(settings, fmt.Sprint("date: ", namesOf(l.header, l.clock.date.index)))
	}
	add(f.Part != 0, "part", f.Part)
	add(f.Rate != 0, "rate", f.Rate)
	add(f.Value != nil, "value", f.Value)
	add(f.unit != "", "unit", f.unit)
	add(f.unitAssumed || (f.Rate != 0 && f.Assumed), "assumed", true)
	add(f.Format != "", "format", f.Format)
	add(f.Zone != "", "zone", f.Zone)
	add(f.Scale != nil, "scale", f.Scale)
	add(f.Offset != 0, "offset", f.Offset)
	add(f.Tolerance != nil, "tolerance", f.Tolerance)
	add(f.Signed, "signed", true)
	add(f.Shift != 0, "shift_s", f.Shift)
	add(f.Map != nil, "map", f.Map)
	add(f.Values != nil, "values", f.Values)

	line := fmt.Sprintf("%s: {%s}", f.name, strings.Join(settings, ", "))
	switch {
	case f.low <= f.high:
		line += fmt.Sprintf(" # from %.7g to %.7g", f.low, f.high)
	case f.Rate != 0 && f.Assumed:
		line += " # This is only a guess: give the real number of rows a second."
	case strings.Contains(f.Format, "%d/%m"), strings.Contains(f.Format, "%m/%d"), strings.Contains(f.Format, "%d-%m"):
		line += " # Check the order of the day and the month."
	}
	return line
}

// String returns the best of the names as YAML.
func (n columnNames) String() string {
	if n[0].position > 0 {
		return strconv.Itoa(n[0].position)
	}
	return flowYAML(n[0].text)
}

// flowYAML writes a value on one line, as JSON, which is YAML too.
func flowYAML(value any) string {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // A valid profile has only texts and finite numbers.
	return strings.TrimSpace(line.String())
}
