package catalog_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// simulateStudy gives most sessions a run in their metadata, and most the own measure top_rpm.
func simulateStudy(n int) sessions {
	all := simulate(n)
	r := rand.New(rand.NewPCG(2, 2))
	for _, id := range slices.Sorted(maps.Keys(all)) {
		if r.IntN(10) > 0 {
			all[id].Session.Metadata = fmt.Appendf(nil, `{"run": %d}`, 8+r.IntN(4))
		}
		if r.IntN(10) == 0 {
			continue
		}
		report := all[id].Performance
		report.Defined = []perf.Definition{{Name: "top_rpm", Unit: "1/min", Label: "Top rpm"}}
		report.Measures = map[string]*float64{"top_rpm": nil}
		if r.IntN(10) > 0 {
			report.Measures["top_rpm"] = new(float64(r.IntN(300)) / 3)
		}
	}
	return all
}

func runOf(r result) *float64 {
	var run float64
	if _, err := fmt.Sscanf(string(r.Session.Metadata), `{"run": %g}`, &run); err != nil {
		return nil
	}
	return &run
}

func topRPM(r result) *float64 { return r.Performance.Measures["top_rpm"] }

func TestSortingByAnOwnMeasureOrByMetadata(t *testing.T) {
	all := simulateStudy(700)
	c := all.open(t, filepath.Join(t.TempDir(), "c.db"), zone)
	filters := map[string]func(result) bool{
		"":           shown,
		"meta=run=9": func(r result) bool { return shown(r) && runOf(r) != nil && *runOf(r) == 9 },
	}
	keys := map[string]func(result) *float64{"top_rpm": topRPM, "meta_run": runOf, "meta.run": runOf}
	for query, keep := range filters {
		for name, key := range keys {
			for sign, prefix := range map[int]string{1: "", -1: "-"} {
				null := new(math.Inf(sign))
				inOrder := slices.SortedFunc(slices.Values(all.where(keep)), func(a, b result) int {
					byKey := cmp.Compare(*cmp.Or(key(a), null), *cmp.Or(key(b), null))
					return sign * cmp.Or(byKey, cmp.Compare(a.Session.ID, b.Session.ID))
				})
				var want []string
				for _, r := range inOrder {
					want = append(want, r.Session.ID)
				}
				if got := listAll(t, c, query+"&sort="+prefix+name); len(want) == 0 || !slices.Equal(got, want) {
					t.Errorf("%s by %s%s: %d sessions, want %d, or another order", query, prefix, name, len(got), len(want))
				}
			}
		}
	}
	if _, err := list(t, c, values(t, "sort=top_rmp")); !blamesTheQuery(err) || !strings.Contains(err.Error(), "top_rpm") {
		t.Errorf("a mistyped measure gives %v", err)
	}
}

func TestPagesGoOnAcrossEveryTypeOfMetadata(t *testing.T) {
	all := withMetadata(map[string]string{
		"a": `{"k": true}`, "b": `{"k": "x"}`, "c": `{"k": 10}`, "d": `{"k": 9}`, "e": `{}`, "f": `{"k": false}`, "g": `{"k": ""}`,
	})
	c := all.open(t, filepath.Join(t.TempDir(), "c.db"), zone)
	var got []any
	for v := values(t, "sort=meta_k&limit=1"); ; {
		page, err := list(t, c, v)
		testkit.Check(t, err)
		got = append(got, page.Items[0]["meta_k"])
		if page.NextCursor == nil {
			break
		}
		v.Set("cursor", *page.NextCursor)
	}
	if want := []any{9.0, 10.0, "", "x", false, true, nil}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	choices, err := c.MetadataChoices(t.Context())
	if want := []string{"k=9", "k=10", "k=", "k=x", "k=false", "k=true"}; err != nil || !slices.Equal(choices, want) {
		t.Errorf("the choices are %v, %v", choices, err)
	}
}

// meanOf returns nil if no session has a value.
func meanOf(group []result, measure func(result) *float64) any {
	var sum, count float64
	for _, r := range group {
		if value := measure(r); value != nil {
			sum += *value
			count++
		}
	}
	if count == 0 {
		return nil
	}
	return sum / count
}

func isNear(got, want any) bool {
	a, isNumber := got.(float64)
	b, wantsNumber := want.(float64)
	return isNumber == wantsNumber && math.Abs(a-b) < 1e-9
}

// isIn reports whether a session belongs to the group of a row by tag, run and driver.
func isIn(row catalog.Row, r result) bool {
	hasTag := slices.Contains(r.Session.Tags, row["tag"].(string)) || row["tag"] == "" && len(r.Session.Tags) == 0
	return shown(r) && hasTag && r.Session.Driver == row["driver"] && isNear(row["meta_run"], meanOf([]result{r}, runOf))
}

