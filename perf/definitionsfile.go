package perf

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/expression"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// This file reads the channels, measures, faults and regions that a rules file defines.

const (
	// maxDefinitions bounds each of the four kinds, in one scenario.
	maxDefinitions = 100
	maxCorners     = 1000
	// wholeDrive is the region that a table has beside those of the rules.
	wholeDrive = "all"
)

// columnNames are what tables and lists of sessions call their columns that are no measure.
var columnNames = []string{
	"id", "name", "driver", "scenario", "rig", "started_at", "date", "day", "status", "tags", "revision", "rules_id",
	"verdict", "faults", "samples", "duration_s", "metadata", "warnings", "region", "visit", "start_s", "end_s",
	"unavailable", "replay", "why_no_score", "score_as_driven", "min_headway_road_user", "min_headway_t",
	"min_ttc_road_user", "min_ttc_t", "person", "class",
}

// define adds what a section defines. It replaces any inherited definition of the same name.
func (s *ruleSet) define(section rulesSection) error {
	if err := defineEach(&s.Channels, section.Channels, readChannel); err != nil {
		return err
	}
	if err := defineEach(&s.Measures, section.Measures, readMeasure); err != nil {
		return err
	}
	if err := defineEach(&s.Faults, section.Faults, s.readFault); err != nil {
		return err
	}
	if err := defineEach(&s.Regions, section.Regions, readRegion); err != nil {
		return err
	}
	if section.SteeringEntropy == nil {
		return nil
	}
	var err error
	s.Baseline, err = readBaseline(section.SteeringEntropy)
	return err
}

func defineEach[Rule interface{ heading() named }](
	rules *[]Rule, given map[scalar]ast.Node, read func(named, ast.Node) (Rule, error),
) error {
	for _, name := range keysInOrder(given) {
		if err := tacho.CheckName(name.text); err != nil {
			return errorAt(name.line, "the name %v", err)
		}
		rule, err := read(named{Name: name.text, line: name.line}, given[name])
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(*rules, func(r Rule) bool { return r.heading().Name == name.text }); i >= 0 {
			(*rules)[i] = rule
			continue
		}
		if len(*rules) == maxDefinitions {
			return errorAt(name.line, "%s is over the limit of %d definitions of one kind", name.text, maxDefinitions)
		}
		*rules = append(*rules, rule)
	}
	return nil
}

// decodeDefinition is decodeStrictly with a check of each number's range, and of each text.
func decodeDefinition(node ast.Node, target any) (entries, error) {
	given, err := decodeStrictly(node, target)
	if err != nil {
		return nil, err
	}
	for field, value := range reflect.ValueOf(target).Elem().Fields() {
		text, isText := value.Interface().(scalar)
		if !isText || field.Tag.Get("expression") != "" {
			continue
		}
		if err := tacho.CheckText(text.text); err != nil {
			return nil, errorAt(text.line, "%s %v", keyOfField(field), err)
		}
	}
	return given, checkRanges(target, given)
}

func (n named) errorf(format string, args ...any) error {
	return errorAt(n.line, "%s: %s", n.Name, fmt.Sprintf(format, args...))
}

// at returns the name with the line of one of its values, where a mistake in that is reported.
func (n named) at(value scalar) named { return named{Name: n.Name, line: max(n.line, value.line)} }

func readChannel(name named, node ast.Node) (channelRule, error) {
	var written struct {
		Expr      scalar  `yaml:"expr" expression:"true"`
		Unit      scalar  `yaml:"unit"`
		Tolerance float64 `yaml:"tolerance"`
	}
	given, err := decodeDefinition(node, &written)
	switch {
	case err != nil:
		return channelRule{}, err
	case slices.Contains(expression.StandardNames(), name.Name):
		return channelRule{}, name.errorf("that is a standard channel or state, so give the derived one another name")
	case given.find("expr") == nil:
		return channelRule{}, name.errorf(`a channel needs expr, as in {expr: "speed - speed_limit"}`)
	}
	return channelRule{
		named:     name.at(written.Expr),
		Expr:      written.Expr.text,
		Unit:      written.Unit.text,
		Tolerance: written.Tolerance,
	}, nil
}

