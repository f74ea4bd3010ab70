package cli

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/journal"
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

func parseTolerances(pairs []string) (map[string]float64, error) {
	out := map[string]float64{}
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, "=")
		v, err := strconv.ParseFloat(text, 64)
		if err != nil || !(v >= 0) || math.IsInf(v, 0) {
			return nil, usage("--tolerance: %q is not a channel and a number, such as speed=0.1", pair)
		}
		out[name] = v
	}
	return out, nil
}

func (c *rebuildCommand) Run(e *env, s *sessionsCommand) error {
	tolerances, err := parseTolerances(c.Tolerance)
	text, rules, rulesErr := readRules(c.Rules)
	if err = cmp.Or(err, rulesErr); err != nil {
		return err
	}
	body := api.Rebuild{Tolerances: tolerances, KeepRules: c.KeepRules, DryRun: c.DryRun}
	if rules != nil {
		body.Rules = new(string(text))
	}
	ids, err := c.chosen(e, s)
	if err != nil {
		return err
	}
	changes, done := []archive.Change{}, 0
	bar := e.progress("rebuilding", int64(len(ids)))
	failure := forEach(e, ids, func(id string) error {
		var change archive.Change
		err := s.do(e, http.MethodPost, sessionPath(id)+"/rebuild", signed(s.Author), body, &change)
		if _ = bar.Add(1); err != nil {
			return err
		}
		for _, skip := range change.Skipped {
			e.note("%s: edit %d is skipped: %s", id, skip.N, skip.Reason)
		}
		if done++; !change.Before.SameResult(change.After) {
			changes = append(changes, change)
		}
		return nil
	})
	return cmp.Or(failure, c.report(e, changes, done))
}

func (c *rebuildCommand) chosen(e *env, s *sessionsCommand) ([]string, error) {
	if len(c.IDs) > 0 && catalog.HasFilter(c.values()) {
		return nil, usage("name sessions or give filters, not both")
	} else if len(c.IDs) > 0 {
		return c.IDs, nil
	}
	page, err := s.list(e, with(c.values(), "sort", "id"), 0)
	var ids []string
	for _, item := range page.Items {
		ids = append(ids, fmt.Sprint(item["id"]))
	}
	return ids, err
}

func (c *rebuildCommand) report(e *env, changes []archive.Change, done int) error {
	verdicts := 0
	rows := [][]any{{"ID", "BEFORE", "AFTER"}}
	describe := func(v journal.Verdict) string {
		return cmp.Or(v.Verdict, "no verdict") + " (" + cellText(v.Score) + ")"
	}
	for _, change := range changes {
		if rows = append(rows, []any{change.ID, describe(change.Before), describe(change.After)}); change.Before.Verdict != change.After.Verdict {
			verdicts++
		}
	}
	if c.DryRun {
		e.note("Sessions tried: %d. Results that would change: %d, of which verdicts: %d.", done, len(changes), verdicts)
	} else {
		e.note("Sessions rebuilt: %d. Results that changed: %d, of which verdicts: %d.", done, len(changes), verdicts)
	}
	if c.JSON {
		return printJSON(e.stdout, map[string]any{"items": changes})
	} else if len(changes) == 0 {
		return nil
	}
	return printTable(e.stdout, rows)
}
