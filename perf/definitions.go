package perf

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/expression"
)

// definitions are what a user adds in a rules file, as they are stored. Each list is in the
// file's order. Rules that define nothing have none of these keys, and so keep their id.
type definitions struct {
	Channels []channelRule `json:"channels,omitempty"`
	Measures []measureRule `json:"measures,omitempty"`
	// Faults have their severities among the rule set's, as the built-in ones do.
	Faults   []faultRule   `json:"faults,omitempty"`
	Regions  []regionRule  `json:"regions,omitempty"`
	Baseline *baselineRule `json:"steering_baseline,omitempty"`
}

// named is the start of each definition.
type named struct {
	Name string `json:"name"`
	line int    // in the file; 0 in rules that were stored
}

func (n named) heading() named { return n }

type channelRule struct {
	named
	Expr      string  `json:"expr"`
	Unit      string  `json:"unit,omitempty"`
	Tolerance float64 `json:"tolerance,omitempty"`
}

// measureRule has either Of or When.
type measureRule struct {
	named
	Of    string `json:"of,omitempty"`
	When  string `json:"when,omitempty"`
	Stat  string `json:"stat"`
	Unit  string `json:"unit,omitempty"`
	Label string `json:"label,omitempty"`
}

type faultRule struct {
	named
	When string  `json:"when"`
	For  float64 `json:"for_s,omitempty"`
	Say  string  `json:"say,omitempty"`
}

// regionRule has Polygon, Around or When, or else is a stretch of time.
type regionRule struct {
	named
	From    float64      `json:"from,omitempty"`
	To      float64      `json:"to,omitempty"`
	Polygon [][2]float64 `json:"polygon,omitempty"`
	Around  string       `json:"around,omitempty"`
	Before  float64      `json:"before,omitempty"`
	After   float64      `json:"after,omitempty"`
	When    string       `json:"when,omitempty"`
	For     float64      `json:"for_s,omitempty"`
}

// baselineRule has one of its fields.
type baselineRule struct {
	Meta   map[string]string `json:"meta,omitempty"`
	Region string            `json:"region,omitempty"`
	Alpha  float64           `json:"alpha_deg,omitempty"`
	line   int
}

// clone copies the lists. What they point to is never changed.
func (d definitions) clone() definitions {
	d.Channels = slices.Clone(d.Channels)
	d.Measures = slices.Clone(d.Measures)
	d.Faults = slices.Clone(d.Faults)
	d.Regions = slices.Clone(d.Regions)
	return d
}

// derived returns the expression of each derived channel, by name.
func (d *definitions) derived() map[string]string {
	derived := make(map[string]string, len(d.Channels))
	for _, channel := range d.Channels {
		derived[channel.Name] = channel.Expr
	}
	return derived
}

// use is an expression in a definition.
type use struct {
	named
	text        string
	isCondition bool // it must be one
}

func (u use) compile(derived map[string]string) (*expression.Expression, error) {
	if u.isCondition {
		return expression.CompileCondition(u.text, derived)
	}
	return expression.Compile(u.text, derived)
}

func (m measureRule) use() use { return use{m.named, cmp.Or(m.When, m.Of), m.When != ""} }
func (f faultRule) use() use   { return use{f.named, f.When, true} }
func (r regionRule) use() use  { return use{r.named, r.When, true} }

// measuredUses returns the expressions that Measure evaluates.
func (d *definitions) measuredUses() []use {
	var uses []use
	for _, measure := range d.Measures {
		uses = append(uses, measure.use())
	}
	for _, fault := range d.Faults {
		uses = append(uses, fault.use())
	}
	for _, region := range d.Regions {
		if region.When != "" {
			uses = append(uses, region.use())
		}
	}
	return uses
}

// checkExpressions compiles every expression, and has check look at each. The channels
// come first, so that a mistake in one is reported there, and not where it is used.
func (d *definitions) checkExpressions(check func(named, *expression.Expression) error) error {
	var uses []use
	for _, channel := range d.Channels {
		uses = append(uses, use{named: channel.named, text: channel.Expr})
	}
	derived := d.derived()
	for _, u := range append(uses, d.measuredUses()...) {
		compiled, err := u.compile(derived)
		if err == nil {
			err = check(u.named, compiled)
		}
		if err != nil {
			return errorAt(u.line, "%s: %v", u.Name, err)
		}
	}
	return nil
}

func (b *ruleBook) ruleSets() []ruleSet {
	return append(slices.Collect(maps.Values(b.Scenarios)), b.Base)
}

