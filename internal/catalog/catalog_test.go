package catalog_test

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/params"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

var (
	zone  = time.FixedZone("east", 9*3600)
	kinds = []string{"harsh_braking", "late_signal", "no_head_check", "no_signal", "slow_reaction", "speeding"}
)

type sessions map[string]*session.Result

// simulate makes summaries over two years, with a driver for every hundred.
func simulate(n int) sessions {
	all, r := sessions{}, rand.New(rand.NewPCG(1, 1))
	for i := range n {
		p := &perf.Report{RulesID: "a", Checked: kinds[r.IntN(2):], Distance: new(5000 * r.Float64()), MaxSpeed: new(30 * r.Float64())}
		s := &session.Info{
			ID: fmt.Sprintf("s%06d-%x", i, r.Uint32()), Name: fmt.Sprint("Lesson ", r.IntN(30)), Status: tacho.Complete, Tags: []string{}, Samples: r.IntN(1e5),
			Driver: fmt.Sprint("d-", r.IntN(n/100+3)), Scenario: fmt.Sprint("route-", r.IntN(12)),
			StartedAt: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(r.IntN(2*365*24)) * time.Hour),
		}
		for range r.IntN(5) {
			p.Faults = append(p.Faults, perf.Fault{Kind: p.Checked[r.IntN(len(p.Checked))]})
		}
		if p.Score = new(100 - 10*float64(len(p.Faults))); r.IntN(10) == 0 {
			s.Status, p.Score = []tacho.Status{tacho.Interrupted, tacho.Deleted}[r.IntN(2)], nil
		} else {
			s.Tags, p.ReactionTime = []string{map[bool]string{true: "passed", false: "failed"}[*p.Score >= 80]}, new(0.5+r.Float64())
		}
		if r.IntN(20) == 0 {
			s.Tags, s.Driver, p.RulesID = append(s.Tags, "night"), "", "b"
		}
		p.Tags, all[s.ID] = s.Tags, &session.Result{Session: s, Performance: p}
	}
	return all
}

var errBroken = errors.New("broken")

func (all sessions) open(t testing.TB, path string, zone *time.Location) *catalog.Catalog {
	c := catalog.New(path, catalog.Source{
		Sessions: func() ([]string, error) { return slices.Sorted(maps.Keys(all)), nil },
		Stamp: func(id string) string {
			if all[id] == nil {
				return "none"
			}
			return fmt.Sprint(all[id].Session.Revision)
		},
		Summary: func(id string) (*session.Result, error) {
			if id == "broken" {
				return nil, errBroken
			}
			return all[id], nil
		},
	}, zone, slog.New(slog.DiscardHandler))
	t.Cleanup(c.Close)
	return c
}

func values(t testing.TB, query string) url.Values {
	v, err := url.ParseQuery(query)
	testkit.Check(t, err)
	return v
}

// list reads a query as a URL has it, and returns its page.
func list(t testing.TB, c *catalog.Catalog, v url.Values) (catalog.Page, error) {
	q, err := params.FromQuery[catalog.Query](v)
	if err != nil {
		return catalog.Page{}, err
	}
	return c.List(t.Context(), q)
}

func blamesTheQuery(err error) bool {
	return errors.Is(err, catalog.ErrQuery) || errors.Is(err, params.ErrInvalid)
}

func listAll(t *testing.T, c *catalog.Catalog, query string) (ids []string) {
	t.Helper()
	for v := values(t, query+"&limit=173"); ; {
		page, err := list(t, c, v)
		testkit.Check(t, err)
		for _, row := range page.Items {
			ids = append(ids, row["id"].(string))
		}
		if page.NextCursor == nil {
			return ids
		}
		v.Set("cursor", *page.NextCursor)
	}
}

