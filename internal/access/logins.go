package access

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
)

const (
	loginsDir   = "logins"
	loginFormat = "tacho.login/1"

	// LoginLifetime is the longest that a login lasts.
	LoginLifetime = 30 * 24 * time.Hour
	// maxLogins is how many logins one token has. Another ends the oldest.
	maxLogins = 100
)

// Logins keeps browsers' logins in a store, so that every ingester knows them, and they
// outlast a restart. A login is a secret of its own that stands for a token. It is in force
// while its token is, and while its file, which is named by its hash, is there.
type Logins struct {
	blobs *blob.Store
	gate  *Gate
	// turn says which token's old logins are cleared away next.
	turn atomic.Uint32

	mu sync.Mutex
	// known has the logins that have been found in the store, by their path.
	known map[string]knownLogin
	// ends counts the calls of End, so that a reading which overlaps one is not kept.
	ends int
}

type loginFile struct {
	Format  string    `json:"format"`
	Expires time.Time `json:"expires_at"`
}

type knownLogin struct{ expires, read time.Time }

// NewLogins returns the logins in a store, whose tokens the gate knows.
func NewLogins(blobs *blob.Store, gate *Gate) *Logins {
	return &Logins{blobs: blobs, gate: gate, known: map[string]knownLogin{}}
}

func loginsOf(tokenID string) string { return path.Join(loginsDir, tokenID) }

// parseLogin returns the ID of a login's token, and the path of its file.
func parseLogin(secret string) (tokenID, file string, ok bool) {
	match := loginSecrets.FindStringSubmatch(secret)
	if match == nil || match[0] != secret {
		return "", "", false
	}
	tokenID = match[1]
	return tokenID, path.Join(loginsOf(tokenID), hash(secret)+".json"), true
}

// IsLogin reports whether a secret has the form of a login, and not that of a token.
func IsLogin(secret string) bool {
	_, _, ok := parseLogin(secret)
	return ok
}

// Start returns the secret of a new login.
func (l *Logins) Start(t Token) (secret string, err error) {
	if err := l.clearAway(t.ID(), maxLogins-1); err != nil {
		return "", err
	}
	secret = "login_" + t.ID() + "_" + strings.ToLower(rand.Text())
	_, file, _ := parseLogin(secret)
	expires := time.Now().Add(LoginLifetime).UTC().Truncate(time.Second)
	if err := l.blobs.SaveJSON(file, loginFile{Format: loginFormat, Expires: expires}, blob.Create); err != nil {
		return "", err
	}
	if err := l.clearAwayInTurn(); err != nil {
		l.gate.log.Warn("cannot clear away old logins", "error", err)
	}
	return secret, nil
}

// clearAwayInTurn has each new login tidy up after one more token, so that those
// which nobody uses any more are reached too.
func (l *Logins) clearAwayInTurn() error {
	l.mu.Lock()
	maps.DeleteFunc(l.known, func(_ string, login knownLogin) bool { return time.Now().After(login.expires) })
	l.mu.Unlock()

	tokenIDs, err := l.blobs.List(loginsDir)
	if err != nil || len(tokenIDs) == 0 {
		return err
	}
	next := l.turn.Add(1) % uint32(len(tokenIDs))
	return l.clearAway(tokenIDs[next], maxLogins)
}

// clearAway removes a token's logins that have expired, and the oldest beyond some number.
func (l *Logins) clearAway(tokenID string, keep int) error {
	files, err := l.blobs.Stat(loginsOf(tokenID))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	slices.SortFunc(files, func(a, b blob.Entry) int { return b.Modified.Compare(a.Modified) })
	for i, file := range files {
		if i < keep && time.Since(file.Modified) < LoginLifetime {
			continue
		}
		if err := l.remove(path.Join(loginsOf(tokenID), file.Name)); err != nil {
			return err
		}
	}
	return nil
}

// End ends a login: at once on this ingester, and within rereadEvery on the others.
// It does nothing with any other secret.
func (l *Logins) End(secret string) error {
	_, file, ok := parseLogin(secret)
	if !ok {
		return nil
	}
	return l.remove(file)
}

func (l *Logins) remove(file string) error {
	if err := l.blobs.Remove(file); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.known, file)
	l.ends++
	return nil
}

// Check returns the token of a login that is in force.
func (l *Logins) Check(secret string) (Token, bool) {
	tokenID, file, ok := parseLogin(secret)
	if !ok {
		return Token{}, false
	}
	token, inForce := l.gate.withID(tokenID)
	if !inForce {
		l.gate.Reread() // Another ingester may have just made it.
		token, inForce = l.gate.withID(tokenID)
	}
	if !inForce || !time.Now().Before(l.expiry(file)) {
		return Token{}, false
	}
	return token, true
}

// expiry returns when a login expires, or the zero time if there is none. While the
// store is out of reach, a login that was found before stays.
func (l *Logins) expiry(file string) time.Time {
	l.mu.Lock()
	login, wasFound := l.known[file]
	if time.Since(login.read) < rereadEvery {
		l.mu.Unlock()
		return login.expires
	}
	login.read = time.Now()
	if wasFound {
		l.known[file] = login // Other requests need not wait for a slow store too.
	}
	ends := l.ends
	l.mu.Unlock()

	var stored loginFile
	err := l.blobs.ReadJSON(file, loginFormat, &stored)
	if errors.Is(err, blob.ErrUnreachable) {
		return login.expires
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		delete(l.known, file)
		return time.Time{}
	}
	if ends == l.ends {
		l.known[file] = knownLogin{expires: stored.Expires, read: login.read}
	}
	return stored.Expires
}
