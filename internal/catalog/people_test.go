package catalog_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// sorted reads the sessions in order of driver, in pages of two.
func sorted(t *testing.T, index *catalog.Catalog, want string) {
	t.Helper()
	var ids []string
	for query := (catalog.Query{Sort: "driver", Limit: 2}); ; {
		page, err := index.List(t.Context(), query)
		testkit.Check(t, err)
		for _, row := range page.Items {
			ids = append(ids, fmt.Sprint(row["id"]))
		}
		if page.NextCursor == nil {
			break
		}
		query.Cursor = *page.NextCursor
	}
	if strings.Join(ids, " ") != want {
		t.Errorf("by driver: got %v, want %s", ids, want)
	}
}

func TestNamesAreSortedAndFoundWithoutTheirAccents(t *testing.T) {
	t.Parallel()
	broker := rig.NewBroker(t)
	in := broker.Ingest(t, rig.Options{})
	for i, driver := range []string{"ZERO", "Élève-Sept", "fifth", "Trainee 10", "Trainee 9", "Eighth"} {
		drive := testkit.Drive(fmt.Sprint("s", i), 100, 1)
		drive.Session.Driver = driver
		broker.Send(t, drive)
	}
	index := catalog.New(filepath.Join(t.TempDir(), "c.db"), catalog.SourceOf(in.Archive), time.UTC, rig.Quiet)
	defer index.Close()
	sorted(t, index, "s5 s1 s2 s3 s4 s0")

	_, err := in.Roster().Update("", func(*roster.Roster) (roster.Change, error) {
		return roster.Change{People: []roster.Person{{ID: "t7", Name: "Élève-Sept"}}}, nil
	})
	testkit.Check(t, err)
	sorted(t, index, "s5 s1 s2 s3 s4 s0")
	if got, err := index.Choices(t.Context(), "driver"); strings.Join(got, ",") != "Eighth,Élève-Sept,fifth,Trainee 9,Trainee 10,ZERO" {
		t.Errorf("the choices are %q, %v", got, err)
	}
	for _, typed := range []string{"eleve sept", "ELEVE-s", "Élève"} {
		if ids, err := index.IDs(t.Context(), catalog.Filter{Search: typed}); fmt.Sprint(ids) != "[s1]" {
			t.Errorf("%q finds %v, %v", typed, ids, err)
		}
	}
}

func TestQueriesFollowTheRoster(t *testing.T) {
	t.Parallel()
	broker := rig.NewBroker(t)
	in := broker.Ingest(t, rig.Options{})
	for i, driver := range []string{"Trainee One", "trainee one ", "T-1", "Trainee Two", "guest", "Guest "} {
		drive := testkit.Drive(fmt.Sprint("s", i), 1000, 1)
		drive.Session.Driver = driver
		drive.Session.Metadata = fmt.Appendf(nil, `{"key%d": 1}`, i)
		broker.Send(t, drive)
	}
	index := catalog.New(filepath.Join(t.TempDir(), "c.db"), catalog.SourceOf(in.Archive), time.UTC, rig.Quiet)
	defer index.Close()
	groups := func(ctx context.Context, by catalog.Grouping, want string) {
		t.Helper()
		table, err := index.Aggregate(ctx, by, catalog.Filter{})
		testkit.Check(t, err)
		var got []string
		for _, row := range table.Items {
			got = append(got, fmt.Sprint(row[table.Columns[0].Name], "=", row["sessions"]))
		}
		if strings.Join(got, ",") != want {
			t.Errorf("by %s: got %q, want %s", by, got, want)
		}
	}
	chooses := func(ctx context.Context, f catalog.Filter, want string) {
		t.Helper()
		ids, err := index.IDs(ctx, f)
		if err != nil || strings.Join(ids, " ") != want {
			t.Errorf("%+v: got %v, %v; want %s", f, ids, err, want)
		}
	}
	all := t.Context()
	groups(all, "driver", "Guest =1,T-1=1,Trainee One=1,Trainee Two=1,guest=1,trainee one =1")
	chooses(all, catalog.Filter{Drivers: []string{"guest"}}, "s4")

	sorted(t, index, "s4 s5 s2 s0 s1 s3")

	course := roster.Course{ID: "car", Name: "Car", Lessons: []roster.Lesson{{Scenario: "town", Passes: 2}}}
	_, err := in.Roster().Update("", func(*roster.Roster) (roster.Change, error) {
		return roster.Change{
			Classes: []roster.Class{{ID: "a", Name: "A"}, {ID: "b", Name: "B"}},
			People: []roster.Person{
				{ID: "t-1", Name: "Trainee One", Classes: []string{"a", "b"}}, {ID: "t-2", Name: "Trainee Two", Classes: []string{"b"}},
			},
		}, nil
	})
	testkit.Check(t, err)
	groups(all, "driver", "Guest=2,Trainee One=3,Trainee Two=1")
	groups(all, "class,tag", "=2,=2,a=3,a=3,b=4,b=4")
	groups(all, "person", "=2,t-1=3,t-2=1")
	chooses(all, catalog.Filter{Drivers: []string{"t-1", "GUEST"}}, "s0 s1 s2 s4 s5")
	chooses(all, catalog.Filter{People: []string{"t-2"}}, "s3")
	chooses(all, catalog.Filter{Classes: []string{"a"}}, "s0 s1 s2")
	chooses(all, catalog.Filter{Classes: []string{"none"}}, "")
	chooses(all, catalog.Filter{Search: " ONE "}, "s0 s1 s2")

	choices := func(ctx context.Context, column, want string) {
		t.Helper()
		if got, err := index.Choices(ctx, column); err != nil || strings.Join(got, ",") != want {
			t.Errorf("the choices of %s are %q, %v; want %s", column, got, err, want)
		}
	}
	choices(all, "driver", "Guest,Trainee One,Trainee Two")
	second := access.WithScope(all, access.Scope{Person: "t-2"})
	choices(second, "driver", "Trainee Two")
	choices(second, "tag", "passed,simulated")
	if pairs, err := index.MetadataChoices(second); err != nil || strings.Join(pairs, " ") != "key3=1" {
		t.Errorf("one person is offered %q, %v", pairs, err)
	}
	if _, err := index.List(second, catalog.Query{Sort: "meta_key2"}); err == nil || !strings.Contains(err.Error(), "nearest: meta_key3") {
		t.Errorf("sorting by a stranger's key gives %v", err)
	}
	sorted(t, index, "s4 s5 s0 s1 s2 s3")

	chooses(access.WithScope(all, access.Scope{Person: "t-2"}), catalog.Filter{}, "s3")
	chooses(access.WithScope(all, access.Scope{Person: "gone"}), catalog.Filter{}, "")
	groups(access.WithScope(all, access.Scope{Class: "a"}), "driver", "Trainee One=3")

	attempts, err := index.Attempts(all, catalog.Filter{})
	testkit.Check(t, err)
	first, other := course.Progress(attempts["t-1"]), course.Progress(attempts["t-2"])
	if len(attempts) != 2 || first.DoneBy == nil || first.DoneBy.SessionID != "s1" || first.Lessons[0].Passed != 3 || other.DoneBy != nil {
		t.Errorf("%+v gives %+v and %+v", attempts, first, other)
	}
}
