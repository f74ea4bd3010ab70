package perf

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Text returns a rules file that gives these rules. It has only what differs from the
// defaults, and each of its top-level keys starts a line.
func (r *Rules) Text() string {
	name := r.book.ID[:max(0, strings.LastIndex(r.book.ID, "-"))]
	lines := append([]string{"name: " + quoted(name)}, r.book.Base.linesBeyond(defaultRuleSet())...)
	var scenarios []string
	for _, name := range slices.Sorted(maps.Keys(r.book.Scenarios)) {
		set := r.book.Scenarios[name]
		own := nested(quoted(name), set.linesBeyond(r.book.Base))
		if len(own) == 0 {
			own = []string{quoted(name) + ": {}"}
		}
		scenarios = append(scenarios, own...)
	}
	return strings.Join(append(lines, nested("scenarios", scenarios)...), "\n") + "\n"
}

// quoted writes a text so that YAML reads it as it is.
func quoted(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	encoded, _ := json.Marshal(text) // Text cannot fail to encode.
	return string(encoded)
}

// nested returns a key with some lines under it, or nothing if there are none.
func nested(key string, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	indented := []string{key + ":"}
	for _, line := range lines {
		indented = append(indented, "  "+line)
	}
	return indented
}

// linesBeyond returns what a section must say to turn the inherited rules into these.
func (s *ruleSet) linesBeyond(inherited ruleSet) []string {
	var lines []string
	before := reflect.ValueOf(inherited.thresholds)
	for field, value := range reflect.ValueOf(s.thresholds).Fields() {
		if !value.Equal(before.FieldByIndex(field.Index)) {
			lines = append(lines, keyOfField(field)+": "+valueText(value.Interface()))
		}
	}

	faults := changedRules(s.Faults, inherited.Faults, func(f faultRule) []any {
		return []any{"when", f.When, "for_s", f.For, "severity", string(s.Severity[f.Name]), "say", f.Say}
	})
	var marks, severities []string
	for _, kind := range slices.Concat(slices.Sorted(maps.Keys(s.Severity)), slices.Sorted(maps.Keys(s.Marks))) {
		line := fmt.Sprintf("%s: %s", quoted(kind), s.severityOf(kind))
		switch was := inherited.severityOf(kind); {
		case was == "" && s.Marks[kind] != "":
			marks = append(marks, line)
		case was != "" && was != s.severityOf(kind):
			severities = append(severities, line)
		}
	}
	lines = slices.Concat(lines, nested(keyMarks, marks), nested(keySeverity, severities))
	if !slices.Equal(s.Require, inherited.Require) {
		lines = append(lines, keyRequire+": "+valueText(s.Require))
	}

	lines = slices.Concat(lines,
		nested("channels", changedRules(s.Channels, inherited.Channels, channelRule.members)),
		nested("measures", changedRules(s.Measures, inherited.Measures, measureRule.members)),
		nested("faults", faults),
		nested("regions", changedRules(s.Regions, inherited.Regions, regionRule.members)),
	)
	if baseline := s.Baseline.text(); baseline != inherited.Baseline.text() {
		lines = append(lines, "steering_entropy: {baseline: "+baseline+"}")
	}
	return lines
}

// changedRules returns a line for each definition that is not inherited as it is.
func changedRules[Rule interface{ heading() named }](rules, inherited []Rule, members func(Rule) []any) []string {
	var lines []string
	for i, rule := range rules {
		text := mappingText(members(rule))
		if i >= len(inherited) || text != mappingText(members(inherited[i])) {
			lines = append(lines, rule.heading().Name+": "+text)
		}
	}
	return lines
}

// The members of a definition are its keys and its values, in turn.

func (c channelRule) members() []any {
	return []any{"expr", c.Expr, "unit", c.Unit, "tolerance", c.Tolerance}
}

func (m measureRule) members() []any {
	return []any{"of", m.Of, "when", m.When, "stat", m.Stat, "unit", m.Unit, "label", m.Label}
}

func (r regionRule) members() []any {
	if r.Around != "" {
		// These two are written even if they are 0, which is not their default.
		return []any{"around", r.Around, "before", &r.Before, "after", &r.After}
	}
	return []any{"from", r.From, "to", r.To, "polygon", r.Polygon, "when", r.When, "for_s", r.For}
}

func (b *baselineRule) text() string {
	if b == nil {
		return ""
	}
	return mappingText([]any{"meta", b.Meta, "region", b.Region, "alpha_deg", b.Alpha})
}

// mappingText writes some members on one line, without those whose value is zero.
func mappingText(members []any) string {
	var parts []string
	for pair := range slices.Chunk(members, 2) {
		if !reflect.ValueOf(pair[1]).IsZero() {
			parts = append(parts, fmt.Sprintf("%s: %s", pair[0], valueText(pair[1])))
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func valueText(value any) string {
	var parts []string
	switch value := value.(type) {
	case string:
		return quoted(value)
	case float64:
		return formatNumber(value)
	case *float64:
		return formatNumber(*value)
	case map[string]string:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, quoted(key)+": "+quoted(value[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []string:
		for _, text := range value {
			parts = append(parts, quoted(text))
		}
	case [][2]float64:
		for _, corner := range value {
			parts = append(parts, "["+formatNumber(corner[0])+", "+formatNumber(corner[1])+"]")
		}
	default:
		return fmt.Sprint(value)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
