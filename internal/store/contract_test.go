package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func TestTheContractOnAFolder(t *testing.T) {
	testContract(t, func(t *testing.T) func() *Store {
		dir := t.TempDir()
		return func() *Store { return open(t, dir, disk.OS{}) }
	})
}

// testContract is what every back end must do. place makes an empty store, and
// returns what opens it as one more process would.
func testContract(t *testing.T, place func(*testing.T) func() *Store) {
	for name, test := range map[string]func(*testing.T, func() *Store){
		"create and replace": createAndReplace, "one winner": oneWinner, "listing": listing,
		"changes": changes, "uploads": uploads, "purge": purge, "refused": refusedCap,
	} {
		t.Run(name, func(t *testing.T) { test(t, place(t)) })
	}
}

func saveBatch(t *testing.T, s *Store, id string, seq int) {
	t.Helper()
	b := testkit.Drive(id, 30, 1)
	b.Seq = seq
	m, err := wire.Encode(b)
	testkit.Check(t, err)
	testkit.Check(t, s.saveNow(BatchPath(id, seq), encodeBatch(b, m), Create))
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func keep(t *testing.T, s *Store, rel string, data []byte) Upload {
	t.Helper()
	u, err := s.Receive(bytes.NewReader(data))
	testkit.Check(t, err)
	testkit.Check(t, s.KeepUpload(rel, u))
	return u
}

func createAndReplace(t *testing.T, open func() *Store) {
	s, other := open(), open()
	if _, err := s.read("a/b"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	for _, step := range []struct {
		data, want string
		mode       Mode
		err        error
	}{{"one", "one", Create, nil}, {"one", "one", Create, fs.ErrExist}, {"two", "one", Create, fs.ErrExist}, {"", "", Replace, nil}, {"three", "three", Replace, nil}} {
		err := s.saveNow("a/b", []byte(step.data), step.mode)
		all, readErr := other.read("a/b")
		head, headErr := other.files.read("a/b", 4)
		if !errors.Is(err, step.err) || readErr != nil || headErr != nil || string(all) != step.want || string(head) != fmt.Sprintf("%.4s", step.want) {
			t.Errorf("%+v: %v; read %q, %v; head %q, %v", step, err, all, readErr, head, headErr)
		}
	}
	for range 2 {
		testkit.Check(t, s.remove("a/b"))
	}
	testkit.Check(t, other.saveNow("a/b", nil, Create))
	testkit.Check(t, s.Check())
}

func oneWinner(t *testing.T, open func() *Store) {
	var racing sync.WaitGroup
	errs, stores := make([]error, 4), []*Store{open(), open(), open(), open()}
	for i, s := range stores {
		racing.Go(func() { errs[i] = s.saveNow("a/b", fmt.Append(nil, i), Create) })
	}
	racing.Wait()
	data, err := stores[0].read("a/b")
	testkit.Check(t, err)
	for i, err := range errs {
		if won := string(data) == fmt.Sprint(i); won && err != nil || !won && !errors.Is(err, fs.ErrExist) {
			t.Errorf("the file holds %s, and writer %d got %v", data, i, err)
		}
	}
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
	none, err := s.list("absent")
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
		func() { testkit.Check(t, s.saveNow(SessionPath("a"), []byte("{}"), Replace)) },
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

func uploads(t *testing.T, open func() *Store) {
	s := open()
	if _, err := s.OpenUpload("a/absent"); !Lost(err) {
		t.Errorf("a missing upload gave %v", err)
	}
	for _, size := range []int{0, 1000, partSize + 1001} {
		data, rel := noise(size), fmt.Sprint("a/", size)
		testkit.Check(t, s.CheckUpload(rel, keep(t, s, rel, data).SHA256))
		if err := s.CheckUpload(rel, "other"); !errors.Is(err, ErrDamaged) {
			t.Errorf("a wrong checksum gave %v", err)
		}
		f, err := s.OpenUpload(rel)
		testkit.Check(t, err)
		if end, err := f.Seek(0, io.SeekEnd); err != nil || end != int64(size) {
			t.Errorf("%d bytes end at %d: %v", size, end, err)
		}
		for _, at := range []int{size / 2, 0, max(size-1500, 0), max(size-10, 0), size} {
			got, want := make([]byte, 900), data[at:min(at+900, size)]
			if n, err := f.ReadAt(got, int64(at)); !bytes.Equal(got[:n], want) || (err == nil) != (n == 900) {
				t.Errorf("at %d of %d: %d bytes, %v", at, size, n, err)
			}
		}
		testkit.Check(t, f.Close())
	}
	if drafts := testkit.Snapshot(t, s.Path(draftsDir)); len(drafts) > 0 {
		t.Errorf("%d drafts are left", len(drafts))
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
		_, videoErr := s.read(sessionPath(id, "videos", "v"))
		if testkit.Check(t, errors.Join(err1, err2, err3)); fmt.Sprint(purged, len(in.Batches), len(refused), Lost(videoErr)) != want {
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

func TestABucketsAddressIsChecked(t *testing.T) {
	for address, valid := range map[Bucket]bool{
		{URL: "s3://drives", Endpoint: "http://127.0.0.1:1"}:      true,
		{URL: "s3://drives/a/b/", Endpoint: "https://127.0.0.1/"}: true,
		{URL: "s3://drives"}: false,
		{URL: "gs://drives", Endpoint: "http://127.0.0.1:1"}:           false,
		{URL: "s3:///a", Endpoint: "http://127.0.0.1:1"}:               false,
		{URL: "s3://drives/../b", Endpoint: "http://127.0.0.1:1"}:      false,
		{URL: "s3://key:hush@drives", Endpoint: "http://127.0.0.1:1"}:  false,
		{URL: "s3://drives", Endpoint: "http://key:hush@127.0.0.1:1"}:  false,
		{URL: "s3://drives", Endpoint: "http://127.0.0.1:1/?key=hush"}: false,
		{URL: "s3://drives", Endpoint: "127.0.0.1:1"}:                  false,
	} {
		if err := address.Validate(); (err == nil) != valid || strings.Contains(fmt.Sprint(err), "hush") {
			t.Errorf("%+v: %v", address, err)
		}
	}
}
