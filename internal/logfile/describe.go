package logfile

// This file tells the user how a file was read.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// describeMapping returns a phrase for each field, such as: speed from "Velocity" in km/h.
func (l *layout) describeMapping() []string {
	var phrases []string
	for _, f := range l.fields() {
		phrase := fmt.Sprintf("%s from %q", f.name, f.title)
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
	for _, f := range l.fields() {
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
	fmt.Fprintln(&b, "frame:", cmp.Or(l.profile.Frame, "tacho"))
	if l.profile.SteeringLock > 0 {
		fmt.Fprintln(&b, "steering_lock_deg:", l.profile.SteeringLock)
	}
	if l.profile.SpeedFrom != "" {
		fmt.Fprintln(&b, "speed_from:", l.profile.SpeedFrom)
	}
	l.writeSection(&b, "channels", l.channels)
	l.writeSection(&b, "inputs", l.inputs)
	l.writeSection(&b, "states", l.states)
	return b.String()
}

func (l *layout) writeSection(b *strings.Builder, key string, fields []*field) {
	if len(fields) == 0 {
		return
	}
	fmt.Fprintf(b, "%s:\n", key)
	for _, f := range fields {
		fmt.Fprintf(b, "  %s\n", l.profileLine(f))
	}
}

// profileLine returns a field's line in a profile, with its range in a comment.
func (l *layout) profileLine(f *field) string {
	settings := []string{"column: " + l.columnReference(f)}
	if f.unit != "" {
		settings = append(settings, fmt.Sprintf("unit: %q", f.unit))
	}
	if f.Format != "" {
		settings = append(settings, fmt.Sprintf("format: %q", f.Format))
	}
	if f.Scale != nil {
		settings = append(settings, fmt.Sprintf("scale: %v", *f.Scale))
	}
	if f.Offset != 0 {
		settings = append(settings, fmt.Sprintf("offset: %v", f.Offset))
	}
	if f.Tolerance != nil {
		settings = append(settings, fmt.Sprintf("tolerance: %v", *f.Tolerance))
	}
	if f.Map != nil {
		settings = append(settings, "map: "+flowYAML(f.Map))
	}
	if f.Values != nil {
		settings = append(settings, "values: "+flowYAML(f.Values))
	}

	line := fmt.Sprintf("%s: {%s}", f.name, strings.Join(settings, ", "))
	if f.low <= f.high {
		line += fmt.Sprintf(" # from %.7g to %.7g", f.low, f.high)
	}
	if f.unitAssumed {
		line += " # the unit is assumed"
	}
	return line
}

// columnReference returns a field's title in quotes, or its position if the title
// does not find exactly one column.
func (l *layout) columnReference(f *field) string {
	byTitle := columnName{text: f.title}
	if len(byTitle.indexesIn(l.header)) != 1 {
		return strconv.Itoa(f.index + 1)
	}
	return strconv.Quote(f.title)
}

// flowYAML writes a map or a list of texts on one line, as JSON, which is YAML too.
func flowYAML(texts any) string {
	data, _ := json.Marshal(texts) // Texts cannot fail.
	return string(data)
}
