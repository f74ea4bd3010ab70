package pages_test

import (
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
)

var hiddenRuleField = regexp.MustCompile(`type="hidden" name="(seen|tried|until)" value="([^"]*)"`)

// submitRules posts the form of a page, with some fields as pairs of name and value.
func (s *site) submitRules(t *testing.T, page apitest.Answer, fields ...string) apitest.Answer {
	form := url.Values{}
	for _, match := range hiddenRuleField.FindAllStringSubmatch(page.Body, -1) {
		form.Set(match[1], html.UnescapeString(match[2]))
	}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return s.Ask(t, "POST /rules", form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

func TestRulesAreShownBeforeTheyAreApplied(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Send(t, testkit.Drive("slow", 1500, 1), testkit.Drive("clean", 1000, 1)) // They score 90 and 100.
	verdicts := func(want string, ids ...string) {
		t.Helper()
		var got []string
		for _, id := range ids {
			got = append(got, s.Ingester.Result(t, id).Performance.Verdict())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%v have the verdicts %v, want %s", ids, got, want)
		}
	}
	opened := s.Ask(t, "GET /rules", "").Is(t, 200, "As the server was started")

	s.submitRules(t, opened, "pass_mark", "9x\nminor_points: 0").Is(t, 400, `id="pass_mark-mistake"`, "from 0 to 100", `value="9x`)
	s.submitRules(t, opened, "stopped_mps", "5").Is(t, 400, `id="stopped_mps-mistake"`, "less than moving_mps")
	s.submitRules(t, opened, "more", "# mine\r\nregion: {}").Is(t, 400, `id="more-mistake"`, "Line 2", "# mine")
	s.submitRules(t, opened, "from", "soon").Is(t, 400, `id="from-mistake"`)

	strict := []string{"name", "centre", "pass_mark", "95", "more", "# Ours.\nfaults: {fast: {when: sped > 50, severity: minor}}"}
	s.submitRules(t, opened, append(strict, "action", "rebuild")...).Is(t, 200, "nothing has been saved")
	tried := s.submitRules(t, opened, strict...).Is(t, 200, "1 verdict would change", "of 2 drives", `href="/sessions/slow"`, "nearest: speed")
	s.submitRules(t, tried, append(strict, "action", "rebuild", "pass_mark", "96")...).Is(t, 200, "has changed since it was tried")
	verdicts("passed passed", "slow", "clean")

	saved := s.submitRules(t, tried, append(strict, "action", "save")...).Is(t, 200, "The rules are saved", "2 drives were scored by other", "# Ours.")
	s.Send(t, testkit.Drive("later", 1500, 1))
	verdicts("passed failed", "slow", "later")
	s.submitRules(t, tried, "pass_mark", "50", "action", "save").Is(t, 200, "Somebody has saved other rules")

	again := s.submitRules(t, saved).Is(t, 200, "1 verdict would change", "of 2 drives")
	if done := s.submitRules(t, again, "action", "rebuild").Is(t, 200, "1 verdict changed"); strings.Contains(done.Body, `id="others"`) {
		t.Error("some drives still have other rules")
	}
	verdicts("failed passed", "slow", "clean")

	// Another ingester has the saved rules, unless it is started with a file that they did not replace.
	inForce := s.Ingester.Rules().ID()
	file, err := perf.ParseRules([]byte("pass_mark: 70"))
	testkit.Check(t, err)
	same, other := archive.New(s.Ingester.Store(), nil, rig.Quiet), archive.New(s.Ingester.Store(), file, rig.Quiet)
	if !strings.HasPrefix(inForce, "centre-") || same.Rules().ID() != inForce || other.Rules().ID() != file.ID() {
		t.Errorf("%s is in force, and others have %s and %s", inForce, same.Rules().ID(), other.Rules().ID())
	}
}

func TestTheRulesFormKeepsAllThatAFileSays(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const file = "name: it's ours\nall_turns: true\nteleport_m: 2.5\nseverity: {collision: serious, speeding: off}\nmarks: {cone: minor}\n" +
		"faults: {fast: {when: 'speed > 9', severity: serious}}\nrequire: [finish]\nscenarios: {'a & b': {pass_mark: 1, severity: {fast: off}}}"
	testkit.Check(t, s.Ingester.SaveRules(file, "", 0))
	want := s.Ingester.Rules().ID()
	s.submitRules(t, s.submitRules(t, s.Ask(t, "GET /rules", "")), "action", "save").Is(t, 200, "The rules are saved")
	if got := s.Ingester.RulesInForce(); got.Rules.ID() != want || got.Version != 2 {
		t.Errorf("the rules %s became %s, in version %d", want, got.Rules.ID(), got.Version)
	}
}
