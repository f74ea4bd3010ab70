package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func TestTheContractOnAFolder(t *testing.T) {
	testContract(t, func(t *testing.T) func() *Store {
		dir := t.TempDir()
		return func() *Store { return open(t, dir) }
	})
}

// testContract is what a store must do on every back end. place makes an empty store, and
// returns what opens it as one more process would.
func testContract(t *testing.T, place func(*testing.T) func() *Store) {
	for name, test := range map[string]func(*testing.T, func() *Store){
		"listing": listing, "changes": changes, "purge": purge, "refused": refusedCap,
	} {
		t.Run(name, func(t *testing.T) { test(t, place(t)) })
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func keep(t *testing.T, s *Store, rel string, data []byte) blob.Upload {
	t.Helper()
	u, err := s.blobs.Receive(blob.Owner{}, bytes.NewReader(data))
	testkit.Check(t, err)
	testkit.Check(t, s.blobs.Keep(rel, u))
	return u
}

func saveBatch(t *testing.T, s *Store, id string, seq int) {
	t.Helper()
	b := testkit.Drive(id, 30, 1)
	b.Seq = seq
	m, err := wire.Encode(b)
	testkit.Check(t, err)
	testkit.Check(t, s.blobs.SaveAndWait(BatchPath(id, seq), encodeBatch(b, m), blob.Create))
}

func listing(t *testing.T, open func() *Store) {
	s := open()
	for _, id := range []string{"a-b", "a", "ab"} {
		saveBatch(t, s, id, len(id))
	}
	saveBatch(t, s, "a", 10)
	testkit.Check(t, s.CreateEdit("a", 1, journal.Edit{Name: new("x")}))
	ids, err := s.Sessions()
	testkit.Check(t, err)
	in, err := s.Inputs("a")
	testkit.Check(t, err)
	head, err := s.ReadHead("a", 10)
	testkit.Check(t, err)
	none, err := s.blobs.List("absent")
	if got := fmt.Sprint(ids, in.Batches, in.Edits, head.Samples, none, err); got != "[a a-b ab] [1 10] [1] 30 [] <nil>" {
		t.Error(got)
	}
}

func changes(t *testing.T, open func() *Store) {
	s, other := open(), open()
	if _, err := s.LastWrite("a"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with no batch: %v", err)
	}
	var stamps []string
	for _, change := range []func(){
		func() {},
		func() { saveBatch(t, s, "a", 0) },
		func() { testkit.Check(t, s.CreateEdit("a", 1, journal.Edit{Name: new("x")})) },
		func() { testkit.Check(t, s.blobs.SaveAndWait(SessionPath("a"), []byte("{}"), blob.Replace)) },
	} {
		change()
		_, err := other.Survey()
		if testkit.Check(t, err); other.Stamp("a") == "" || slices.Contains(stamps, other.Stamp("a")) {
			t.Errorf("the stamp %q follows %q", other.Stamp("a"), stamps)
		}
		stamps = append(stamps, other.Stamp("a"))
	}
	saveBatch(t, s, "b", 0)
	if ids, err := other.Survey(); err != nil || len(ids) != 2 || other.Stamp("a") != stamps[3] {
		t.Errorf("another session changed the stamp: %v, %v", ids, err)
	}
	if at, err := other.LastWrite("a"); err != nil || time.Since(at).Abs() > 10*time.Minute {
		t.Errorf("last written at %v: %v", at, err)
	}
}

func purge(t *testing.T, open func() *Store) {
	s := open()
	for _, id := range []string{"a", "ab"} {
		saveBatch(t, s, id, 0)
		keep(t, s, sessionPath(id, "videos", "v"), noise(10))
		testkit.Check(t, s.KeepRefused(id, Refusal{Body: []byte("x")}))
	}
	for range 2 {
		testkit.Check(t, s.Purge("a"))
	}
	for id, want := range map[string]string{"a": "true 0 0 true", "ab": "false 1 1 false"} {
		purged, err1 := s.Purged(id)
		in, err2 := s.Inputs(id)
		refused, err3 := s.Refused(id)
		_, videoErr := s.blobs.Read(sessionPath(id, "videos", "v"))
		if testkit.Check(t, errors.Join(err1, err2, err3)); fmt.Sprint(purged, len(in.Batches), len(refused), blob.IsLost(videoErr)) != want {
			t.Errorf("%s: purged %v, %v, refused %v, video %v", id, purged, in, refused, videoErr)
		}
	}
	if ids, err := s.Sessions(); err != nil || strings.Join(ids, " ") != "ab" {
		t.Errorf("left %v: %v", ids, err)
	}
}

func refusedCap(t *testing.T, open func() *Store) {
	s := open()
	s.refusedCap = 3500 // two of these
	for i := range 4 {
		testkit.Check(t, s.KeepRefused("a", Refusal{Body: noise(1000 + i)}))
	}
	if names, err := s.Refused("a"); err != nil || len(names) != 2 {
		t.Errorf("kept %v: %v", names, err)
	}
}
