package ingest_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func start(t *testing.T, o ...rig.Options) (*rig.Broker, *rig.Ingester) {
	t.Parallel()
	b := rig.NewBroker(t)
	return b, b.Ingest(t, append(o, rig.Options{})[0])
}

func files(t *testing.T, in *rig.Ingester, id string) map[string]string {
	return testkit.Snapshot(t, filepath.Join(in.Dir, "sessions", id))
}

// Two ingesters share the folder, and get the batches shuffled and repeated.
func checkAnyCutAndOrder(t *testing.T, drive *tacho.Batch, rounds uint64) {
	b, in := start(t)
	b.Ingest(t, rig.Options{Dir: in.Dir})
	drive.Session.ID = "whole"
	b.Send(t, drive)
	want := in.Result(t, "whole")
	for i, c := range drive.Columns {
		if direct := curves.Fit(c.Channel, tacho.DefaultMaxGap, drive.Times, c.Values); fmt.Sprint(direct.Runs) != fmt.Sprint(want.Trainee.Curves[i].Runs) {
			t.Errorf("%s differs from a fit of the whole column", c.Name)
		}
	}
	for seed := range rounds {
		r := rand.New(rand.NewPCG(seed, 0))
		drive.Session.ID = fmt.Sprint("cut-", seed)
		batches := testkit.Cut(drive, func() int { return r.IntN([]int{3, 100, len(drive.Times) / 4}[r.IntN(3)]) })
		sent := slices.Concat(batches, batches[:r.IntN(len(batches))])
		r.Shuffle(len(sent), func(i, j int) { sent[i], sent[j] = sent[j], sent[i] })
		b.Publish(t, sent...)
		b.Drain(t)
		if rig.Essence(t, in.Result(t, drive.Session.ID)) != rig.Essence(t, want) {
			t.Fatalf("seed %d gives another result", seed)
		}
		notice := wire.Notice{ID: drive.Session.ID, Status: tacho.Complete, Batches: len(batches), Samples: len(drive.Times), Revision: len(batches)}
		notice.Score = want.Performance.Score
		notice.Verdict = want.Performance.Verdict()
		notice.Faults = len(want.Performance.Faults)
		if got := b.Notice(t, drive.Session.ID, "d1"); !reflect.DeepEqual(got, notice) || len(in.Verify(drive.Session.ID)) > 0 {
			t.Fatalf("seed %d: notice %+v; %v", seed, got, in.Verify(drive.Session.ID))
		}
	}
}

func TestAnyCutAndOrderGiveTheSameSession(t *testing.T) {
	t.Run("simulated", func(t *testing.T) { checkAnyCutAndOrder(t, testkit.Drive("", 4000, 1), 8) })
	for _, name := range []string{"rally-60hz", "circuit-9hz", "highway-multirate"} {
		t.Run(name, func(t *testing.T) {
			checkAnyCutAndOrder(t, testkit.ReadCSV(t, testkit.Shared(t, "drives/"+name+".csv")), 2)
		})
	}
}

func TestJSONBatches(t *testing.T) {
	b, in := start(t)
	b.PublishMessage(t, "j", rig.JSONBatch("j", `"seq":0,"t_us":[0,1000000],"tags":["b"],"later":{"kept":"as it came"},
		"channels":[{"name":"rpm","unit":"1/min","tolerance":25,"values":[800,900]}],"events":[{"t_us":0,"channel":"wipers","value":"on"}]`))
	b.Drain(t)
	if r := in.Result(t, "j"); r.Session.Status != tacho.Recording || r.Trainee.Curves[0].Len() != 2 || r.Performance.Score != nil {
		t.Errorf("while recording: %+v", r.Session)
	}
	b.PublishMessage(t, "j", rig.JSONBatch("j", `"seq":1,"last":true,"t_us":[2000000,3000000],"tags":["a","b"],
		"channels":[{"name":"rpm","values":[null,1100]}],"events":[{"t_us":2000000,"channel":"wipers","value":"on"}]`))
	b.Drain(t)
	r := in.Result(t, "j")
	if got := fmt.Sprint(r.Session.Status, r.Session.Tags, r.Trainee.Curves[0].Channel.Tolerance, r.Trainee.Curves[0].Runs, r.Trainee.Events); got != "complete[a b] 25 [[{0 800} {3000000 1100}]] [{0 wipers on}]" {
		t.Error(got)
	}
	stored := files(t, in, "j")["batches/00000000.batch"]
	if body, err := zstdOf(stored[10 : len(stored)-4]); err != nil || !strings.Contains(body, "as it came") {
		t.Errorf("an unknown field is not stored: %v", err)
	}
}