func readMeasure(name named, node ast.Node) (measureRule, error) {
	var written struct {
		Of    scalar `yaml:"of" expression:"true"`
		When  scalar `yaml:"when" expression:"true"`
		Stat  scalar `yaml:"stat"`
		Unit  scalar `yaml:"unit"`
		Label scalar `yaml:"label"`
	}
	if _, err := decodeDefinition(node, &written); err != nil {
		return measureRule{}, err
	}
	_, isBuiltIn := builtInMeasureNamed(name.Name)
	if isBuiltIn || slices.Contains(columnNames, name.Name) || strings.HasPrefix(name.Name, "meta_") {
		return measureRule{}, name.errorf("the tables have a column of that name already, so give the measure another")
	}
	if written.Of.text != "" && written.When.text != "" {
		const advice = "To take it only where a condition holds, define a region with that when"
		return measureRule{}, name.errorf("a measure needs either of or when. %s", advice)
	}
	if written.Of.text == "" && written.When.text == "" {
		return measureRule{}, name.errorf(`a measure needs either of or when, as in {of: rpm, stat: max}`)
	}

	key, stats := "of", slices.Sorted(maps.Keys(statistics))
	if written.When.text != "" {
		key, stats = "when", []string{statCount, statTime}
	}
	if stat := written.Stat; !slices.Contains(stats, stat.text) {
		problem := fmt.Sprintf("with %s, stat must be one of %s", key, strings.Join(stats, ", "))
		if stat.text != "" {
			problem += hint.Nearest(stat.text, stats)
		}
		return measureRule{}, name.at(stat).errorf("%s", problem)
	}
	return measureRule{
		named: name.at(written.Of).at(written.When),
		Of:    written.Of.text,
		When:  written.When.text,
		Stat:  written.Stat.text,
		Unit:  written.Unit.text,
		Label: written.Label.text,
	}, nil
}

// readFault also sets the fault's severity.
func (s *ruleSet) readFault(name named, node ast.Node) (faultRule, error) {
	var written struct {
		When     scalar   `yaml:"when" expression:"true"`
		For      float64  `yaml:"for_s"`
		Severity ast.Node `yaml:"severity"`
		Say      scalar   `yaml:"say"`
	}
	given, err := decodeDefinition(node, &written)
	if err != nil {
		return faultRule{}, err
	}
	_, isMeasure := builtInMeasureNamed(name.Name)
	isOwn := slices.ContainsFunc(s.Faults, func(f faultRule) bool { return f.Name == name.Name })
	if isMeasure || name.Name == markFinish || (s.severityOf(name.Name) != "" && !isOwn) {
		return faultRule{}, name.errorf("that name has a meaning already, so give the fault another")
	}
	if given.find("when") == nil || written.Severity == nil {
		return faultRule{}, name.errorf(`a fault needs when and severity, as in {when: "rpm > 6000", severity: minor}`)
	}
	s.Severity[name.Name], err = parseSeverity(scalar{text: name.Name}, written.Severity)
	return faultRule{named: name.at(written.When), When: written.When.text, For: written.For, Say: written.Say.text}, err
}

// regionKeys has the keys that each kind of region may have.
var regionKeys = [][]string{{"from", "to"}, {"polygon"}, {"around", "before", "after"}, {"when", "for_s"}}

func readRegion(name named, node ast.Node) (regionRule, error) {
	written := struct {
		From    float64  `yaml:"from" max:"604800"`
		To      float64  `yaml:"to" max:"604800"`
		Polygon ast.Node `yaml:"polygon"`
		Around  scalar   `yaml:"around"`
		Before  float64  `yaml:"before"`
		After   float64  `yaml:"after"`
		When    scalar   `yaml:"when" expression:"true"`
		For     float64  `yaml:"for_s"`
	}{To: tacho.MaxDuration.Seconds(), Before: expression.DefaultBefore, After: expression.DefaultAfter}
	given, err := decodeDefinition(node, &written)
	if err != nil {
		return regionRule{}, err
	}
	if name.Name == wholeDrive {
		return regionRule{}, name.errorf("that is always the whole drive, so give the region another name")
	}

	region := regionRule{named: name.at(written.Around).at(written.When)}
	switch isOneKind := slices.ContainsFunc(regionKeys, given.areAmong); {
	case isOneKind && written.Polygon != nil:
		region.Polygon, err = readPolygon(name, written.Polygon)
	case isOneKind && written.Around.text != "":
		region.Around, region.Before, region.After = written.Around.text, written.Before, written.After
	case isOneKind && written.When.text != "":
		region.When, region.For = written.When.text, written.For
	case !isOneKind || given.lineOfAny("from", "to") == 0:
		err = name.errorf("a region has from and to, or polygon, or around with before and after, or when with for_s")
	case written.From >= written.To:
		err = name.errorf("from must be less than to")
	default:
		region.From, region.To = written.From, written.To
	}
	return region, err
}

