package archive_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
	"github.com/tacho-telemetry/tacho/replay"
)

var addGolden = flag.String("add-golden", "", "store a new golden session under this name in testdata/golden")

// opened is all that can be read of a session.
func opened(t *testing.T, a *archive.Archive) (content map[string]any) {
	r, err := a.Load(t.Context(), "golden", session.Everything)
	testkit.Check(t, err)
	edits, err := a.Journal("golden")
	testkit.Check(t, err)
	var samples []string
	testkit.Check(t, a.Batches("golden", func(b *tacho.Batch) error {
		samples = append(samples, fmt.Sprint(b.Times))
		for _, c := range b.Columns {
			samples = append(samples, fmt.Sprint(c.Name, c.Tolerance, c.Values))
		}
		return nil
	}))
	data, err := json.Marshal(map[string]any{
		"notes": r.Notes, "children": r.Children,
		"session": r.Session, "curves": r.Trainee.Curves, "events": r.Trainee.Events, "marks": r.Trainee.Marks, "performance": r.Performance, "journal": edits, "samples": samples,
	})
	testkit.Check(t, err)
	testkit.Check(t, json.Unmarshal(data, &content))
	return content
}

// holds reports whether got has all that want has. A later release may add to it.
func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for key := range want {
			ok = ok && holds(object[key], want[key])
		}
		return ok
	case []any:
		list, ok := got.([]any)
		for i := range want {
			ok = ok && len(list) == len(want) && holds(list[i], want[i])
		}
		return ok
	}
	return reflect.DeepEqual(got, want)
}

// Each folder was stored by one version of the format. They are never changed.
func TestGoldenSessionsOpenWhole(t *testing.T) {
	if *addGolden != "" {
		writeGolden(t, filepath.Join("testdata", "golden", *addGolden))
	}
	dirs, err := filepath.Glob(filepath.Join("testdata", "golden", "*"))
	if err != nil || len(dirs) == 0 {
		t.Fatal("no golden session", err)
	}
	for _, dir := range dirs {
		var want map[string]any
		data, err := os.ReadFile(filepath.Join(dir, "opened.json"))
		testkit.Check(t, err)
		testkit.Check(t, json.Unmarshal(data, &want))
		scratch := t.TempDir()
		testkit.Check(t, os.CopyFS(scratch, os.DirFS(dir)))
		s := rig.NewIdle(t).InFolder(scratch, disk.OS{})
		check := func(when string, parts ...string) {
			found, got := s.Verify("golden"), opened(t, s.Archive)
			for _, part := range parts {
				if _, had := want[part]; had && !holds(got[part], want[part]) || len(found) > 0 {
					t.Errorf("%s, %s: %s differs; %v", dir, when, part, found)
				}
			}
		}
		check("as stored", "session", "curves", "events", "marks", "notes", "children", "performance", "journal", "samples")
		_, err = s.Rebuild(t.Context(), "golden", archive.Rebuild{})
		testkit.Check(t, err)
		check("rebuilt", "events", "marks", "notes", "children", "journal", "samples") // a later fit may choose other points
	}
}

