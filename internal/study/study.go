// Package study asks questions of many stored drives: their measures under a study's
// rules, the statistics of groups of them, and the moments at which a condition holds.
// It changes nothing that is stored.
package study

import (
	"errors"
	"fmt"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/perf"
)

// MaxBytes is the size limit of a study's file.
const MaxBytes = 64 << 10

// ErrMistake marks an error in a study or an expression, which its author has to mend.
var ErrMistake = errors.New("mistake")

type mistake struct{ error }

func (mistake) Is(target error) bool { return target == ErrMistake }

func mistakef(format string, args ...any) error { return mistake{fmt.Errorf(format, args...)} }

// Study is a rules file that is applied to drives when they are read. It stands in the
// place of each drive's own rules, so that all are measured alike. A nil Study leaves each
// drive to its own rules.
type Study struct {
	rules *perf.Rules
}

// Parse reads a study's file. It returns nil for an empty text.
func Parse(text string) (*Study, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > MaxBytes {
		return nil, mistakef("study: it is over the limit of %d KiB", MaxBytes>>10)
	}
	rules, err := perf.ParseRules([]byte(text))
	if err != nil {
		return nil, mistakef("study: %w", err)
	}
	return &Study{rules: rules}, nil
}

// rulesFor returns the rules that apply to a session.
func (s *Study) rulesFor(a *archive.Archive, id string) (*perf.Rules, error) {
	if s == nil {
		return a.RulesOf(id)
	}
	return s.rules, nil
}
