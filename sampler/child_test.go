package sampler_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/wire"
	"github.com/tacho-telemetry/tacho/sampler"
)

type parent interface {
	AddChild(id, name string, metadata any) (*sampler.Child, error)
}

func addChild(t testing.TB, to parent, id string, metadata any) *sampler.Child {
	t.Helper()
	c, err := to.AddChild(id, "The "+id, metadata)
	testkit.Check(t, err)
	return c
}

// scene is a session's stored batches, joined. Its values are by id.channel.
type scene struct {
	tacho.Tree
	tracks map[string]*tacho.Track
	values map[string][]float64
}

func sceneOf(t testing.TB, in *rig.Ingester, id string) *scene {
	t.Helper()
	s := &scene{tracks: map[string]*tacho.Track{}, values: map[string][]float64{}}
	testkit.Check(t, in.Batches(id, func(b *tacho.Batch) error {
		for _, part := range b.Tracks() {
			if s.tracks[part.ID] == nil {
				s.tracks[part.ID] = new(tacho.Track)
			}
			all := s.tracks[part.ID]
			all.Times, all.Events, all.Marks = append(all.Times, part.Times...), append(all.Events, part.Events...), append(all.Marks, part.Marks...)
			for _, c := range part.Columns {
				s.values[part.ID+"."+c.Name] = append(s.values[part.ID+"."+c.Name], c.Values...)
			}
		}
		// A batch that came first would have to make sense too.
		return errors.Join(s.Add(b.Children, false), new(tacho.Tree).Add(b.Children, false))
	}))
	return s
}

func (s *scene) users() string {
	text, _ := json.Marshal(s.Users)
	return string(text)
}

func TestChildrenHaveTheirOwnClocksStatesAndMarks(t *testing.T) {
	b, in := service(t)
	c := config(t, b.URL, "a")
	c.Frame, c.Channels = sampler.Unreal, []tacho.Channel{{Name: "hitch", Unit: "deg", Tolerance: 1}}
	s := begin(t, c)
	hitch, err := s.Field("hitch")
	testkit.Check(t, err)
	lorry := addChild(t, s, "lorry", struct {
		Length float64 `json:"length_m"`
	}{7.5})
	trailer := addChild(t, lorry, "trailer", json.RawMessage(`{"load": ["hay", true]}`))
	drive(t, s, 0, 3101)

	var sample sampler.Sample
	sample.SetPosition(100, 200, 300) // with no time, so at the trainee's
	sample.Set(hitch, 4)
	sample.SetGear(3) // as the trainee has, but a first value here
	testkit.Check(t, errors.Join(trailer.Record(&sample), trailer.Mark("sway", "left"), trailer.MarkAt(time.Second, "hitched", "")))
	walker := addChild(t, s, "walker", nil)
	testkit.Check(t, walker.Record(tick(&sample, 7))) // earlier than the trainee
	if err := walker.Record(tick(&sample, 6)); !strings.Contains(fmt.Sprint(err), "time goes back") {
		t.Errorf("got %v", err)
	}
	saved(t, s, 3101)

	got := sceneOf(t, in, "a")
	if got.users() != `[{"id":"lorry","name":"The lorry","metadata":{"length_m":7.5}},`+
		`{"id":"trailer","parent":"lorry","name":"The trailer","metadata":{"load":["hay",true]}},{"id":"walker","name":"The walker"}]` {
		t.Error(got.users())
	}
	tr := got.tracks["trailer"]
	if text := fmt.Sprint(tr.Times, tr.Events, tr.Marks, got.values["trailer.position_y"], got.values["trailer.hitch"], got.tracks["walker"].Times, got.tracks[""].Marks); text !=
		"[31000000] [{31000000 gear 3}] [{31000000 sway left} {1000000 hitched }] [-2] [4] [70000] []" {
		t.Error(text)
	}
	if _, err := s.AddChild("late", "", nil); !errors.Is(err, sampler.ErrEnded) || !errors.Is(walker.Record(&sample), sampler.ErrEnded) {
		t.Errorf("after the end: %v", err)
	}
}

