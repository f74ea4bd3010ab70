package cli

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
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

var notInID = regexp.MustCompile(`[^a-z0-9_]+`)

// attachmentName makes a name of the last part of a path or a URI. If that has
// too little that a name may hold, the name comes from its hash.
func attachmentName(file string) string {
	base := filepath.Base(file)
	name := notInID.ReplaceAllString(strings.ToLower(base), "-")
	name = fmt.Sprintf("%.64s", strings.Trim(name, "-_")) // That is the longest that a name may be.
	if tacho.CheckID(name) != nil {
		return fmt.Sprintf("file-%.4x", sha256.Sum256([]byte(base)))
	}
	return name
}

// attach makes a request with a file as its content, or with a URI to refer to.
func attach(e *env, to remote, fileOrURI string, request api.PutAttachmentRequest) error {
	if isURI(fileOrURI) {
		request.URI = &fileOrURI
		_, err := call(e, to, api.PutAttachment, request)
		return err
	}
	request.File = strings.ToValidUTF8(filepath.Base(fileOrURI), "?")
	return upload(e, fileOrURI, func(content io.Reader) error {
		request.Content = content
		_, err := call(e, to, api.PutAttachment, request)
		return err
	})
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
	}
	if c.Offset != "" && !c.Replay {
		return usage("--offset goes with --replay")
	}
	offset, err := optionalNumber("offset", c.Offset)
	if err != nil {
		return err
	}
	name := cmp.Or(c.Name, attachmentName(c.File))
	request := api.PutAttachmentRequest{
		FileEdit: a.fileEditOf(c.ID, name),
		Metadata: string(metadata),
		Replay:   c.Replay,
		Offset:   offset,
	}
	if err := attach(e, a, c.File, request); err != nil {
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
	info, err := call(e, a, api.GetSession, api.SessionRef{ID: c.ID})
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(e.stdout, map[string]any{"items": info.Attachments})
	}
	rows := [][]any{{"NAME", "FILE OR URI", "BYTES", "REPLAY OFFSET", "SHA-256"}}
	for _, item := range info.Attachments {
		var size, offset any // A table shows nil as a dash.
		if stored := item.URI == ""; stored || item.Size > 0 {
			size = item.Size
		}
		if item.Replay {
			offset = item.Offset
		}
		rows = append(rows, []any{item.Name, cmp.Or(item.URI, item.File), size, offset, item.SHA256})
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
	stream, err := download(e, a, api.GetAttachment, api.FileRef{ID: c.ID, Name: c.Name})
	if err != nil {
		return err
	}
	defer stream.Close()
	write := func(w io.Writer) error {
		hash := sha256.New()
		if _, err := io.Copy(io.MultiWriter(w, hash), stream); err != nil {
			return fmt.Errorf("the download broke off: %w", err)
		}
		if !strings.Contains(stream.ETag, hex.EncodeToString(hash.Sum(nil))) {
			return fmt.Errorf("the attachment %s does not match its checksum", c.Name)
		}
		return nil
	}
	if namesFile(c.Output) {
		return writeOutput(c.Output, write)
	}
	if isTerminal(e.stdout) {
		return usage("an attachment is not for a terminal: add -o FILE")
	}
	return write(e.stdout)
}

type attachmentRenameCommand struct {
	attachmentArgs
	NewName string `arg:""`
}

func (c *attachmentRenameCommand) Run(e *env, a *attachmentCommand) error {
	_, err := call(e, a, api.ChangeAttachment, api.ChangeAttachmentRequest{
		FileEdit: a.fileEditOf(c.ID, c.Name),
		Change:   api.AttachmentChange{Name: &c.NewName},
	})
	return err
}

type attachmentRemoveCommand struct{ attachmentArgs }

func (c *attachmentRemoveCommand) Run(e *env, a *attachmentCommand) error {
	_, err := call(e, a, api.RemoveAttachment, a.fileEditOf(c.ID, c.Name))
	return err
}
