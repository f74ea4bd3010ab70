package perf

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/expression"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// Vocabulary is what some drives call things.
type Vocabulary struct {
	Scenarios []string
	// Channels has the unit of each, or "" where that is not known.
	Channels map[string]string
	// States has the values of each, or none where those are not known.
	States map[string][]string
	// Marks has their kinds.
	Marks []string
	// Metadata has the values of each key as text, or none where those are not known.
	Metadata map[string][]string
}

// Check looks for mistakes in rules that only some drives can show. It fails for a name
// that has no standard meaning and that the drives lack, with its line in the rules file.
// It returns a sentence for each thing that may be a mistake, or may only not have come up.
func (r *Rules) Check(known Vocabulary) (doubts []string, err error) {
	for _, scenario := range slices.Sorted(maps.Keys(r.book.Scenarios)) {
		if len(known.Scenarios) > 0 && !slices.Contains(known.Scenarios, scenario) {
			nearest := hint.Nearest(scenario, known.Scenarios)
			doubts = append(doubts, fmt.Sprintf("none of these drives is of the scenario %.80q%s", scenario, nearest))
		}
	}
	checkedBase := false
	for _, scenario := range known.Scenarios {
		set, isOwn := r.book.Scenarios[scenario]
		if !isOwn && checkedBase {
			continue
		}
		if !isOwn {
			set, checkedBase = r.book.Base, true
		}
		check := vocabularyCheck{ruleSet: set, known: known, doubts: doubts}
		if err := check.run(); err != nil {
			return nil, err
		}
		doubts = check.doubts
	}
	return doubts, nil
}

// vocabularyCheck is Check for one scenario's rules.
type vocabularyCheck struct {
	ruleSet
	known  Vocabulary
	doubts []string
}

func (c *vocabularyCheck) doubt(at named, sentences []string) {
	for _, sentence := range sentences {
		c.doubtOnce(at.errorf("%s", sentence))
	}
}

func (c *vocabularyCheck) doubtOnce(doubt error) {
	if !slices.Contains(c.doubts, doubt.Error()) {
		c.doubts = append(c.doubts, doubt.Error())
	}
}

func (c *vocabularyCheck) run() error {
	channels := slices.Sorted(maps.Keys(c.known.Channels))
	states := slices.Sorted(maps.Keys(c.known.States))
	for _, channel := range c.Channels {
		if slices.Contains(channels, channel.Name) || slices.Contains(states, channel.Name) {
			return channel.errorf("the drives have a channel or state of that name already")
		}
	}
	derived := slices.Sorted(maps.Keys(c.derived()))
	err := c.checkExpressions(func(at named, e *expression.Expression) error {
		c.doubt(at, e.Doubts(c.known.States))
		return e.CheckNames(channels, states, derived)
	})
	if err != nil {
		return err
	}
	declared := func(name string) tacho.Channel { return tacho.Channel{Unit: c.known.Channels[name]} }
	if err := c.checkUnits(declared); err != nil {
		return err
	}
	if err := c.checkAnchors(states); err != nil {
		return err
	}
	return c.checkBaseline()
}

func (c *vocabularyCheck) checkAnchors(states []string) error {
	standard := []string{markStart, markFinish, markHazard, markJunction, markLaneChange, tacho.Gear, tacho.TurnSignal}
	anchors := slices.Concat(standard, slices.Collect(maps.Keys(c.Marks)), states, c.known.Marks)
	slices.Sort(anchors)
	anchors = slices.Compact(anchors)
	for _, region := range c.Regions {
		name, text, hasText := strings.Cut(region.Around, ":")
		if region.Around != "" && !slices.Contains(anchors, name) {
			return region.errorf("the drives have no mark or state %.80q%s", name, hint.Nearest(name, anchors))
		}
		if hasText {
			c.doubt(region.named, expression.DoubtOf(name, text, c.known.States))
		}
	}
	return nil
}

func (c *vocabularyCheck) checkBaseline() error {
	if c.Baseline == nil {
		return nil
	}
	keys := slices.Sorted(maps.Keys(c.known.Metadata))
	for _, key := range slices.Sorted(maps.Keys(c.Baseline.Meta)) {
		// Drives with no metadata at all may still have baselines that were not chosen.
		if len(keys) > 0 && !slices.Contains(keys, key) {
			return errorAt(c.Baseline.line, "the drives' metadata has no key %.80q%s", key, hint.Nearest(key, keys))
		}
		wanted, had := c.Baseline.Meta[key], c.known.Metadata[key]
		if len(had) > 0 && !slices.ContainsFunc(had, func(value string) bool { return isSameValue(value, wanted) }) {
			const doubt = "%s is %.80q in none of these drives, so only one that was not chosen can be a baseline%s"
			c.doubtOnce(errorAt(c.Baseline.line, doubt, key, wanted, hint.Nearest(wanted, had)))
		}
	}
	return nil
}

// isSameValue takes 0.10 for the number 0.1, as a filter does.
func isSameValue(a, b string) bool {
	first, firstErr := strconv.ParseFloat(a, 64)
	second, secondErr := strconv.ParseFloat(b, 64)
	return a == b || (firstErr == nil && secondErr == nil && first == second)
}
