package study

import (
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/session"
)

// Names gathers what some drives call things, so that a mistyped name can be told from
// one that only some of the drives have. The zero value is empty.
type Names struct {
	scenarios, channels, states, marks nameSet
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
	n.scenarios.add(s.Session.Scenario)
	for _, channel := range s.Session.Channels {
		n.channels.add(channel.Name)
	}
	for _, state := range s.Session.States {
		n.states.add(state)
	}
	for _, mark := range s.Trainee.Marks {
		n.marks.add(mark.Kind)
	}
}

// Check reports the first name in a study that none of the drives has.
func (n *Names) Check(s *Study) error {
	if s == nil {
		return nil
	}
	channels, states, marks := n.channels.sorted(), n.states.sorted(), n.marks.sorted()
	for _, scenario := range n.scenarios.sorted() {
		if err := s.rules.CheckNames(scenario, channels, states, marks); err != nil {
			return mistakef("study: %w", err)
		}
	}
	return nil
}
