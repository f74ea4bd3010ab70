package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
)

// tableTimeLayout is how a table gives a time, in the user's zone.
const tableTimeLayout = "2006-01-02 15:04"

type sessionsCommand struct {
	serverFlag
	authorFlag

	List    listCommand    `cmd:"" help:"List sessions with their results."`
	Show    showCommand    `cmd:"" help:"Show one session."`
	Rename  renameCommand  `cmd:"" help:"Give a session another name. Its id stays."`
	Edit    editCommand    `cmd:"" help:"Correct the name, driver, scenario, start or metadata of sessions."`
	Tag     tagCommand     `cmd:"" help:"Add tags to a session, or remove them."`
	Delete  deleteCommand  `cmd:"" help:"Delete sessions by id, age or filter. They can be restored unless they are purged."`
	Restore restoreCommand `cmd:"" help:"Bring back deleted sessions."`
	Rebuild rebuildCommand `cmd:"" help:"Make curves and performance again from the samples."`
}

// filterFlags choose sessions, as the API's parameters of the same names do. None is
// a setting: the settings' driver and meta are what "send" gives a drive.
type filterFlags struct {
	Driver   []string       `sep:"none" group:"Filters" help:"Only this driver's; may be repeated."`
	NoDriver bool           `group:"Filters" help:"Only those with no driver."`
	Person   []string       `sep:"none" group:"Filters" placeholder:"ID" help:"Only this person's, under any of their spellings; may be repeated."`
	Class    []string       `sep:"none" group:"Filters" placeholder:"ID" help:"Only those of the people in this class; may be repeated."`
	Scenario []string       `sep:"none" group:"Filters" help:"Only this scenario's; may be repeated."`
	Rig      []string       `sep:"none" group:"Filters" help:"Only those driven on this rig; may be repeated."`
	Tag      []string       `sep:"none" group:"Filters" help:"Only those with this tag, such as passed; may be repeated."`
	Meta     []string       `sep:"none" group:"Filters" placeholder:"KEY=VALUE" help:"Only those with this in their metadata; may be repeated. Every key must match, with any of its values."`
	Status   []tacho.Status `group:"Filters" help:"recording, complete, interrupted or deleted. The default is all but deleted."`
	Fault    string         `group:"Filters" placeholder:"KIND" help:"Only those with a fault of this kind."`
	From     string         `group:"Filters" placeholder:"DAY" help:"Started on or after this day or RFC 3339 time."`
	To       string         `group:"Filters" placeholder:"DAY" help:"Started on or before this day or RFC 3339 time."`
	Q        string         `group:"Filters" placeholder:"TEXT" help:"With this text in the id, name, driver, scenario or rig."`
}

func (f filterFlags) filter() catalog.Filter {
	filter := catalog.Filter{
		Drivers:   f.Driver,
		People:    f.Person,
		Classes:   f.Class,
		Scenarios: f.Scenario,
		Rigs:      f.Rig,
		Tags:      f.Tag,
		Metadata:  f.Meta,
		Statuses:  f.Status,
		Fault:     f.Fault,
		From:      f.From,
		To:        f.To,
		Search:    f.Q,
	}
	if f.NoDriver {
		filter.NoDriver = new(true)
	}
	return filter
}

// list returns up to limit sessions, or all for 0, from as many pages as that takes.
func (c *sessionsCommand) list(e *env, filter catalog.Filter, sort string, limit int) (api.SessionList, error) {
	all := api.SessionList{Items: []catalog.Row{}}
	query := catalog.Query{Filter: filter, Sort: sort, Limit: catalog.MaxLimit}
	for {
		if limit > 0 {
			query.Limit = min(catalog.MaxLimit, limit-len(all.Items))
		}
		page, err := call(e, c, api.ListSessions, api.ListRequest{Query: query})
		if err != nil {
			return api.SessionList{}, err
		}
		all.Items = append(all.Items, page.Items...)
		all.NextCursor = page.NextCursor
		if page.NextCursor == nil || len(all.Items) == limit {
			return all, nil
		}
		query.Cursor = *page.NextCursor
	}
}

