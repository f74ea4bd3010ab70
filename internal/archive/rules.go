package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/perf"
)

// New sessions are scored by whichever changed last: the rules that the server was started
// with, or those that were saved in the store. Saved rules name the ones that they replace,
// so an operator's new file wins, and a restart with the same file changes nothing.

// rereadRulesAfter is how long rules that another ingester saved may go unseen.
const rereadRulesAfter = time.Second

// ErrRulesChanged says that somebody else has saved rules since they were read.
var ErrRulesChanged = errors.New("the rules have been changed since this page was opened")

// RulesInForce are the rules that score new sessions, and where they are from.
type RulesInForce struct {
	Rules *perf.Rules
	// Saved is nil if they are those that the server was started with.
	Saved *store.SavedRules
	// Version counts the rules that have been saved.
	Version int
	// Problem says why the latest saved rules cannot be used, if they cannot.
	Problem error
}

// ruleKeeper follows the rules in the store.
type ruleKeeper struct {
	mu      sync.Mutex
	inForce RulesInForce
	readAt  time.Time
}

// Rules returns the rules that new sessions are scored by.
func (a *Archive) Rules() *perf.Rules { return a.RulesInForce().Rules }

// RulesInForce keeps to the rules that it read last while the store is out of reach.
func (a *Archive) RulesInForce() RulesInForce {
	k := &a.saved
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.readAt) > rereadRulesAfter {
		a.readNewRules()
	}
	return k.inForce
}

// readNewRules is for a caller who holds the keeper's lock.
func (a *Archive) readNewRules() {
	k := &a.saved
	if k.inForce.Rules == nil {
		k.inForce.Rules = a.rules
	}
	for {
		saved, err := a.store.ReadRules(k.inForce.Version + 1)
		if errors.Is(err, fs.ErrNotExist) {
			k.readAt = time.Now()
			return
		}
		if err != nil && !blob.IsLost(err) && !errors.Is(err, blob.ErrNewer) {
			return // The next call tries again.
		}
		var rules *perf.Rules
		if err == nil {
			rules, err = perf.ParseRules([]byte(saved.Text))
		}
		next := RulesInForce{Rules: a.rules, Version: k.inForce.Version + 1}
		switch {
		case err != nil:
			// Drives must still be saved. Each report says which rules scored it.
			next.Rules, next.Saved, next.Problem = k.inForce.Rules, k.inForce.Saved, err
			a.log.Error("cannot use the rules that were saved, so the ones before stay in force", "error", err)
		case saved.Replaces == a.rules.ID():
			next.Rules, next.Saved = rules, &saved
		}
		k.inForce = next
	}
}

// SaveRules makes a rules file score new sessions, on every ingester. seen is the Version
// that its author started from.
func (a *Archive) SaveRules(text, author string, seen int) error {
	if _, err := perf.ParseRules([]byte(text)); err != nil {
		return invalid("%v", err)
	}
	k := &a.saved
	k.mu.Lock()
	defer k.mu.Unlock()
	a.readNewRules()
	if k.inForce.Version != seen {
		return ErrRulesChanged
	}
	saved := store.SavedRules{Text: text, Replaces: a.rules.ID(), At: time.Now().UTC().Truncate(time.Second), Author: author}
	err := a.store.CreateRules(seen+1, saved)
	a.readNewRules()
	if errors.Is(err, fs.ErrExist) {
		return ErrRulesChanged
	}
	if err != nil {
		return fmt.Errorf("saving the rules: %w", err)
	}
	return nil
}
