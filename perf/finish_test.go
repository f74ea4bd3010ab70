package perf_test

import (
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

func TestADriveThatIsNotWholeCanFailAndCannotPass(t *testing.T) {
	const required = "require: [finish]"
	start, finish, collision := markAt(2, "start", ""), markAt(18, "finish", ""), markAt(9, "collision", "")
	interrupt := func(d *perf.Drive) { d.Interrupted = true }
	for name, c := range map[string]struct {
		marks        []tacho.Mark
		rules        string
		change       func(*perf.Drive)
		verdict, why string
		unfinished   bool
	}{
		"finished":           {marks: []tacho.Mark{start, finish}, rules: required, verdict: perf.Passed},
		"with no start":      {marks: []tacho.Mark{finish}, rules: required, verdict: perf.Passed},
		"with no rule":       {marks: []tacho.Mark{start}, verdict: perf.Passed, unfinished: true},
		"unfinished":         {marks: []tacho.Mark{start}, rules: required, why: "never finished", unfinished: true},
		"with no mark":       {rules: required, why: "never finished"},
		"an earlier finish":  {marks: []tacho.Mark{markAt(1, "finish", ""), start}, rules: required, why: "never finished", unfinished: true},
		"with a collision":   {marks: []tacho.Mark{start, collision}, rules: required, verdict: perf.Failed, why: "never finished", unfinished: true},
		"finish as a fault":  {marks: []tacho.Mark{start}, rules: "marks: {finish: minor}\n" + required, verdict: perf.Passed, unfinished: true},
		"interrupted":        {change: interrupt, why: "interrupted"},
		"after a collision":  {marks: []tacho.Mark{collision}, change: interrupt, verdict: perf.Failed, why: "interrupted"},
		"another scenario's": {rules: "scenarios: {a: {" + required + "}}", verdict: perf.Passed},
		"with a pass sent": {
			marks: []tacho.Mark{start}, rules: required, why: "never finished", unfinished: true,
			change: func(d *perf.Drive) { d.Tags = []string{perf.Passed} },
		},
		"its finish trimmed off": {
			marks: []tacho.Mark{start, finish}, rules: required, verdict: perf.Passed,
			change: func(d *perf.Drive) { d.To = 15 * tacho.Second },
		},
		"in progress": {
			marks: []tacho.Mark{start, collision}, why: "interrupted",
			change: func(d *perf.Drive) { d.Interrupted, d.InProgress = true, true },
		},
		"as first released": {
			marks: []tacho.Mark{start, collision}, why: "interrupted",
			change: func(d *perf.Drive) { d.Interrupted, d.Lenient = true, true },
		},
	} {
		rules, err := perf.ParseRules([]byte(c.rules))
		testkit.Check(t, err)
		drive := cleanDrive(c.marks...)
		if c.change != nil {
			c.change(drive)
		}
		measured := perf.Measure(drive, rules)
		for _, r := range []*perf.Report{measured, measured.Rescore(nil, drive, rules)} {
			hasReason := strings.Contains(r.WhyNoScore(), c.why) && (r.Score != nil) == (c.why == "")
			if r.Verdict() != c.verdict || r.Unfinished != c.unfinished || !hasReason {
				t.Errorf("%s: the tags are %q, unfinished is %v, and the reason is %q", name, r.Tags, r.Unfinished, r.WhyNoScore())
			}
		}
	}
}
