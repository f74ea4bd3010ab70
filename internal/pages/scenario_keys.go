package pages

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/study"
)

// These bound the Scenario page's menus. An address may name any other key or value.
const (
	maxOfferedKeys   = 50
	maxOfferedValues = 500
)

// driveKey is what a scenario's drives are grouped by: "driver", "rig", "tag" or
// "meta.KEY". The empty key makes one group of them all.
type driveKey string

func (k driveKey) metadata() (string, bool) { return strings.CutPrefix(string(k), "meta.") }

func (k driveKey) isValid() bool {
	name, isMetadata := k.metadata()
	return (isMetadata && name != "") || slices.Contains([]driveKey{"", "driver", "rig", "tag"}, k)
}

func (k driveKey) label() string {
	if name, isMetadata := k.metadata(); isMetadata {
		return name
	}
	return sentence(string(k))
}

// column names the key in a table, as an export does.
func (k driveKey) column() string {
	if name, isMetadata := k.metadata(); isMetadata {
		return catalog.MetaPrefix + name
	}
	return cmp.Or(string(k), "group")
}

// valuesOf returns the groups that a drive is in. That of the drives with no value is "".
func (k driveKey) valuesOf(d *study.Surveyed) []string {
	name, isMetadata := k.metadata()
	switch {
	case isMetadata:
		return []string{d.Metadata[name].Text}
	case k == "driver":
		return []string{d.Driver}
	case k == "rig":
		return []string{d.Rig}
	case k == "tag" && len(d.Tags) > 0:
		return d.Tags
	}
	return []string{""}
}

// groupLabel names one of the key's groups.
func (k driveKey) groupLabel(value string) string {
	name, isMetadata := k.metadata()
	switch {
	case k == "":
		return "All drives"
	case value == "" && isMetadata:
		return name + " not set" // "No traffic" would read as one more condition.
	case value == "":
		return "No " + name
	case isMetadata:
		return name + ": " + value
	}
	return value
}

// compareGroups puts numbers first, by their size, then texts, and last the group with no value.
func compareGroups(a, b string) int {
	size := func(text string) float64 {
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			return value
		}
		if text == "" {
			return math.Inf(1)
		}
		return math.MaxFloat64
	}
	return cmp.Or(cmp.Compare(size(a), size(b)), roster.CompareNames(a, b))
}

// groupKeysOf returns the keys that some drives can be grouped by.
func groupKeysOf(drives []*study.Surveyed) []driveKey {
	metadata := map[driveKey]bool{}
	for _, drive := range drives {
		for name := range drive.Metadata {
			metadata[driveKey("meta."+name)] = true
		}
	}
	keys := slices.Sorted(maps.Keys(metadata))
	return append([]driveKey{"driver", "rig", "tag"}, keys[:min(len(keys), maxOfferedKeys)]...)
}

// optionGroup is some choices of a menu under a heading.
type optionGroup struct {
	Label   string
	Options []option
}

// groupOptions offers each group that is not all of the drives, as KEY=VALUE.
func groupOptions(drives []*study.Surveyed, keys []driveKey, chosen string) []optionGroup {
	var groups []optionGroup
	isOffered := chosen == ""
	for _, key := range keys {
		counts := map[string]int{}
		for _, drive := range drives {
			for _, value := range key.valuesOf(drive) {
				counts[value]++
			}
		}
		maps.DeleteFunc(counts, func(value string, n int) bool { return value == "" || n == len(drives) })
		values := slices.SortedFunc(maps.Keys(counts), compareGroups)
		group := optionGroup{Label: key.label()}
		for _, value := range values[:min(len(values), maxOfferedValues)] {
			pair := string(key) + "=" + value
			group.Options = append(group.Options, option{Value: pair, Label: key.groupLabel(value), Selected: pair == chosen})
			isOffered = isOffered || pair == chosen
		}
		if len(values) > 0 && !strings.Contains(string(key), "=") {
			groups = append(groups, group)
		}
	}
	if !isOffered {
		groups = append(groups, optionGroup{Label: "Other", Options: selecting(nil, chosen)})
	}
	return groups
}