func TestABadChildIsRefusedAndTheDriveGoesOn(t *testing.T) {
	b, in := service(t)
	s := begin(t, config(t, b.URL, "a"))
	refused := func(to parent, id string, metadata any, want string) {
		t.Helper()
		c, err := to.AddChild(id, "", metadata)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", id, err, want)
		}
		_, err = c.AddChild("orphan", "", nil)
		if err == nil || c.Record(new(sampler.Sample)) == nil || c.Mark("a", "") == nil || c.MarkAt(0, "a", "") == nil {
			t.Errorf("%s can be used", id)
		}
	}
	var deepest parent = s
	for i := range tacho.MaxDepth {
		deepest = addChild(t, deepest, fmt.Sprint("wagon-", i), nil)
	}
	refused(deepest, "one-more", nil, "deeper than the limit of 16")
	refused(s, "wagon-3", nil, "already in the tree")
	refused(s, "a", nil, "the session's own")
	refused(s, "Lorry", nil, "road user's id")
	refused(s, "nan", math.NaN(), "metadata")
	refused(s, "broken", json.RawMessage(`{`), "metadata")
	refused(s, "large", strings.Repeat("x", tacho.MaxMetadata), "64 KiB")
	refused(s, "grows", json.RawMessage("["+strings.Repeat("1e9,", 10_000)+"0]"), "64 KiB")
	for i := tacho.MaxDepth; i < tacho.MaxRoadUsers; i++ {
		addChild(t, s, fmt.Sprint("car-", i), nil)
	}
	refused(s, "one-more", nil, "limit of 1000 road users")
	drive(t, s, 0, 10)
	saved(t, s, 10)
	if n := len(sceneOf(t, in, "a").Users); n != tacho.MaxRoadUsers {
		t.Errorf("%d road users", n)
	}
}

func TestAHundredRoadUsersFitTheBroker(t *testing.T) {
	b, in := service(t)
	const users, ticks = 100, 600
	published, err := b.JS.Conn().SubscribeSync(wire.BatchSubjectPrefix + "a")
	testkit.Check(t, errors.Join(err, b.JS.Conn().Flush()))
	c := config(t, b.URL, "a")
	c.WaitForRoom = true
	s, r, sent := begin(t, c), rand.New(rand.NewPCG(1, 1)), map[string][]float64{}
	var children []*sampler.Child
	for i := range users {
		// Metadata at its limit, and as large as any can be in Protocol Buffers.
		children = append(children, addChild(t, s, fmt.Sprint("car-", i), map[bool]any{true: make([]int, tacho.MaxMetadata/2-1)}[i < 4]))
	}
	var sample sampler.Sample
	for n := range ticks {
		sample.SetTime(time.Duration(n) * time.Second / 60)
		testkit.Check(t, s.Record(&sample))
		for i, child := range children {
			for f, name := range map[sampler.Field]string{sampler.PositionX: "position_x", sampler.PositionY: "position_y", sampler.DirectionX: "direction_x", sampler.DirectionY: "direction_y", sampler.Speed: "speed"} {
				key, v := fmt.Sprintf("car-%d.%s", i, name), r.Float64()
				sample.Set(f, v)
				sent[key] = append(sent[key], v)
			}
			testkit.Check(t, child.Record(&sample))
		}
	}
	saved(t, s, ticks)
	got := sceneOf(t, in, "a")
	if !reflect.DeepEqual(got.values, sent) || len(got.Users) != users || len(got.Users[3].Metadata) != tacho.MaxMetadata-1 {
		t.Errorf("%d road users came with %d columns, which are not those sent", len(got.Users), len(got.values))
	}
	largest := 0
	for range s.Status().Batches {
		var m *nats.Msg
		m, err = published.NextMsgWithContext(patient(t))
		testkit.Check(t, err)
		batch, err := wire.Message{Body: m.Data, Protobuf: true, Zstd: true}.Decode()
		testkit.Check(t, err)
		plain, err := wire.Encode(batch)
		testkit.Check(t, err)
		largest = max(largest, len(m.Data), len(plain.Body))
	}
	t.Logf("%d batches, the largest of %d bytes", s.Status().Batches, largest)
	if largest > 900<<10 || largest < 800<<10 || b.JS.Conn().MaxPayload() != 1<<20 {
		t.Errorf("the largest batch has %d bytes, for a broker that takes %d", largest, b.JS.Conn().MaxPayload())
	}
}

