package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// tokenCommand works on the store itself, so that the first token needs none.
type tokenCommand struct {
	Data string `setting:"" default:"tacho-data" placeholder:"DIR" help:"The data folder or bucket (${default})."`
	storeFlags

	Create tokenCreateCommand `cmd:"" help:"Make a token, and print it. It cannot be shown again."`
	List   tokenListCommand   `cmd:"" help:"List the tokens."`
	Revoke tokenRevokeCommand `cmd:"" help:"End a token, with its logins and connections."`
}

// openForWriting opens the store, and makes it if need be.
func (t *tokenCommand) openForWriting(e *env) (*store.Store, error) {
	if err := checkOwner(t.Data); err != nil {
		return nil, err
	}
	return t.openStore(e.ctx, t.Data)
}

// list returns the tokens of a store that exists, and writes nothing to it.
func (t *tokenCommand) list(e *env) ([]access.Token, error) {
	files, err := t.openStoreReadOnly(e.ctx, t.Data)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	return access.NewTokenFiles(files.Blobs()).List()
}

type tokenCreateCommand struct {
	Name string      `arg:"" help:"Who or what it is for. The journal records it with each edit."`
	Role access.Role `required:"" enum:"sampler,viewer,instructor,admin" help:"sampler, viewer, instructor or admin."`
}

func (c *tokenCreateCommand) Run(e *env, t *tokenCommand) error {
	if err := tacho.CheckID(c.Name); err != nil {
		return usage("the name %v", err)
	}
	files, err := t.openForWriting(e)
	if err != nil {
		return err
	}
	defer files.Close()

	tokenFiles := access.NewTokenFiles(files.Blobs())
	existing, err := tokenFiles.List()
	if err != nil {
		return err
	}
	for _, token := range existing {
		if token.Name == c.Name && !token.Revoked {
			return fmt.Errorf("there is already a token %s: revoke it, or choose another name", c.Name)
		}
	}
	token, secret := access.NewToken(c.Name, c.Role)
	if err := tokenFiles.Save(token); err != nil {
		return err
	}
	if len(existing) == 0 {
		e.note("This is the first token in %s. From its next start, tacho ingest asks everyone for one, "+
			"on loopback too.", t.Data)
	}
	_, err = fmt.Fprintln(e.stdout, secret)
	return err
}

type tokenListCommand struct {
	JSON bool `help:"Print JSON."`
}

// printedToken is a token as --json prints it.
type printedToken struct {
	Created time.Time   `json:"created_at"`
	Name    string      `json:"name"`
	Revoked bool        `json:"revoked"`
	Role    access.Role `json:"role"`
}

func (c *tokenListCommand) Run(e *env, t *tokenCommand) error {
	tokens, err := t.list(e)
	if err != nil {
		return err
	}
	if c.JSON {
		items := []printedToken{}
		for _, token := range tokens {
			item := printedToken{Created: token.Created, Name: token.Name, Revoked: token.Revoked, Role: token.Role}
			items = append(items, item)
		}
		return printJSON(e.stdout, map[string]any{"items": items})
	}

	rows := [][]any{{"NAME", "ROLE", "CREATED", "STATE"}}
	for _, token := range tokens {
		state := "active"
		if token.Revoked {
			state = "revoked"
		}
		rows = append(rows, []any{token.Name, string(token.Role), token.Created.Local().Format(time.DateTime), state})
	}
	return printTable(e.stdout, rows)
}

type tokenRevokeCommand struct {
	Name string `arg:""`
}

func (c *tokenRevokeCommand) Run(e *env, t *tokenCommand) error {
	// The first look is read-only, so that a mistyped --data makes no new store.
	tokens, err := t.list(e)
	if err != nil {
		return err
	}
	var names []string
	var matches []access.Token
	for _, token := range tokens {
		names = append(names, token.Name)
		// A token whose file is damaged has no hash, and already counts as revoked.
		if token.Name == c.Name && token.SHA256 != "" {
			matches = append(matches, token)
		}
	}
	if len(matches) == 0 {
		return fmt.Errorf("there is no token %.80q%s", c.Name, hint.Nearest(c.Name, slices.Compact(names)))
	}

	files, err := t.openForWriting(e)
	if err != nil {
		return err
	}
	defer files.Close()
	tokenFiles := access.NewTokenFiles(files.Blobs())
	for _, token := range matches {
		if err := tokenFiles.Revoke(token); err != nil {
			return err
		}
	}
	return nil
}