func aggregate(t testing.TB, c *catalog.Catalog, by catalog.Grouping, query string) []catalog.Row {
	f, err := params.FromQuery[catalog.Filter](values(t, query))
	testkit.Check(t, err)
	table, err := c.Aggregate(t.Context(), by, f)
	testkit.Check(t, err)
	return table.Items
}

type result = *session.Result

func (all sessions) where(keep func(result) bool) []result {
	return slices.DeleteFunc(slices.Collect(maps.Values(all)), func(r result) bool { return !keep(r) })
}

func shown(r result) bool { return r.Session.Status != tacho.Deleted }

func day(r result) string { return r.Session.StartedAt.In(zone).Format(time.DateOnly) }

func has(r result, kind string) bool {
	return slices.ContainsFunc(r.Performance.Faults, func(f perf.Fault) bool { return f.Kind == kind })
}

func TestFiltersSortsAndPages(t *testing.T) {
	all := simulate(2600) // so that some filters choose few and some many
	c := all.open(t, filepath.Join(t.TempDir(), "c.db"), zone)
	someDay := day(all.where(func(r result) bool { return shown(r) && r.Session.StartedAt.Hour() == 15 })[0])
	filters := map[string]func(result) bool{
		"driver=&tag=":                       shown,
		"status=deleted&status=interrupted":  func(r result) bool { return r.Session.Status != tacho.Complete },
		"driver=d-1&driver=d-2":              func(r result) bool { return shown(r) && (r.Session.Driver == "d-1" || r.Session.Driver == "d-2") },
		"status=complete&from=2025-02-01":    func(r result) bool { return r.Session.Status == tacho.Complete && day(r) >= "2025-02-01" },
		"no_driver=true":                     func(r result) bool { return shown(r) && r.Session.Driver == "" },
		"tag=night&tag=passed":               func(r result) bool { return slices.Equal(r.Session.Tags, []string{"passed", "night"}) },
		"scenario=route-3&fault=no_signal":   func(r result) bool { return shown(r) && r.Session.Scenario == "route-3" && has(r, "no_signal") },
		"q=SSON+7":                           func(r result) bool { return shown(r) && r.Session.Name == "Lesson 7" },
		"from=" + someDay + "&to=" + someDay: func(r result) bool { return shown(r) && day(r) == someDay },
	}
	keys := map[string]func(result) *float64{
		"score":           func(r result) *float64 { return r.Performance.Score },
		"reaction_time_s": func(r result) *float64 { return r.Performance.ReactionTime },
		"started_at":      func(r result) *float64 { return new(float64(r.Session.StartedAt.Unix())) },
	}
	for query, keep := range filters {
		for name, key := range keys {
			for sign, prefix := range map[int]string{1: "", -1: "-"} {
				var want []string
				for _, r := range slices.SortedFunc(slices.Values(all.where(keep)), func(a, b result) int {
					null := new(math.Inf(sign))
					return sign * cmp.Or(cmp.Compare(*cmp.Or(key(a), null), *cmp.Or(key(b), null)), cmp.Compare(a.Session.ID, b.Session.ID))
				}) {
					want = append(want, r.Session.ID)
				}
				if got := listAll(t, c, query+"&sort="+prefix+name); len(want) == 0 || !slices.Equal(got, want) {
					t.Errorf("%s by %s%s: %d sessions, want %d, or another order", query, prefix, name, len(got), len(want))
				}
			}
		}
	}
	for _, key := range catalog.SortKeys() {
		if got := listAll(t, c, "sort="+key); len(got) != len(all.where(shown)) {
			t.Errorf("by %s there are %d sessions", key, len(got))
		}
	}
	for _, query := range []string{"q=%25", "q=_", "driver=' OR 1=1 --", "tag=\"", "fault=signal"} {
		if got := listAll(t, c, query); len(got) > 0 {
			t.Errorf("%s is not taken as text", query)
		}
	}
}

