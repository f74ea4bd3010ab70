package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/study"
	"github.com/tacho-telemetry/tacho/perf"
)

type rebuildCommand struct {
	IDs []string `arg:"" optional:"" name:"id" help:"The sessions. With none, all that the filters choose."`
	filterFlags
	Tolerance []string `placeholder:"CHANNEL=N" help:"A new tolerance, in the channel's unit."`
	Rules     string   `xor:"rules" placeholder:"FILE" help:"Score by these rules. The default is the server's."`
	KeepRules bool     `xor:"rules" help:"Score each session by the rules that it has."`
	DryRun    bool     `help:"Change nothing, and list the verdicts that would change."`
	JSON      bool     `help:"Print JSON."`
}

func (c *rebuildCommand) Run(e *env, s *sessionsCommand) error {
	how, err := c.how()
	if err != nil {
		return err
	}
	ids, err := c.chosen(e, s)
	if err != nil {
		return err
	}
	c.warnOfNames(e, s, how)
	rebuilt := 0
	changes := []api.Change{}
	bar := e.progress("rebuilding", int64(len(ids)))
	failure := forEach(e, ids, func(id string) error {
		change, err := call(e, s, api.RebuildSession, api.RebuildRequest{SessionEdit: s.editOf(id), How: how})
		_ = bar.Add(1)
		if err != nil {
			return err
		}
		for _, skip := range change.Skipped {
			e.note("%s: edit %d is skipped: %s", id, skip.N, skip.Reason)
		}
		rebuilt++
		if !change.Before.SameResult(change.After) {
			changes = append(changes, change)
		}
		return nil
	})
	// What was rebuilt is reported even if other sessions failed.
	reportErr := c.report(e, changes, rebuilt)
	if failure != nil {
		return failure
	}
	return reportErr
}

// warnOfNames tries the rules as a study, which shows a name that none of the drives has.
// That is only a warning here, since rules are for the drives to come too.
func (c *rebuildCommand) warnOfNames(e *env, s *sessionsCommand, how api.Rebuild) {
	if how.Rules == nil || len(*how.Rules) > study.MaxBytes {
		return
	}
	if rules, _ := perf.ParseRules([]byte(*how.Rules)); !rules.HasDefinitions() {
		return
	}
	query := export.Query{Table: "regions", Study: *how.Rules, Sessions: c.IDs, Filter: c.filter()}
	plan, err := call(e, s, api.PlanExport, query)
	if err != nil {
		plan.Warnings = []string{err.Error()}
	}
	for _, warning := range plan.Warnings {
		if doubt, isOfRules := strings.CutPrefix(warning, "study: "); isOfRules {
			e.note("warning: %s: %s", c.Rules, doubt)
		}
	}
}

func (c *rebuildCommand) how() (api.Rebuild, error) {
	tolerances, err := parseTolerances(c.Tolerance)
	if err != nil {
		return api.Rebuild{}, err
	}
	text, rules, err := readRules(c.Rules)
	if err != nil {
		return api.Rebuild{}, err
	}
	how := api.Rebuild{Tolerances: tolerances, KeepRules: c.KeepRules, DryRun: c.DryRun}
	if rules != nil {
		how.Rules = new(string(text))
	}
	return how, nil
}

// parseTolerances reads the flag --tolerance.
func parseTolerances(pairs []string) (map[string]float64, error) {
	tolerances, err := logfile.ParseTolerances(pairs)
	if err != nil {
		return nil, usage("--tolerance: %v", err)
	}
	return tolerances, nil
}

func (c *rebuildCommand) chosen(e *env, s *sessionsCommand) ([]string, error) {
	if len(c.IDs) == 0 {
		return s.listIDs(e, c.filter(), "id")
	}
	if !c.filter().IsEmpty() {
		return nil, usage("name sessions or give filters, not both")
	}
	return c.IDs, nil
}

// report prints the results that changed, of so many sessions that were rebuilt.
func (c *rebuildCommand) report(e *env, changes []api.Change, rebuilt int) error {
	verdicts := 0
	rows := [][]any{{"ID", "BEFORE", "AFTER"}}
	for _, change := range changes {
		rows = append(rows, []any{change.ID, verdictText(change.Before), verdictText(change.After)})
		if change.Before.Verdict != change.After.Verdict {
			verdicts++
		}
	}
	summary := "Sessions rebuilt: %d. Results that changed: %d, of which verdicts: %d."
	if c.DryRun {
		summary = "Sessions tried: %d. Results that would change: %d, of which verdicts: %d."
	}
	e.note(summary, rebuilt, len(changes), verdicts)
	if c.JSON {
		return printJSON(e.stdout, map[string]any{"items": changes})
	}
	if len(changes) == 0 {
		return nil
	}
	return printTable(e.stdout, rows)
}

func verdictText(v journal.Verdict) string {
	return fmt.Sprintf("%s (%s)", cmp.Or(v.Verdict, "no verdict"), cellText(v.Score))
}
