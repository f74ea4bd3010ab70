package access

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tacho-telemetry/tacho/internal/blob"
)

const (
	tokensDir     = "tokens"
	revokedSuffix = ".revoked"

	tokenFormat   = "tacho.token/1"
	revokedFormat = "tacho.revoked/1"
)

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
	return path.Join(tokensDir, t.Name+"."+t.SHA256[:16]+".json")
}

// Save stores a new token.
func (f *TokenFiles) Save(t Token) error {
	return f.blobs.SaveJSON(tokenPath(t), tokenFile{Format: tokenFormat, Token: t}, blob.Create)
}

// Revoke ends a token for good.
func (f *TokenFiles) Revoke(t Token) error {
	content := map[string]string{"format": revokedFormat}
	err := f.blobs.SaveJSON(tokenPath(t)+revokedSuffix, content, blob.Create)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// List returns every token in order of name. It reads each file only once.
func (f *TokenFiles) List() ([]Token, error) {
	names, err := f.blobs.List(tokensDir)
	if err != nil {
		return nil, err
	}
	var tokens []Token
	for _, name := range names {
		if !strings.HasSuffix(name, ".json") {
			continue
		}
		token, err := f.token(name)
		if err != nil {
			return nil, err
		}
		if _, revoked := slices.BinarySearch(names, name+revokedSuffix); revoked {
			token.Revoked = true
		}
		tokens = append(tokens, token)
	}
	return tokens, nil
}

// token returns the token in a file. One that is damaged or newer counts as revoked.
func (f *TokenFiles) token(name string) (Token, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if token, ok := f.read[name]; ok {
		return token, nil
	}

	unusable := Token{Name: name, Revoked: true}
	var file tokenFile
	err := f.blobs.ReadJSON(path.Join(tokensDir, name), tokenFormat, &file)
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
