package store

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/access"
)

// A token's file never changes, and a second one revokes it. So one listing
// shows every change, and no backup that is copied over a store brings one back.

const (
	tokensDir     = "tokens"
	tokenFormat   = "tacho.token/1"
	revokedSuffix = ".revoked"
)

type tokenFile struct {
	Format string `json:"format"`
	access.Token
}

func tokenPath(t access.Token) string { return path.Join(tokensDir, t.Name+"."+t.SHA256[:16]+".json") }

// SaveToken stores a new token.
func (s *Store) SaveToken(t access.Token) error {
	return s.saveJSON(tokenPath(t), tokenFile{tokenFormat, t}, Create)
}

// RevokeToken ends a token for good.
func (s *Store) RevokeToken(t access.Token) error {
	err := s.saveJSON(tokenPath(t)+revokedSuffix, map[string]string{"format": "tacho.revoked/1"}, Create)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// TokenLister returns a function, for one goroutine at a time, that lists the
// tokens by name and reads each file once. A damaged one counts as revoked.
func (s *Store) TokenLister() func() ([]access.Token, error) {
	known := map[string]access.Token{}
	return func() (all []access.Token, err error) {
		names, err := s.list(tokensDir)
		for _, name := range names {
			if !strings.HasSuffix(name, ".json") {
				continue
			}
			t, ok := known[name]
			if !ok {
				var f tokenFile
				switch err := s.readJSON(path.Join(tokensDir, name), tokenFormat, &f); {
				case err == nil && len(f.SHA256) == 64:
					t, known[name] = f.Token, f.Token
				case err == nil || Lost(err) || errors.Is(err, ErrNewer):
					t = access.Token{Name: name, Revoked: true}
				default:
					return nil, err
				}
			}
			_, revoked := slices.BinarySearch(names, name+revokedSuffix)
			t.Revoked = t.Revoked || revoked
			all = append(all, t)
		}
		return all, err
	}
}