// areAmong reports whether each of the entries has one of the keys.
func (e entries) areAmong(keys []string) bool {
	return !slices.ContainsFunc(e, func(entry *ast.MappingValueNode) bool { return !slices.Contains(keys, keyOf(entry)) })
}

func readPolygon(name named, node ast.Node) ([][2]float64, error) {
	list, isList := node.(*ast.SequenceNode)
	if !isList || len(list.Values) < 3 || len(list.Values) > maxCorners {
		return nil, name.errorf("polygon must be a list of 3 to %d corners, such as [[0, 0], [200, 0], [200, 30]]", maxCorners)
	}
	var corners [][2]float64
	for _, item := range list.Values {
		corner, ok := readCorner(item)
		if !ok {
			return nil, errorAt(lineOf(item), "%s: a corner must be two numbers, x and y in metres, such as [200, 30]", name.Name)
		}
		corners = append(corners, corner)
	}
	area := newPolygon(corners)
	if area.isFlat() {
		return nil, name.errorf("the corners of the polygon are all on one line")
	}
	if first, second, found := area.crossingEdges(); found {
		return nil, name.errorf("the edges from corners %d and %d cross: list the corners in order around the area", first+1, second+1)
	}
	return corners, nil
}

func readCorner(node ast.Node) (corner [2]float64, ok bool) {
	pair, isList := node.(*ast.SequenceNode)
	if !isList || len(pair.Values) != len(corner) {
		return corner, false
	}
	for i, item := range pair.Values {
		var err error
		if corner[i], err = strconv.ParseFloat(item.GetToken().Value, 64); err != nil || !isFinite(corner[i]) {
			return corner, false
		}
	}
	return corner, true
}

func readBaseline(node ast.Node) (*baselineRule, error) {
	const needs = "steering_entropy needs one baseline: " +
		"{baseline: {meta: {KEY: VALUE}}}, {baseline: {region: NAME}} or {baseline: {alpha_deg: 1.8}}"
	var entropy struct {
		Baseline ast.Node `yaml:"baseline"`
	}
	if _, err := decodeStrictly(node, &entropy); err != nil {
		return nil, err
	}
	if entropy.Baseline == nil {
		return nil, errorAt(lineOf(node), needs)
	}
	var written struct {
		Meta   map[scalar]scalar `yaml:"meta"`
		Region scalar            `yaml:"region"`
		Alpha  float64           `yaml:"alpha_deg" min:"0.001" max:"1000"`
	}
	given, err := decodeDefinition(entropy.Baseline, &written)
	if err != nil {
		return nil, err
	}
	baseline := &baselineRule{Region: written.Region.text, Alpha: written.Alpha, line: lineOf(entropy.Baseline)}
	if len(given) != 1 || (len(written.Meta) == 0 && baseline.Region == "" && baseline.Alpha == 0) {
		return nil, errorAt(baseline.line, needs)
	}
	if len(written.Meta) > 0 {
		baseline.Meta = map[string]string{}
	}
	for key, value := range written.Meta {
		baseline.Meta[key.text] = value.text
	}
	return baseline, nil
}

// checkDefinitions checks what depends on more than one definition.
func (s *ruleSet) checkDefinitions() error {
	for _, measure := range s.Measures {
		// Measures and faults share the keys of Report.Unavailable.
		if s.severityOf(measure.Name) != "" {
			return measure.errorf("that is a kind of fault, so give the measure another name")
		}
	}
	regions := s.regionNames()
	if b := s.Baseline; b != nil && b.Region != "" && !slices.Contains(regions, b.Region) {
		return errorAt(b.line, "there is no region %q for the baseline%s", b.Region, hint.Nearest(b.Region, regions))
	}
	if err := s.checkExpressions(func(named, *expression.Expression) error { return nil }); err != nil {
		return err
	}
	return s.checkUnits(tacho.DefaultChannel)
}

// checkChannelCount checks that Samples can keep all that the definitions read.
func (b *ruleBook) checkChannelCount() error {
	if count := len(b.extraChannels()); count > maxExtraChannels {
		return errorAt(1, "the measures, faults and regions read %d channels beside those of the built-in measures, "+
			"and the limit is %d", count, maxExtraChannels)
	}
	return nil
}
