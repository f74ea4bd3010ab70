package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os/user"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

type sessionsCommand struct {
	serverFlag
	authorFlag

	List    listCommand    `cmd:"" help:"List sessions with their results."`
	Show    showCommand    `cmd:"" help:"Show one session."`
	Rename  renameCommand  `cmd:"" help:"Give a session another name. Its id stays."`
	Edit    editCommand    `cmd:"" help:"Correct a session's name, driver, scenario or start."`
	Tag     tagCommand     `cmd:"" help:"Add tags to a session, or remove them."`
	Delete  deleteCommand  `cmd:"" help:"Delete sessions by id, age or filter. They can be restored unless they are purged."`
	Restore restoreCommand `cmd:"" help:"Bring back deleted sessions."`
	Rebuild rebuildCommand `cmd:"" help:"Make curves and performance again from the samples."`
}

type authorFlag struct {
	Author string `setting:"" help:"Who is editing, for the journal. The default is the user's login."`
}

func signed(author string) url.Values {
	if u, err := user.Current(); author == "" && err == nil {
		author = u.Username
	}
	return with(url.Values{}, "author", author)
}

// list returns up to limit sessions, or all for 0.
func (c *sessionsCommand) list(e *env, query url.Values, limit int) (all catalog.Page, err error) {
	for all.Items = []catalog.Row{}; ; query.Set("cursor", *all.NextCursor) {
		size := catalog.MaxLimit
		if limit > 0 {
			size = min(size, limit-len(all.Items))
		}
		var page catalog.Page
		if err := c.do(e, http.MethodGet, "/sessions", with(query, "limit", strconv.Itoa(size)), nil, &page); err != nil {
			return all, err
		}
		all.Items, all.NextCursor = append(all.Items, page.Items...), page.NextCursor
		if all.NextCursor == nil || len(all.Items) == limit {
			return all, nil
		}
	}
}

type listCommand struct {
	filterFlags
	Sort  string `default:"-started_at" placeholder:"FIELD" help:"A field or measure to sort by, with - before it for descending (${default})."`
	Limit uint16 `placeholder:"N" help:"At most this many. The default is all."`
	JSON  bool   `help:"Print JSON."`
}

func (c *listCommand) Run(e *env, s *sessionsCommand) error {
	page, err := s.list(e, with(c.values(), "sort", c.Sort), int(c.Limit))
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(e.stdout, page)
	case len(page.Items) == 0:
		e.note("No session matches.")
		return nil
	}
	fields := []string{"id", "started_at", "driver", "scenario", "status", "samples", "score", "verdict", "name"}
	if key := strings.TrimPrefix(c.Sort, "-"); !slices.Contains(fields, key) && key != "date" {
		fields = append(fields, key)
	}
	rows := [][]any{nil}
	for _, field := range fields {
		rows[0] = append(rows[0], strings.ToUpper(field))
	}
	for _, item := range page.Items {
		if t, err := time.Parse(time.RFC3339, fmt.Sprint(item["started_at"])); err == nil {
			item["started_at"] = t.Local().Format("2006-01-02 15:04")
		}
		var row []any
		for _, field := range fields {
			row = append(row, item[field])
		}
		rows = append(rows, row)
	}
	return printTable(e.stdout, rows)
}

type showCommand struct {
	ID   string `arg:""`
	JSON bool   `help:"Print session.json."`
}

func (c *showCommand) Run(e *env, s *sessionsCommand) error {
	var info session.Info
	var report perf.Report
	if err := s.do(e, http.MethodGet, sessionPath(c.ID), nil, nil, &info); err != nil {
		return err
	} else if c.JSON {
		return printJSON(e.stdout, info)
	}
	if err := s.do(e, http.MethodGet, sessionPath(c.ID)+"/performance", nil, nil, &report); err != nil {
		return err
	}
	rows := [][]any{
		{"id", info.ID}, {"name", info.Name}, {"driver", info.Driver}, {"scenario", info.Scenario},
		{"started", info.StartedAt.Local().Format(time.RFC3339)}, {"status", info.Status}, {"samples", info.Samples},
		{"tags", strings.Join(info.Tags, ", ")}, {"metadata", string(info.Metadata)}, {"rules", report.RulesID},
	}
	for _, scalar := range report.Scalars() {
		if scalar.Value == nil {
			rows = append(rows, []any{scalar.Name, "- (" + report.Unavailable[scalar.Name] + ")"})
		} else {
			rows = append(rows, []any{scalar.Name, scalar.Value})
		}
	}
	rows = append(rows, reviewRows(&info, &report)...)
	for _, v := range info.Videos {
		rows = append(rows, []any{"video", fmt.Sprintf("%s, offset %g s, %s", v.Name, v.Offset, cmp.Or(v.URI, fmt.Sprintf("%d bytes, SHA-256 %s", v.Size, v.SHA256)))})
	}
	for _, warning := range info.Warnings {
		rows = append(rows, []any{"warning", warning})
	}
	rows = append(rows, nil, []any{"CHANNEL", "UNIT", "SAMPLES", "POINTS", "TOLERANCE", "WORST ERROR"})
	for _, ch := range info.Channels {
		rows = append(rows, []any{ch.Name, ch.Unit, ch.Samples, ch.Points, fmt.Sprint(ch.Tolerance), fmt.Sprintf("%.4g", ch.MaxError)})
	}
	return printTable(e.stdout, rows)
}