func TestAMalformedBatchIsSetAsideAndItsSenderTold(t *testing.T) {
	b, in := start(t)
	b.PublishMessage(t, "j", rig.JSONBatch("j", `"t_us":[0],"channels":[{"name":"speed","values":[1]}]`))
	b.Drain(t)
	before := files(t, in, "j")
	b.PublishMessage(t, "j", rig.JSONBatch("j", `"seq":1,"last":true,"t_us":[5],"channels":[{"name":"speed","values":["fast"]}]`))
	b.PublishMessage(t, "junk", wire.Message{Body: []byte("junk")})
	b.PublishMessage(t, "bomb", wire.Message{Body: make([]byte, 40<<20)}.Compressed())
	b.PublishMessage(t, "other", rig.JSONBatch("j", `"last":true`))
	b.PublishMessage(t, "A.b", rig.JSONBatch("A.b", `"last":true`))
	b.Send(t, testkit.Drive("good", 100, 1))
	for key, want := range map[[2]string]string{
		{"j", rig.JSONDrive}: "channels[0].values[0]", {"junk", "unknown"}: "not JSON", {"bomb", "unknown"}: "32 MiB", {"other", rig.JSONDrive}: "subject",
	} {
		if n := b.Notice(t, key[0], key[1]); n.Status != tacho.Refused || !strings.Contains(n.Error, want) {
			t.Errorf("%v: %+v", key, n)
		}
	}
	ids, _ := in.Store().Sessions()
	if kept := testkit.Snapshot(t, filepath.Join(in.Dir, "refused")); len(kept) != 5 || !maps.Equal(before, files(t, in, "j")) || fmt.Sprint(ids) != "[good j]" {
		t.Errorf("%d batches are set aside; the sessions are %v", len(kept), ids)
	}
	b.PublishMessage(t, "j", rig.JSONBatch("j", `"seq":1,"last":true,"t_us":[5],"channels":[{"name":"speed","values":[2]}]`))
	b.Drain(t)
	if n := b.Notice(t, "j", rig.JSONDrive); n.Status != tacho.Complete || n.Error != "" {
		t.Errorf("after the sender mended it: %+v", n)
	}
}

func TestANewerFormatStaysInTheStream(t *testing.T) {
	b, in := start(t)
	b.PublishMessage(t, "next", wire.Message{Body: []byte(`{"format":2}`)})
	b.Publish(t, testkit.Drive("good", 100, 1))
	testkit.Eventually(t, "the good drive", func() bool { return b.Notice(t, "good", "d1").Status == tacho.Complete && b.Backlog(t) == 1 })
	in.Stop()
	if _, err := os.Stat(filepath.Join(in.Dir, "refused")); err == nil || b.Backlog(t) != 1 {
		t.Error("the newer batch was taken")
	}
}

func TestTwoDrivesNeverMix(t *testing.T) {
	b, in := start(t)
	send := func(n int, change func(*tacho.Batch)) wire.Notice {
		drive := testkit.Drive("a", 1000, 1)
		change(drive)
		batches := testkit.Cut(drive, testkit.Every(100))[:min(n, 10)]
		for seq := 10; seq < n; seq++ {
			batches = append(batches, &tacho.Batch{Session: drive.Session, Seq: seq})
		}
		for i, batch := range batches {
			batch.Last = i == n-1
		}
		b.Publish(t, batches...)
		b.Drain(t)
		return b.Notice(t, "a", drive.Session.Drive)
	}
	first := send(10, func(*tacho.Batch) {})
	before := files(t, in, "a")
	if again := send(10, func(d *tacho.Batch) { d.Session.Name = "other"; slices.Reverse(d.Columns) }); !reflect.DeepEqual(again, first) {
		t.Errorf("the same drive again: %+v", again)
	}
	for _, n := range []int{7, 10, 13} {
		if got := send(n, func(d *tacho.Batch) { d.Session.Drive = fmt.Sprint("other", n) }); got.Status != tacho.Refused || !strings.Contains(got.Error, "another drive") {
			t.Errorf("another token, %d batches: %+v", n, got)
		}
	}
	for _, c := range []struct {
		batches int
		change  func(*tacho.Batch)
		want    string
	}{
		{7, func(*tacho.Batch) {}, "batch 6 "},
		{10, func(d *tacho.Batch) { d.Columns[0].Values[250] += 1e-9 }, "batch 2 "},
		{10, func(d *tacho.Batch) { d.Marks[0].Label, d.Columns[1].Values[250] = "dog", 0.5 }, "batch 2 "},
		{13, func(*tacho.Batch) {}, "batch 9"},
	} {
		if got := send(c.batches, c.change); got.Status != tacho.Complete || !strings.Contains(got.Error, c.want) {
			t.Errorf("the same token, %d batches: %+v", c.batches, got)
		}
	}
	if !maps.Equal(before, files(t, in, "a")) {
		t.Error("the first drive changed")
	}
}