// listIDs returns the id of every session that a filter chooses.
func (c *sessionsCommand) listIDs(e *env, filter catalog.Filter, sort string) ([]string, error) {
	sessions, err := c.list(e, filter, sort, 0)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, item := range sessions.Items {
		ids = append(ids, fmt.Sprint(item["id"]))
	}
	return ids, nil
}

type listCommand struct {
	filterFlags
	Sort  string `default:"-started_at" placeholder:"FIELD" help:"A field, a measure or meta_KEY to sort by, with - before it for descending (${default})."`
	Limit uint16 `placeholder:"N" help:"At most this many. The default is all."`
	JSON  bool   `help:"Print JSON."`
}

func (c *listCommand) Run(e *env, s *sessionsCommand) error {
	sessions, err := s.list(e, c.filter(), c.Sort, int(c.Limit))
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(e.stdout, sessions)
	}
	if len(sessions.Items) == 0 {
		e.note("No session matches.")
		return nil
	}
	columns := c.columns(sessions.Items)
	var header []any
	for _, column := range columns {
		header = append(header, strings.ToUpper(column))
	}
	rows := [][]any{header}
	for _, item := range sessions.Items {
		if start, err := time.Parse(time.RFC3339, fmt.Sprint(item["started_at"])); err == nil {
			item["started_at"] = start.Local().Format(tableTimeLayout)
		}
		var row []any
		for _, column := range columns {
			row = append(row, item[column])
		}
		rows = append(rows, row)
	}
	return printTable(e.stdout, rows)
}

// columns returns the usual columns, the rig if any row has one, and the one that the list is sorted by.
func (c *listCommand) columns(rows []catalog.Row) []string {
	columns := []string{"id", "started_at", "driver", "scenario", "status", "samples", "score", "verdict", "name"}
	hasRig := func(row catalog.Row) bool { return row["rig"] != nil && row["rig"] != "" }
	if slices.ContainsFunc(rows, hasRig) {
		columns = slices.Insert(columns, slices.Index(columns, "status"), "rig")
	}
	sortedBy := strings.TrimPrefix(c.Sort, "-")
	if key, ok := strings.CutPrefix(sortedBy, "meta."); ok {
		sortedBy = catalog.MetaPrefix + key
	}
	if slices.Contains(columns, sortedBy) || sortedBy == "date" { // That is another name for started_at.
		return columns
	}
	return append(columns, sortedBy)
}

func (c *sessionsCommand) patch(e *env, id string, patch api.Patch) error {
	_, err := call(e, c, api.EditSession, api.PatchRequest{SessionEdit: c.editOf(id), Patch: patch})
	return err
}

type renameCommand struct {
	ID   string `arg:""`
	Name string `arg:""`
}

func (c *renameCommand) Run(e *env, s *sessionsCommand) error {
	return s.patch(e, c.ID, api.Patch{Name: &c.Name})
}

type tagCommand struct {
	ID     string   `arg:""`
	Tags   []string `arg:"" sep:"none"`
	Remove bool     `help:"Remove the tags."`
}

func (c *tagCommand) Run(e *env, s *sessionsCommand) error {
	if c.Remove {
		return s.patch(e, c.ID, api.Patch{RemoveTags: c.Tags})
	}
	return s.patch(e, c.ID, api.Patch{AddTags: c.Tags})
}

type restoreCommand struct {
	IDs []string `arg:"" name:"id"`
}

func (c *restoreCommand) Run(e *env, s *sessionsCommand) error {
	return forEach(e, c.IDs, func(id string) error {
		_, err := call(e, s, api.RestoreSession, s.editOf(id))
		return err
	})
}

// forEach reports a session that fails and goes on to the next. It then fails itself.
func forEach(e *env, ids []string, do func(id string) error) error {
	var outcome error
	for _, id := range ids {
		err := do(id)
		if e.ctx.Err() != nil {
			return e.ctx.Err()
		}
		if err != nil {
			e.note("tacho: %s: %v", id, err)
			outcome = errReported
		}
	}
	return outcome
}
