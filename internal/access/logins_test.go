package access_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// ingester is what one process knows of a store's tokens and logins.
type ingester struct {
	*access.Logins
	files *access.TokenFiles
	gate  *access.Gate
	blobs *blob.Store
}

func open(t *testing.T, dir string) ingester {
	st, err := store.Open(dir, disk.OS{})
	testkit.Check(t, err)
	t.Cleanup(st.Close)
	files := access.NewTokenFiles(st.Blobs())
	gate := access.NewGate(files.List, slog.New(slog.DiscardHandler))
	return ingester{Logins: access.NewLogins(st.Blobs(), gate), files: files, gate: gate, blobs: st.Blobs()}
}

func (in ingester) add(t *testing.T, name string) (access.Token, string) {
	token, secret := access.NewToken(name, access.Viewer)
	token.Scope.Person = name
	testkit.Check(t, in.files.Add(token))
	return token, secret
}

func (in ingester) logIn(t *testing.T, token access.Token) string {
	login, err := in.Start(token)
	testkit.Check(t, err)
	return login
}

func (in ingester) takes(login string) bool {
	_, inForce := in.Check(login)
	return inForce
}

func loginFiles(t *testing.T, dir string) []string {
	files, err := filepath.Glob(filepath.Join(dir, "logins", "*", "*"))
	testkit.Check(t, err)
	return files
}

func TestALoginHoldsOnEveryIngesterUntilItEnds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	here, there := open(t, dir), open(t, dir)
	token, _ := here.add(t, "p7")
	other, _ := here.add(t, "p8")
	ended, kept := here.logIn(t, token), here.logIn(t, token)
	if got, _ := there.Check(ended); got != token || !here.takes(ended) {
		t.Fatalf("another ingester takes the login for %+v", got)
	}
	if _, isToken := here.gate.Check(kept); isToken || here.takes(strings.Replace(kept, token.ID(), other.ID(), 1)) {
		t.Error("a login passes as a token, or as another token's login")
	}
	if strings.Contains(fmt.Sprint(testkit.Snapshot(t, dir))+access.Redact(kept), kept[len(kept)-26:]) {
		t.Error("a login's secret is stored, or would be logged")
	}

	testkit.Check(t, here.End(ended))
	restarted := open(t, dir)
	if here.takes(ended) || restarted.takes(ended) || !restarted.takes(kept) {
		t.Error("logging out did not end that login, and only that one")
	}
	testkit.Eventually(t, "the other ingester to notice", func() bool { return !there.takes(ended) })

	testkit.Check(t, there.files.Revoke(token))
	here.gate.Reread()
	if here.takes(kept) || len(loginFiles(t, dir)) > 0 {
		t.Error("a login outlives its token")
	}
}

func TestLoginsAreBoundedAndOldOnesGo(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in := open(t, dir)
	unused, _ := in.add(t, "unused")
	busy, _ := in.add(t, "busy")
	expired := in.logIn(t, unused)
	file := loginFiles(t, dir)[0]
	then := time.Now().Add(-access.LoginLifetime - time.Minute)
	content := map[string]any{"format": "tacho.login/1", "expires_at": then.Add(access.LoginLifetime)}
	testkit.Check(t, in.blobs.SaveJSON("logins/"+unused.ID()+"/"+filepath.Base(file), content, blob.Replace))
	testkit.Check(t, os.Chtimes(file, then, then))
	if in.takes(expired) {
		t.Error("a login has outlived its time")
	}

	first := in.logIn(t, busy)
	for _, file := range loginFiles(t, dir) {
		if strings.Contains(file, busy.ID()) {
			testkit.Check(t, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)))
		}
	}
	var last string
	for range 100 {
		last = in.logIn(t, busy)
	}
	if left := len(loginFiles(t, dir)); left != 100 || in.takes(first) || !in.takes(last) {
		t.Errorf("%d logins are left, and they should be the latest 100", left)
	}
}

func TestAnErasedTokenLeavesNoNameAndCannotComeBack(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in := open(t, dir)
	token, secret := in.add(t, "trainee-7")
	login := in.logIn(t, token)
	testkit.Check(t, in.files.Revoke(token))
	for range 2 {
		testkit.Check(t, in.files.Erase(token))
	}
	if left := fmt.Sprint(testkit.Snapshot(t, dir)); strings.Contains(left, "trainee") || len(loginFiles(t, dir)) > 0 {
		t.Errorf("the store still has %s", left)
	}
	if hadOne, err := in.files.EverHadOne(); err != nil || !hadOne {
		t.Errorf("the store would no longer ask for a token: %v", err)
	}

	testkit.Check(t, in.files.Save(token)) // as a backup that is copied over the store would
	if _, inForce := in.gate.Check(secret); inForce || in.takes(login) {
		t.Error("the token is back")
	}
}
