package access

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tacho-telemetry/tacho/internal/blob"
)

const (
	tokensDir     = "tokens"
	revokedSuffix = ".revoked"
	// erasedSuffix ends in .json, so that the first releases count it as a token that was revoked.
	erasedSuffix = ".erased.json"

	tokenFormat = "tacho.token/1"
	// limitedFormat is that of a token with a scope. A release that knows no scopes refuses it as newer.
	limitedFormat = "tacho.token/2"
	revokedFormat = "tacho.revoked/1"
	erasedFormat  = "tacho.erased-token/1"
)

// ErrNameTaken says that a token in force has the name of a new one.
var ErrNameTaken = errors.New("there is already a token")

// TokenFiles keeps tokens in a store. A token's file never changes, and a second
// file revokes it. So one listing shows every change, and a backup that is
// copied over a store brings no revoked token back.
type TokenFiles struct {
	blobs *blob.Store

	mu sync.Mutex
	// read has the content of each file that has been read, by its name.
	read map[string]Token
}

type tokenFile struct {
	Format string `json:"format"`
	Token
}

// NewTokenFiles returns the tokens in a store.
func NewTokenFiles(blobs *blob.Store) *TokenFiles {
	return &TokenFiles{blobs: blobs, read: map[string]Token{}}
}

// tokenPath has a part of the hash, so that a revoked token's name can be used again.
func tokenPath(t Token) string {
	return path.Join(tokensDir, t.Name+"."+t.ID()+".json")
}

// Save stores a new token.
func (f *TokenFiles) Save(t Token) error {
	file := tokenFile{Format: tokenFormat, Token: t}
	if t.Scope.IsLimited() {
		file.Format = limitedFormat
	}
	return f.blobs.SaveJSON(tokenPath(t), file, blob.Create)
}

// Add stores new tokens. It stores none if one is not valid, or has the name of a token in force.
func (f *TokenFiles) Add(tokens ...Token) error {
	existing, err := f.List()
	if err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, t := range existing {
		taken[t.Name] = taken[t.Name] || !t.Revoked
	}
	for _, t := range tokens {
		if err := t.Validate(); err != nil {
			return err
		}
		if taken[t.Name] {
			return fmt.Errorf("%w %s: revoke it, or choose another name", ErrNameTaken, t.Name)
		}
		taken[t.Name] = true
	}
	for _, t := range tokens {
		if err := f.Save(t); err != nil {
			return err
		}
	}
	return nil
}

// Revoke ends a token for good, with its logins.
func (f *TokenFiles) Revoke(t Token) error {
	if err := f.mark(tokenPath(t)+revokedSuffix, revokedFormat); err != nil {
		return err
	}
	return f.blobs.Remove(loginsOf(t.ID()))
}

// Erase ends a token for good, with its logins, and leaves nothing of it but its ID. That
// keeps the store asking for tokens, and keeps a backup from bringing this one back.
func (f *TokenFiles) Erase(t Token) error {
	if t.ID() == "" {
		return fmt.Errorf("the token %s cannot be read, so it cannot be erased", t.Name)
	}
	if err := f.mark(path.Join(tokensDir, t.ID()+erasedSuffix), erasedFormat); err != nil {
		return err
	}
	// The token's own file goes last, so that an erasure that is cut off finds it again.
	for _, file := range []string{loginsOf(t.ID()), tokenPath(t) + revokedSuffix, tokenPath(t)} {
		if err := f.blobs.Remove(file); err != nil {
			return err
		}
	}
	return nil
}

// mark makes a file that says something by being there.
func (f *TokenFiles) mark(file, format string) error {
	err := f.blobs.SaveJSON(file, map[string]string{"format": format}, blob.Create)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// EverHadOne reports whether the store has a token, or has had one that is now erased.
func (f *TokenFiles) EverHadOne() (bool, error) {
	names, err := f.blobs.List(tokensDir)
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".json") }), err
}

// List returns every token in order of name, but for those that are erased. It reads each file only once.
func (f *TokenFiles) List() ([]Token, error) {
	names, err := f.blobs.List(tokensDir)
	if err != nil {
		return nil, err
	}
	isListed := func(name string) bool {
		_, found := slices.BinarySearch(names, name)
		return found
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.read, func(name string, _ Token) bool { return !isListed(name) })

	var tokens []Token
	for _, name := range names {
		if !strings.HasSuffix(name, ".json") || strings.HasSuffix(name, erasedSuffix) {
			continue
		}
		token, err := f.token(name)
		if err != nil {
			return nil, err
		}
		if isListed(name+revokedSuffix) || isListed(token.ID()+erasedSuffix) {
			token.Revoked = true
		}
		tokens = append(tokens, token)
	}
	return tokens, nil
}

// token returns the token in a file. One that is damaged or newer counts as revoked.
// The caller holds f.mu.
func (f *TokenFiles) token(name string) (Token, error) {
	if token, ok := f.read[name]; ok {
		return token, nil
	}

	unusable := Token{Name: name, Revoked: true}
	var file tokenFile
	err := f.blobs.ReadJSON(path.Join(tokensDir, name), limitedFormat, &file)
	if blob.IsLost(err) || errors.Is(err, blob.ErrNewer) {
		return unusable, nil
	}
	if err != nil {
		return Token{}, err
	}
	if len(file.SHA256) != hex.EncodedLen(sha256.Size) {
		return unusable, nil
	}
	f.read[name] = file.Token
	return file.Token, nil
}