func writeGolden(t *testing.T, dir string) {
	b := rig.NewBroker(t)
	const definitions = `channels: {kmh: {expr: speed * 3.6, unit: km/h, tolerance: 0.1}}
measures: {top_kmh: {of: kmh, stat: max, label: Top}, braking_s: {when: brake > 0.1, stat: time}}
faults: {fast: {when: kmh > 55, for_s: 0.5, severity: minor, say: Too fast.}}
regions: {early: {from: 1, to: 3}, yard: {polygon: [[0, -1], [20, -1], [20, 1]]}, near: {around: hazard}, moving: {when: kmh > 9}}
steering_entropy: {baseline: {region: early}}
`
	first, err := perf.ParseRules([]byte(definitions))
	testkit.Check(t, err)
	in := b.Ingest(t, rig.Options{Rules: first})
	b.Send(t, testkit.Scene("original", 400, 1))
	drive := testkit.Scene("golden", 400, 1)
	drive.Session.Fork = &tacho.Fork{ID: "original", T: drive.Times[150]}
	drive.Session.Drive, drive.Session.Name, drive.Session.Metadata = rig.JSONDrive, "Simulated", []byte(`{"pilot":1,"simulated":true}`)
	drive.Session.Videos = []tacho.VideoLink{{Name: "cab", URI: "file:///cab.webm", Offset: -2}}
	drive.Session.Rig = "bay 2"
	drive.Session.Reports = []string{"collision"}
	drive.Marks = append(drive.Marks, tacho.Mark{T: drive.Times[200], Kind: tacho.MarkLost, Label: "3 datagrams"})
	batches := testkit.Cut(drive, testkit.Every(150))[1:]
	batches[0].Seq, batches[1].Seq, batches[1].Last = 0, 1, false
	b.Publish(t, batches...)
	b.Drain(t)
	b.PublishMessage(t, "golden", rig.JSONBatch("golden", `"seq":2,"last":true,"t_us":[11000000,11020000],"unknown":1,
		"channels":[{"name":"throttle","values":[0.5,null]},{"name":"rpm","unit":"1/min","values":[0.1,1e300]}]`))
	b.Drain(t)
	video, err := os.Open(testkit.TinyVideo())
	testkit.Check(t, err)
	defer video.Close()
	_, err = in.AttachVideo(t.Context(), "golden", archive.Editor{}, journal.Video{Name: "main", Sync: replay.Sync{Offset: 1.5}}, video)
	testkit.Check(t, err)
	testkit.Check(t, in.Edit(t.Context(), "golden", journal.Edit{Author: "i-1", Driver: new("d-18"), AddTags: []string{"edited"}}))
	rules, err := perf.ParseRules([]byte(definitions + "scenarios: {town: {pass_mark: 95}}"))
	testkit.Check(t, err)
	_, err = in.Rebuild(t.Context(), "golden", archive.Rebuild{Rules: rules, Tolerances: map[string]float64{"steering": 2}})
	testkit.Check(t, err)
	_, err = in.Attach(t.Context(), "golden", archive.Editor{Name: "i-1"}, journal.Attachment{Attachment: tacho.Attachment{Name: "scenario"}, File: "town.txt"}, strings.NewReader("simulated"))
	testkit.Check(t, err)
	for _, c := range []journal.Correction{
		{Note: &journal.Note{T: 1, End: 2, Text: "a note"}},
		{AddMark: &journal.AddMark{T: 2, Kind: "junction"}},
		{MoveMark: &journal.MoveMark{AddMark: journal.AddMark{T: 2, Kind: "junction"}, To: 3}},
		{AddFault: &journal.AddFault{T: 2, Kind: "mirror", Severity: perf.Minor}},
		{DismissFault: &journal.DismissFault{T: 2, Kind: "mirror", Reason: "unfair"}},
		{CorrectEvent: &journal.CorrectEvent{T: 1.5, Channel: "gear", Value: new("3")}},
		{Trim: &journal.Trim{Start: 0.5}},
	} {
		correct(t, in, "golden", c)
	}
	metadata := journal.Edit{SetMetadata: map[string]json.RawMessage{"length_m": []byte("4.5")}, RemoveMetadata: []string{"pilot"}}
	testkit.Check(t, in.Edit(t.Context(), "golden", metadata))
	missing := journal.MissingVideo{Name: "screen", Reason: "simulated"}
	testkit.Check(t, in.NoteMissingVideo(t.Context(), "golden", archive.Editor{}, missing))
	testkit.Check(t, errors.Join(in.Edit(t.Context(), "golden", journal.Edit{Undo: 5}), in.Edit(t.Context(), "golden", journal.Edit{Redo: 5}), in.Purge(t.Context(), "original")))
	data, err := json.Marshal(opened(t, in.Archive))
	testkit.Check(t, err)
	in.Stop()
	testkit.Check(t, os.CopyFS(filepath.Join(dir, "sessions"), os.DirFS(filepath.Join(in.Dir, "sessions"))))
	testkit.Check(t, os.WriteFile(filepath.Join(dir, "opened.json"), data, 0o600))
}
