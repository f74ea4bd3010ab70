package ingest_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
)

func TestTheNoticeHasTheVerdictAsEditsLeaveIt(t *testing.T) {
	broker := rig.NewBroker(t)
	in := broker.Ingest(t, rig.Options{})
	drive := testkit.Drive("a", 2000, 1)
	drive.Session.Rig = "bay 2"
	drive.Session.Reports = []string{}
	check := func(when string) *perf.Report {
		t.Helper()
		notice := broker.Notice(t, "a", drive.Session.Drive)
		report := in.Result(t, "a").Performance
		sameScore := notice.Score != nil && reflect.DeepEqual(notice.Score, report.Score)
		if !sameScore || notice.Verdict != report.Verdict() || notice.Faults != len(report.Faults) {
			t.Errorf("%s, the notice is %+v, and the report %+v", when, notice, report)
		}
		return report
	}

	broker.Send(t, drive)
	before := check("after the seal")
	if info := in.Result(t, "a").Session; info.Rig != "bay 2" || info.Reports == nil {
		t.Errorf("the session has the rig %q, and the reports %#v", info.Rig, info.Reports)
	}

	fault := &journal.AddFault{Kind: "mirror", T: 1, Severity: perf.Critical}
	testkit.Check(t, in.Edit(t.Context(), "a", journal.Edit{Correction: journal.Correction{AddFault: fault}}))
	if after := check("after an edit"); len(after.Faults) != len(before.Faults)+1 || after.Verdict() != perf.Failed {
		t.Errorf("the edit gave %+v", after)
	}

	testkit.Check(t, os.Remove(filepath.Join(in.Dir, "sessions", "a", "performance.json")))
	broker.Publish(t, testkit.Cut(drive, testkit.Every(tacho.BatchSize))...)
	broker.Drain(t)
	check("after the report was lost")
}