func TestABatchThatContradictsTheOneBeforeSetsTheRestAside(t *testing.T) {
	b, in := start(t)
	for id, c := range map[string]struct{ second, want string }{
		"time":   {`"t_us":[9]`, "t_us[0]: time goes back"},
		"event":  {`"events":[{"t_us":1,"channel":"door","value":"shut"}]`, "events[0].t_us"},
		"unit":   {`"t_us":[20],"channels":[{"name":"x","unit":"ft","values":[1]}]`, "declaration of x"},
		"state":  {`"t_us":[20],"channels":[{"name":"door","values":[1]}]`, "is a state"},
		"column": {`"events":[{"t_us":20,"channel":"x","value":"1"}]`, "is a channel"},
	} {
		b.PublishMessage(t, id, rig.JSONBatch(id, `"seq":2,"last":true,"t_us":[30]`))
		b.PublishMessage(t, id, rig.JSONBatch(id, `"seq":1,`+c.second))
		b.PublishMessage(t, id, rig.JSONBatch(id, `"t_us":[0,10],"channels":[{"name":"x","unit":"m","values":[1,2]}],"events":[{"t_us":5,"channel":"door","value":"open"}]`))
		b.Drain(t)
		if n := b.Notice(t, id, rig.JSONDrive); n.Status != tacho.Interrupted || n.Batches != 3 || n.Samples != 2 || !strings.Contains(n.Error, c.want) || len(in.Verify(id)) > 0 {
			t.Errorf("%s: %+v", id, n)
		}
	}
}

func TestASilentSessionIsSealedAndALateBatchSealsItAgain(t *testing.T) {
	b, in := start(t, rig.Options{Options: ingest.Options{StaleAfter: 200 * time.Millisecond}})
	drive := testkit.Drive("a", 1000, 1)
	batches := testkit.Cut(drive, testkit.Every(40)) // 0.8 s each, so only the hole makes a gap
	b.Publish(t, slices.Delete(slices.Clone(batches), 3, 4)...)
	b.Drain(t)
	testkit.Eventually(t, "the sweep", func() bool { return b.Notice(t, "a", "d1").Status == tacho.Interrupted })
	r := in.Result(t, "a")
	if _, invented := r.Trainee.Curves[0].At(drive.Times[140]); invented || r.Session.Batches != 3 || r.Session.Samples != 960 || r.Performance.Score != nil {
		t.Errorf("with a hole: %+v", r.Session)
	}
	b.Publish(t, batches[3])
	drive.Session.ID = "whole"
	b.Send(t, drive)
	if rig.Essence(t, in.Result(t, "a")) != rig.Essence(t, in.Result(t, "whole")) || b.Notice(t, "a", "d1").Status != tacho.Complete {
		t.Error("the late batch did not complete the session")
	}
}

