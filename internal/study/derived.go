package study

import (
	"context"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/expression"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// A derived channel is never stored. It is worked out from the samples when it is asked for,
// so that it follows the rules and the corrected events, and no edit has to change a curve.

// Channels returns the channels that a study, or else a session's own rules, derive for a
// session. A channel or a state that the session has recorded keeps its name.
func (s *Study) Channels(a *archive.Archive, info *session.Info) ([]perf.DerivedChannel, error) {
	rules, err := s.rulesFor(a, info.ID)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(rules.Channels(info.Scenario), func(c perf.DerivedChannel) bool {
		return hasName(info, c.Name)
	}), nil
}

func hasChannel(info *session.Info, name string) bool {
	return slices.ContainsFunc(info.Channels, func(c session.Channel) bool { return c.Name == name })
}

func hasName(info *session.Info, name string) bool {
	return hasChannel(info, name) || slices.Contains(info.States, name)
}

func expressionsOf(channels []perf.DerivedChannel) map[string]string {
	expressions := make(map[string]string, len(channels))
	for _, channel := range channels {
		expressions[channel.Name] = channel.Expression
	}
	return expressions
}

// Derived is a derived channel's exact value at each sample time of the channels that it reads.
type Derived struct {
	tacho.Channel
	Runs []expression.Run
}

// Derive works out those of some channels whose names are wanted, within a session's trim.
// It reads the samples once for them all. s is the session with its events.
func Derive(
	ctx context.Context, a *archive.Archive, s *session.Result, channels []perf.DerivedChannel, wanted func(string) bool,
) ([]Derived, error) {
	texts := expressionsOf(channels)
	var derived []Derived
	var expressions []*expression.Expression
	for _, channel := range channels {
		if !wanted(channel.Name) {
			continue
		}
		compiled, err := expression.Compile(channel.Expression, texts)
		if err != nil {
			return nil, mistake{err}
		}
		derived = append(derived, Derived{Channel: channel.Channel})
		expressions = append(expressions, compiled)
	}
	if len(derived) == 0 {
		return nil, nil
	}

	kept := keptOf(s.Session)
	drive, err := a.Collect(ctx, s, []expression.Span{kept}, expressions...)
	if err != nil {
		return nil, err
	}
	for i, compiled := range expressions {
		if derived[i].Runs, err = compiled.Evaluate(ctx, drive, kept); err != nil {
			return nil, err
		}
	}
	return derived, nil
}

// keptOf returns what any trim keeps of a session.
func keptOf(info *session.Info) expression.Span {
	if info.Trim == nil {
		return expression.AllTime
	}
	return expression.Span{From: tacho.FromSeconds(info.Trim.Start), To: tacho.FromSeconds(info.Trim.End)}
}

// Curve fits the channel to its tolerance.
func (d Derived) Curve() curves.Curve {
	fitter := curves.NewFitter(d.Channel, tacho.MaxDuration)
	for _, run := range d.Runs {
		fitter.Add(run.Times, run.Values)
		fitter.Break()
	}
	return fitter.Finish()
}
