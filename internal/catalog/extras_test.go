package catalog_test

import (
	"database/sql"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// withMetadata makes a session for each id, with its metadata.
func withMetadata(metadata map[string]string) sessions {
	all := sessions{}
	for id, text := range metadata {
		info := &session.Info{ID: id, Status: tacho.Complete, Tags: []string{}, Metadata: []byte(text)}
		all[id] = &session.Result{Session: info, Performance: new(perf.Report)}
	}
	return all
}

func TestMetadataIsAFilter(t *testing.T) {
	all := withMetadata(map[string]string{
		"a": `{"traffic": "dense", "run": 2, "night": true, "version": "1.1"}`,
		"b": `{"traffic": "light", "run": "2", "night": 1, "version": "1.10"}`,
		"c": `{"traffic": "a=b, 'c'", "run": 3, "night": "true", "note": "", "deep": {"run": 2}}`,
		"d": `["traffic", "dense"]`,
		"e": `{"serial": 12345678901234567890, "traffic": null}`,
	})
	c := all.open(t, filepath.Join(t.TempDir(), "c.db"), zone)
	for query, want := range map[string]string{
		"meta=":                                 "a b c d e",
		"meta=traffic=dense":                    "a",
		"meta=traffic=Dense":                    "",
		"meta=traffic=dense&meta=traffic=light": "a b",
		"meta=traffic=light&meta=run=2":         "b",
		"meta=traffic=light&meta=run=3":         "",
		"meta=traffic=a=b,+'c'":                 "c",
		"meta=traffic=null":                     "",
		"meta=run=2":                            "a b",
		"meta=run=2.0":                          "a",
		"meta=version=1.10":                     "b",
		"meta=night=true":                       "a c",
		"meta=night=1":                          "b",
		"meta=note=":                            "c",
		"meta=serial=12345678901234567890":      "e",
		"meta=serial=12345678901234567891":      "",
		"meta=absent=2":                         "",
	} {
		if got := strings.Join(listAll(t, c, query+"&sort=id"), " "); got != want {
			t.Errorf("%s lists %q, want %q", query, got, want)
		}
	}
	for _, query := range []string{"meta=traffic", "meta==dense", strings.Repeat("meta=a=b&", 201)} {
		if _, err := list(t, c, values(t, query)); !blamesTheQuery(err) || !strings.HasPrefix(err.Error(), "meta: ") {
			t.Errorf("%.40s: %v", query, err)
		}
	}

	all["a"].Session.Metadata = []byte(`{"traffic": "light"}`)
	c.Changed("a")
	if got := listAll(t, c, "meta=traffic=dense"); len(got) > 0 {
		t.Errorf("a value that was replaced still finds %v", got)
	}
}

func TestAFilterOfMetadataThatManySessionsMeet(t *testing.T) {
	all := simulate(2400)
	want := int64(0)
	for i, id := range slices.Sorted(maps.Keys(all)) {
		all[id].Session.Metadata = fmt.Appendf(nil, `{"pilot": %t}`, i%20 == 0)
		if i%20 != 0 && shown(all[id]) {
			want++
		}
	}
	c := all.open(t, filepath.Join(t.TempDir(), "c.db"), zone)
	listed := len(listAll(t, c, "meta=pilot=false"))
	summed := aggregate(t, c, "all", "meta=pilot=false")[0].Int("sessions")
	if int64(listed) != want || summed != want {
		t.Errorf("%d sessions are listed and %d summed, want %d", listed, summed, want)
	}
}

func TestACatalogFromBeforeMetadataIsRebuilt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.db")
	old, err := sql.Open("sqlite", path)
	testkit.Check(t, err)
	_, err = old.ExecContext(t.Context(), `CREATE TABLE sessions (n INTEGER PRIMARY KEY, id, stamp);
		CREATE TABLE tags (tag, n);
		INSERT INTO sessions VALUES (1, 'a', '0');
		PRAGMA user_version = 7`)
	testkit.Check(t, err)
	testkit.Check(t, old.Close())

	c := withMetadata(map[string]string{"a": `{"run": 1}`}).open(t, path, zone)
	if got := listAll(t, c, "meta=run=1"); !slices.Equal(got, []string{"a"}) {
		t.Errorf("it lists %v", got)
	}
}
