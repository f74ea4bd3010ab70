package blob

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/testkit"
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
		"create and replace": createAndReplace, "one winner": oneWinner, "uploads": uploads, "removing nothing": removingNothing,
	} {
		t.Run(name, func(t *testing.T) { test(t, place(t)) })
	}
}

func removingNothing(t *testing.T, open func() *Store) {
	testkit.Check(t, open().Remove("no/such/folder/file"))
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func keep(t *testing.T, s *Store, rel string, data []byte) Upload {
	t.Helper()
	u, err := s.Receive(Owner{}, bytes.NewReader(data))
	testkit.Check(t, err)
	testkit.Check(t, s.Keep(rel, u))
	return u
}

func createAndReplace(t *testing.T, open func() *Store) {
	s, other := open(), open()
	if _, err := s.Read("a/b"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	for _, step := range []struct {
		data, want string
		mode       Mode
		err        error
	}{{"one", "one", Create, nil}, {"one", "one", Create, fs.ErrExist}, {"two", "one", Create, fs.ErrExist}, {"", "", Replace, nil}, {"three", "three", Replace, nil}} {
		err := s.SaveAndWait("a/b", []byte(step.data), step.mode)
		all, readErr := other.Read("a/b")
		head, headErr := other.ReadStart("a/b", 4)
		if !errors.Is(err, step.err) || readErr != nil || headErr != nil || string(all) != step.want || string(head) != fmt.Sprintf("%.4s", step.want) {
			t.Errorf("%+v: %v; read %q, %v; head %q, %v", step, err, all, readErr, head, headErr)
		}
	}
	for range 2 {
		testkit.Check(t, s.Remove("a/b"))
	}
	testkit.Check(t, other.SaveAndWait("a/b", nil, Create))
	testkit.Check(t, s.Check())
}

func oneWinner(t *testing.T, open func() *Store) {
	var racing sync.WaitGroup
	errs, stores := make([]error, 4), []*Store{open(), open(), open(), open()}
	for i, s := range stores {
		racing.Go(func() { errs[i] = s.SaveAndWait("a/b", fmt.Append(nil, i), Create) })
	}
	racing.Wait()
	data, err := stores[0].Read("a/b")
	testkit.Check(t, err)
	for i, err := range errs {
		if won := string(data) == fmt.Sprint(i); won && err != nil || !won && !errors.Is(err, fs.ErrExist) {
			t.Errorf("the file holds %s, and writer %d got %v", data, i, err)
		}
	}
}

func uploads(t *testing.T, open func() *Store) {
	s := open()
	if _, err := s.OpenFile("a/absent"); !IsLost(err) {
		t.Errorf("a missing upload gave %v", err)
	}
	for _, size := range []int{0, 1000, partSize + 1001} {
		data, rel := noise(size), fmt.Sprint("a/", size)
		testkit.Check(t, s.VerifyFile(rel, keep(t, s, rel, data).SHA256))
		if err := s.VerifyFile(rel, "other"); !errors.Is(err, ErrDamaged) {
			t.Errorf("a wrong checksum gave %v", err)
		}
		f, err := s.OpenFile(rel)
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
	if drafts := testkit.Snapshot(t, s.LocalPath(draftsDir)); len(drafts) > 0 {
		t.Errorf("%d drafts are left", len(drafts))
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
