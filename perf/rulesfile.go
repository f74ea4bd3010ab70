package perf

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// This file says what a rules file may hold, and definitionsfile.go what a user may
// define there. rulesyaml.go deals with its YAML.

// rulesFile is the top level of a rules file.
type rulesFile struct {
	Base rulesSection `yaml:",inline"`
	Name scalar       `yaml:"name"`
	// Each scenario is a rulesSection. It is decoded once the base is known, because
	// it inherits from the whole base, wherever in the file that is written.
	Scenarios map[scalar]ast.Node `yaml:"scenarios"`
}

// rulesSection is the rules that the top level, or one scenario, changes.
type rulesSection struct {
	// Thresholds starts as the inherited values, and decoding overwrites those given.
	Thresholds thresholds          `yaml:",inline"`
	Severity   map[scalar]ast.Node `yaml:"severity"`
	Marks      map[scalar]ast.Node `yaml:"marks"`
	Require    []scalar            `yaml:"require"`

	Channels        map[scalar]ast.Node `yaml:"channels"`
	Measures        map[scalar]ast.Node `yaml:"measures"`
	Faults          map[scalar]ast.Node `yaml:"faults"`
	Regions         map[scalar]ast.Node `yaml:"regions"`
	SteeringEntropy ast.Node            `yaml:"steering_entropy"`
}

const (
	keySeverity = "severity"
	keyMarks    = "marks"
	keyRequire  = "require"
)

// ParseRules reads a rules file, which is YAML. What it leaves out keeps its
// default. An error starts with the line of the mistake.
func ParseRules(text []byte) (*Rules, error) {
	rules, err := parseRules(text)
	if err != nil {
		return nil, withQuotingAdvice(err, text)
	}
	return rules, nil
}

func parseRules(text []byte) (*Rules, error) {
	document, err := parseYAML(text)
	if err != nil {
		return nil, err
	}
	book := ruleBook{Base: defaultRuleSet(), Scenarios: map[string]ruleSet{}}
	file := rulesFile{
		Base: rulesSection{Thresholds: book.Base.thresholds},
		Name: scalar{text: "rules"},
	}
	given, err := decodeStrictly(document, &file)
	if err != nil {
		return nil, err
	}
	if err := book.Base.apply(file.Base, given); err != nil {
		return nil, err
	}

	for _, name := range keysInOrder(file.Scenarios) {
		set := book.Base.clone()
		section := rulesSection{Thresholds: set.thresholds}
		given, err := decodeStrictly(file.Scenarios[name], &section)
		if err != nil {
			return nil, err
		}
		if err := set.apply(section, given); err != nil {
			return nil, err
		}
		book.Scenarios[name.text] = set
	}
	if err := book.checkChannelCount(); err != nil {
		return nil, err
	}
	return newRules(file.Name.text, book), nil
}

// apply changes the rules as a section says, and checks the result. The entries
// are those that the section was decoded from.
func (s *ruleSet) apply(section rulesSection, given entries) error {
	s.thresholds = section.Thresholds
	if err := checkRanges(s.thresholds, given); err != nil {
		return err
	}
	if err := s.define(section); err != nil {
		return err
	}
	// The order counts: severity can change a kind that marks has just added.
	for _, entry := range given {
		var err error
		switch keyOf(entry) {
		case keySeverity:
			err = s.setSeverities(section.Severity)
		case keyMarks:
			err = s.setMarks(section.Marks)
		case keyRequire:
			s.setRequire(section.Require)
		}
		if err != nil {
			return err
		}
	}
	if err := s.checkPairs(given); err != nil {
		return err
	}
	if err := s.checkDefinitions(); err != nil {
		return err
	}
	return s.checkRequire(given)
}

// defaultMax is the most that a number with no max tag may be.
const defaultMax = "100000"

// rangeOf returns the least and the most that a field of thresholds may be.
func rangeOf(field reflect.StructField) (least, most float64) {
	// The tags are this package's own, and are numbers.
	least, _ = strconv.ParseFloat(cmp.Or(field.Tag.Get("min"), "0"), 64)
	most, _ = strconv.ParseFloat(cmp.Or(field.Tag.Get("max"), defaultMax), 64)
	return least, most
}

// wrongValue returns the error for a value that does not suit its field.
func wrongValue(field reflect.StructField, value ast.Node) error {
	key := keyOfField(field)
	switch field.Type.Kind() {
	case reflect.Float64:
		least, most := rangeOf(field)
		return errorAt(lineOf(value), "%s must be a number from %s to %s", key, formatNumber(least), formatNumber(most))
	case reflect.Bool:
		return errorAt(lineOf(value), "%s must be true or false", key)
	case reflect.Slice:
		return errorAt(lineOf(value), "%s must be a list, such as [no_signal, speeding]", key)
	default:
		return errorAt(lineOf(value), expectedMapping)
	}
}

