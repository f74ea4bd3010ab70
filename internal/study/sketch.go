package study

import (
	"context"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/expression"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// sketchSteps is how many tolerances span a channel's values where it declares none.
const sketchSteps = 20_000

// Sketch returns curves to draw: a session's derived channels, and then some expressions,
// each under its own text as its name. driven is the session with its events.
func (s *Study) Sketch(ctx context.Context, a *archive.Archive, driven *session.Result, texts []string) ([]curves.Curve, error) {
	channels, err := s.Channels(a, driven.Session)
	if err != nil {
		return nil, err
	}
	var names Names
	names.Add(driven)
	derived := expressionsOf(channels)
	var derivedNames []string
	for _, channel := range channels {
		derivedNames = append(derivedNames, channel.Name)
	}
	for _, text := range texts {
		compiled, err := expression.Compile(text, derived)
		if err == nil {
			err = compiled.CheckNames(names.channelNames(), names.stateNames(), derivedNames)
		}
		if err != nil {
			return nil, mistakef("expr: %w", err)
		}
		isDrawn := slices.ContainsFunc(channels, func(c perf.DerivedChannel) bool { return c.Name == text })
		if !isDrawn && !slices.Contains(compiled.Channels(), text) {
			channels = append(channels, perf.DerivedChannel{Channel: tacho.Channel{Name: text}, Expression: text})
		}
	}

	values, err := Derive(ctx, a, driven, channels, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	var fitted []curves.Curve
	for _, channel := range values {
		if channel.Tolerance == 0 {
			channel.Tolerance = channel.unseenError()
		}
		fitted = append(fitted, channel.Curve())
	}
	return fitted, nil
}

// unseenError returns a tolerance that is too small to show in a drawing. It is 0 for a
// channel of whole numbers, such as a condition, which has few points in any case.
func (d Derived) unseenError() float64 {
	lowest, highest := math.Inf(1), math.Inf(-1)
	isWhole := true
	for _, run := range d.Runs {
		for _, value := range run.Values {
			lowest, highest = min(lowest, value), max(highest, value)
			isWhole = isWhole && value == math.Trunc(value)
		}
	}
	if isWhole {
		return 0
	}
	return highest/sketchSteps - lowest/sketchSteps
}
