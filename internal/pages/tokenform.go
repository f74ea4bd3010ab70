package pages

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// seesEveryone is the choice of no limit. It is a word, so that a form which lacks the choice is refused.
const seesEveryone = "everyone"

// maxNameStem leaves room in a token's name for a number.
const maxNameStem = 56

// tokenForm is what has been typed and chosen on the page /tokens.
type tokenForm struct {
	Name string
	Role access.Role
	// Sees is "everyone", "person:ID" or "class:ID".
	Sees string
	// Class is the one for whose people to make a token each.
	Class string
	// Mistakes says what is wrong, by the name of the field.
	Mistakes map[string]string
}

// tokenMistake is shown on the page: beside its field, or at the top if it has none.
type tokenMistake struct {
	status      int
	field, text string
}

func (m *tokenMistake) Error() string { return m.text }

func mistakeInToken(field, text string) error {
	return &tokenMistake{status: http.StatusBadRequest, field: field, text: text}
}

func (v *tokensView) show(mistake *tokenMistake) {
	if mistake.field == "" {
		v.Problem = mistake.text
		return
	}
	v.Form.Mistakes = map[string]string{mistake.field: mistake.text}
}

// openTokenForm fills in the form for the person or the class in the page's address.
func openTokenForm(r *http.Request, v *tokensView) error {
	switch person, class := r.Form.Get("person"), r.Form.Get("class"); {
	case person != "":
		v.Form.Sees = "person:" + person
	case class != "":
		v.Form = tokenForm{Role: access.Instructor, Sees: "class:" + class, Class: class}
	default:
		return nil
	}
	_, err := scopeChosen(v.Form.Sees, v.Roster)
	return err
}

func scopeChosen(sees string, people *roster.Roster) (access.Scope, error) {
	kind, id, _ := strings.Cut(sees, ":")
	_, isPerson := people.Person(id)
	_, isClass := people.Class(id)
	switch {
	case sees == seesEveryone:
		return access.Scope{}, nil
	case kind == "person" && isPerson:
		return access.Scope{Person: id}, nil
	case kind == "class" && isClass:
		return access.Scope{Class: id}, nil
	case kind == "person" || kind == "class":
		return access.Scope{}, mistakeInToken("sees", fmt.Sprintf("There is no %s %.80q.", kind, id))
	}
	return access.Scope{}, mistakeInToken("sees", "Choose whose drives it is for.")
}

func (s *server) makeToken(r *http.Request, v *tokensView) error {
	form := tokenForm{
		Name: strings.TrimSpace(r.PostForm.Get("name")),
		Role: access.Role(r.PostForm.Get("role")),
		Sees: r.PostForm.Get("sees"),
	}
	v.Form = form
	scope, err := scopeChosen(form.Sees, v.Roster)
	if err != nil {
		return err
	}
	name := form.Name
	if name == "" && scope.IsLimited() {
		name = freeTokenName(cmp.Or(scope.Person, scope.Class), v.namesInForce())
	}
	if tacho.CheckID(name) != nil {
		return mistakeInToken("name", "Give it a name such as room-2, of up to 64 small letters, digits, - and _.")
	}
	made := newMadeToken(r, v, name, form.Role, scope)
	if err := made.Validate(); err != nil {
		return mistakeInToken("role", sentence(err.Error())+".")
	}
	if err := s.addTokens(r, v, []madeToken{made}); err != nil {
		return err
	}
	v.Form = tokenForm{Role: access.Viewer}
	return nil
}

// makeClassTokens gives a viewer's token to each person in a class who has no token of their own.
func (s *server) makeClassTokens(r *http.Request, v *tokensView) error {
	class, found := v.Roster.Class(r.PostForm.Get("class"))
	if !found {
		return mistakeInToken("class", "Choose a class.")
	}
	v.Form.Class = class.ID
	names := v.namesInForce()
	hasOne := map[string]bool{}
	for _, row := range v.InForce {
		hasOne[row.Scope.Person] = true
	}
	members := v.Roster.Members(class.ID)
	if len(members) == 0 {
		return mistakeInToken("class", "There is nobody in this class.")
	}

	var made []madeToken
	for _, person := range members {
		if !hasOne[person.ID] {
			name := freeTokenName(person.ID, names)
			names[name] = true
			made = append(made, newMadeToken(r, v, name, access.Viewer, access.Scope{Person: person.ID}))
		}
	}
	if passedOver := len(members) - len(made); passedOver > 0 {
		v.Notice = fmt.Sprintf("Those in %s who have a token already get no other: %d of %d.", class.Name, passedOver, len(members))
	}
	return s.addTokens(r, v, made)
}

func (v *tokensView) namesInForce() map[string]bool {
	names := map[string]bool{}
	for _, row := range v.InForce {
		names[row.Name] = true
	}
	return names
}

// freeTokenName returns an id as a token's name, with a number if that is taken.
func freeTokenName(id string, taken map[string]bool) string {
	name := id
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%.*s-%d", maxNameStem, id, n)
	}
	return name
}
