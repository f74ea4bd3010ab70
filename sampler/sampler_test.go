package sampler_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/sampler"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func config(t testing.TB, url, id string) sampler.Config {
	return sampler.Config{URL: url, SpoolDir: t.TempDir(), Session: tacho.Session{ID: id, Drive: "own"}}
}

func begin(t testing.TB, c sampler.Config) *sampler.Sampler {
	t.Helper()
	s, err := sampler.Start(c)
	testkit.Check(t, err)
	t.Cleanup(func() { s.Wait(ended()) })
	return s
}

func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// tick fills sample i of a drive at 100 Hz, with noise that does not compress.
func tick(sample *sampler.Sample, i int) *sampler.Sample {
	sample.SetTime(time.Duration(i) * 10 * time.Millisecond)
	sample.Set(sampler.Speed, float64(i))
	sample.Set(sampler.Steering, math.Sin(float64(i)))
	sample.SetGear(i / 1000 % 6)
	return sample
}

func drive(t testing.TB, s *sampler.Sampler, from, to int) {
	t.Helper()
	var sample sampler.Sample
	for i := from; i < to; i++ {
		testkit.Check(t, s.Record(tick(&sample, i)))
	}
}

// stored returns a session's batches, having checked that they hold every tick
// from the first, once.
func stored(t testing.TB, in *rig.Ingester, id string) (sizes []int) {
	t.Helper()
	n := 0
	testkit.Check(t, in.Batches(id, func(b *tacho.Batch) error {
		for i := range b.Times {
			if b.Times[i] != tacho.Micros(n)*10_000 || b.Columns[1].Values[i] != float64(n) {
				return fmt.Errorf("sample %d is wrong", n)
			}
			n++
		}
		sizes = append(sizes, len(b.Times))
		return nil
	}))
	return sizes
}

func saved(t testing.TB, s *sampler.Sampler, samples int) {
	t.Helper()
	if r := s.Wait(patient(t)); r.Err != nil || r.Status != tacho.Complete || r.Samples != samples {
		t.Fatalf("%+v, want %d samples", r, samples)
	}
}

func service(t *testing.T) (*rig.Broker, *rig.Ingester) {
	t.Parallel()
	b := rig.NewBroker(t)
	return b, b.Ingest(t, rig.Options{})
}

func TestBatchesOf3000AndTheRestAtClose(t *testing.T) {
	b, in := service(t)
	c, results := config(t, b.URL, "a"), make(chan sampler.Result, 2)
	c.OnSaved = func(r sampler.Result) { results <- r }
	s := begin(t, c)
	drive(t, s, 0, 7000)
	testkit.Eventually(t, "two full batches", func() bool { return b.Notice(t, "a", "own").Samples == 6000 })
	testkit.Check(t, errors.Join(s.Mark("hazard", "dog"), s.MarkAt(time.Second, "start", ""), s.Tag("night"), s.Close(patient(t))))
	result := <-results
	if want := b.Notice(t, "a", "own").Score; result.Score == nil || *result.Score != *want {
		t.Errorf("the score is %v, want %v", result.Score, *want)
	}
	result.Score = nil
	if result != (sampler.Result{ID: "a", Status: tacho.Complete, Samples: 7000, Verdict: "passed", Faults: 1}) {
		t.Errorf("%+v", result)
	}
	saved(t, s, 7000)
	r := in.Result(t, "a")
	if got := fmt.Sprint(stored(t, in, "a"), len(r.Trainee.Events), r.Trainee.Marks, slices.Contains(r.Session.Tags, "night")); got != "[3000 3000 1000] 7 [{1000000 start } {69990000 hazard dog}] true" {
		t.Error(got)
	}
	if left, _ := os.ReadDir(c.SpoolDir); len(left) > 0 || len(results) > 0 || !errors.Is(s.Record(new(sampler.Sample)), sampler.ErrEnded) {
		t.Errorf("afterwards the spool has %v, with %d more callbacks", left, len(results))
	}
}

func TestPollRunsTheCallbackOnTheCallersThread(t *testing.T) {
	b, _ := service(t)
	c, polling, calls := config(t, b.URL, "a"), false, 0
	c.Poll, c.OnSaved = true, func(r sampler.Result) { // the race detector sees any other goroutine
		if polling && r.Err == nil {
			calls++
		}
	}
	s := begin(t, c)
	if drive(t, s, 0, 10); s.Poll() {
		t.Error("a result before the end")
	}
	s.End()
	testkit.Eventually(t, "the result", func() bool {
		polling = true
		defer func() { polling = false }()
		s.Poll()
		return s.Poll()
	})
	if calls != 1 {
		t.Errorf("%d calls", calls)
	}
}

func TestFramesChannelsAndTheWallClock(t *testing.T) {
	b, in := service(t)
	for frame, want := range map[sampler.Frame]string{
		sampler.Tacho: "[10 100 200 300 0.6 0.8 0 900]", sampler.Unreal: "[10 1 -2 3 0.6 -0.8 0 900]", sampler.Unity: "[10 100 300 200 0.6 0 0.8 900]",
	} {
		c := config(t, b.URL, "")
		c.Frame, c.Channels, c.Tolerances = frame, []tacho.Channel{{Name: "rpm", Unit: "1/min", Tolerance: 25}}, map[string]float64{"steering": 0}
		began := time.Now()
		s := begin(t, c)
		rpm, err := s.Field("rpm")
		testkit.Check(t, err)
		time.Sleep(5 * time.Millisecond)
		var sample sampler.Sample
		sample.Set(sampler.Steering, 10)
		sample.Set(sampler.Brake, math.NaN())
		sample.SetPosition(100, 200, 300)
		sample.SetDirection(0.6, 0.8, 0)
		sample.Set(rpm, 900)
		sample.SetSignal(tacho.SignalLeft)
		sample.SetState("wipers", "on")
		testkit.Check(t, s.Record(&sample))
		elapsed := time.Since(began)
		saved(t, s, 1)
		testkit.Check(t, in.Batches(s.ID(), func(b *tacho.Batch) error {
			var got []float64
			for _, c := range b.Columns {
				got = append(got, c.Values...)
			}
			if at := b.Times[0].Duration(); fmt.Sprint(got) != want || b.Columns[0].Tolerance != 0 || len(b.Events) != 2 || at < 5*time.Millisecond || at > elapsed {
				return fmt.Errorf("frame %d: %v at %v, with %v", frame, got, at, b.Events)
			}
			return nil
		}))
	}
}

