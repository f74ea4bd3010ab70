package roster_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func openBook(t *testing.T, dir string) *roster.Book {
	blobs, err := blob.Open(dir, "sessions", disk.OS{})
	testkit.Check(t, err)
	t.Cleanup(blobs.Close)
	return roster.NewBook(blobs)
}

func put(book *roster.Book, change roster.Change) (*roster.Roster, error) {
	return book.Update("office", func(*roster.Roster) (roster.Change, error) { return change, nil })
}

var school = roster.Change{
	Courses: []roster.Course{{ID: "car", Name: "Car", Lessons: []roster.Lesson{{Scenario: "town", Passes: 2}}}},
	Classes: []roster.Class{{ID: "spring", Name: "Spring", Course: "car"}},
	People: []roster.Person{
		{ID: "t1", Name: "Élève Un", Aliases: []string{"Straße 1"}, Classes: []string{"spring"}},
		{ID: "t2", Name: "Trainee Two"},
	},
}

func TestSpellingsResolveToOnePerson(t *testing.T) {
	r, err := new(roster.Roster).With(school)
	testkit.Check(t, err)
	for _, driver := range []string{"t1", " T1", "élève un ", "E\u0301LE\u0300VE\u00a0 UN", "\ufeffÉlève Un", "STRASSE 1"} {
		if person, _ := r.Resolve(driver); person.ID != "t1" || r.Identity(driver) != r.Identity("t1") || r.NameOf(driver) != "Élève Un" {
			t.Errorf("%q is %+v", driver, person)
		}
	}
	for _, driver := range []string{"", " ", "Eleve Un", "t3"} {
		if person, found := r.Resolve(driver); found {
			t.Errorf("%q is %+v", driver, person)
		}
	}
	if r.Identity("guest ") != r.Identity("Guest") || new(roster.Roster).Identity("guest ") == new(roster.Roster).Identity("Guest") {
		t.Error("two spellings must be one driver with a roster, and two with none")
	}

	for scope, want := range map[access.Scope]string{
		{}: "t1 t2 guest ", {Person: "t2"}: "t2 ", {Class: "spring"}: "t1 ", {Class: "gone"}: "", {Person: "guest"}: "",
	} {
		got := ""
		for _, driver := range []string{"t1", "t2", "guest"} {
			if r.Sees(scope, driver) {
				got += driver + " "
			}
		}
		if got != want {
			t.Errorf("%+v sees %q, want %q", scope, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	r, err := new(roster.Roster).With(school)
	testkit.Check(t, err)
	person := func(p roster.Person) roster.Change { return roster.Change{People: []roster.Person{p}} }
	course := func(lessons ...roster.Lesson) roster.Change {
		return roster.Change{Courses: []roster.Course{{ID: "c", Name: "C", Lessons: lessons}}}
	}
	for _, c := range []struct {
		change roster.Change
		kind   error
		want   string
	}{
		{person(roster.Person{ID: "T 3", Name: "x"}), roster.ErrInvalid, "id: "},
		{person(roster.Person{ID: "t3", Name: " "}), roster.ErrInvalid, "name: must not be empty"},
		{person(roster.Person{ID: "t3", Name: "x", Email: "x <x@example.org>"}), roster.ErrInvalid, "email: "},
		{person(roster.Person{ID: "t3", Name: "x", Classes: []string{"sprung"}}), roster.ErrInvalid, "nearest: spring"},
		{person(roster.Person{ID: "t3", Name: "trainee  two"}), roster.ErrConflict, `name: "trainee  two" already stands for "Trainee Two" (t2)`},
		{person(roster.Person{ID: "a0", Name: "x", Aliases: []string{"T2"}}), roster.ErrConflict, `aliases: "t2" already stands for "Trainee Two"`},
		{course(), roster.ErrInvalid, "lessons: "},
		{course(roster.Lesson{Scenario: "a"}), roster.ErrInvalid, "from 1 to 100 passes"},
		{course(roster.Lesson{Scenario: "a", Passes: 1}, roster.Lesson{Scenario: "a", Passes: 1}), roster.ErrInvalid, "twice"},
		{roster.Change{Classes: []roster.Class{{ID: "c", Name: "C", Course: "cat"}}}, roster.ErrInvalid, "nearest: car"},
		{roster.Change{RemoveCourses: []string{"car"}}, roster.ErrConflict, `"Spring" takes this course`},
	} {
		if _, err := r.With(c.change); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.change, err, c.want)
		}
	}

	without, err := r.With(roster.Change{RemoveClasses: []string{"spring"}})
	testkit.Check(t, err)
	if len(without.Members("spring")) != 0 || len(r.Members("spring")) != 1 {
		t.Error("removing a class must take its people out of it, in the new roster alone")
	}
}

func TestTwoIngestersShareOneJournal(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	refused := make([]int, 2)
	for w, book := range []*roster.Book{openBook(t, dir), openBook(t, dir)} {
		writers.Go(func() {
			for i := range 10 {
				// Both want each name, under ids of their own.
				_, err := put(book, roster.Change{People: []roster.Person{{ID: fmt.Sprintf("p%d-%d", w, i), Name: fmt.Sprint("Trainee ", i)}}})
				if errors.Is(err, roster.ErrConflict) {
					refused[w]++
				}
			}
		})
	}
	writers.Wait()
	r, err := openBook(t, dir).Current()
	testkit.Check(t, err)
	if len(r.People()) != 10 || refused[0]+refused[1] != 10 || r.Version() != 10 {
		t.Errorf("%d people in %d entries, and %v refused", len(r.People()), r.Version(), refused)
	}

	testkit.Check(t, os.Remove(filepath.Join(dir, "roster", "00000004.json")))
	if _, err := openBook(t, dir).Current(); !errors.Is(err, blob.ErrDamaged) {
		t.Errorf("a journal with a hole gives %v", err)
	}
}
