package perf_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// cleanDrive goes at 10 m/s from 1 s to 20 s.
func cleanDrive(marks ...tacho.Mark) *perf.Drive {
	speed := tacho.Column{Channel: tacho.DefaultChannel(tacho.Speed)}
	var times []tacho.Micros
	for tenth := 10; tenth <= 200; tenth++ {
		times = append(times, tacho.FromSeconds(float64(tenth)/10))
		speed.Values = append(speed.Values, 10)
	}
	drive := &perf.Drive{Marks: marks}
	drive.Samples.Add(times, []tacho.Column{speed})
	return drive
}

func markAt(seconds float64, kind, label string) tacho.Mark {
	return tacho.Mark{T: tacho.FromSeconds(seconds), Kind: kind, Label: label}
}

func TestALossWithholdsAPassAndLeavesAFail(t *testing.T) {
	lost := func(seconds float64, label string) tacho.Mark { return markAt(seconds, tacho.MarkLost, label) }
	const allowsThree = "allowed_losses: 3"
	for name, c := range map[string]struct {
		marks      []tacho.Mark
		tag, rules string
		from       tacho.Micros
		verdict    string
	}{
		"a loss":                  {marks: []tacho.Mark{lost(5, "3 datagrams")}},
		"with a pass sent":        {marks: []tacho.Mark{lost(5, "")}, tag: perf.Passed},
		"before the first sample": {marks: []tacho.Mark{lost(0, "1 line")}},
		"after the last sample":   {marks: []tacho.Mark{lost(21, "1 line")}},
		"over the allowance":      {marks: []tacho.Mark{lost(5, "3 lines"), lost(6, "some")}, rules: allowsThree},
		"a count beyond any int":  {marks: []tacho.Mark{lost(5, strings.Repeat("9", 30))}, rules: allowsThree},
		"within the allowance":    {marks: []tacho.Mark{lost(5, "2 lines"), lost(6, "")}, rules: allowsThree, verdict: perf.Passed},
		"trimmed off":             {marks: []tacho.Mark{lost(2, "")}, from: tacho.FromSeconds(3), verdict: perf.Passed},
		"after the finish":        {marks: []tacho.Mark{markAt(15, "finish", ""), lost(16, "")}, verdict: perf.Passed},
		"only a warning":          {marks: []tacho.Mark{markAt(5, tacho.MarkWarning, "Odd.")}, verdict: perf.Passed},
		"with a collision":        {marks: []tacho.Mark{lost(5, ""), markAt(6, "collision", "")}, verdict: perf.Failed},
		"with a fail sent":        {marks: []tacho.Mark{lost(5, "")}, tag: perf.Failed, verdict: perf.Failed},
	} {
		rules, err := perf.ParseRules([]byte(c.rules))
		testkit.Check(t, err)
		drive := cleanDrive(c.marks...)
		drive.From = c.from
		drive.Tags = strings.Fields(c.tag)
		measured := perf.Measure(drive, rules)
		for _, report := range []*perf.Report{measured, measured.Rescore(nil, drive, rules)} {
			withheld := report.Score == nil && strings.Contains(report.Unavailable["score"], "lost")
			if report.Verdict() != c.verdict || withheld != (c.verdict == "") {
				t.Errorf("%s: the tags are %q, and the score %v (%s)", name, report.Tags, report.Score, report.Unavailable["score"])
			}
		}
	}
}

func TestOnlyTheMarksThatASimulatorReportsAreChecked(t *testing.T) {
	for name, c := range map[string]struct {
		reports []string
		mark    string
		checked []string
		faults  int
	}{
		"no word, and no mark":      {mark: tacho.MarkWarning},
		"no word, and a mark":       {mark: "start", checked: []string{"collision", "red_light"}},
		"an empty list":             {reports: []string{}, mark: "start"},
		"a list":                    {reports: []string{"collision"}, mark: tacho.MarkWarning, checked: []string{"collision"}},
		"a mark that is not listed": {reports: []string{"collision"}, mark: "red_light", checked: []string{"collision"}, faults: 1},
	} {
		drive := cleanDrive(markAt(2, c.mark, ""))
		drive.Session.Reports = c.reports
		report := perf.Measure(drive, nil)
		for _, kind := range []string{"collision", "red_light"} {
			want := slices.Contains(c.checked, kind)
			if slices.Contains(report.Checked, kind) != want || (report.Unavailable[kind] == "") != want {
				t.Errorf("%s: checked %q, and %s is unavailable for %q", name, report.Checked, kind, report.Unavailable[kind])
			}
		}
		if len(report.Faults) != c.faults {
			t.Errorf("%s: the faults are %v", name, report.Faults)
		}
	}

	drive := cleanDrive()
	drive.Session.Reports = []string{"hazard"}
	report := perf.Measure(drive, nil)
	if report.Hazards == nil || *report.Hazards != 0 || slices.Contains(report.Checked, "slow_reaction") {
		t.Errorf("with no hazard to react to: %+v", report)
	}
}

