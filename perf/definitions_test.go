package perf_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

func TestMistakesInDefinitionsNameTheirLine(t *testing.T) {
	var many, wide string
	for i := range 101 {
		many += fmt.Sprintf("\n  r%d: {to: 1}", i)
	}
	for i := range 51 {
		wide += fmt.Sprintf("\n  m%d: {of: c%[1]d, stat: max}", i)
	}
	for text, want := range map[string]string{
		"region: {}":                                         `line 1: there is no rule "region"; nearest: regions`,
		"regions: [a]":                                       "line 1: expected lines of the form",
		"regions:\n  a: 5":                                   "line 2: expected lines of the form",
		"regions:\n  Works: {to: 1}":                         `line 2: the name "Works" must be`,
		"regions:\n  all: {to: 1}":                           "line 2: all: that is always the whole drive",
		"regions:\n  a: {}":                                  "line 2: a: a region has from and to",
		"regions:\n  a: {before: 1}":                         "line 2: a: a region has from and to",
		"regions:\n  a: {from: 1, when: speed > 1}":          "line 2: a: a region has from and to",
		"regions:\n  a: {from: 2, to: 1}":                    "line 2: a: from must be less than to",
		"regions:\n  a:\n    from: soon":                     "line 3: from must be a number from 0 to 604800",
		"regions:\n  a:\n    around: x\n    before: -1":      "line 4: before must be a number",
		"regions:\n  a:\n    poligon: []":                    "line 3: there is no rule \"poligon\"; nearest: polygon",
		"regions:\n  a: {polygon: [[0, 0], [1, 1]]}":         "line 2: a: polygon must be a list of 3",
		"regions:\n  a: {polygon: [[0, 0], [1, 1], [2, 2]]}": "all on one line",
		"regions:\n  a:\n    polygon:\n    - [0, 0]\n    - [1, 0, 5]\n    - [2, 2]": "line 5: a: a corner must be two numbers",
		"regions:\n  a: {polygon: [[0, 0], [1, .nan], [2, 3]]}":                     "a corner must be two numbers",
		"regions:\n  a:\n    for_s: 1\n    when: speed":                             `line 4: a: "speed" is a number`,
		"regions:\n  a: {polygon: [[0, 0], [2, 3], [2, 0], [0, 3]]}":                "line 2: a: the edges from corners 1 and 3 cross",
		"regions:\n  a: {when: speed > 19,5}":                                       `line 2: there is no rule "5": write decimals with a point`,
		"regions:\n  a: {to: 1,5}":                                                  "write decimals with a point",
		"regions:" + many:                                                           "line 102: r100 is over the limit of 100",
		"measures:" + wide:                                                          "read 51 channels",

		"measures:\n  m: {of: rpm, stat: maxx}":                                  "line 2: m: with of, stat must be one of first, last, max, mean, median, min, sd; nearest: max",
		"measures:\n  m: {when: rpm > 1, stat: max}":                             "stat must be one of count, time",
		"measures:\n  m: {of: speed, stat: max, unit: km/h}":                     "line 2: m: its values are in m/s",
		"measures:\n  m: {when: t > 1, stat: time, unit: min}":                   "its values are in s",
		"channels:\n  kmh: {expr: speed, unit: km/h}":                            "line 2: kmh: its values are in m/s",
		"regions:\n  a:\n    when: !(speed > 20)":                                "line 3: put the expression in single quotes",
		"regions:\n  a:\n    when: !(speed>20) && brake > 0":                     "line 3: put the expression in single quotes",
		"measures:\n  m: {of: max(speed,20), stat: mean}":                        "line 2: put the expression in single quotes",
		"channels:\n  c:\n    expr: t > 1 ? 1 : 0":                               "line 3: put the expression in single quotes",
		"measures:\n  m: {stat: max}":                                            "needs either of or when",
		"measures:\n  sdlp_m: {of: rpm, stat: max}":                              "a column of that name",
		"measures:\n  driver: {of: rpm, stat: max}":                              "a column of that name",
		"measures:\n  collision: {of: rpm, stat: max}":                           "that is a kind of fault",
		"measures:\n  m: {of: gear, stat: max}":                                  "float(gear)",
		"channels:\n  speed: {expr: 1}":                                          "a standard channel",
		"channels:\n  a: {unit: m}":                                              "needs expr",
		"channels:\n  a: {expr: b}\n  b: {expr: a}":                              "line 2: a: the channel b is derived from itself",
		"measures: {m: {of: a, stat: max}}\nchannels: {a: {expr: 1 +}}":          `line 2: a: "1 +" ends too soon`,
		"faults:\n  f: {when: speed > 1}":                                        "needs when and severity",
		"faults:\n  f: {when: speed > 1, severity: bad}":                         "minor, serious, critical or off",
		"faults:\n  speeding: {when: speed > 1, severity: minor}":                "has a meaning already",
		"faults: {f: {when: t > 1, severity: minor}}\nmarks: {f: minor}":         "line 2: f is found in the samples",
		"steering_entropy: {alpha_deg: 1}":                                       "nearest: baseline",
		"steering_entropy:":                                                      "needs one baseline",
		"steering_entropy: {baseline: {alpha_deg: 1, region: a}}":                "needs one baseline",
		"steering_entropy: {baseline: {alpha_deg: 0}}":                           "alpha_deg must be a number from 0.001",
		"regions: {calm: {to: 9}}\nsteering_entropy: {baseline: {region: clam}}": `line 2: there is no region "clam" for the baseline; nearest: calm`,
	} {
		if _, err := perf.ParseRules([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestNamesAreCheckedAgainstTheDrives(t *testing.T) {
	known := perf.Vocabulary{
		Scenarios: []string{"town"},
		Channels:  map[string]string{"rpm": "1/min"},
		States:    map[string][]string{"seatbelt": {"off", "on"}, "gear": {"1"}},
		Marks:     []string{"cone"},
		Metadata:  map[string][]string{"task": {"none", "0.1"}},
	}
	for text, want := range map[string]string{
		"measures: {m: {of: rpm + lane_offset, stat: max}}\nregions: {a: {around: cone}, b: {around: 'hazard:x'}}": "",
		"measures:\n  m:\n    stat: max\n    of: rmp":                                                              `line 4: m: the drives have no channel or state "rmp"; nearest: rpm`,
		"channels: {over: {expr: rpm}}\nregions: {a: {when: ovr > 1}}":                                             `line 2: a: the drives have no channel or state "ovr"; nearest: over`,
		"regions: {a: {when: seatbelt > 1}}":                                                                       "seatbelt is a state",
		`regions: {a: {when: 'rpm == "high"'}}`:                                                                    "rpm is a number",
		"regions: {a: {around: hazzard}}":                                                                          `no mark or state "hazzard"; nearest: hazard`,
		"channels: {rpm: {expr: speed * 100}}":                                                                     "of that name already",
		"measures: {m: {of: rpm, stat: max, unit: Hz}}":                                                            "its values are in 1/min",
		`regions: {a: {when: 'seatbelt == "on" && gear == "5"'}}`:                                                  "",
		`regions: {a: {when: 'seatbelt != "On"'}}`:                                                                 `doubt: line 1: a: seatbelt is never "On" in these drives; nearest: on`,
		"regions: {a: {around: 'seatbelt:of'}}":                                                                    `doubt: line 1: a: seatbelt is never "of"`,
		"steering_entropy: {baseline: {meta: {taks: none}}}":                                                       `line 1: the drives' metadata has no key "taks"; nearest: task`,
		"steering_entropy: {baseline: {meta: {task: None}}}":                                                       `doubt: line 1: task is "None" in none of these drives`,
		"steering_entropy: {baseline: {meta: {task: '0.10'}}}":                                                     "",
		"scenarios: {Town: {regions: {a: {when: elsewhere > 1}}}}":                                                 `doubt: none of these drives is of the scenario "Town"`,
		"scenarios: {town: {pass_mark: 1}}":                                                                        "",
	} {
		doubts, err := mustParse(t, text).Check(known)
		if len(doubts) > 0 {
			err = fmt.Errorf("doubt: %s", doubts[0])
		}
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestDefinitionsAreInheritedAndStored(t *testing.T) {
	text := ownMeasures + `
faults: {revs: {when: revving, severity: minor}}
regions: {early: {to: 5}}
steering_entropy: {baseline: {meta: {task: none, run: 1}}}
scenarios:
  town:
    channels: {revving: {expr: rpm > 3500}}
    measures: {rpm_min: {of: torque, stat: min}}
    severity: {revs: serious}`
	rules := mustParse(t, text)
	stored, err := json.Marshal(rules)
	testkit.Check(t, err)
	restored := new(perf.Rules)
	testkit.Check(t, json.Unmarshal(stored, restored))

	drive := perf.Drive{Session: testkit.Header("a"), Samples: *perf.NewSamples(restored)}
	drive.Samples.Add([]tacho.Micros{0, tacho.Second, 2 * tacho.Second}, []tacho.Column{
		{Channel: tacho.Channel{Name: "rpm", Unit: "1/min"}, Values: []float64{3200, 3600, 3600}},
		{Channel: tacho.Channel{Name: "torque", Unit: "Nm"}, Values: []float64{7, 8, 9}},
	})
	report := perf.Measure(&drive, restored)
	if !reflect.DeepEqual(report, perf.Measure(&drive, rules)) {
		t.Error("the stored rules give another report")
	}
	if f := report.Faults; len(f) != 1 || f[0].T != 1 || f[0].Severity != perf.Serious || *report.Measures["rpm_min"] != 7 {
		t.Errorf("the scenario has the faults %+v and the measures %v", f, report.Measures)
	}
	for _, want := range []perf.Definition{
		{Name: "rpm_max", Unit: "1/min", Label: "Top revs"}, {Name: "over_last", Unit: "m/s", Label: "over_last"},
		{Name: "revving_s", Unit: "s", Label: "revving_s"}, {Name: "neutrals", Label: "neutrals", Count: true},
	} {
		if !slices.Contains(report.Defined, want) {
			t.Errorf("%+v lacks %+v", report.Defined, want)
		}
	}
	if got := restored.SteeringBaseline("town"); !reflect.DeepEqual(got, map[string]string{"task": "none", "run": "1"}) {
		t.Errorf("the baseline is %v", got)
	}
	if other := mustParse(t, strings.Replace(text, "3500", "3501", 1)); other.ID() == rules.ID() {
		t.Error("another expression gives the same id")
	}

	drive.Samples = perf.Samples{}
	if why := perf.Measure(&drive, rules).Unavailable["rpm_max"]; !strings.Contains(why, "not kept") {
		t.Errorf("samples that were not made for the rules give the reason %q", why)
	}
}

func TestRulesAreWrittenAsAFileThatGivesThem(t *testing.T) {
	for _, text := range []string{
		"", "name: it's a-name\npass_mark: 85.5\nall_turns: true\nmin_distance_m: 0\nscenarios: {'a: b': {}, \"two\\nlines\": {pass_mark: 80}}",
		"severity: {speeding: off, collision: minor}\nmarks: {'cone, hit': minor, red_light: serious}\nrequire: [finish, no_signal]\n" +
			"scenarios: {town: {require: [], marks: {kerb: minor}, severity: {'cone, hit': off}}}",
		ownMeasures + `
faults: {revs: {when: 'revving && gear != "1"', for_s: 0.0000001, severity: minor, say: "Don't."}, slow: {when: speed < 1, severity: serious}}
severity: {slow: critical}
regions: {a: {from: 5}, b: {to: 5}, c: {around: 'hazard:dog', before: 0}, d: {polygon: [[0, 0], [1e21, -1], [1, 1]]}, e: {when: '!revving', for_s: 1}}
steering_entropy: {baseline: {meta: {task: none, run: 1}}}
scenarios:
  town:
    channels: {revving: {expr: rpm > 3500}, more: {expr: 1, unit: m, tolerance: 0.5}}
    faults: {slow: {when: speed < 2, severity: off}}
    severity: {revs: serious}
    steering_entropy: {baseline: {region: a}}`,
	} {
		rules := mustParse(t, text)
		if again := mustParse(t, rules.Text()); again.ID() != rules.ID() {
			t.Errorf("%s\nis written as\n%s", text, rules.Text())
		}
	}
	if got := perf.DefaultRules().Text(); got != "name: 'default'\n" || mustParse(t, got).ID() != perf.DefaultRules().ID() {
		t.Errorf("the default rules are written as %q", got)
	}
}