func TestABusyChildCutsTheBatch(t *testing.T) {
	b, in := service(t)
	c := config(t, b.URL, "a")
	c.WaitForRoom = true
	s := begin(t, c)
	child := addChild(t, s, "fly", nil)
	var sample sampler.Sample
	for i := range tacho.MaxBatchSamples + 1 {
		testkit.Check(t, child.Record(tick(&sample, i)))
	}
	for range tacho.MaxBatchEvents + 1 {
		testkit.Check(t, child.Mark("b", ""))
	}
	saved(t, s, 0)
	if got := sceneOf(t, in, "a").tracks["fly"]; len(got.Times) != tacho.MaxBatchSamples+1 || len(got.Marks) != tacho.MaxBatchEvents+1 {
		t.Errorf("%d samples and %d marks", len(got.Times), len(got.Marks))
	}
}

func TestRecordingAChildDoesNotAllocate(t *testing.T) {
	c := config(t, testkit.DeadURL(t), "a")
	c.Hurry(time.Hour, 0, 0)
	child, i, failed := addChild(t, begin(t, c), "car", nil), 0, error(nil)
	if n := testing.AllocsPerRun(1000, func() {
		var sample sampler.Sample
		sample.SetSignal(tacho.SignalOff)
		sample.SetPosition(1, 2, 3)
		failed, i = cmp.Or(failed, child.Record(tick(&sample, i))), i+1
	}); n != 0 || failed != nil {
		t.Errorf("%v allocations a sample; %v", n, failed)
	}
}

func TestAPowerCutAtEveryWriteKeepsTheTree(t *testing.T) {
	b, in := service(t)
	dead, most := testkit.DeadURL(t), 0
	const tree = `[{"id":"lorry","name":"The lorry","metadata":1},{"id":"trailer","parent":"lorry","name":"The trailer","metadata":2}`
	for n, finished := 0, false; !finished; n++ {
		d, id := testkit.NewDisk(t), fmt.Sprint("cut-", n)
		c := config(t, dead, id)
		c.SpoolDir = d.Dir
		c.UseDisk(d)
		c.Hurry(time.Hour, 0, 0)
		s := begin(t, c)
		d.FailAfter(n)
		trailer := addChild(t, addChild(t, s, "lorry", 1), "trailer", 2) // only the trailer has samples
		var sample sampler.Sample
		synced := 0
		for _, to := range []int{10, 3010, 3020} {
			for i := s.Status().Samples; i < to; i++ {
				testkit.Check(t, errors.Join(trailer.Record(tick(&sample, i)), s.Record(tick(&sample, i))))
			}
			if to == 3020 {
				addChild(t, trailer, "late", 3)
			}
			if s.Sync() == nil {
				synced = to
			}
		}
		finished = !d.Failed()
		d.FailAfter(0) // the drive never ends
		s.Wait(ended())
		if results := resume(t, b.URL, d.AfterPowerCut(t, n%2 == 0)); len(results) == 0 && synced == 0 {
			continue
		} else if len(results) != 1 || results[0].Err != nil || results[0].Status != tacho.Interrupted {
			t.Fatalf("operation %d, with %d synced: %+v", n, synced, results)
		}
		got := sceneOf(t, in, id)
		speeds := got.values["trailer.speed"]
		if !strings.HasPrefix(got.users(), tree) || len(speeds) < synced || speeds[len(speeds)-1] != float64(len(speeds)-1) ||
			synced == 3020 && got.users() != tree+`,{"id":"late","parent":"trailer","name":"The late","metadata":3}]` {
			t.Fatalf("operation %d, with %d synced: %d samples in %s", n, synced, len(speeds), got.users())
		}
		most = max(most, synced)
	}
	if most != 3020 {
		t.Errorf("at most %d samples were synced", most)
	}
}

