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

func (t *tokenCommand) open(e *env) (*store.Store, error) {
	if err := checkOwner(t.Data); err != nil {
		return nil, err
	}
	return t.openStore(e.ctx, t.Data)
}

type tokenCreateCommand struct {
	Name string      `arg:"" help:"Who or what it is for. The journal records it with each edit."`
	Role access.Role `required:"" enum:"sampler,viewer,instructor,admin" help:"sampler, viewer, instructor or admin."`
}

func (c *tokenCreateCommand) Run(e *env, t *tokenCommand) error {
	if err := tacho.CheckID(c.Name); err != nil {
		return usage("the name %v", err)
	}
	st, err := t.open(e)
	if err != nil {
		return err
	}
	defer st.Close()
	all, err := access.NewTokenFiles(st.Blobs()).List()
	if err != nil {
		return err
	} else if slices.ContainsFunc(all, func(has access.Token) bool { return has.Name == c.Name && !has.Revoked }) {
		return fmt.Errorf("there is already a token %s: revoke it, or choose another name", c.Name)
	}
	token, secret := access.NewToken(c.Name, c.Role)
	if err := access.NewTokenFiles(st.Blobs()).Save(token); err != nil {
		return err
	}
	if len(all) == 0 {
		e.note("This is the first token in %s. From its next start, tacho ingest asks everyone for one, on loopback too.", t.Data)
	}
	_, err = fmt.Fprintln(e.stdout, secret)
	return err
}

type tokenListCommand struct {
	JSON bool `help:"Print JSON."`
}

func (t *tokenCommand) list(e *env) ([]access.Token, error) {
	archive, err := t.openArchive(e.ctx, t.Data)
	if err != nil {
		return nil, err
	}
	return access.NewTokenFiles(archive.Store().Blobs()).List()
}

func (c *tokenListCommand) Run(e *env, t *tokenCommand) error {
	all, err := t.list(e)
	if err != nil {
		return err
	}
	rows, items := [][]any{{"NAME", "ROLE", "CREATED", "STATE"}}, []map[string]any{}
	for _, has := range all {
		rows = append(rows, []any{has.Name, string(has.Role), has.Created.Local().Format(time.DateTime), map[bool]string{true: "revoked", false: "active"}[has.Revoked]})
		items = append(items, map[string]any{"name": has.Name, "role": has.Role, "created_at": has.Created, "revoked": has.Revoked})
	}
	if c.JSON {
		return printJSON(e.stdout, map[string]any{"items": items})
	}
	return printTable(e.stdout, rows)
}

type tokenRevokeCommand struct {
	Name string `arg:""`
}

func (c *tokenRevokeCommand) Run(e *env, t *tokenCommand) error {
	all, err := t.list(e)
	if err != nil {
		return err
	}
	var names []string
	all = slices.DeleteFunc(all, func(has access.Token) bool {
		names = append(names, has.Name)
		return has.Name != c.Name || has.SHA256 == ""
	})
	if len(all) == 0 {
		return fmt.Errorf("there is no token %.80q%s", c.Name, hint.Nearest(c.Name, slices.Compact(names)))
	}
	st, err := t.open(e)
	if err != nil {
		return err
	}
	defer st.Close()
	for i := 0; err == nil && i < len(all); i++ {
		err = access.NewTokenFiles(st.Blobs()).Revoke(all[i])
	}
	return err
}
