package cli

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/perf"
)

type showCommand struct {
	ID   string `arg:""`
	JSON bool   `help:"Print session.json."`
}

func (c *showCommand) Run(e *env, s *sessionsCommand) error {
	info, err := call(e, s, api.GetSession, api.SessionRef{ID: c.ID})
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(e.stdout, info)
	}
	report, err := call(e, s, api.GetPerformance, api.SessionView{ID: c.ID})
	if err != nil {
		return err
	}
	blankLine := [][]any{nil}
	return printTable(e.stdout, slices.Concat(
		headerRows(&info),
		resultRows(&report),
		editRows(&info),
		sceneRows(&info),
		blankLine,
		channelRows(&info),
	))
}

// labelled returns a row of a label and some text.
func labelled(label, format string, args ...any) []any {
	return []any{label, fmt.Sprintf(format, args...)}
}

func headerRows(info *api.Session) [][]any {
	rows := [][]any{
		{"id", info.ID},
		{"name", info.Name},
		{"driver", info.Driver},
		{"scenario", info.Scenario},
	}
	if info.Rig != "" {
		rows = append(rows, []any{"rig", info.Rig})
	}
	if info.Reports != nil {
		rows = append(rows, []any{"reports", cmp.Or(strings.Join(info.Reports, ", "), "no kind of mark")})
	}
	return append(rows, [][]any{
		{"started", info.StartedAt.Local().Format(time.RFC3339)},
		{"status", info.Status},
		{"samples", info.Samples},
		{"tags", strings.Join(info.Tags, ", ")},
		{"metadata", string(info.Metadata)},
	}...)
}

// resultRows are the measures, the visits to regions, and the faults.
func resultRows(report *perf.Report) [][]any {
	rows := [][]any{{"rules", report.RulesID}}
	for _, scalar := range report.Scalars() {
		_, isOwn := report.Measures[scalar.Name]
		switch {
		case scalar.Value == nil:
			rows = append(rows, labelled(scalar.Name, "- (%s)", report.Unavailable[scalar.Name]))
		case isOwn && scalar.Unit != "": // A built-in measure has its unit in its name.
			rows = append(rows, labelled(scalar.Name, "%s %s", cellText(scalar.Value), scalar.Unit))
		default:
			rows = append(rows, []any{scalar.Name, scalar.Value})
		}
	}
	for _, v := range report.Regions {
		rows = append(rows, labelled("region", "%s, visit %d, %.1f s to %.1f s", v.Region, v.Visit, v.Start, v.End))
	}
	for _, f := range report.Faults {
		rows = append(rows, labelled("fault", "%.1f s, %s, %s: %s", f.T, f.Kind, f.Severity, f.Detail))
	}
	for _, d := range report.Dismissed {
		rows = append(rows, labelled("dismissed", "%.1f s, %s: %s", d.T, d.Kind, d.Reason))
	}
	if report.AsDriven != nil {
		rows = append(rows, []any{"score as driven", report.AsDriven.Score})
	}
	return rows
}

// editRows are the trim, and the edits that do not apply.
func editRows(info *api.Session) [][]any {
	var rows [][]any
	if info.Trim != nil {
		rows = append(rows, labelled("trim", "%g s to %g s", info.Trim.Start, info.Trim.End))
	}
	for _, skip := range info.Skipped {
		rows = append(rows, labelled("skipped edit", "%d: %s", skip.N, skip.Reason))
	}
	return rows
}

// sceneRows are what the session has beside the trainee's drive, and its warnings.
func sceneRows(info *api.Session) [][]any {
	var rows [][]any
	if info.Fork != nil {
		rows = append(rows, labelled("fork of", "%s at %g s", info.Fork.ID, info.Fork.T.Seconds()))
	}
	for _, c := range info.Children {
		place := path.Join(c.Parent, c.ID)
		rows = append(rows, labelled("road user", "%s, %.1f s to %.1f s %s", place, c.Start, c.End, c.Name))
	}
	for _, a := range info.Attachments {
		content := cmp.Or(a.URI, fmt.Sprintf("%d bytes", a.Size))
		rows = append(rows, labelled("attachment", "%s, %s", a.Name, content))
	}
	for _, v := range info.Videos {
		content := cmp.Or(v.URI, fmt.Sprintf("%d bytes, SHA-256 %s", v.Size, v.SHA256))
		rows = append(rows, labelled("video", "%s, offset %g s, %s", v.Name, v.Offset, content))
	}
	for _, warning := range info.Warnings {
		rows = append(rows, []any{"warning", warning})
	}
	return rows
}

func channelRows(info *api.Session) [][]any {
	rows := [][]any{{"CHANNEL", "UNIT", "SAMPLES", "POINTS", "TOLERANCE", "WORST ERROR"}}
	for _, c := range info.Channels {
		// These two are text, since a table rounds a number to three decimals.
		tolerance := fmt.Sprint(c.Tolerance)
		worstError := fmt.Sprintf("%.4g", c.MaxError)
		rows = append(rows, []any{c.Name, c.Unit, c.Samples, c.Points, tolerance, worstError})
	}
	return rows
}
