package cli

import (
	"fmt"

	"github.com/tacho-telemetry/tacho/internal/api"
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

// correct adds a correction to a session's journal.
func (c *journalCommand) correct(e *env, id string, correction api.Correction) error {
	entry, err := call(e, c, api.Correct, api.CorrectRequest{SessionEdit: c.editOf(id), Correction: correction})
	if err != nil {
		return err
	}
	return c.reportEntry(e, id, entry)
}

// reportEntry says what a new entry did, warns of the edits that no longer apply, and prints the entry's number.
func (c *journalCommand) reportEntry(e *env, id string, entry api.JournalEntry) error {
	e.note("%s", entry.Summary)
	info, _ := call(e, c, api.GetSession, api.SessionRef{ID: id}) // The edit is made even if this fails.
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
	list, err := call(e, j, api.GetJournal, api.SessionRef{ID: c.ID})
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(e.stdout, list)
	}
	rows := [][]any{{"N", "AT", "AUTHOR", "STATE", "EDIT"}}
	for _, entry := range list.Items {
		at := entry.At.Local().Format(tableTimeLayout)
		rows = append(rows, []any{entry.N, at, entry.Author, entryState(entry), entry.Summary})
	}
	return printTable(e.stdout, rows)
}

// entryState is empty for an edit that applies.
func entryState(entry api.JournalEntry) string {
	switch {
	case entry.Undone:
		return "undone"
	case entry.Skipped != "":
		return "skipped: " + entry.Skipped
	}
	return ""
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
	return j.correct(e, c.ID, api.Correction{Note: &api.Note{T: c.T, End: c.End, Text: c.Text}})
}

type markCommand struct {
	momentArgs
	Kind   string   `arg:"" help:"Such as hazard, junction, start or finish."`
	Label  string   `arg:"" optional:""`
	To     *float64 `xor:"how" placeholder:"SECONDS" help:"Move the mark that is there to this time."`
	Remove bool     `xor:"how" help:"Remove the mark that is there."`
}

func (c *markCommand) Run(e *env, j *journalCommand) error {
	mark := api.AddMark{T: c.T, Kind: c.Kind, Label: c.Label}
	switch {
	case c.Remove:
		return j.correct(e, c.ID, api.Correction{RemoveMark: &mark})
	case c.To != nil:
		return j.correct(e, c.ID, api.Correction{MoveMark: &api.MoveMark{AddMark: mark, To: *c.To}})
	}
	return j.correct(e, c.ID, api.Correction{AddMark: &mark})
}

type faultCommand struct {
	momentArgs
	Kind     string        `arg:""`
	Detail   string        `arg:"" optional:"" help:"A sentence for the trainee."`
	Severity perf.Severity `enum:"minor,serious,critical" default:"minor" help:"minor, serious or critical (${default})."`
	End      float64       `placeholder:"SECONDS" help:"When it ended."`
}

func (c *faultCommand) Run(e *env, j *journalCommand) error {
	fault := api.AddFault{Kind: c.Kind, T: c.T, End: c.End, Severity: c.Severity, Detail: c.Detail}
	return j.correct(e, c.ID, api.Correction{AddFault: &fault})
}

type dismissCommand struct {
	momentArgs
	Kind   string `arg:""`
	Reason string `arg:""`
}

func (c *dismissCommand) Run(e *env, j *journalCommand) error {
	dismissal := api.DismissFault{Kind: c.Kind, T: c.T, Reason: c.Reason}
	return j.correct(e, c.ID, api.Correction{DismissFault: &dismissal})
}

type trimCommand struct {
	ID    string  `arg:""`
	Start float64 `placeholder:"SECONDS" help:"The session time to keep from."`
	End   float64 `placeholder:"SECONDS" help:"The session time to keep up to."`
}

func (c *trimCommand) Run(e *env, j *journalCommand) error {
	return j.correct(e, c.ID, api.Correction{Trim: &api.Trim{Start: c.Start, End: c.End}})
}

type eventCommand struct {
	momentArgs
	State  string   `arg:"" help:"Such as gear or turn_signal."`
	Value  *string  `help:"The right value. If nothing changes at that time, a change is added."`
	To     *float64 `placeholder:"SECONDS" help:"Move the change to this time."`
	Remove bool     `help:"Remove the change."`
}

func (c *eventCommand) Run(e *env, j *journalCommand) error {
	changes := c.Value != nil || c.To != nil
	if changes == c.Remove {
		return usage("give --value or --to, or else --remove")
	}
	event := api.CorrectEvent{Channel: c.State, T: c.T, Value: c.Value, To: c.To, Remove: c.Remove}
	return j.correct(e, c.ID, api.Correction{CorrectEvent: &event})
}

type entryArgs struct {
	ID string `arg:""`
	N  uint32 `arg:"" help:"The edit's number."`
}

type undoCommand struct{ entryArgs }

func (c *undoCommand) Run(e *env, j *journalCommand) error {
	entry, err := call(e, j, api.Undo, api.EntryEdit{SessionEdit: j.editOf(c.ID), N: int(c.N)})
	if err != nil {
		return err
	}
	return j.reportEntry(e, c.ID, entry)
}

type redoCommand struct{ entryArgs }

func (c *redoCommand) Run(e *env, j *journalCommand) error {
	entry, err := call(e, j, api.Redo, api.EntryEdit{SessionEdit: j.editOf(c.ID), N: int(c.N)})
	if err != nil {
		return err
	}
	return j.reportEntry(e, c.ID, entry)
}
