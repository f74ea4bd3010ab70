package study

import (
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// maxValues bounds those that are gathered of one state, or of one key of the metadata. Beyond it, none is doubted.
const maxValues = 1000

// Names gathers what some drives call things, so that a mistyped name can be told from
// one that only some of the drives have. The zero value is empty.
type Names struct {
	scenarios, marks nameSet
	// units has that of each channel, or "" where the drives differ.
	units map[string]string
	// states has the values of each state, as far as the sessions had their events.
	states map[string]nameSet
	// metadata has the values of each key.
	metadata map[string]nameSet
}

type nameSet map[string]bool

func (s *nameSet) add(name string) {
	if *s == nil {
		*s = nameSet{}
	}
	(*s)[name] = true
}

func (s nameSet) sorted() []string { return slices.Sorted(maps.Keys(s)) }

// Add takes a session with its events.
func (n *Names) Add(s *session.Result) {
	if n.units == nil {
		n.units = map[string]string{}
		n.states = map[string]nameSet{}
		n.metadata = map[string]nameSet{}
	}
	n.scenarios.add(s.Session.Scenario)
	for key, scalar := range session.Scalars(s.Session.Metadata) {
		if values := n.metadata[key]; len(values) <= maxValues {
			values.add(scalar.Text)
			n.metadata[key] = values
		}
	}
	for _, channel := range s.Session.Channels {
		if unit, known := n.units[channel.Name]; known && unit != channel.Unit {
			channel.Unit = ""
		}
		n.units[channel.Name] = channel.Unit
	}
	for _, state := range s.Session.States {
		if n.states[state] == nil {
			n.states[state] = nameSet{}
		}
	}
	for _, event := range s.Trainee.Events {
		if values := n.states[event.Channel]; values != nil && len(values) <= maxValues && event.Value != "" {
			values[event.Value] = true
		}
	}
	for _, mark := range s.Trainee.Marks {
		n.marks.add(mark.Kind)
	}
}

func (n *Names) channelNames() []string { return slices.Sorted(maps.Keys(n.units)) }
func (n *Names) stateNames() []string   { return slices.Sorted(maps.Keys(n.states)) }

func (n *Names) stateValues() map[string][]string { return listValues(n.states) }

// listValues gives none for a name that has had too many.
func listValues(sets map[string]nameSet) map[string][]string {
	values := map[string][]string{}
	for name, had := range sets {
		values[name] = nil
		if len(had) <= maxValues {
			values[name] = had.sorted()
		}
	}
	return values
}

// CheckRules is Rules.Check with these names.
func (n *Names) CheckRules(rules *perf.Rules) (doubts []string, err error) {
	return rules.Check(perf.Vocabulary{
		Scenarios: n.scenarios.sorted(),
		Channels:  n.units,
		States:    n.stateValues(),
		Marks:     n.marks.sorted(),
		Metadata:  listValues(n.metadata),
	})
}

// Check fails for a name in a study that none of the drives has. It warns of what may be a
// mistake, and may only be absent from these drives.
func (n *Names) Check(s *Study) (warnings []string, err error) {
	if s == nil {
		return nil, nil
	}
	doubts, err := n.CheckRules(s.rules)
	if err != nil {
		return nil, mistakef("study: %w", err)
	}
	for _, doubt := range doubts {
		warnings = append(warnings, "study: "+doubt)
	}
	return warnings, nil
}