// testdata/spool-1 is what a crash left of a drive in version 1 of the spool.
func TestTheFirstVersionOfTheSpoolIsSent(t *testing.T) {
	b, in := service(t)
	spool := t.TempDir()
	testkit.Check(t, os.CopyFS(spool, os.DirFS(filepath.Join("testdata", "spool-1"))))
	want := sampler.Result{ID: "old", Status: tacho.Interrupted, Samples: 3020, Faults: 1, WhyNoScore: "the drive was interrupted"}
	if r := resume(t, b.URL, spool); len(r) != 1 || r[0] != want {
		t.Fatalf("%+v", r)
	}
	if got := fmt.Sprint(stored(t, in, "old"), in.Result(t, "old").Trainee.Marks); got != "[3000 20] [{30190000 hazard dog}]" {
		t.Error(got)
	}
}

func TestAForkGoesOnFromItsTime(t *testing.T) {
	t.Parallel()
	b := rig.NewBroker(t)
	b.Ingest(t, rig.Options{}).Stop()
	published, err := b.JS.Conn().SubscribeSync(wire.BatchSubjectPrefix + "again")
	testkit.Check(t, errors.Join(err, b.JS.Conn().Flush()))
	c := config(t, b.URL, "again")
	c.Session.Fork = &tacho.Fork{ID: "first", T: 3600 * tacho.Second}
	c.Session.Attachments = []tacho.Attachment{{Name: "replay", URI: "file:///r.demo", Replay: true, Offset: -2, Metadata: []byte(`"<b>"`)}}
	before := time.Now().Truncate(time.Microsecond)
	s := begin(t, c)
	c.Session.Fork.T, c.Session.Attachments[0].Name, c.Session.Attachments[0].Metadata[1] = 0, "changed", 'x'
	child := addChild(t, s, "lorry", nil)
	var sample sampler.Sample
	for _, err := range []error{s.Record(tick(&sample, 5)), child.Record(tick(&sample, 5))} {
		if !strings.Contains(fmt.Sprint(err), "before the fork: this drive goes on from 1h0m0s of first") {
			t.Errorf("got %v", err)
		}
	}
	testkit.Check(t, errors.Join(s.Mark("again", ""), s.Record(&sample), child.Record(&sample), s.Close(patient(t))))
	elapsed := time.Since(before)

	m, err := published.NextMsgWithContext(patient(t))
	testkit.Check(t, err)
	got, err := wire.Message{Body: m.Data, Protobuf: true, Zstd: true}.Decode()
	testkit.Check(t, err)
	for _, at := range []time.Duration{got.Times[0].Duration(), got.Children[0].Times[0].Duration(), got.Session.StartedAt.Add(2 * time.Hour).Sub(before)} {
		if at < time.Hour || at > time.Hour+elapsed {
			t.Errorf("%v is not just after the fork", at)
		}
	}
	a := got.Session.Attachments[0]
	if text := fmt.Sprint(*got.Session.Fork, got.Marks, a.Name, a.Offset, a.Replay, string(a.Metadata)); text != `{first 3600000000} [{3600000000 again }]replay-2 true"<b>"` {
		t.Error(text)
	}
}

func BenchmarkRecord(b *testing.B) {
	c := config(b, testkit.DeadURL(b), "a")
	c.Hurry(time.Hour, 0, 0)
	s := begin(b, c)
	for name, record := range map[string]func(*sampler.Sample) error{"trainee": s.Record, "child": addChild(b, s, "car", nil).Record} {
		var sample sampler.Sample
		i := 0
		b.Run(name, func(b *testing.B) {
			for b.ReportAllocs(); b.Loop(); i++ {
				sample.SetTime(time.Duration(i) * time.Millisecond)
				for f := range sampler.SpeedLimit + 1 {
					sample.Set(f, 1)
				}
				sample.SetGear(3)
				if err := record(&sample); err != nil {
					b.Fatal(err)
				}
				s.Discard()
			}
		})
	}
}
