package cli

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
)

type attachmentCommand struct {
	serverFlag
	authorFlag

	Add    attachmentAddCommand    `cmd:"" help:"Store a file with a session, or refer to one by its URI."`
	List   attachmentListCommand   `cmd:"" help:"List a session's attachments."`
	Get    attachmentGetCommand    `cmd:"" help:"Download a stored attachment."`
	Rename attachmentRenameCommand `cmd:"" help:"Give an attachment another name."`
	Remove attachmentRemoveCommand `cmd:"" help:"Remove an attachment. A stored file stays until the session is purged."`
}

func attachmentPath(id, name string) string { return sessionPath(id) + "/attachments" + segment(name) }

// attachmentName makes a name of the last part of a path or a URI.
func attachmentName(file string) string {
	name := fmt.Sprintf("%.64s", strings.Trim(notInID.ReplaceAllString(strings.ToLower(filepath.Base(file)), "-"), "-_"))
	if tacho.CheckID(name) != nil {
		return fmt.Sprintf("file-%.4x", sha256.Sum256([]byte(filepath.Base(file))))
	}
	return name
}

// attach stores a file or makes a reference.
func (f serverFlag) attach(e *env, id, name, file string, query url.Values) error {
	if strings.Contains(file, "://") {
		return f.do(e, http.MethodPut, attachmentPath(id, name), with(query, "uri", file), nil, nil)
	}
	return f.upload(e, attachmentPath(id, name), file, with(query, "file", strings.ToValidUTF8(filepath.Base(file), "?")), nil)
}

type attachmentAddCommand struct {
	ID     string   `arg:""`
	File   string   `arg:"" help:"A file to store, or a URI to refer to."`
	Name   string   `help:"Its name in the session. The default comes from the file's."`
	Meta   []string `sep:"none" placeholder:"K=V" help:"Metadata; may be repeated. A value that is JSON keeps its type."`
	Replay bool     `help:"It is the engine's own replay of the drive."`
	Offset string   `placeholder:"SECONDS" help:"The session time of the replay's time zero."`
}

func (c *attachmentAddCommand) Run(e *env, a *attachmentCommand) error {
	metadata, err := parseMetadata(c.Meta)
	if err != nil {
		return err
	} else if c.Offset != "" && !c.Replay {
		return usage("--offset goes with --replay")
	}
	name := cmp.Or(c.Name, attachmentName(c.File))
	if err := a.attach(e, c.ID, name, c.File, with(signed(a.Author), "metadata", string(metadata), "replay", strconv.FormatBool(c.Replay), "offset", c.Offset)); err != nil {
		return err
	}
	_, err = fmt.Fprintln(e.stdout, name)
	return err
}

type attachmentListCommand struct {
	ID   string `arg:""`
	JSON bool   `help:"Print JSON."`
}

func (c *attachmentListCommand) Run(e *env, a *attachmentCommand) error {
	var info session.Info
	if err := a.do(e, http.MethodGet, sessionPath(c.ID), nil, nil, &info); err != nil {
		return err
	} else if c.JSON {
		return printJSON(e.stdout, map[string]any{"items": info.Attachments})
	}
	rows := [][]any{{"NAME", "FILE OR URI", "BYTES", "REPLAY OFFSET", "SHA-256"}}
	for _, has := range info.Attachments {
		row := []any{has.Name, cmp.Or(has.URI, has.File), nil, nil, has.SHA256}
		if has.Stored() || has.Size > 0 {
			row[2] = has.Size
		}
		if has.Replay {
			row[3] = has.Offset
		}
		rows = append(rows, row)
	}
	return printTable(e.stdout, rows)
}

type attachmentArgs struct {
	ID   string `arg:""`
	Name string `arg:""`
}

type attachmentGetCommand struct {
	attachmentArgs
	Output string `short:"o" placeholder:"FILE" help:"The file to write. The default is standard output."`
}

func (c *attachmentGetCommand) Run(e *env, a *attachmentCommand) error {
	response, err := a.call(e, http.MethodGet, attachmentPath(c.ID, c.Name), nil, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	write := func(w io.Writer) error {
		hash := sha256.New()
		if _, err := io.Copy(io.MultiWriter(w, hash), response.Body); err != nil {
			return fmt.Errorf("the download broke off: %w", err)
		} else if !strings.Contains(response.Header.Get("ETag"), fmt.Sprintf("%x", hash.Sum(nil))) {
			return fmt.Errorf("the attachment %s does not match its checksum", c.Name)
		}
		return nil
	}
	if c.Output != "" && c.Output != "-" {
		return writeOutput(c.Output, write)
	} else if isTerminal(e.stdout) {
		return usage("an attachment is not for a terminal: add -o FILE")
	}
	return write(e.stdout)
}

type attachmentRenameCommand struct {
	attachmentArgs
	NewName string `arg:""`
}

func (c *attachmentRenameCommand) Run(e *env, a *attachmentCommand) error {
	return a.do(e, http.MethodPatch, attachmentPath(c.ID, c.Name), signed(a.Author), journal.AttachmentChange{Name: &c.NewName}, nil)
}

type attachmentRemoveCommand struct{ attachmentArgs }

func (c *attachmentRemoveCommand) Run(e *env, a *attachmentCommand) error {
	return a.do(e, http.MethodDelete, attachmentPath(c.ID, c.Name), signed(a.Author), nil, nil)
}
