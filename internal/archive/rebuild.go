package archive

import (
	"context"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// Rebuild says how to build a session again.
type Rebuild struct {
	Author string
	// Tolerances replaces those of the channels that it names.
	Tolerances map[string]float64
	// Rules replaces the session's rules, unless it is nil.
	Rules *perf.Rules
	// DryRun only works out what the verdict would be.
	DryRun bool
}

// Rebuild makes a session's curves and performance again from its samples.
// New tolerances or rules go into its journal, with the earlier verdict.
func (a *Archive) Rebuild(ctx context.Context, id string, how Rebuild) (Change, error) {
	current, err := a.Load(ctx, id, session.Parts{})
	if err != nil {
		return Change{}, err
	}
	tolerances, err := changedTolerances(current.Session, how.Tolerances)
	if err != nil {
		return Change{}, err
	}
	edit := journal.Edit{Author: how.Author, Tolerances: tolerances, Rules: how.Rules}
	return a.applyEdit(ctx, id, edit, editOptions{dryRun: how.DryRun, afresh: true, adjust: dropUnchangedRules})
}

// changedTolerances returns those of wanted that differ from the session's.
func changedTolerances(info *session.Info, wanted map[string]float64) (map[string]float64, error) {
	var names []string
	for _, channel := range info.Channels {
		names = append(names, channel.Name)
	}
	changed := map[string]float64{}
	for name, tolerance := range wanted {
		i := slices.Index(names, name)
		// A standard channel may be named for many sessions at once, of which some lack it.
		if i < 0 && !tacho.IsStandard(name) {
			return nil, invalid("the session %s has no channel %.80q%s", info.ID, name, hint.Nearest(name, names))
		}
		if i >= 0 && info.Channels[i].Tolerance != tolerance {
			changed[name] = tolerance
		}
	}
	return changed, nil
}

// dropUnchangedRules keeps a rebuild out of the journal unless it changes something.
func dropUnchangedRules(now journal.State, edit *journal.Edit) (bool, error) {
	if edit.Rules != nil && edit.Rules.ID() == now.Rules.ID() {
		edit.Rules = nil
	}
	return edit.Rules != nil || len(edit.Tolerances) > 0, nil
}
