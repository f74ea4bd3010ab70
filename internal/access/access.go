// Package access says who may do what: roles, tokens and their files, and the gate
// that HTTP and the embedded NATS server both ask.
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// Role is what a token is for. The zero value may do only what is Public.
type Role string

// The roles.
const (
	Sampler    Role = "sampler"
	Viewer     Role = "viewer"
	Instructor Role = "instructor"
	Admin      Role = "admin"
)

// Roles returns them all.
func Roles() []Role { return []Role{Sampler, Viewer, Instructor, Admin} }

// Right is something that a role may have. The zero value is the narrowest.
type Right int

// The rights.
const (
	Administer Right = iota // purge and rebuild
	Edit
	Send   // batches
	Upload // videos, attachments and files to import
	View
	Public
)

// May reports whether the role has a right.
func (r Role) May(right Right) bool {
	switch r {
	case Admin:
		return true
	case Instructor:
		return right != Administer && right != Send
	case Viewer:
		return right == View || right == Public
	case Sampler:
		return right == Send || right == Upload || right == Public
	}
	return right == Public
}

// Token is what is stored of a secret.
type Token struct {
	Name    string    `json:"name"`
	Role    Role      `json:"role"`
	SHA256  string    `json:"sha256"`
	Created time.Time `json:"created_at"`
	// Scope limits a viewer or an instructor to some sessions.
	Scope Scope `json:"scope,omitzero"`
	// Revoked is not in its own file, which never changes.
	Revoked bool `json:"-"`
}

// idLength is how much of a token's hash its ID has.
const idLength = 16

// ID tells a token from any other, and says nothing of whose it is. It is empty
// for a token whose file cannot be read.
func (t Token) ID() string { return t.SHA256[:min(len(t.SHA256), idLength)] }

// SeesEverything reports whether a token may view every session, and so what is said of the server as a whole.
func (t Token) SeesEverything() bool { return t.Role.May(View) && !t.Scope.IsLimited() }

// Validate reports whether a token can be made.
func (t Token) Validate() error {
	if err := tacho.CheckID(t.Name); err != nil {
		return fmt.Errorf("the name %w", err)
	}
	if !slices.Contains(Roles(), t.Role) {
		return fmt.Errorf("the role %.40q is not sampler, viewer, instructor or admin", t.Role)
	}
	return t.Scope.validateFor(t.Role)
}

// NewToken returns a secret of 130 random bits, which is why a plain hash keeps it safe.
func NewToken(name string, role Role) (t Token, secret string) {
	secret = "tacho_" + strings.ToLower(rand.Text())
	created := time.Now().UTC().Truncate(time.Second)
	return Token{Name: name, Role: role, SHA256: hash(secret), Created: created}, secret
}

func hash(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

var (
	secrets      = regexp.MustCompile(`tacho_[a-z2-7]{12,}`)
	loginSecrets = regexp.MustCompile(`login_([0-9a-f]{16})_[a-z2-7]{12,}`)
	userInfo     = regexp.MustCompile(`(://|,)[^\s/,@]*@`)
)

// Redact hides the tokens and logins in some text, and the passwords in its URLs.
func Redact(text string) string {
	if strings.Contains(text, "://") {
		text = userInfo.ReplaceAllString(text, "$1***@")
	}
	text = loginSecrets.ReplaceAllString(text, "login_***")
	return secrets.ReplaceAllString(text, "tacho_***")
}