// reviewRows are the faults, what instructors changed, and the rest of the scene.
func reviewRows(info *session.Info, report *perf.Report) (rows [][]any) {
	add := func(label, format string, args ...any) {
		rows = append(rows, []any{label, fmt.Sprintf(format, args...)})
	}
	for _, f := range report.Faults {
		add("fault", "%.1f s, %s, %s: %s", f.T, f.Kind, f.Severity, f.Detail)
	}
	for _, d := range report.Dismissed {
		add("dismissed", "%.1f s, %s: %s", d.T, d.Kind, d.Reason)
	}
	if report.AsDriven != nil {
		add("score as driven", "%s", cellText(report.AsDriven.Score))
	}
	if info.Trim != nil {
		add("trim", "%g s to %g s", info.Trim.Start, info.Trim.End)
	}
	for _, skip := range info.Skipped {
		add("skipped edit", "%d: %s", skip.N, skip.Reason)
	}
	if info.Fork != nil {
		add("fork of", "%s at %g s", info.Fork.ID, info.Fork.T.Seconds())
	}
	for _, c := range info.Children {
		add("road user", "%s, %.1f s to %.1f s %s", path.Join(c.Parent, c.ID), c.Start, c.End, c.Name)
	}
	for _, a := range info.Attachments {
		add("attachment", "%s, %s", a.Name, cmp.Or(a.URI, fmt.Sprintf("%d bytes", a.Size)))
	}
	return rows
}

func (c *sessionsCommand) patch(e *env, id string, p api.Patch) error {
	return c.do(e, http.MethodPatch, sessionPath(id), signed(c.Author), p, nil)
}

type renameCommand struct {
	ID   string `arg:""`
	Name string `arg:""`
}

func (c *renameCommand) Run(e *env, s *sessionsCommand) error {
	return s.patch(e, c.ID, api.Patch{Name: &c.Name})
}

type editCommand struct {
	ID        string  `arg:""`
	Name      *string `help:"The new name."`
	Driver    *string `help:"The new driver."`
	Scenario  *string `help:"The new scenario. The session is scored by that scenario's rules."`
	StartedAt *string `placeholder:"TIME" help:"The new start, such as 2026-01-05T09:00:00Z. With no zone it is in the server's."`
}

func (c *editCommand) Run(e *env, s *sessionsCommand) error {
	if cmp.Or(c.Name, c.Driver, c.Scenario, c.StartedAt) == nil {
		return usage("give --name, --driver, --scenario or --started-at")
	}
	return s.patch(e, c.ID, api.Patch{Name: c.Name, Driver: c.Driver, Scenario: c.Scenario, StartedAt: c.StartedAt})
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

// forEach goes on after a session that fails, and then fails itself.
func forEach(e *env, ids []string, do func(id string) error) (result error) {
	for _, id := range ids {
		if err := do(id); e.ctx.Err() != nil {
			return e.ctx.Err()
		} else if err != nil {
			e.note("tacho: %s: %v", id, err)
			result = errReported
		}
	}
	return result
}

type restoreCommand struct {
	IDs []string `arg:"" name:"id"`
}

func (c *restoreCommand) Run(e *env, s *sessionsCommand) error {
	return forEach(e, c.IDs, func(id string) error {
		return s.do(e, http.MethodPost, sessionPath(id)+"/restore", signed(s.Author), nil, nil)
	})
}