func TestAnyPathNamesTheFile(t *testing.T) {
	dir := t.TempDir()
	paths := []string{filepath.Join(dir, "odd #%41 &ø=名.db")}
	if runtime.GOOS != "windows" { // which has no ? in a name, and takes two slashes for a share
		paths = append(paths, filepath.Join(dir, `why?\.db`), "/"+filepath.Join(dir, "c.db"))
	}
	for _, path := range paths {
		if len(listAll(t, simulate(10).open(t, path, zone), "")) == 0 {
			t.Errorf("%s lists nothing", path)
		}
		if info, err := os.Stat(path); err != nil || info.Size() == 0 {
			t.Errorf("the catalog is not in %s: %v", path, err)
		}
	}
}

func TestABadParameterIsNamed(t *testing.T) {
	c := sessions{}.open(t, filepath.Join(t.TempDir(), "c.db"), zone)
	for _, query := range []string{"status=done", "from=5/1/2026", "to=2026-01-01&from=2026-01-02", "sort=scor", "sort=id--", "limit=0", "limit=x", "cursor=x", "cursor=e30", "no_driver=2", "q=a&q=b"} {
		name, _, _ := strings.Cut(query, "=")
		if _, err := list(t, c, values(t, query)); !blamesTheQuery(err) || !strings.HasPrefix(err.Error(), name+": ") {
			t.Errorf("%s: %v", query, err)
		}
	}
}

func TestAggregates(t *testing.T) {
	all := simulate(600)
	c := all.open(t, filepath.Join(t.TempDir(), "c.db"), zone)
	for by, key := range map[catalog.Grouping]func(result) any{
		"all": func(result) any { return nil }, "day": func(r result) any { return day(r) },
		"driver": func(r result) any { return r.Session.Driver }, "scenario": func(r result) any { return r.Session.Scenario },
	} {
		total := 0
		for _, row := range aggregate(t, c, by, "") {
			group, rules := all.where(func(r result) bool { return shown(r) && key(r) == row[string(by)] }), map[string]bool{}
			var passed, scored, points, faults float64
			for _, r := range group {
				if rules[r.Performance.RulesID], faults = true, faults+float64(len(r.Performance.Faults)); r.Performance.Score != nil {
					scored, points = scored+1, points+*r.Performance.Score
					passed += map[string]float64{"passed": 1}[r.Performance.Verdict()]
				}
			}
			mean, _ := row["mean_score"].(float64)
			if total += len(group); row.Int("sessions") != int64(len(group)) || row.Int("faults") != int64(faults) || row["mixed_rules"] != (len(rules) > 1) ||
				scored == 0 && row["pass_rate"] != nil || scored > 0 && (row["pass_rate"] != passed/scored || math.Abs(mean-points/scored) > 1e-6) {
				t.Errorf("by %s: %v", by, row)
			}
		}
		if total != len(all.where(shown)) {
			t.Errorf("by %s there are %d sessions", by, total)
		}
	}
	rows := aggregate(t, c, "fault", "scenario=route-1")
	for _, row := range rows {
		kind := row["fault"].(string)
		checked := all.where(func(r result) bool {
			return shown(r) && r.Session.Scenario == "route-1" && slices.Contains(r.Performance.Checked, kind)
		})
		n := len(checked)
		if with := slices.DeleteFunc(checked, func(r result) bool { return !has(r, kind) }); row["share"] != float64(len(with))/float64(n) || row.Int("faults") < int64(len(with)) {
			t.Errorf("%v", row)
		}
	}
	if len(rows) != len(kinds) || rows[0].Int("sessions") < rows[1].Int("sessions") {
		t.Errorf("%v", rows)
	}
}

