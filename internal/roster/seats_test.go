package roster_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// moment returns a time that is after what came before, and before what comes next.
func moment() time.Time {
	time.Sleep(time.Millisecond)
	defer time.Sleep(time.Millisecond)
	return time.Now()
}

func TestADriveIsWhoeversWasSeatedWhenItStarted(t *testing.T) {
	dir := t.TempDir()
	book := openBook(t, dir)
	_, err := put(book, roster.Change{People: []roster.Person{{ID: "first-one", Name: "A"}, {ID: "second-one", Name: "B"}}})
	testkit.Check(t, err)
	expect := func(rig string, started time.Time, want string) {
		t.Helper()
		for _, b := range []*roster.Book{book, openBook(t, dir)} {
			if got, err := b.SeatedAt(rig, started); got != want || err != nil {
				t.Errorf("%s at %v has %q (%v), not %q", rig, started, got, err, want)
			}
		}
	}
	// It is noon in this zone, so the seats end in 15 to 16 hours.
	zone := time.FixedZone("", (12-time.Now().UTC().Hour())*3600)
	before := moment()
	testkit.Check(t, book.Seat("Bay 1", "first-one", zone))
	first := moment()
	testkit.Check(t, book.Seat("bay 1 ", "second-one", zone))
	second := moment()
	testkit.Check(t, book.Seat("Bay 2", "second-one", zone))
	moved := moment()

	expect("Bay 1", before, "")
	expect("Bay 1", first, "first-one")
	expect("Bay 1", second, "second-one")
	expect("Bay 1", moved, "")
	expect("Bay 2", moved.Add(14*time.Hour), "second-one")
	expect("Bay 2", moved.Add(16*time.Hour), "")

	testkit.Check(t, book.ForgetSeats("second-one"))
	expect("Bay 1", first, "first-one")
	expect("Bay 1", second, "")
	testkit.Check(t, filepath.WalkDir(filepath.Join(dir, "seats"), func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(path+string(data), "second-one") {
			t.Errorf("%s still has the id", path)
		}
		return err
	}))
}
