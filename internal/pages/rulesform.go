package pages

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file turns rules into a form, and back. The form has a field for each rule that is
// one value. All else is text, as in a rules file, and the fields are written after it.

// fieldsHeading parts the text that was typed from the lines that the fields gave.
const fieldsHeading = "# The lines below are from the fields of the Rules page.\n"

// typedKeys are the top-level keys that have no field.
var typedKeys = []string{"marks", "require", "channels", "measures", "faults", "regions", "steering_entropy", "scenarios"}

// scoringKeys are the thresholds that the page shows first.
var scoringKeys = []string{"pass_mark", "minor_points", "serious_points", "critical_points"}

type rulesForm struct {
	Name                            string
	Scoring, Severities, Thresholds []ruleField
	More                            string
	// Mistakes are by the name of their field.
	Mistakes map[string]string
}

// ruleField is one rule. Its key in a rules file is its name in the form too.
type ruleField struct {
	Key, Label, Value, Default string
	// Choices is empty for a number.
	Choices []string
}

// ruleValues is the rules for any scenario, as the stored JSON has them.
type ruleValues struct {
	thresholds map[string]string
	severities map[string]string
}

func valuesOf(rules *perf.Rules) ruleValues {
	var book struct{ Base map[string]any }
	encoded, _ := json.Marshal(rules) // Rules cannot fail to encode, nor to decode again.
	_ = json.Unmarshal(encoded, &book)
	values := ruleValues{thresholds: map[string]string{}, severities: map[string]string{}}
	for key, value := range book.Base {
		switch value := value.(type) {
		case float64:
			values.thresholds[key] = strconv.FormatFloat(value, 'f', -1, 64)
		case bool:
			values.thresholds[key] = strconv.FormatBool(value)
		}
	}
	for _, key := range []string{"severity", "marks"} {
		severities, _ := book.Base[key].(map[string]any)
		for kind, severity := range severities {
			values.severities[kind] = fmt.Sprint(severity)
		}
	}
	return values
}

func rulesFormOf(inForce archive.RulesInForce) *rulesForm {
	id := inForce.Rules.ID()
	form := &rulesForm{Name: id[:max(0, strings.LastIndex(id, "-"))], Mistakes: map[string]string{}}
	values, defaults := valuesOf(inForce.Rules), valuesOf(perf.DefaultRules())
	threshold := func(key string) ruleField {
		field := ruleField{Key: key, Label: thresholdLabel(key), Value: values.thresholds[key], Default: defaults.thresholds[key]}
		if field.Default == "true" || field.Default == "false" {
			field.Choices = []string{"false", "true"}
		}
		return field
	}
	for _, key := range scoringKeys {
		form.Scoring = append(form.Scoring, threshold(key))
	}
	for _, key := range slices.Sorted(maps.Keys(defaults.thresholds)) {
		if !slices.Contains(scoringKeys, key) {
			form.Thresholds = append(form.Thresholds, threshold(key))
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(defaults.severities)) {
		form.Severities = append(form.Severities, ruleField{
			Key:     kind,
			Label:   kindName(kind),
			Value:   values.severities[kind],
			Default: defaults.severities[kind],
			Choices: []string{"off", "minor", "serious", "critical"},
		})
	}

	form.More = typedPart(inForce.Rules.Text())
	if saved := inForce.Saved; saved != nil && strings.Contains(saved.Text, fieldsHeading) {
		form.More = saved.Text[:strings.LastIndex(saved.Text, fieldsHeading)]
	}
	return form
}

// keyUnits gives the unit that a threshold's key ends in.
var keyUnits = map[string]string{"m": "m", "s": "s", "mps": "m/s", "mps2": "m/s²", "deg": "°", "hz": "Hz", "percent": "%"}

func thresholdLabel(key string) string {
	if i := strings.LastIndex(key, "_"); i >= 0 && keyUnits[key[i+1:]] != "" {
		return kindName(key[:i]) + " (" + keyUnits[key[i+1:]] + ")"
	}
	return kindName(key)
}

// typedPart returns the lines of Rules.Text that have no field.
func typedPart(text string) string {
	var typed strings.Builder
	isTyped := false
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, " ") {
			key, _, _ := strings.Cut(line, ":")
			isTyped = slices.Contains(typedKeys, key)
		}
		if isTyped {
			typed.WriteString(line)
		}
	}
	return typed.String()
}

// fill takes what was typed. A field that the request lacks keeps its value.
func (f *rulesForm) fill(typed url.Values) {
	take := func(name string, value *string) {
		if typed.Has(name) {
			*value = strings.TrimSpace(typed.Get(name))
		}
	}
	take("name", &f.Name)
	for _, fields := range [][]ruleField{f.Scoring, f.Severities, f.Thresholds} {
		for i := range fields {
			take(fields[i].Key, &fields[i].Value)
		}
	}
	if typed.Has("more") {
		f.More = strings.ReplaceAll(typed.Get("more"), "\r\n", "\n")
	}
}

// mistakeLine matches the start of an error from perf.ParseRules.
var mistakeLine = regexp.MustCompile(`^line (\d+): `)

// check returns the form as a rules file, with its rules. Those are nil if there is a mistake, which it notes.
func (f *rulesForm) check() (string, *perf.Rules) {
	typed := strings.TrimRight(f.More, " \n")
	if typed != "" {
		typed += "\n"
	}
	lines := []string{strings.TrimSuffix(fieldsHeading, "\n"), "name: " + strconv.Quote(cmp.Or(f.Name, "rules"))}
	fieldOnLine := []string{"more", "name"}
	add := func(indent string, fields []ruleField) {
		for _, field := range fields {
			if field.Value != field.Default {
				lines = append(lines, indent+field.Key+": "+field.written())
				fieldOnLine = append(fieldOnLine, field.Key)
			}
		}
	}
	add("", slices.Concat(f.Scoring, f.Thresholds))
	if slices.ContainsFunc(f.Severities, func(field ruleField) bool { return field.Value != field.Default }) {
		lines, fieldOnLine = append(lines, "severity:"), append(fieldOnLine, "more")
		add("  ", f.Severities)
	}

	text := typed + strings.Join(lines, "\n") + "\n"
	rules, err := perf.ParseRules([]byte(text))
	if err == nil {
		return text, rules
	}
	field, mistake := "more", err.Error()
	if match := mistakeLine.FindStringSubmatch(mistake); match != nil {
		line, _ := strconv.Atoi(match[1])
		if i := line - 1 - strings.Count(typed, "\n"); i >= 0 && i < len(fieldOnLine) {
			field, mistake = fieldOnLine[i], strings.TrimPrefix(mistake, match[0])
		}
	}
	f.Mistakes[field] = sentence(mistake)
	return text, nil
}

// written returns a field's value as YAML. Whatever was typed stays one value.
func (field ruleField) written() string {
	if _, err := strconv.ParseFloat(field.Value, 64); err == nil || slices.Contains(field.Choices, field.Value) {
		return field.Value
	}
	return strconv.Quote(field.Value)
}

// HasMistakeIn reports whether any of some fields has a mistake, so that their fold is open.
func (f *rulesForm) HasMistakeIn(fields []ruleField) bool {
	return slices.ContainsFunc(fields, func(field ruleField) bool { return f.Mistakes[field.Key] != "" })
}

// shownField is a field with its mistake, for a template.
type shownField struct {
	ruleField
	Mistake string
}

// Shown returns a field with its mistake.
func (f *rulesForm) Shown(field ruleField) shownField {
	return shownField{field, f.Mistakes[field.Key]}
}
