package roster_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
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

func TestUnmergingGivesBothPeopleBack(t *testing.T) {
	apart, err := new(roster.Roster).With(school)
	testkit.Check(t, err)
	one, _ := apart.Person("t1")
	two, _ := apart.Person("t2")
	one.Email = "t1@example.org"
	apart, err = apart.With(roster.Change{People: []roster.Person{one}})
	testkit.Check(t, err)

	merged, err := apart.With(roster.Merge(two, one))
	testkit.Check(t, err)
	both, _ := merged.Resolve("strasse 1")
	if both.ID != "t2" || both.Email != one.Email || len(merged.Members("spring")) != 1 || !both.Has("t1") {
		t.Fatalf("the merge gives %+v", both)
	}
	again, err := merged.With(merged.Unmerge(both, merged.MergedInto(both)[0]))
	testkit.Check(t, err)
	for _, want := range []roster.Person{one, two} {
		if got, _ := again.Person(want.ID); !got.Equal(want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAScopeKnowsOnlyItsOwnPart(t *testing.T) {
	whole, err := new(roster.Roster).With(school)
	testkit.Check(t, err)
	for scope, want := range map[access.Scope][3]int{
		{}: {2, 1, 1}, {Person: "t1"}: {1, 1, 1}, {Person: "t2"}: {1, 0, 0}, {Class: "spring"}: {1, 1, 1}, {Class: "gone"}: {},
	} {
		part := whole.Within(scope)
		if got := [3]int{len(part.People()), len(part.Classes()), len(part.Courses())}; got != want {
			t.Errorf("%+v has %v people, classes and courses", scope, got)
		}
	}
}

func TestAnyNameGivesAnID(t *testing.T) {
	for name, start := range map[string]string{"Été 2027 (B+E)": "ete-2027-b-e-", "春の組": "", "con": "con-", strings.Repeat("a ", 90): "a-a"} {
		if id := roster.NewID(name); tacho.CheckID(id) != nil || !strings.HasPrefix(id, start) {
			t.Errorf("%q gives %q", name, id)
		}
	}
}
