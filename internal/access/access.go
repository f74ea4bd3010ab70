// Package access says who may do what: roles, tokens and their files, and the gate
// that HTTP and the embedded NATS server both ask.
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"time"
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
	// Revoked is not in its own file, which never changes.
	Revoked bool `json:"-"`
}

// NewToken returns a secret of 130 random bits, which is why a plain hash keeps it safe.
func NewToken(name string, role Role) (t Token, secret string) {
	secret = "tacho_" + strings.ToLower(rand.Text())
	created := time.Now().UTC().Truncate(time.Second)
	return Token{Name: name, Role: role, SHA256: hash(secret), Created: created}, secret
}

func hash(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

var (
	secrets  = regexp.MustCompile(`tacho_[a-z2-7]{12,}`)
	userInfo = regexp.MustCompile(`(://|,)[^\s/,@]*@`)
)

// Redact hides the tokens in some text, and the passwords in its URLs.
func Redact(text string) string {
	if strings.Contains(text, "://") {
		text = userInfo.ReplaceAllString(text, "$1***@")
	}
	return secrets.ReplaceAllString(text, "tacho_***")
}