func TestAggregatesBySeveralKeysEqualAPlainScan(t *testing.T) {
	all := simulateStudy(400)
	c := all.open(t, filepath.Join(t.TempDir(), "c.db"), zone)
	memberships := 0
	for _, r := range all.where(shown) {
		memberships += max(len(r.Session.Tags), 1)
	}
	topSpeed := func(r result) *float64 { return r.Performance.MaxSpeed }
	for _, measures := range [][]string{nil, {"max_speed_mps", "top_rpm", "score"}, {"all"}} {
		table, err := c.AggregateWithMeans(t.Context(), "meta.run,tag,driver", catalog.Filter{}, measures)
		testkit.Check(t, err)
		counted := 0
		for _, row := range table.Items {
			group := all.where(func(r result) bool { return isIn(row, r) })
			counted += len(group)
			_, hasSpeed := row["mean_max_speed_mps"]
			if row.Int("sessions") != int64(len(group)) || !isNear(row["mean_top_rpm"], meanOf(group, topRPM)) ||
				hasSpeed != (measures != nil) || hasSpeed && !isNear(row["mean_max_speed_mps"], meanOf(group, topSpeed)) {
				t.Fatalf("with %v, a group of %d is %v", measures, len(group), row)
			}
		}
		first, last := table.Items[0]["meta_run"], table.Items[len(table.Items)-1]["meta_run"]
		if counted != memberships || first != 8.0 || last != nil {
			t.Errorf("the groups hold %d of %d, and run from %v to %v", counted, memberships, first, last)
		}
	}

	rows := aggregate(t, c, "meta.run,tag,fault,driver", "")
	for _, row := range rows {
		kind := row["fault"].(string)
		checked := all.where(func(r result) bool { return isIn(row, r) && slices.Contains(r.Performance.Checked, kind) })
		with := all.where(func(r result) bool { return isIn(row, r) && has(r, kind) })
		if row.Int("checked") != int64(len(checked)) || row.Int("sessions") != int64(len(with)) {
			t.Fatalf("%v, want %d of %d", row, len(with), len(checked))
		}
	}
	if len(rows) < 100 {
		t.Errorf("by fault there are only %d rows", len(rows))
	}
}

func TestABadAggregateIsNamed(t *testing.T) {
	c := simulateStudy(10).open(t, filepath.Join(t.TempDir(), "c.db"), zone)
	for _, by := range []catalog.Grouping{"driver,", "driver,driver", "all,rig", "meta.", "meta", "id", "a,b,c,d,e,f,g,h,i"} {
		if _, err := c.Aggregate(t.Context(), by, catalog.Filter{}); !blamesTheQuery(err) || !strings.HasPrefix(err.Error(), "by: ") {
			t.Errorf("by %s: %v", by, err)
		}
	}
	for by, measure := range map[catalog.Grouping]string{"all": "name", "driver": "meta_run", "fault": "top_rpm"} {
		_, err := c.AggregateWithMeans(t.Context(), by, catalog.Filter{}, []string{measure})
		if !blamesTheQuery(err) || !strings.HasPrefix(err.Error(), "measure: ") {
			t.Errorf("%s by %s: %v", measure, by, err)
		}
	}
}

func TestAnOwnMeasureNeverHidesAnotherField(t *testing.T) {
	all := withMetadata(map[string]string{"a": `{"x": 1}`})
	all["a"].Session.Samples = 7
	all["a"].Performance.Defined = []perf.Definition{{Name: "samples", Count: true}, {Name: "meta_x"}}
	all["a"].Performance.Measures = map[string]*float64{"samples": new(2.0), "meta_x": new(3.0)}
	page, err := list(t, all.open(t, filepath.Join(t.TempDir(), "c.db"), zone), nil)
	testkit.Check(t, err)
	row := page.Items[0]
	if row.Int("samples") != 7 || row.Int("measure_samples") != 2 || row["meta_x"] != 1.0 || row["measure_meta_x"] != 3.0 {
		t.Error(row)
	}
}

func TestATableKeepsTheCommonestKeys(t *testing.T) {
	metadata := map[string]string{}
	for i := range catalog.MaxExtraColumns + 9 {
		metadata[fmt.Sprint("s", i)] = fmt.Sprintf(`{"own%d": 1, "shared": 1}`, i)
	}
	c := withMetadata(metadata).open(t, filepath.Join(t.TempDir(), "c.db"), zone)
	columns, leftOut, err := c.ExtraColumns(t.Context(), catalog.Filter{})
	testkit.Check(t, err)
	if len(columns) != catalog.MaxExtraColumns || leftOut != 10 || columns[len(columns)-1].Name != "meta_shared" {
		t.Errorf("there are %d columns, and %d are left out", len(columns), leftOut)
	}
}

func BenchmarkStudyQueries(b *testing.B) {
	c := simulateStudy(100_000).open(b, filepath.Join(b.TempDir(), "c.db"), zone)
	testkit.Check(b, c.Flush(b.Context()))
	run := func(name string, query func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				testkit.Check(b, query())
			}
		})
	}
	for _, query := range []string{"", "meta=run=9", "sort=-top_rpm", "driver=d-7&sort=meta_run"} {
		run("page/"+query, func() error {
			_, err := list(b, c, values(b, query))
			return err
		})
	}
	for _, by := range []catalog.Grouping{"driver", "driver,scenario", "meta.run", "tag"} {
		run("by "+string(by), func() error {
			_, err := c.AggregateWithMeans(b.Context(), by, catalog.Filter{}, nil)
			return err
		})
	}
	run("menus", func() error {
		if _, err := c.Measures(b.Context()); err != nil {
			return err
		}
		_, err := c.MetadataChoices(b.Context())
		return err
	})
}
