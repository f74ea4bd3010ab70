package perf_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

const centreRules = `# A centre's own rules.
name: centre
scenarios:
  town:
    pass_mark: 95
    severity: {harsh_braking: serious}
harsh_acceleration_mps2: 9
`

func TestOverridesInheritAndSurviveStorage(t *testing.T) {
	rules, err := perf.ParseRules([]byte("\xef\xbb\xbf" + strings.ReplaceAll(centreRules, "\n", "\r\n")))
	testkit.Check(t, err)
	data, err := json.Marshal(rules)
	testkit.Check(t, err)
	stored := new(perf.Rules)
	testkit.Check(t, json.Unmarshal(data, stored))

	d := scripts["harsh braking and acceleration"].drive(clocks[0])
	town := perf.Measure(d, rules)
	if *town.Score != 90 || town.Verdict() != perf.Failed || !strings.HasPrefix(town.RulesID, "centre-") {
		t.Errorf("town: %v, %s, %s", *town.Score, town.Verdict(), town.RulesID)
	}
	if !reflect.DeepEqual(town, perf.Measure(d, stored)) {
		t.Error("stored rules score another way")
	}
	d.Session.Scenario = "motorway"
	if other := perf.Measure(d, rules); *other.Score != 97 || other.Verdict() != perf.Passed {
		t.Errorf("motorway: %v, %s", *other.Score, other.Verdict())
	}
	changed, err := perf.ParseRules([]byte(strings.Replace(centreRules, "95", "94", 1)))
	if err != nil || changed.ID() == rules.ID() {
		t.Errorf("other rules have the same id; %v", err)
	}
}

// The ids are those that released versions gave, and that stored sessions carry.
func TestAFileKeepsItsID(t *testing.T) {
	for text, want := range map[string]string{
		"# only a comment":                                    "rules-3ccf45f2",
		"require: []\nmarks:\nscenarios:":                     "rules-3ccf45f2",
		"pass_mark: 10":                                       "rules-a84b875f",
		"pass_mark: 010":                                      "rules-a84b875f",
		"pass_mark: '1e1'":                                    "rules-a84b875f",
		"name: 1.10":                                          "1.10-3ccf45f2",
		"scenarios: {007: {all_turns: true}}":                 "rules-57c235ad",
		"marks: {cone: minor}\nseverity: {cone: Serious}":     "rules-6aa86d58",
		"severity: {off_road: minor}\nmarks: {off_road: off}": "rules-d54c2446",
		"# caf\xe9 in Windows-1252\npass_mark: 10":            "rules-a84b875f",
	} {
		rules, err := perf.ParseRules([]byte(text))
		testkit.Check(t, err)
		if rules.ID() != want {
			t.Errorf("%q: got %s, want %s", text, rules.ID(), want)
		}
	}
}

func TestAFileInUTF16GivesTheSameRules(t *testing.T) {
	want, err := perf.ParseRules([]byte(centreRules))
	testkit.Check(t, err)
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte(centreRules))
		testkit.Check(t, err)
		got, err := perf.ParseRules(text)
		testkit.Check(t, err)
		if got.ID() != want.ID() {
			t.Errorf("got %s, want %s", got.ID(), want.ID())
		}
	}
}

var mistakes = map[string]string{
	"\n\npas_mark: 70":                          `line 3: there is no rule "pas_mark"; nearest: pass_mark`,
	"pass_mark: 101":                            "line 1: pass_mark must be a number from 0 to 100",
	"name: a\nharsh_braking_mps2: 4,4":          "line 2: harsh_braking_mps2 must be a number",
	"teleport_m: .nan":                          "line 1: teleport_m must be a number",
	"teleport_m:":                               "line 1: teleport_m must be a number",
	"pass_mark: 1\npass_mark: 2":                "line 2: ",
	"name: a\nseverity: [":                      "line 2: ",
	"- a":                                       "line 1: expected lines",
	"name: a\n---\nname: b":                     "line 3: the rules must be one",
	"scenarios:\n  town:\n    name: x":          `line 3: there is no rule "name"`,
	"scenarios:\n  town:\n    all_turns: maybe": "line 3: all_turns must be true or false",
	"severity:\n  speeding: awful":              "line 2: the severity of speeding",
	"severity:\n  speding: minor":               `line 2: there is no fault "speding"`,
	"marks:\n  speeding: minor":                 "line 2: speeding is found in the samples",
	"name: a\nrequire: [no_signals]":            `line 2: there is no fault "no_signals" to require; nearest: no_signal`,
	"require: speeding":                         "line 1: require must be a list",
	"require: [speeding]\nscenarios:\n  a:\n    severity: {speeding: off}": "line 4: speeding is required but off",
	"name: a\n1: 2\npass_mark: 70":                                         `line 2: there is no rule "1"`,
	"zzz: 1\nyyy: 1\nxxx: 1":                                               `line 1: there is no rule "zzz"`,
	"# a\r\n# b\r\npass_mark: high":                                        "line 3: pass_mark must be a number",
	"name: a\nall_turns:":                                                  "line 2: all_turns must be true or false",
	"name: a\nmarks: cone":                                                 "line 2: expected lines",
	"name: a\nrequire: [~]":                                                "line 2: expected one plain value",
	"name: a\npass_mark: &mark 70":                                         "line 2: pass_mark must be written plainly",
	"name: a\nmoving_mps: 0.1":                                             "line 2: stopped_mps must be less than moving_mps",
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range mistakes {
		if _, err := perf.ParseRules([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParseRules(f *testing.F) {
	f.Add(centreRules)
	f.Add("# only a comment")
	for text := range mistakes {
		f.Add(text)
	}
	drive := scripts["no signal"].drive(clocks[0])
	f.Fuzz(func(t *testing.T, text string) {
		if rules, err := perf.ParseRules([]byte(text)); err == nil {
			_, err := json.Marshal(perf.Measure(drive, rules))
			testkit.Check(t, err)
		}
	})
}