// checkRanges checks each number that the entries give against the tags of its field
// in the struct that they were decoded into.
func checkRanges(decoded any, given entries) error {
	for field, value := range reflect.Indirect(reflect.ValueOf(decoded)).Fields() {
		entry := given.find(keyOfField(field))
		if entry == nil || value.Kind() != reflect.Float64 {
			continue
		}
		least, most := rangeOf(field)
		inRange := least <= value.Float() && value.Float() <= most // false for NaN
		if !inRange {
			return wrongValue(field, entry.Value)
		}
	}
	return nil
}

// checkPairs checks the thresholds that must be below another.
func (s *ruleSet) checkPairs(given entries) error {
	pairs := []struct {
		lowKey, highKey string
		low, high       float64
	}{
		{"stopped_mps", "moving_mps", s.StoppedSpeed, s.MovingSpeed},
		{"steering_centre_deg", "steering_turned_deg", s.SteeringCentre, s.SteeringTurned},
		{"earliest_reaction_s", "latest_reaction_s", s.EarliestReaction, s.LatestReaction},
		{"turn_start_deg", "turn_deg", s.TurnStart, s.TurnAngle},
	}
	for _, pair := range pairs {
		if pair.low >= pair.high {
			line := given.lineOfAny(pair.lowKey, pair.highKey)
			return errorAt(line, "%s must be less than %s", pair.lowKey, pair.highKey)
		}
	}
	return nil
}

// setSeverities changes the severity of kinds of fault that the rules already have.
func (s *ruleSet) setSeverities(severities map[scalar]ast.Node) error {
	for _, kind := range keysInOrder(severities) {
		severity, err := parseSeverity(kind, severities[kind])
		if err != nil {
			return err
		}
		switch {
		case s.Severity[kind.text] != "":
			s.Severity[kind.text] = severity
		case s.Marks[kind.text] != "":
			s.Marks[kind.text] = severity
		default:
			nearest := hint.Nearest(kind.text, slices.Sorted(maps.Keys(s.Severity)))
			return errorAt(kind.line, "there is no fault %q (a new kind of mark goes under marks)%s", kind.text, nearest)
		}
	}
	return nil
}

// setMarks makes kinds of mark faults, or changes their severity.
func (s *ruleSet) setMarks(severities map[scalar]ast.Node) error {
	for _, kind := range keysInOrder(severities) {
		severity, err := parseSeverity(kind, severities[kind])
		if err != nil {
			return err
		}
		// Measures and faults share the keys of Report.Unavailable. But a file may be older
		// than an added measure.
		measure, isMeasure := builtInMeasureNamed(kind.text)
		if s.Severity[kind.text] != "" || (isMeasure && !measure.added) {
			return errorAt(kind.line, "%s is found in the samples, so no mark can have its name", kind.text)
		}
		if (tacho.Mark{Kind: kind.text}).IsAboutRecording() {
			return errorAt(kind.line, "%s speaks of the recording, so it cannot be a fault", kind.text)
		}
		s.Marks[kind.text] = severity
	}
	return nil
}

// parseSeverity reads the severity of a kind of fault, in either case of letters.
func parseSeverity(kind scalar, value ast.Node) (Severity, error) {
	if text, ok := value.(*ast.StringNode); ok {
		severity := Severity(strings.ToLower(text.Value))
		if slices.Contains([]Severity{Minor, Serious, Critical, severityOff}, severity) {
			return severity, nil
		}
	}
	return "", errorAt(lineOf(value), "the severity of %s must be minor, serious, critical or off", kind.text)
}

// setRequire replaces the inherited list.
func (s *ruleSet) setRequire(kinds []scalar) {
	s.Require = nil // an empty list has the same JSON, and so the same id, as none
	for _, kind := range kinds {
		s.Require = append(s.Require, kind.text)
	}
}

// checkRequire checks that each required kind of fault exists and is on.
func (s *ruleSet) checkRequire(given entries) error {
	line := given.lineOfAny(keyRequire, keySeverity, keyMarks)
	for _, kind := range s.Require {
		if s.isFinish(kind) {
			continue
		}
		switch s.severityOf(kind) {
		case severityOff:
			return errorAt(line, "%s is required but off", kind)
		case "":
			kinds := slices.Concat(slices.Sorted(maps.Keys(s.Severity)), slices.Sorted(maps.Keys(s.Marks)))
			kinds = append(kinds, markFinish)
			return errorAt(line, "there is no fault %q to require%s", kind, hint.Nearest(kind, kinds))
		}
	}
	return nil
}