// extraChannels returns, in order of name, the channels that the definitions of any
// scenario read and the built-in measures do not.
func (b *ruleBook) extraChannels() []string {
	extra := map[string]bool{}
	for _, set := range b.ruleSets() {
		derived := set.derived()
		for _, u := range set.measuredUses() {
			compiled, err := u.compile(derived)
			if err != nil {
				continue // Measure gives the reason.
			}
			for _, name := range compiled.Channels() {
				extra[name] = true
			}
		}
	}
	for _, name := range measuredChannels {
		delete(extra, name)
	}
	return slices.Sorted(maps.Keys(extra))
}

// HasDefinitions reports whether the rules define any channel, measure, fault, region or
// baseline, in any scenario. The rules may be nil.
func (r *Rules) HasDefinitions() bool {
	return r != nil && slices.ContainsFunc(r.book.ruleSets(), func(s ruleSet) bool {
		return len(s.Channels)+len(s.Measures)+len(s.Faults)+len(s.Regions) > 0 || s.Baseline != nil
	})
}

// DerivedChannel is a channel that the rules work out from others.
type DerivedChannel struct {
	tacho.Channel
	// Expression may name the rules' other derived channels.
	Expression string
}

// Channels returns the channels that the rules derive in a scenario.
func (r *Rules) Channels(scenario string) []DerivedChannel {
	var channels []DerivedChannel
	for _, c := range r.forScenario(scenario).Channels {
		declared := tacho.Channel{Name: c.Name, Unit: c.Unit, Tolerance: c.Tolerance}
		channels = append(channels, DerivedChannel{Channel: declared, Expression: c.Expr})
	}
	return channels
}

// Measures returns the measures that the rules define in a scenario. A measure of a
// channel that only the drives declare has that channel's unit in a report, and none here.
func (r *Rules) Measures(scenario string) []Definition {
	set := r.forScenario(scenario)
	var measures []Definition
	for _, measure := range set.Measures {
		measures = append(measures, set.describe(measure, tacho.DefaultChannel))
	}
	return measures
}

// Faults returns the kinds of fault that the rules define in a scenario and do not turn off, in their order.
func (r *Rules) Faults(scenario string) []string {
	set := r.forScenario(scenario)
	var kinds []string
	for _, fault := range set.Faults {
		if set.severityOf(fault.Name) != severityOff {
			kinds = append(kinds, fault.Name)
		}
	}
	return kinds
}

// Regions returns the names of the regions that the rules define in a scenario, in their order.
func (r *Rules) Regions(scenario string) []string {
	set := r.forScenario(scenario)
	return set.regionNames()
}

func (d *definitions) regionNames() []string {
	var names []string
	for _, region := range d.Regions {
		names = append(names, region.Name)
	}
	return names
}

// describe fills in the unit and the label of a measure that gives none.
func (d *definitions) describe(m measureRule, declaration func(name string) tacho.Channel) Definition {
	return Definition{
		Name:  m.Name,
		Unit:  cmp.Or(m.Unit, d.unitOf(m, declaration)),
		Label: cmp.Or(m.Label, m.Name),
		Count: m.Stat == statCount,
	}
}

// unitOf returns the unit that a measure's values are in, or "" if only its author can say.
func (d *definitions) unitOf(m measureRule, declaration func(name string) tacho.Channel) string {
	if m.Stat == statTime {
		return "s"
	}
	if i := slices.IndexFunc(d.Channels, func(c channelRule) bool { return c.Name == m.Of }); i >= 0 {
		return d.Channels[i].Unit
	}
	return declaration(m.Of).Unit
}

// checkUnits refuses a unit that the values are not in, since a unit only labels them.
func (d *definitions) checkUnits(declaration func(name string) tacho.Channel) error {
	check := func(n named, given, actual string) error {
		if given == "" || actual == "" || given == actual {
			return nil
		}
		return n.errorf("its values are in %s, and unit only labels them: for %s, convert them in the expression, "+
			`as in "speed * 3.6"`, actual, given)
	}
	for _, channel := range d.Channels {
		if err := check(channel.named, channel.Unit, d.unitOf(measureRule{Of: channel.Expr}, declaration)); err != nil {
			return err
		}
	}
	for _, measure := range d.Measures {
		if err := check(measure.named, measure.Unit, d.unitOf(measure, declaration)); err != nil {
			return err
		}
	}
	return nil
}

// SteeringBaseline returns the metadata that marks a driver's baseline drives in a scenario,
// with each value as text. It is nil unless the rules take their baseline from other drives.
func (r *Rules) SteeringBaseline(scenario string) map[string]string {
	if baseline := r.forScenario(scenario).Baseline; baseline != nil {
		return maps.Clone(baseline.Meta)
	}
	return nil
}
