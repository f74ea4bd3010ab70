package cli

import (
	"errors"
	"fmt"

	"github.com/tacho-telemetry/tacho/internal/blob"
)

type verifyCommand struct {
	Data string `setting:"" default:"tacho-data" placeholder:"DIR" help:"The data folder, or s3://BUCKET/PREFIX (${default})."`
	storeFlags
	JSON bool `help:"Print JSON."`
}

func (c *verifyCommand) Run(e *env) error {
	archive, err := c.openArchive(e.ctx, c.Data)
	if err != nil {
		return err
	}
	ids, err := archive.Store().Sessions()
	if err != nil {
		return err
	}
	type finding struct {
		Session string `json:"session"`
		File    string `json:"file"`
		Problem string `json:"problem"`
	}
	found := []finding{}
	bar := e.progress("verifying", int64(len(ids)))
	for _, id := range ids {
		for _, err := range archive.Verify(id) {
			f := finding{Session: id, Problem: err.Error()}
			if file, ok := errors.AsType[*blob.FileError](err); ok {
				f.File = file.Path
			}
			found = append(found, f)
		}
		if _ = bar.Add(1); e.ctx.Err() != nil {
			return e.ctx.Err()
		}
	}
	if c.JSON {
		err = printJSON(e.stdout, map[string]any{"sessions": len(ids), "problems": found})
	} else {
		for _, f := range found {
			fmt.Fprintln(e.stdout, printable(f.Problem))
		}
		_, err = fmt.Fprintf(e.stdout, "sessions checked: %d; files with problems: %d\n", len(ids), len(found))
	}
	if err == nil && len(found) > 0 {
		e.note("tacho sessions rebuild makes derived files again. Sending a drive again replaces its damaged batches.")
		return errReported
	}
	return err
}
