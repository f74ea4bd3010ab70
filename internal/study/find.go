package study

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/expression"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Search asks where a condition holds.
type Search struct {
	// When is the condition. It may name the derived channels of Study.
	When  string
	Study *Study
	// For is the least time from a moment's first sample to its last.
	For tacho.Micros
	// After leaves out the moments of the first session that start at or before it, if it is set.
	After *tacho.Micros
	// Limit is the most moments to return.
	Limit int
}

// Moment is some samples in a row at which the condition holds.
type Moment struct {
	Session *session.Info
	expression.Span
}

// Found is the answer to a search.
type Found struct {
	// Moments are in the order of the sessions, and then of time.
	Moments []Moment
	// More says that the limit was reached, and that there are more.
	More bool
	// Searched counts the sessions that were looked at, and Lacking those of them that
	// have no channel or state of some name in the condition.
	Searched, Lacking int
	// Warnings tell of the sessions in which nobody can say whether the condition holds.
	Warnings []string
}

// searched is the outcome in one session.
type searched struct {
	session *session.Result
	// condition differs between sessions only if their rules derive channels.
	condition *expression.Expression
	derived   []string
	lacking   bool
	spans     []expression.Span
}

// maxUnreadableWarnings is how many sessions that cannot be read get a warning each.
const maxUnreadableWarnings = 10

// Find searches some sessions, in order. It gives what a scan of all their samples would,
// and reads only those that the curves cannot rule out.
func Find(ctx context.Context, a *archive.Archive, ids []string, search Search) (Found, error) {
	// Whether a name is a number or a condition may depend on the session, so only
	// a mistake that no derived channel could mend is found here.
	if err := expression.CheckSyntax(search.When); err != nil {
		return Found{}, mistakef("when: %w", err)
	}
	var tally searchTally
	work := func(ctx context.Context, id string) (searched, error) { return search.in(ctx, a, id) }
	for outcome, err := range InOrder(ctx, ids, work) {
		if err != nil {
			return Found{}, err
		}
		if outcome.Err != nil {
			tally.addFailure(outcome.ID, outcome.Err)
			continue
		}
		if after := search.After; after != nil && outcome.ID == ids[0] {
			isEarlier := func(s expression.Span) bool { return s.From <= *after }
			outcome.Result.spans = slices.DeleteFunc(outcome.Result.spans, isEarlier)
		}
		if tally.add(outcome.Result, search.Limit); tally.More {
			break
		}
	}
	return tally.finish(search)
}

// in searches one session.
func (search Search) in(ctx context.Context, a *archive.Archive, id string) (searched, error) {
	s, err := a.Load(ctx, id, session.Parts{})
	if err != nil {
		return searched{}, err
	}
	result := searched{session: s}
	if err := search.compile(a, &result); err != nil {
		return searched{}, err
	}
	channels, states := result.condition.Channels(), result.condition.States()
	result.lacking = !hasAll(s.Session, channels, states)
	if result.lacking {
		return result, nil
	}

	parts := session.Parts{Curves: len(channels) > 0, Channels: channels, Events: len(states) > 0, Uncut: true}
	s, err = a.Load(ctx, id, parts)
	if err != nil {
		return searched{}, err
	}
	result.session = s
	kept := keptOf(s.Session)
	possible, err := result.condition.MayHold(ctx, s.Trainee.Curves, s.Trainee.Events, kept)
	if err != nil || len(possible) == 0 {
		return result, err
	}
	drive, err := a.Collect(ctx, s, possible, result.condition)
	if err != nil {
		return searched{}, err
	}
	values, err := result.condition.Evaluate(ctx, drive, kept)
	if err != nil {
		return searched{}, err
	}
	for _, stretch := range expression.Stretches(values) {
		if stretch.To-stretch.From >= search.For {
			result.spans = append(result.spans, stretch.Span)
		}
	}
	return result, nil
}

// compile gives a session its condition. It reads the session's rules only if the condition
// makes no sense by the names that were recorded.
func (search Search) compile(a *archive.Archive, s *searched) error {
	info := s.session.Session
	var err error
	s.condition, err = expression.CompileCondition(search.When, nil)
	if err == nil && hasAll(info, s.condition.Channels(), s.condition.States()) {
		return nil
	}
	channels, err := search.Study.Channels(a, info)
	if err != nil {
		return err
	}
	derived := expressionsOf(channels)
	s.derived = slices.Collect(maps.Keys(derived))
	if s.condition, err = expression.CompileCondition(search.When, derived); err != nil {
		return mistakef("when: %w", err)
	}
	return nil
}

func hasAll(info *session.Info, channels, states []string) bool {
	lacksChannel := func(name string) bool { return !hasChannel(info, name) }
	lacksState := func(name string) bool { return !slices.Contains(info.States, name) }
	return !slices.ContainsFunc(channels, lacksChannel) && !slices.ContainsFunc(states, lacksState)
}

// searchTally gathers the sessions' outcomes.
type searchTally struct {
	Found
	names      Names
	derived    nameSet
	unreadable int
	// mistake is that of the first session in which the condition does not compile.
	mistake error
	// lacked is the condition in the last session that lacked one of its names.
	lacked *expression.Expression
	// tried is the condition in the last session that did not.
	tried *expression.Expression
}

func (t *searchTally) addFailure(id string, err error) {
	switch {
	case errors.Is(err, session.ErrNotFound), errors.Is(err, session.ErrPurged):
	case errors.Is(err, ErrMistake):
		t.Searched++
		t.Lacking++
		if t.mistake == nil {
			t.mistake = err
		}
	default:
		t.unreadable++
		if t.unreadable <= maxUnreadableWarnings {
			t.Warnings = append(t.Warnings, fmt.Sprintf("the session %s cannot be searched: %v", id, err))
		}
	}
}

func (t *searchTally) add(s searched, limit int) {
	t.Searched++
	t.names.Add(s.session)
	for _, name := range s.derived {
		t.derived.add(name)
	}
	if s.lacking {
		t.Lacking++
		t.lacked = s.condition
	} else {
		t.tried = s.condition
	}
	for _, span := range s.spans {
		if t.More = len(t.Moments) == limit; t.More {
			return
		}
		t.Moments = append(t.Moments, Moment{Session: s.session.Session, Span: span})
	}
}

// finish refuses a condition that makes sense in none of the sessions.
func (t *searchTally) finish(search Search) (Found, error) {
	if t.Searched == 0 && search.Study == nil {
		if _, err := expression.CompileCondition(search.When, nil); err != nil {
			return Found{}, mistakef("when: %w", err)
		}
	}
	if t.Lacking == t.Searched && t.lacked == nil && t.mistake != nil {
		return Found{}, t.mistake
	}
	if t.Lacking == t.Searched && t.lacked != nil {
		if err := t.lacked.CheckNames(t.names.channelNames(), t.names.stateNames(), t.derived.sorted()); err != nil {
			return Found{}, mistakef("when: %w", err)
		}
	}

	if t.tried != nil && !t.More && search.After == nil {
		t.Warnings = append(t.Warnings, t.tried.Doubts(t.names.stateValues())...)
	}
	if more := t.unreadable - maxUnreadableWarnings; more > 0 {
		t.Warnings = append(t.Warnings, hint.Count(more, "more session", "more sessions")+" cannot be searched")
	}
	if t.Lacking > 0 {
		lacking := hint.Count(t.Lacking, "drive lacks", "drives lack")
		t.Warnings = append(t.Warnings, fmt.Sprintf("%s a channel or a state that the condition names, of %d searched",
			lacking, t.Searched))
	}
	return t.Found, nil
}