func TestABadSampleIsRefusedAndTheDriveGoesOn(t *testing.T) {
	b, in := service(t)
	s := begin(t, config(t, b.URL, "a"))
	drive(t, s, 0, 5)
	for want, spoil := range map[string]func(*sampler.Sample){
		"time goes back":    func(s *sampler.Sample) { s.SetTime(time.Millisecond) },
		"7 days":            func(s *sampler.Sample) { s.SetTime(200 * time.Hour) },
		"brake is infinite": func(s *sampler.Sample) { s.Set(sampler.Brake, math.Inf(1)) },
		"not one of this":   func(s *sampler.Sample) { s.Set(99, 1); s.Set(9999, 1) },
		"gear":              func(s *sampler.Sample) { s.SetState("wipers", "on"); s.SetGear(-2) },
		"turn_signal":       func(s *sampler.Sample) { s.SetSignal("up") },
		"is a channel":      func(s *sampler.Sample) { s.SetState("speed", "high") },
	} {
		sample := tick(new(sampler.Sample), 900)
		if spoil(sample); !strings.Contains(fmt.Sprint(s.Record(sample)), want) {
			t.Errorf("no error with %q", want)
		}
	}
	if s.Mark("", "") == nil || s.Tag("") == nil {
		t.Error("an empty mark or tag passed")
	}
	drive(t, s, 5, 10)
	saved(t, s, 10)
	if stored(t, in, "a"); len(in.Result(t, "a").Trainee.Events) != 1 {
		t.Error("a refused sample left an event")
	}
}

func TestStartRefusesAWrongConfig(t *testing.T) {
	url := testkit.DeadURL(t)
	for want, spoil := range map[string]func(*sampler.Config){
		"session.id":        func(c *sampler.Config) { c.Session.ID = "A" },
		"nearest: speed":    func(c *sampler.Config) { c.Tolerances = map[string]float64{"sped": 1} },
		"tolerance":         func(c *sampler.Config) { c.Tolerances = map[string]float64{"speed": -1} },
		"twice":             func(c *sampler.Config) { c.Channels = []tacho.Channel{{Name: "a"}, {Name: "a"}} },
		"address":           func(c *sampler.Config) { c.URL = "nats://a b" },
		"JetStream domain":  func(c *sampler.Config) { c.Domain = "a.b" },
		"cannot be written": func(c *sampler.Config) { c.SpoolDir = testkit.WriteFile(t, "file", "") },
	} {
		c := config(t, url, "a")
		spoil(&c)
		if _, err := sampler.Start(c); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAWideDriveIsCutToFitTheBroker(t *testing.T) {
	b, in := service(t)
	c := config(t, b.URL, "wide")
	for i := range tacho.MaxChannels {
		c.Channels = append(c.Channels, tacho.Channel{Name: fmt.Sprint("c", i)})
	}
	s, r := begin(t, c), rand.New(rand.NewPCG(1, 1))
	first, err := s.Field("c0")
	testkit.Check(t, err)
	var sample sampler.Sample
	for range 1000 {
		for i := range sampler.Field(tacho.MaxChannels) {
			sample.Set(first+i, math.Float64frombits(r.Uint64()>>2))
		}
		testkit.Check(t, s.Record(&sample))
	}
	if sample.Set(sampler.Speed, 1); s.Record(&sample) == nil {
		t.Error("a 257th channel passed")
	}
	saved(t, s, 1000)
	if info := in.Result(t, "wide").Session; info.Batches != 3 || len(info.Channels) != tacho.MaxChannels {
		t.Errorf("%d batches", info.Batches)
	}
}

func TestAnOldPartialBatchIsSent(t *testing.T) {
	b, _ := service(t)
	c := config(t, b.URL, "a")
	c.Hurry(5*time.Millisecond, 50*time.Millisecond, 0)
	s := begin(t, c)
	drive(t, s, 0, 10)
	testkit.Eventually(t, "the partial batch", func() bool { return b.Notice(t, "a", "own").Samples == 10 })
	saved(t, s, 10)
}

func TestRecordDoesNotAllocate(t *testing.T) {
	c := config(t, testkit.DeadURL(t), "a")
	c.Hurry(time.Hour, 0, 0)
	s, i := begin(t, c), 0
	if n := testing.AllocsPerRun(1000, func() {
		var sample sampler.Sample
		sample.SetSignal(tacho.SignalOff)
		_ = s.Record(tick(&sample, i))
		i++
	}); n != 0 || s.Status().Samples != 1001 {
		t.Errorf("%v allocations a sample; %+v", n, s.Status())
	}
}

func TestLinksNoServerCode(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	testkit.Check(t, err)
	for _, heavy := range []string{"nats-server", "sqlite", "parquet"} {
		if strings.Contains(string(out), heavy) || !strings.Contains(string(out), "nats.go") {
			t.Errorf("the sampler pulls in %s", heavy)
		}
	}
}
