package cli_test

import (
	"encoding/json"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestFind(t *testing.T) {
	s := serve(t)
	const drive = "time,speed\n0,0\n1,30\n2,30\n3,0\n4,25\n5,0\n"
	for _, task := range []string{"none", "visual"} {
		s.send(t, testkit.WriteFile(t, task+".csv", drive), "--id", task, "--meta", "task="+task).ok(t)
	}
	found := func(args ...string) (answer api.FoundMoments) {
		testkit.Check(t, json.Unmarshal([]byte(run(t, "", append([]string{"find", "--json"}, args...)...).ok(t)), &answer))
		return answer
	}

	all := found("speed > 20", "--server", s.http)
	if local := found("speed > 20", "--data", s.data); len(all.Items) != 4 || !reflect.DeepEqual(local, all) {
		t.Errorf("the server finds %+v, and the folder %+v", all, local)
	}
	study := testkit.WriteFile(t, "study.yaml", "channels: {kmh: {expr: speed * 3.6}}")
	long := found("kmh > 72", "--study", study, "--for", "1", "--meta", "task=visual", "--server", s.http)
	if want := []api.FoundMoment{{SessionID: "visual", T: 1, End: 2, Replay: "/sessions/visual/replay?t=1"}}; !reflect.DeepEqual(long.Items, want) {
		t.Errorf("got %+v, want %+v", long.Items, want)
	}
	if table := s.do(t, "find", "speed > 26").ok(t); !strings.Contains(table, "http://"+s.http+"/sessions/none/replay?t=1") {
		t.Errorf("the table is %s", table)
	}
	s.do(t, "find", "sped > 20").fails(t, 1, "nearest: speed")
	s.do(t, "find", "speed = 20").fails(t, 2, "write ==")
	s.do(t, "find", "speed > 20", "--for", "-1").fails(t, 2, "for")

	rules := testkit.WriteFile(t, "rules.yaml", "faults: {fast: {when: sped > 9, severity: minor}}")
	if got := s.do(t, "sessions", "rebuild", "--rules", rules, "--dry-run"); !strings.Contains(got.stderr, `line 1: fast: the drives have no channel or state "sped"`) {
		t.Errorf("a rebuild with a mistyped name says %q", got.stderr)
	}
	latin := testkit.WriteFile(t, "latin.yaml", "# Gr\xf6\xdfe")
	s.do(t, "find", "speed > 20", "--study", latin).fails(t, 1, "latin.yaml: the study is not in UTF-8")

	var paged []api.FoundMoment
	for query := (url.Values{"when": {"speed > 20"}, "limit": {"1"}}); ; {
		var page api.FoundMoments
		s.api(t, "/moments?"+query.Encode(), &page)
		paged = append(paged, page.Items...)
		if page.NextCursor == nil {
			break
		}
		query.Set("cursor", *page.NextCursor)
	}
	if !reflect.DeepEqual(paged, all.Items) {
		t.Errorf("the pages have %+v", paged)
	}
}
