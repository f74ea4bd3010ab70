package study_test

import (
	"errors"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/study"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
)

func TestTheBaselineIsTheSameDriversDrivesWithItsMetadata(t *testing.T) {
	t.Parallel()
	broker := rig.NewBroker(t)
	in := broker.Ingest(t, rig.Options{})
	drives := map[string]*perf.Drive{}
	for i, d := range []struct{ id, driver, metadata string }{
		{"a1", "a", `{"run": 1}`}, {"a2", "a", `{"run": "1"}`}, {"a3", "a", `{"run": 2}`}, {"a-deleted", "a", `{"run": 1}`},
		{"b1", "b", `{"run": 1}`}, {"c3", "c", `{"run": 2}`}, {"x1", "", `{"run": 1}`}, {"x3", "", `{"run": 2}`},
	} {
		sent := testkit.Drive(d.id, 1500, uint64(i))
		sent.Session.Driver, sent.Session.Metadata = d.driver, []byte(d.metadata)
		for n := range sent.Columns[0].Values {
			sent.Columns[0].Values[n] *= 1 + float64(i)/3
		}
		broker.Send(t, sent)
		drives[d.id] = &perf.Drive{Session: sent.Session}
		drives[d.id].Samples.Add(sent.Times, sent.Columns)
	}
	testkit.Check(t, in.Edit(t.Context(), "a-deleted", journal.Edit{Deleted: new(true)}))
	index := catalog.New(filepath.Join(t.TempDir(), "c.db"), catalog.SourceOf(in.Archive), time.UTC, rig.Quiet)
	defer index.Close()

	const text = "steering_entropy: {baseline: {meta: {run: 1}}}"
	chosen, err := study.Parse(text)
	testkit.Check(t, err)
	rules, err := perf.ParseRules([]byte(text))
	testkit.Check(t, err)
	measurer := study.Measurer{Archive: in.Archive, Study: chosen, OpenCatalog: func() (*catalog.Catalog, error) { return index, nil }}
	for id, baseline := range map[string][]*perf.Drive{
		"a3": {drives["a1"], drives["a2"]}, "b1": {drives["b1"]}, "c3": nil, "x1": {drives["x1"]}, "x3": nil,
	} {
		got, err := measurer.Measure(t.Context(), in.Result(t, id).Session)
		testkit.Check(t, err)
		drive := *drives[id]
		drive.SteeringAlpha = perf.SteeringAlpha(slices.Values(baseline))
		want := perf.Measure(&drive, rules).SteeringEntropy
		if !reflect.DeepEqual(got.SteeringEntropy, want) || (want == nil) != (baseline == nil) {
			t.Errorf("%s has the entropy %v (%s), want %v", id, got.SteeringEntropy, got.Unavailable["steering_entropy"], want)
		}
	}
}

func TestASessionsOwnRulesGiveItsStoredReport(t *testing.T) {
	t.Parallel()
	rules, err := perf.ParseRules([]byte(`
channels: {twice: {expr: 2 * rpm}}
measures: {top: {of: twice, stat: max}}
faults: {revving: {when: rpm > 39, severity: minor}}
regions: {hazards: {around: hazard}}`))
	testkit.Check(t, err)
	broker := rig.NewBroker(t)
	in := broker.Ingest(t, rig.Options{Rules: rules})
	sent := testkit.Scene("a", 2000, 1)
	sent.Columns[0].Channel = tacho.Channel{Name: "rpm"}
	batches := testkit.Cut(sent, testkit.Every(500))
	broker.Publish(t, batches[:2]...)
	broker.Drain(t)
	if _, err := (&study.Measurer{Archive: in.Archive}).Measure(t.Context(), in.Result(t, "a").Session); !errors.Is(err, archive.ErrRecording) {
		t.Errorf("a drive in progress gives %v", err)
	}
	broker.Publish(t, batches[2:]...)
	broker.Drain(t)
	if top := in.Result(t, "a").Performance.Measures["top"]; top == nil || math.Abs(*top-2*slices.Max(sent.Columns[0].Values)) > 1e-6 {
		t.Errorf("the sealed report has %v", top)
	}

	// A trim reads the samples again, and must keep the rules' channel too.
	testkit.Check(t, in.Edit(t.Context(), "a", journal.Edit{Correction: journal.Correction{Trim: &journal.Trim{Start: 6, End: 12}}}))
	stored := in.Result(t, "a")
	if top := stored.Performance.Measures["top"]; top == nil || *top > 20 || len(stored.Performance.AsDriven.Regions) != 4 {
		t.Errorf("the trimmed report is %+v", stored.Performance)
	}
	corrected := *stored.Performance
	corrected.AsDriven = nil
	for asDriven, want := range map[bool]*perf.Report{false: &corrected, true: stored.Performance.AsDriven} {
		got, err := (&study.Measurer{Archive: in.Archive, AsDriven: asDriven}).Measure(t.Context(), stored.Session)
		testkit.Check(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("as driven: %v\ngot  %+v\nwant %+v", asDriven, got, want)
		}
	}

	found, err := study.Find(t.Context(), in.Archive, []string{"a"}, study.Search{When: "twice < 1000", Limit: 9})
	testkit.Check(t, err)
	if spans := spansOf(found, "a"); len(spans) != 1 || spans[0].From != 6*tacho.Second || spans[0].To != 12*tacho.Second {
		t.Errorf("a search of the trimmed drive finds %v", spans)
	}
}
