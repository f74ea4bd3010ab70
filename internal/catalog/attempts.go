package catalog

import (
	"context"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// Attempts returns the drives that have ended among those that a filter chooses, oldest
// first, by the id of their person. It leaves out those that are deleted, or are nobody's.
func (c *Catalog) Attempts(ctx context.Context, f Filter) (map[string][]roster.Attempt, error) {
	f.Statuses = []tacho.Status{tacho.Complete, tacho.Interrupted}
	chosen, err := c.choose(ctx, f)
	if err != nil {
		return nil, err
	}
	rows, err := c.selectRows(ctx, chosen.where("person != ''"), projection{
		columns: "person, id, scenario, started_at, verdict, score",
		join:    " " + joinDrivers,
		suffix:  "ORDER BY started_at, id",
	})
	if err != nil {
		return nil, err
	}
	attempts := map[string][]roster.Attempt{}
	for _, cells := range rows {
		var attempt roster.Attempt
		person, _ := cells[0].(string)
		attempt.SessionID, _ = cells[1].(string)
		attempt.Scenario, _ = cells[2].(string)
		started, _ := cells[3].(int64)
		attempt.StartedAt = time.UnixMicro(started).UTC()
		attempt.Verdict, _ = cells[4].(string)
		if score, has := cells[5].(float64); has {
			attempt.Score = &score
		}
		attempts[person] = append(attempts[person], attempt)
	}
	return attempts, nil
}