func TestAFailingDiskAcknowledgesNothingAndCarriesOn(t *testing.T) {
	d := testkit.NewDisk(t)
	b, in := start(t, rig.Options{Dir: d.Dir, FS: d})
	testkit.Eventually(t, "ready", func() bool { return in.Ready() == nil })
	d.FailAfter(0)
	b.Publish(t, testkit.Cut(testkit.Drive("a", 300, 1), testkit.Every(100))...)
	testkit.Eventually(t, "a save to fail", d.Failed)
	if err := in.Ready(); err == nil || b.Backlog(t) != 3 {
		t.Errorf("ready: %v; backlog %d", err, b.Backlog(t))
	}
	d.FailAfter(-1)
	b.Drain(t)
	testkit.Eventually(t, "ready", func() bool { return in.Ready() == nil })
	if r, err := in.Load(t.Context(), "a", session.Parts{}); err != nil || r.Session.Status != tacho.Complete || r.Session.Samples != 300 {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestWarnings(t *testing.T) {
	b, in := start(t)
	drive := testkit.Drive("a", 400, 1)
	drive.Session.Warnings = []string{"From the sender."}
	drive.Columns = drive.Columns[1:3]
	drive.Columns[0].Values[7] = 1.5
	for i := range drive.Times {
		drive.Times[i] = tacho.Micros(i/4*80_000 + i%4*100 + i/300*5_000_000)
	}
	drive.Times[1] = 0
	b.Send(t, drive)
	want := []string{
		"From the sender.", "1 gap with no samples, of up to 5.1 s (every channel).", "1 repeated timestamp, kept a microsecond apart (every channel).",
		"An uneven clock, with samples in bursts, which can distort rates of change (every channel).", "1 sample outside the channel's range (brake).",
	}
	if got := in.Result(t, "a").Session.Warnings; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func zstdOf(s string) (string, error) {
	d, err := zstd.NewReader(nil)
	if err != nil {
		return "", err
	}
	defer d.Close()
	data, err := d.DecodeAll([]byte(s), nil)
	return string(data), err
}

func TestADriveThatWasCutOffCanBeCompletedInAnyOrder(t *testing.T) {
	b, in := start(t)
	b.Send(t, testkit.Drive("whole", 900, 1))
	for seed := range uint64(12) {
		r, drive := rand.New(rand.NewPCG(seed, 0)), testkit.Drive(fmt.Sprint("cut-", seed), 900, 1)
		batches := testkit.Cut(drive, testkit.Every(300))
		cut := testkit.Cut(batches[seed%3], testkit.Every(r.IntN(299)+1))[0]
		cut.Seq, cut.Last, cut.Interrupted = int(seed%3), true, true
		if seed%2 == 0 {
			b.Publish(t, append(batches[:cut.Seq:cut.Seq], cut)...)
			b.Drain(t)
		}
		sent := append(slices.Clone(batches), cut)
		r.Shuffle(len(sent), func(i, j int) { sent[i], sent[j] = sent[j], sent[i] })
		b.Publish(t, sent...)
		b.Drain(t)
		if n := b.Notice(t, drive.Session.ID, "d1"); n.Error != "" || rig.Essence(t, in.Result(t, drive.Session.ID)) != rig.Essence(t, in.Result(t, "whole")) {
			t.Errorf("seed %d: %+v", seed, n)
		}
	}
}

func TestARefusalStaysInTheNoticeUntilItsHoleIsFilled(t *testing.T) {
	b, in := start(t)
	for _, step := range []struct {
		members string
		status  tacho.Status
	}{
		{`"seq":1,"t_us":[5,1]`, tacho.Refused}, {`"seq":0`, tacho.Refused}, {`"seq":1,"t_us":[5]`, tacho.Recording},
		{`"seq":2,"last":true,"interrupted":true`, tacho.Interrupted},
	} {
		b.PublishMessage(t, "j", rig.JSONBatch("j", step.members))
		b.Drain(t)
		if n := b.Notice(t, "j", rig.JSONDrive); n.Status != step.status || (n.Error != "") != (n.Status == tacho.Refused) {
			t.Errorf("after %s: %+v", step.members, n)
		}
	}
	for seq, driver := range []string{"d-1", "d-2"} {
		b.PublishMessage(t, "rigs", rig.JSONBatch("rigs", fmt.Sprintf(`"seq":%d,"session":{"driver":%q}`, seq, driver)))
		b.Drain(t)
	}
	if n := b.Notice(t, "rigs", rig.JSONDrive); n.Batches != 1 || !strings.Contains(n.Error, "another driver") {
		t.Errorf("two rigs with one start: %+v", n)
	}
	b.PublishMessage(t, "junk", wire.Message{Body: []byte("junk")})
	b.Drain(t)
	testkit.Check(t, in.Purge(t.Context(), "junk"))
	if left, _ := in.Store().Refused("junk"); len(left) > 0 {
		t.Errorf("a purge left %v", left)
	}
}
