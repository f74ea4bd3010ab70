package cli

import (
	"fmt"
	"net/http"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

type journalCommand struct {
	serverFlag
	authorFlag

	List    journalListCommand `cmd:"" help:"List a session's edits."`
	Note    noteCommand        `cmd:"" help:"Write a note on a moment or a range."`
	Mark    markCommand        `cmd:"" help:"Add a mark, or move or remove one."`
	Fault   faultCommand       `cmd:"" help:"Add a fault."`
	Dismiss dismissCommand     `cmd:"" help:"Dismiss a fault, with a reason."`
	Trim    trimCommand        `cmd:"" help:"Cut the start or the end. With neither, remove the trim."`
	Event   eventCommand       `cmd:"" help:"Correct a change of gear, signal or another state."`
	Undo    undoCommand        `cmd:"" help:"Undo any one edit."`
	Redo    redoCommand        `cmd:"" help:"Redo an edit that was undone."`
}

// post prints the number of the entry that it adds.
func (c *journalCommand) post(e *env, id, path string, body any) error {
	var entry api.JournalEntry
	if err := c.do(e, http.MethodPost, sessionPath(id)+"/journal"+path, signed(c.Author), body, &entry); err != nil {
		return err
	}
	e.note("%s", entry.Summary)
	var info session.Info
	_ = c.do(e, http.MethodGet, sessionPath(id), nil, nil, &info) // the edit is made in any case
	for _, skip := range info.Skipped {
		e.note("warning: edit %d is skipped: %s", skip.N, skip.Reason)
	}
	_, err := fmt.Fprintln(e.stdout, entry.N)
	return err
}

type journalListCommand struct {
	ID   string `arg:""`
	JSON bool   `help:"Print JSON."`
}

func (c *journalListCommand) Run(e *env, j *journalCommand) error {
	var list api.Journal
	if err := j.do(e, http.MethodGet, sessionPath(c.ID)+"/journal", nil, nil, &list); err != nil {
		return err
	} else if c.JSON {
		return printJSON(e.stdout, list)
	}
	rows := [][]any{{"N", "AT", "AUTHOR", "STATE", "EDIT"}}
	for _, entry := range list.Items {
		var state string
		if entry.Undone {
			state = "undone"
		} else if entry.Skipped != "" {
			state = "skipped: " + entry.Skipped
		}
		rows = append(rows, []any{entry.N, entry.At.Local().Format("2006-01-02 15:04"), entry.Author, state, entry.Summary})
	}
	return printTable(e.stdout, rows)
}

// momentArgs start most corrections.
type momentArgs struct {
	ID string  `arg:""`
	T  float64 `arg:"" name:"seconds" help:"The session time."`
}

type noteCommand struct {
	momentArgs
	Text string  `arg:""`
	End  float64 `placeholder:"SECONDS" help:"The end of the range."`
}

func (c *noteCommand) Run(e *env, j *journalCommand) error {
	return j.post(e, c.ID, "", journal.Correction{Note: &journal.Note{T: c.T, End: c.End, Text: c.Text}})
}

type markCommand struct {
	momentArgs
	Kind   string   `arg:"" help:"Such as hazard, junction, start or finish."`
	Label  string   `arg:"" optional:""`
	To     *float64 `xor:"how" placeholder:"SECONDS" help:"Move the mark that is there to this time."`
	Remove bool     `xor:"how" help:"Remove the mark that is there."`
}

func (c *markCommand) Run(e *env, j *journalCommand) error {
	mark := journal.AddMark{T: c.T, Kind: c.Kind, Label: c.Label}
	if c.Remove {
		return j.post(e, c.ID, "", journal.Correction{RemoveMark: &mark})
	} else if c.To != nil {
		return j.post(e, c.ID, "", journal.Correction{MoveMark: &journal.MoveMark{AddMark: mark, To: *c.To}})
	}
	return j.post(e, c.ID, "", journal.Correction{AddMark: &mark})
}

type faultCommand struct {
	momentArgs
	Kind     string        `arg:""`
	Detail   string        `arg:"" optional:"" help:"A sentence for the trainee."`
	Severity perf.Severity `enum:"minor,serious,critical" default:"minor" help:"minor, serious or critical (${default})."`
	End      float64       `placeholder:"SECONDS" help:"When it ended."`
}

func (c *faultCommand) Run(e *env, j *journalCommand) error {
	return j.post(e, c.ID, "", journal.Correction{AddFault: &journal.AddFault{Kind: c.Kind, T: c.T, End: c.End, Severity: c.Severity, Detail: c.Detail}})
}

type dismissCommand struct {
	momentArgs
	Kind   string `arg:""`
	Reason string `arg:""`
}

func (c *dismissCommand) Run(e *env, j *journalCommand) error {
	return j.post(e, c.ID, "", journal.Correction{DismissFault: &journal.DismissFault{Kind: c.Kind, T: c.T, Reason: c.Reason}})
}

type trimCommand struct {
	ID    string  `arg:""`
	Start float64 `placeholder:"SECONDS" help:"The session time to keep from."`
	End   float64 `placeholder:"SECONDS" help:"The session time to keep up to."`
}

func (c *trimCommand) Run(e *env, j *journalCommand) error {
	return j.post(e, c.ID, "", journal.Correction{Trim: &journal.Trim{Start: c.Start, End: c.End}})
}

type eventCommand struct {
	momentArgs
	State  string   `arg:"" help:"Such as gear or turn_signal."`
	Value  *string  `help:"The right value. If nothing changes at that time, a change is added."`
	To     *float64 `placeholder:"SECONDS" help:"Move the change to this time."`
	Remove bool     `help:"Remove the change."`
}

func (c *eventCommand) Run(e *env, j *journalCommand) error {
	if c.Remove == (c.Value != nil || c.To != nil) {
		return usage("give --value or --to, or else --remove")
	}
	return j.post(e, c.ID, "", journal.Correction{CorrectEvent: &journal.CorrectEvent{Channel: c.State, T: c.T, Value: c.Value, To: c.To, Remove: c.Remove}})
}

type entryArgs struct {
	ID string `arg:""`
	N  uint32 `arg:"" help:"The edit's number."`
}

type undoCommand struct{ entryArgs }

func (c *undoCommand) Run(e *env, j *journalCommand) error {
	return j.post(e, c.ID, fmt.Sprintf("/%d/undo", c.N), nil)
}

type redoCommand struct{ entryArgs }

func (c *redoCommand) Run(e *env, j *journalCommand) error {
	return j.post(e, c.ID, fmt.Sprintf("/%d/redo", c.N), nil)
}
