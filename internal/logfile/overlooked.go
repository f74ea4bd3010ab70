package logfile

// This file warns of what a file's header says and its profile overlooks.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// These patterns match a title's key.
var (
	titleOfFaults = regexp.MustCompile(`^(mark|fault|incident|violation|infraction)s?$|collision|collided|crash|accident|` +
		titleKeys(faultKinds))
	// titleOfApproach matches a measure such as the time to a collision, which is no fault.
	titleOfApproach = regexp.MustCompile(`timeto|dist`)
)

// titleKeys returns a pattern that matches the key of any of the titles.
func titleKeys(titles []string) string {
	var keys []string
	for _, title := range titles {
		keys = append(keys, titleKey(title))
	}
	return strings.Join(keys, "|")
}

// unreadFaults returns a warning if columns seem to hold marks or faults, and are not read as marks.
func (l *layout) unreadFaults() []string {
	var titles []string
	for i, title := range l.header {
		key := bareKey(title)
		isRead := l.mark != nil && l.mark.index == i
		if !isRead && titleOfFaults.MatchString(key) && !titleOfApproach.MatchString(key) {
			titles = append(titles, fmt.Sprintf("%.80q", title))
		}
	}
	if len(titles) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Any fault in these columns is not counted, since they are not read as marks: %.400s.",
		strings.Join(titles, ", "))}
}

// hasUnreadSignals reports whether a drive with no speed comes from what looks like one signal a row.
func (l *layout) hasUnreadSignals() bool {
	start := sample{header: l.header}
	return l.profile.Signals == nil && !l.deriver.outputs.has(tacho.Speed) && start.guessSignals() != nil
}

// overruledUnits returns a warning if the profile gives columns other units than the file does.
func (l *layout) overruledUnits() []string {
	var phrases []string
	fields := slices.Concat([]*field{l.time}, l.channels, l.inputs)
	for _, user := range l.roadUsers {
		fields = slices.Concat(fields, user.channels, user.inputs)
	}
	for _, f := range fields {
		target := f.targetUnit()
		if f.index == noColumn || f.Unit == "" || target == "" {
			continue
		}
		stated := canonicalUnit(l.statedUnit(f.index), target)
		factor, isKnown := unitFactors[target][stated]
		isSame := stated == f.unit || (isKnown && factor == unitFactors[target][f.unit])
		if !isSame && (isKnown || isUnit(stated)) {
			phrases = append(phrases, fmt.Sprintf("%.80q is read in %s, where the file says %s", f.title, f.unit, stated))
		}
	}
	if len(phrases) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The column %.800s.", strings.Join(phrases, "; "))}
}

// targetUnit returns the unit that the time, a channel or an input is converted into, or "" for none.
func (f *field) targetUnit() string {
	switch f.kind {
	case channelKind:
		return channelUnit(f.name)
	case inputKind:
		return inputUnits[f.name]
	}
	return "s"
}
