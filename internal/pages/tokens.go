package pages

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// This file is the page /tokens. tokenform.go reads its forms.

// tokenRoutes are the pages for tokens and the links that sign in.
func (s *server) tokenRoutes() []api.Route {
	return []api.Route{
		{Pattern: "GET /tokens", Right: access.Administer, Handler: s.tokenHandler(openTokenForm)},
		{Pattern: "POST /tokens", Right: access.Administer, Handler: s.tokenHandler(s.makeToken)},
		{Pattern: "POST /tokens/class", Right: access.Administer, Handler: s.tokenHandler(s.makeClassTokens)},
		{Pattern: "POST /tokens/{id}/revoke", Right: access.Administer, Handler: s.tokenHandler(s.revokeToken)},
	}
}

type tokensView struct {
	// IsOpen says that the server asks nobody for a token. NeedsRestart says that it will from its next start.
	IsOpen, NeedsRestart bool

	Roster           *roster.Roster
	InForce, Revoked []tokenRow
	// Made has the tokens that this request made. No later page has their secrets.
	Made []madeToken
	Form tokenForm
	// Notice says what was done, and Problem why it was not.
	Notice, Problem string
}

// tokenRow is a token as the page lists it.
type tokenRow struct {
	access.Token
	// Sees says whose sessions it has, and SeesURL is their page, if they have one.
	Sees, SeesURL string
}

type madeToken struct {
	tokenRow
	Secret string
	// Link is empty for a sampler, which cannot see the pages.
	Link string
}

func tokenRowOf(token access.Token, people *roster.Roster) tokenRow {
	row := tokenRow{Token: token}
	person, isPerson := people.Person(token.Scope.Person)
	class, isClass := people.Class(token.Scope.Class)
	switch {
	case isPerson:
		row.Sees = person.Name
		row.SeesURL = "/people/" + person.ID
	case isClass:
		row.Sees = "The class " + class.Name
		row.SeesURL = "/classes/" + class.ID
	case token.Scope.IsLimited():
		row.Sees = "Nobody, since there is no " + token.Scope.String()
	case token.SeesEverything():
		row.Sees = "Everyone"
	default:
		row.Sees = "Nobody"
	}
	return row
}

// tokenHandler does what a request asks, and then shows the page. do may change the view.
func (s *server) tokenHandler(do func(*http.Request, *tokensView) error) api.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if s.Gate == nil {
			return s.showFirstToken(w, r)
		}
		if err := parseForm(r); err != nil {
			return err
		}
		v := &tokensView{Form: tokenForm{Role: access.Viewer}}
		var err error
		v.Roster, err = s.Archive.Roster().Current()
		if err != nil {
			// A token that has got out must be revocable whatever else is broken.
			v.Roster = new(roster.Roster)
			v.Problem = "People and classes cannot be shown: " + err.Error()
		}
		if err := s.listTokens(v); err != nil {
			return err
		}

		status := http.StatusOK
		err = do(r, v)
		if mistake, ok := errors.AsType[*tokenMistake](err); ok {
			status = mistake.status
			v.show(mistake)
		} else if err != nil {
			return err
		}
		if r.Method == http.MethodPost {
			s.Gate.Reread()
			if err := s.listTokens(v); err != nil {
				return err
			}
		}
		return s.renderStatus(w, r, status, "tokens", "Tokens", v)
	}
}

// showFirstToken answers on a server with no access control. It makes no token, since
// anybody there could then lock out everybody else.
func (s *server) showFirstToken(w http.ResponseWriter, r *http.Request) error {
	hasOne, err := s.Tokens.EverHadOne()
	if err != nil {
		return err
	}
	status := http.StatusOK
	if r.Method == http.MethodPost {
		status = http.StatusConflict
	}
	return s.renderStatus(w, r, status, "tokens", "Tokens", tokensView{IsOpen: true, NeedsRestart: hasOne})
}

func (s *server) listTokens(v *tokensView) error {
	tokens, err := s.Tokens.List()
	if err != nil {
		return err
	}
	v.InForce = nil
	v.Revoked = nil
	for _, token := range tokens {
		if token.Revoked {
			v.Revoked = append(v.Revoked, tokenRowOf(token, v.Roster))
		} else {
			v.InForce = append(v.InForce, tokenRowOf(token, v.Roster))
		}
	}
	// Those of no one person come first, since they are few.
	slices.SortStableFunc(v.InForce, func(a, b tokenRow) int { return cmp.Compare(a.Scope.Person, b.Scope.Person) })
	return nil
}

// addTokens stores new tokens, and has the page show their secrets.
func (s *server) addTokens(r *http.Request, v *tokensView, made []madeToken) error {
	var tokens []access.Token
	for _, m := range made {
		tokens = append(tokens, m.Token)
	}
	err := s.Tokens.Add(tokens...)
	if errors.Is(err, access.ErrNameTaken) {
		return &tokenMistake{status: http.StatusConflict, field: "name", text: sentence(err.Error()) + "."}
	}
	if err != nil {
		return err
	}
	for _, token := range tokens {
		s.Log.Info("made a token", "id", token.ID(), "role", token.Role, "by", api.UserOf(r.Context()).Name)
	}
	v.Made = made
	return nil
}

func newMadeToken(r *http.Request, v *tokensView, name string, role access.Role, scope access.Scope) madeToken {
	token, secret := access.NewToken(name, role)
	token.Scope = scope
	made := madeToken{tokenRow: tokenRowOf(token, v.Roster), Secret: secret}
	if role.May(access.View) {
		made.Link = signInLink(r, secret)
	}
	return made
}

// revokeToken names a token by its ID, so that a form which was opened earlier cannot end a later token of the same name.
func (s *server) revokeToken(r *http.Request, v *tokensView) error {
	id := r.PathValue("id")
	user := api.UserOf(r.Context())
	if id == user.ID() {
		// So there is always an admin's token left whose secret somebody is known to have.
		return &tokenMistake{
			status: http.StatusConflict,
			text:   "This is the token that you are using. Log in with another admin’s token to revoke it.",
		}
	}
	hasID := func(row tokenRow) bool { return row.ID() == id }
	all := slices.Concat(v.InForce, v.Revoked)
	i := slices.IndexFunc(all, hasID)
	if i < 0 {
		return &tokenMistake{status: http.StatusNotFound, text: "There is no such token."}
	}
	isOwnInForce := slices.ContainsFunc(v.InForce, func(row tokenRow) bool { return row.ID() == user.ID() })
	if !isOwnInForce {
		return api.Problemf(http.StatusUnauthorized, "your own token has just been revoked")
	}
	if err := s.Tokens.Revoke(all[i].Token); err != nil {
		return err
	}
	s.Log.Info("revoked a token", "id", id, "by", user.Name)
	v.Notice = "The token " + all[i].Name + " is revoked, and its logins have ended."
	return nil
}

// Links returns the links that were made as lines of a name, an email and a link, to paste into a spreadsheet.
func (v *tokensView) Links() string {
	var lines strings.Builder
	for _, made := range v.Made {
		person, _ := v.Roster.Person(made.Scope.Person)
		lines.WriteString(strings.Join([]string{asCell(person.Name), asCell(person.Email), made.Link}, "\t") + "\n")
	}
	return lines.String()
}

// asCell keeps a spreadsheet from taking a pasted text for a formula, or for the start of a quotation.
func asCell(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if strings.IndexAny(text, `=+-@"`) == 0 {
		return "'" + text
	}
	return text
}
