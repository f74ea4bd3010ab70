package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/roster"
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

	// These are pointers, so that an empty id is refused, and not taken for no limit.
	Person *string `placeholder:"ID" xor:"scope" help:"Limit a viewer or an instructor to this person's sessions."`
	Class  *string `placeholder:"ID" xor:"scope" help:"Limit a viewer or an instructor to the sessions of this class's people."`
}

func (c *tokenCreateCommand) scope() (access.Scope, error) {
	var scope access.Scope
	switch {
	case c.Person != nil:
		scope.Person = *c.Person
	case c.Class != nil:
		scope.Class = *c.Class
	default:
		return scope, nil
	}
	if !scope.IsLimited() {
		return scope, usage("--person and --class need an id")
	}
	return scope, nil
}

func (c *tokenCreateCommand) Run(e *env, t *tokenCommand) error {
	scope, err := c.scope()
	if err != nil {
		return err
	}
	token, secret := access.NewToken(c.Name, c.Role)
	token.Scope = scope
	if err := token.Validate(); err != nil {
		return usage("%v", err)
	}
	files, err := t.openForWriting(e)
	if err != nil {
		return err
	}
	defer files.Close()

	if err := warnOfUnknownScope(e, files, scope); err != nil {
		return err
	}
	tokenFiles := access.NewTokenFiles(files.Blobs())
	hadOne, err := tokenFiles.EverHadOne()
	if err != nil {
		return err
	}
	if err := tokenFiles.Add(token); err != nil {
		return err
	}
	if !hadOne {
		e.note("This is the first token in %s. From its next start, tacho ingest asks everyone for one, "+
			"on loopback too.", t.Data)
	}
	_, err = fmt.Fprintln(e.stdout, secret)
	return err
}

// warnOfUnknownScope does not refuse a scope that the roster lacks, since tokens are
// often made before the server first starts.
func warnOfUnknownScope(e *env, files *store.Store, scope access.Scope) error {
	if !scope.IsLimited() {
		return nil
	}
	people, err := roster.NewBook(files.Blobs()).Current()
	if err != nil {
		return err
	}
	var ids []string
	if scope.Person != "" {
		for _, person := range people.People() {
			ids = append(ids, person.ID)
		}
	} else {
		for _, class := range people.Classes() {
			ids = append(ids, class.ID)
		}
	}
	if id := cmp.Or(scope.Person, scope.Class); !slices.Contains(ids, id) {
		e.note("The token sees nothing yet, since there is no %s%s", scope, hint.Nearest(id, ids))
	}
	return nil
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
	Person  string      `json:"person,omitempty"`
	Class   string      `json:"class,omitempty"`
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
			item.Person = token.Scope.Person
			item.Class = token.Scope.Class
			items = append(items, item)
		}
		return printJSON(e.stdout, map[string]any{"items": items})
	}

	rows := [][]any{{"NAME", "ROLE", "CREATED", "STATE", "LIMITED TO"}}
	for _, token := range tokens {
		state := "active"
		if token.Revoked {
			state = "revoked"
		}
		limit := ""
		if token.Scope.IsLimited() {
			limit = token.Scope.String()
		}
		created := token.Created.Local().Format(time.DateTime)
		rows = append(rows, []any{token.Name, string(token.Role), created, state, limit})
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