func TestAnAddedRuleCountsInTheIDOnlyWhenItIsSet(t *testing.T) {
	const released = "default-3ccf45f2"
	if id := perf.DefaultRules().ID(); id != released {
		t.Errorf("the default rules are %s, and were %s", id, released)
	}
	idOf := func(text string) string {
		rules, err := perf.ParseRules([]byte("name: default\n" + text))
		testkit.Check(t, err)
		return rules.ID()
	}
	if idOf("allowed_losses: 0") != released || idOf("allowed_losses: 0.5") == released {
		t.Error("the id does not follow allowed_losses")
	}
	if idOf("scenarios: {a: {allowed_losses: 1}}") == idOf("scenarios: {a: {}}") {
		t.Error("the id does not follow a scenario's allowed_losses")
	}

	var stored perf.Rules
	testkit.Check(t, json.Unmarshal([]byte(`{"id":"old","base":{"pass_mark":80}}`), &stored))
	if report := perf.Measure(cleanDrive(markAt(5, tacho.MarkLost, "")), &stored); report.Score != nil {
		t.Error("stored rules without allowed_losses allow one")
	}
}

func TestAMarkedFaultCountsOrTheReportSaysWhyNot(t *testing.T) {
	start, finish := markAt(2, "start", ""), markAt(15, "finish", "")
	for name, c := range map[string]struct {
		marks       []tacho.Mark
		fault, said string
	}{
		"after the last sample":   {marks: []tacho.Mark{markAt(20.016, "collision", "")}, fault: "collision"},
		"before the first sample": {marks: []tacho.Mark{markAt(0.5, "collision", "")}, fault: "collision"},
		"with a space":            {marks: []tacho.Mark{markAt(5, "red light", "")}, fault: "red_light"},
		"in capitals":             {marks: []tacho.Mark{markAt(5, "RedLight", "")}, fault: "red_light"},
		"with a hyphen":           {marks: []tacho.Mark{markAt(5, "off-road", "")}, fault: "off_road"},
		"of another kind":         {marks: []tacho.Mark{markAt(5, "checkpoint", "")}},
		"by another word":         {marks: []tacho.Mark{markAt(5, "crash", "")}, said: `At 0:05.0: The mark "crash" does not count`},
		"before the start":        {marks: []tacho.Mark{markAt(1, "collision", ""), start}, said: "before the start"},
		"after the finish":        {marks: []tacho.Mark{start, finish, markAt(18, "collision", "")}, said: "after the last finish"},
		"a second start":          {marks: []tacho.Mark{start, finish, markAt(16, "start", "")}, said: `"start" does not count`},
		"very many": {
			marks: append(slices.Repeat([]tacho.Mark{markAt(1, "collision", "")}, 13), start), said: "3 more marks do not count.",
		},
	} {
		drive := cleanDrive(c.marks...)
		report := perf.Measure(drive, nil)
		var fault string
		for _, f := range report.Faults {
			fault += f.Kind
		}
		said := strings.Join(report.LeftOut, " ")
		if fault != c.fault || !strings.Contains(said, c.said) || (said == "") != (c.said == "") {
			t.Errorf("%s: the faults are %q, and it says %q", name, fault, said)
		}
		drive.Lenient = true
		if released := perf.Measure(drive, nil); len(released.Faults)+len(released.LeftOut) > 0 {
			t.Errorf("%s: the first release's report changes to %+v", name, released)
		}
	}
}

func TestAFailedTagCountsInAnyCase(t *testing.T) {
	drive := cleanDrive()
	drive.Tags = []string{"Failed"}
	if report := perf.Measure(drive, nil); !slices.Equal(report.Tags, []string{"Failed", perf.Failed}) {
		t.Errorf("the tags are %q", report.Tags)
	}
}

func TestASpeedThatDropsOutForAMomentIsNoFault(t *testing.T) {
	speed := tacho.Column{Channel: tacho.DefaultChannel(tacho.Speed)}
	var times []tacho.Micros
	for i := range 400 {
		times = append(times, tacho.Micros(i)*tacho.Second/20)
		speed.Values = append(speed.Values, 15+float64(i)/1000)
	}
	clear(speed.Values[100:102])
	clear(speed.Values[200:204])
	drive := &perf.Drive{}
	drive.Samples.Add(times, []tacho.Column{speed})
	if report := perf.Measure(drive, nil); len(report.Faults) > 0 || len(report.LeftOut) != 2 {
		t.Errorf("the faults are %v, and it says %q", report.Faults, report.LeftOut)
	}
}

func TestACollisionFailsADriveThatIsTooShortToScore(t *testing.T) {
	for kind, want := range map[string]string{"collision": perf.Failed, "off_road": ""} {
		drive := cleanDrive(markAt(2, kind, ""))
		drive.To = 3 * tacho.Second
		if report := perf.Measure(drive, nil); report.Score != nil || report.Verdict() != want {
			t.Errorf("%s: the score is %v, and the tags %q", kind, report.Score, report.Tags)
		}
	}
}