func TestItRebuildsItself(t *testing.T) {
	all, path := simulate(200), filepath.Join(t.TempDir(), "c.db")
	c := all.open(t, path, time.UTC)
	ids := listAll(t, c, "sort=id")
	c.Close()

	all[ids[0]].Session.Revision, all[ids[0]].Session.Name = 1, "changed"
	all["broken"] = all[ids[1]]
	delete(all, ids[1])
	check := func(when string) {
		if got := listAll(t, c, "sort=id"); !slices.Equal(got, slices.Delete(slices.Clone(ids), 1, 2)) || len(listAll(t, c, "q=changed")) != 1 || !errors.Is(c.Unreadable()["broken"], errBroken) {
			t.Errorf("%s, it lists %d of %d", when, len(got), len(ids)-1)
		}
	}
	check("when behind")
	if runtime.GOOS != "windows" { // which deletes no open file
		testkit.Check(t, os.Remove(path))
		check("when deleted while open")
	}
	for _, keep := range []int{0, 8192} {
		c.Close()
		data, err := os.ReadFile(path)
		testkit.Check(t, err)
		copy(data[keep:], strings.Repeat("junk", len(data)))
		testkit.Check(t, os.WriteFile(path, data, 0o600))
		check("when damaged")
	}
	c.Close()
	c = all.open(t, path, zone)
	late := all.where(func(r result) bool { return r.Session.StartedAt.Hour() >= 15 && shown(r) && all[r.Session.ID] != nil })[0]
	if rows := aggregate(t, c, "day", "q="+late.Session.ID); rows[0]["day"] != day(late) {
		t.Errorf("in another zone: %v", rows)
	}
}

func TestAPurgedSessionLeavesNoTrace(t *testing.T) {
	all, dir := simulate(3000), t.TempDir()
	c := all.open(t, filepath.Join(dir, "c.db"), zone)
	ids := listAll(t, c, "sort=score")[:300]
	for _, id := range ids {
		delete(all, id)
		c.Changed(id)
	}
	testkit.Check(t, c.Flush(t.Context()))
	for name, content := range testkit.Snapshot(t, dir) {
		if i := slices.IndexFunc(ids, func(id string) bool { return strings.Contains(content, id) }); i >= 0 {
			t.Errorf("%s still has %s", name, ids[i])
		}
	}
}

func BenchmarkQueries(b *testing.B) {
	c := simulate(100_000).open(b, filepath.Join(b.TempDir(), "c.db"), zone)
	began := time.Now()
	testkit.Check(b, c.Flush(b.Context()))
	b.Logf("filled in %v", time.Since(began))
	for _, query := range []string{
		"", "driver=d-7", "scenario=route-3&tag=failed", "scenario=route-3&sort=-score", "tag=night&sort=reaction_time_s", "status=interrupted",
		"from=2025-03-01&to=2025-03-31&sort=distance_m", "fault=speeding&driver=d-9", "no_driver=true", "sort=sdlp_m", "q=d-77", "q=absent", "tag=absent",
	} {
		b.Run("page/"+query, func(b *testing.B) {
			for b.Loop() {
				_, err := list(b, c, values(b, query))
				testkit.Check(b, err)
			}
		})
	}
	for _, by := range catalog.Groupings {
		for _, query := range []string{"", "scenario=route-3", "tag=night", "from=2025-06-01"} {
			b.Run("by "+string(by)+"/"+query, func(b *testing.B) {
				for b.Loop() {
					aggregate(b, c, by, query)
				}
			})
		}
	}
}

func FuzzList(f *testing.F) {
	f.Add("driver=d-1&tag=passed&from=2025-02-01&sort=-score&limit=5")
	f.Add("q=%25'+OR+1--&status=deleted")
	f.Add("cursor=e30&sort=name")
	f.Add("to=2025-13-01&limit=0")
	c := simulate(20).open(f, filepath.Join(f.TempDir(), "catalog.db"), zone)
	f.Fuzz(func(t *testing.T, query string) {
		v, _ := url.ParseQuery(query)
		if _, err := list(t, c, v); err != nil && !blamesTheQuery(err) {
			t.Errorf("an error that is not the query's: %v", err)
		}
	})
}
