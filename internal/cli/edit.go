package cli

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/params"
)

// editCommand has no settings: only the command line may say what changes. Its --driver,
// --scenario and --meta give new values, so its filters are behind --where.
type editCommand struct {
	IDs        []string `arg:"" optional:"" name:"id"`
	Name       *string  `help:"The new name."`
	Driver     *string  `help:"The new driver."`
	Scenario   *string  `help:"The new scenario. The session is scored by that scenario's rules."`
	StartedAt  *string  `placeholder:"TIME" help:"The new start, such as 2026-01-05T09:00:00Z. With no zone it is in the server's."`
	Meta       []string `sep:"none" placeholder:"KEY=VALUE" help:"Set a key of the metadata; may be repeated. A value that is JSON keeps its type."`
	RemoveMeta []string `sep:"none" placeholder:"KEY" help:"Remove a key of the metadata; may be repeated."`
	Where      []string `sep:"none" placeholder:"FILTER=VALUE" help:"In place of ids, all the sessions that a filter of the list chooses, such as driver=d-17 or meta=run=2; may be repeated."`
	DryRun     bool     `help:"Print the ids, and change nothing."`
}

func (c *editCommand) Run(e *env, s *sessionsCommand) error {
	patch, err := c.patch()
	if err != nil {
		return err
	}
	ids, err := c.chosen(e, s)
	if err != nil {
		return err
	}
	listsSessions := len(c.Where) > 0 || c.DryRun
	if len(ids) == 1 && !listsSessions {
		return s.patch(e, ids[0], patch)
	}

	edited := 0
	failure := forEach(e, ids, func(id string) error {
		err := c.edit(e, s, id, patch)
		if err != nil {
			return err
		}
		edited++
		if listsSessions {
			_, err = fmt.Fprintln(e.stdout, id)
		}
		return err
	})
	if c.DryRun {
		e.note("Sessions that would be edited: %d", edited)
	} else {
		e.note("Sessions edited: %d", edited)
	}
	return failure
}

func (c *editCommand) edit(e *env, s *sessionsCommand, id string, patch api.Patch) error {
	if !c.DryRun {
		return s.patch(e, id, patch)
	}
	// The journal shows that the session exists, and needs none of its samples read.
	_, err := call(e, s, api.GetJournal, api.SessionRef{ID: id})
	return err
}

// patch returns the change that the flags ask for.
func (c *editCommand) patch() (api.Patch, error) {
	changesHeader := c.Name != nil || c.Driver != nil || c.Scenario != nil || c.StartedAt != nil
	if !changesHeader && len(c.Meta)+len(c.RemoveMeta) == 0 {
		return api.Patch{}, usage("give --name, --driver, --scenario, --started-at, --meta or --remove-meta")
	}
	patch := api.Patch{
		Name:           c.Name,
		Driver:         c.Driver,
		Scenario:       c.Scenario,
		StartedAt:      c.StartedAt,
		RemoveMetadata: c.RemoveMeta,
	}
	metadata, err := parseMetadata(c.Meta)
	if err != nil {
		return api.Patch{}, err
	}
	if metadata != nil {
		if err := json.Unmarshal(metadata, &patch.SetMetadata); err != nil {
			return api.Patch{}, err
		}
	}
	if err := journal.CheckMetadataChange(patch.SetMetadata, patch.RemoveMetadata); err != nil {
		return api.Patch{}, usageError{err}
	}
	return patch, nil
}

// chosen returns the ids that were given, or else those that --where chooses, oldest first.
func (c *editCommand) chosen(e *env, s *sessionsCommand) ([]string, error) {
	switch {
	case len(c.IDs) > 0 && len(c.Where) > 0:
		return nil, usage("give ids or --where, not both")
	case len(c.IDs) > 0:
		return c.IDs, nil
	case len(c.Where) == 0:
		return nil, usage("give ids or --where")
	}
	filter, err := parseWhere(c.Where)
	if err != nil {
		return nil, usage("--where: %v", err)
	}
	return s.listIDs(e, filter, "started_at")
}

// parseWhere reads filters that are written as the API's parameters are. It refuses an
// empty value, such as a script's unset variable, which would choose every session.
func parseWhere(pairs []string) (catalog.Filter, error) {
	query := url.Values{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if strings.TrimSpace(value) == "" {
			return catalog.Filter{}, fmt.Errorf("%q is not FILTER=VALUE", pair)
		}
		query.Add(strings.ReplaceAll(name, "-", "_"), value)
	}
	if err := params.CheckNames[catalog.Filter](query.Encode()); err != nil {
		return catalog.Filter{}, err
	}
	filter, err := params.FromQuery[catalog.Filter](query)
	if err != nil {
		return catalog.Filter{}, err
	}
	for name, values := range query {
		if strings.HasPrefix(name, "no_") && params.Encode(filter, params.Query).Get(name) == "false" {
			return catalog.Filter{}, fmt.Errorf("%s=%s would choose every session", name, values[0])
		}
	}
	return filter, nil
}
