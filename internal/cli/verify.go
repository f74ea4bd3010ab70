package cli

import (
	"errors"
	"fmt"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
)

type verifyCommand struct {
	Data string `setting:"" default:"tacho-data" placeholder:"DIR" help:"The data folder, or s3://BUCKET/PREFIX (${default})."`
	storeFlags
	JSON bool `help:"Print JSON."`
}

// finding is one file that is wrong, as --json prints it.
type finding struct {
	Session string `json:"session"`
	File    string `json:"file"`
	Problem string `json:"problem"`
}

func newFinding(id string, problem error) finding {
	found := finding{Session: id, Problem: problem.Error()}
	if file, ok := errors.AsType[*blob.FileError](problem); ok {
		found.File = file.Path
	}
	return found
}

func (c *verifyCommand) Run(e *env) error {
	sessions, err := c.openArchive(e.ctx, c.Data)
	if err != nil {
		return err
	}
	ids, err := sessions.Sessions()
	if err != nil {
		return err
	}

	findings := []finding{}
	checked := 0
	bar := e.progress("verifying", int64(len(ids)))
	for _, id := range ids {
		for _, problem := range sessions.Verify(id) {
			findings = append(findings, newFinding(id, problem))
		}
		// An id may have only uploads that wait for their drive.
		if !errors.Is(sessions.Find(id), session.ErrNotFound) {
			checked++
		}
		_ = bar.Add(1) // A bar that cannot be drawn changes no result.
		if err := e.ctx.Err(); err != nil {
			return err
		}
	}

	if err := c.print(e, checked, findings); err != nil {
		return err
	}
	if len(findings) > 0 {
		e.note("tacho sessions rebuild makes derived files again. Sending a drive again replaces its damaged batches.")
		return errReported
	}
	return nil
}

func (c *verifyCommand) print(e *env, sessions int, findings []finding) error {
	if c.JSON {
		return printJSON(e.stdout, map[string]any{"sessions": sessions, "problems": findings})
	}
	for _, found := range findings {
		fmt.Fprintln(e.stdout, printable(found.Problem))
	}
	_, err := fmt.Fprintf(e.stdout, "sessions checked: %d; files with problems: %d\n", sessions, len(findings))
	return err
}
