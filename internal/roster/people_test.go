package roster_test

import (
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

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

func TestNamesSortAsAReaderExpects(t *testing.T) {
	names := []string{"Élève 9", "eleve 10", "Trainee 2", "Trainee 11"}
	var change roster.Change
	for _, name := range names {
		change.People = append(change.People, roster.Person{ID: roster.NewPersonID(), Name: name})
	}
	r, err := new(roster.Roster).With(change)
	testkit.Check(t, err)
	for i, person := range r.People() {
		if person.Name != names[i] {
			t.Errorf("%s is at place %d", person.Name, i)
		}
	}
}
