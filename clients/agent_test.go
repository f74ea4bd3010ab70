//go:build outside && linux

package clients_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/testkit/wine"
	"github.com/tacho-telemetry/tacho/sampler"
)

var buildTacho = sync.OnceValue(func() error { return process.Build(testkit.Root(), built, "./cmd/tacho") })

func tachoProgram(t *testing.T) string {
	testkit.Check(t, buildTacho())
	return filepath.Join(built, "tacho")
}

// startAgent runs an agent on the puppet's system. It finds the folder of logs by default, as the puppet does.
// The server's address only goes into results, since no drive here has a video.
func (p *puppet) startAgent(t *testing.T, broker *rig.Broker, flags ...string) {
	args := append([]string{"agent", "--nats", broker.URL, "--server", "http://" + testkit.FreeAddress(t)}, flags...)
	var agent *process.Process
	if p.machine != nil {
		agent = p.machine.Start(t, p.dir, wine.Build(t, "./cmd/tacho"), args...)
	} else {
		agent = process.Start(t, p.dir, tachoProgram(t), args...)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the agent said:\n" + agent.Output())
		}
	})
}

// lesson is a simulated drive. Each of its steps is added to a script, and is given to the Go sampler.
type lesson struct {
	t       *testing.T
	script  *script
	sampler *sampler.Sampler
	rpm     sampler.Field
}

// lessonTicks makes more than one batch.
const lessonTicks = 4000

func startLesson(t *testing.T, brokerURL string) *lesson {
	s := new(script).add("option", "id", "a1").add("option", "driver", "Zoë").add("option", "scenario", "town")
	s.add("option", "rig", "cab-2").add("option", "reports", "collision", "off_road")
	s.add("option", "channel", "rpm", "1/min", 25, 0, 9000).add("option", "state", "seatbelt").add("start")
	goSampler, err := sampler.Start(sampler.Config{
		URL:      brokerURL,
		SpoolDir: t.TempDir(),
		Session: tacho.Session{
			ID: "a1", Driver: "Zoë", Scenario: "town", Rig: "cab-2", Reports: []string{"collision", "off_road"},
		},
		Channels: []tacho.Channel{{Name: "rpm", Unit: "1/min", Tolerance: 25, Rest: true, Min: new(0.0), Max: new(9000.0)}},
	})
	testkit.Check(t, err)
	rpm, err := goSampler.Field("rpm")
	testkit.Check(t, err)
	return &lesson{t: t, script: s, sampler: goSampler, rpm: rpm}
}

// clockAt is the simulator's clock, which does not start at zero.
func clockAt(tick int) float64 { return 1000 + float64(tick)/50 }

func sampleAt(tick int) *sampler.Sample {
	sample := new(sampler.Sample)
	sample.SetTime(time.Duration(tick) * 20 * time.Millisecond)
	return sample
}

func (l *lesson) recordTrainee(tick int) {
	seconds := float64(tick) / 50
	x := 12*seconds - 10*math.Cos(seconds/5)
	speed := 12 + 2*math.Sin(seconds/5)
	steering := 20 * math.Sin(seconds)
	gear := 1 + tick/1500
	rpm := 170 * speed
	if tick%3 > 0 {
		rpm = math.NaN()
	}
	seatbelt := "on"
	if tick > 3500 {
		seatbelt = "off"
	}

	l.script.add("record", trainee, clockAt(tick), "position", x, 0, 0, "direction", 1, 0, 0,
		"speed", speed, "steering", steering, "rpm", rpm, "gear", gear, "seatbelt", seatbelt)
	sample := sampleAt(tick)
	sample.SetPosition(x, 0, 0)
	sample.SetDirection(1, 0, 0)
	sample.Set(sampler.Speed, speed)
	sample.Set(sampler.Steering, steering)
	sample.Set(l.rpm, rpm)
	sample.SetGear(gear)
	sample.SetState("seatbelt", seatbelt)
	testkit.Check(l.t, l.sampler.Record(sample))
}

func (l *lesson) recordRoadUser(tick int, id string, child *sampler.Child, ahead float64) {
	x := ahead + 12*float64(tick)/50
	l.script.add("record", id, clockAt(tick), "position", x, 0.1, 0, "speed", 12)
	sample := sampleAt(tick)
	sample.SetPosition(x, 0.1, 0)
	sample.Set(sampler.Speed, 12)
	testkit.Check(l.t, child.Record(sample))
}

func (l *lesson) mark(kind, label string) {
	l.script.add("mark", kind, label)
	testkit.Check(l.t, l.sampler.Mark(kind, label))
}

// drive follows a lorry and its trailer, at times too closely, and leaves the road once.
func (l *lesson) drive() sampler.Result {
	l.script.add("road_user", "lorry", "Lorry", "", 7).add("road_user", "trailer", "Trailer", "lorry", 5)
	lorry, err := l.sampler.AddChild("lorry", "Lorry", map[string]any{"length_m": 7})
	testkit.Check(l.t, err)
	trailer, err := lorry.AddChild("trailer", "Trailer", map[string]any{"length_m": 5})
	testkit.Check(l.t, err)
	for tick := range lessonTicks {
		l.recordTrainee(tick)
		if tick%5 == 0 && tick < 2000 {
			l.recordRoadUser(tick, "lorry", lorry, 28)
			l.recordRoadUser(tick, "trailer", trailer, 21)
		}
		if tick == 3200 {
			l.mark("off_road", "")
			l.mark("note", `verge: "soft"`)
		}
	}
	l.script.add("mark_at", clockAt(100), "horn", "long", "lorry")
	testkit.Check(l.t, lorry.MarkAt(2*time.Second, "horn", "long"))
	l.script.add("end", "night").add("poll")
	testkit.Check(l.t, l.sampler.Tag("night"))

	ctx, cancel := context.WithTimeout(l.t.Context(), time.Minute)
	defer cancel()
	return l.sampler.Wait(ctx)
}

// essence returns all of the session a1 that does not depend on when it was driven.
func essence(t *testing.T, ingester *rig.Ingester) string {
	result := ingester.Result(t, "a1")
	header, err := json.Marshal([]any{result.Session.Driver, result.Session.Rig, result.Session.Reports})
	testkit.Check(t, err)
	return string(header) + regexp.MustCompile(`"date":"[^"]*"`).ReplaceAllString(rig.Essence(t, result), "")
}

func TestEachClientGivesTheSameSessionAsTheGoSampler(t *testing.T) {
	broker := rig.NewBroker(t)
	ingester := broker.Ingest(t, rig.Options{})
	l := startLesson(t, broker.URL)
	result := l.drive()
	testkit.Check(t, result.Err)
	want := essence(t, ingester)
	wantText(t, want, `"tailgating"`, `"off_road"`, `"seatbelt"`, `"rpm"`, `"horn"`, `"night"`)
	if result.Score == nil || result.Verdict == "" {
		t.Fatalf("the lesson has no verdict: %+v", result)
	}
	wantResult := fmt.Sprintf("result a1|complete|%s|%.0f|%d|%d|http://127.0.0.1:",
		result.Verdict, *result.Score*1000, result.Faults, lessonTicks)

	forEach(t, allClients, func(t *testing.T, p *puppet) {
		broker := rig.NewBroker(t)
		ingester := broker.Ingest(t, rig.Options{})
		p.startAgent(t, broker)
		wantText(t, p.runWell(t, l.script), wantResult)
		if got := essence(t, ingester); got != want {
			at := 0
			for at < min(len(got), len(want)) && got[at] == want[at] {
				at++
			}
			at = max(0, at-100)
			t.Errorf("the sessions differ:\ngot  %.400s\nwant %.400s", got[at:], want[at:])
		}
	})
}

func TestAKilledClientLosesAtMostTwoSeconds(t *testing.T) {
	s := started()
	for tick := range 3000 {
		s.ticks(tick, tick+1).add("say", "recorded "+strconv.Itoa(tick)).add("sleep", 0.02)
	}
	forEach(t, allClients, func(t *testing.T, p *puppet) {
		broker := rig.NewBroker(t)
		ingester := broker.Ingest(t, rig.Options{})
		p.startAgent(t, broker, "--silence", "3s")
		running := p.start(t, s)
		running.WaitFor(t, "recorded 220")
		running.Kill()
		recorded := strings.Count(running.Output(), "recorded")

		var result struct {
			Status  tacho.Status
			Samples int
		}
		testkit.Eventually(t, "the agent's result", func() bool {
			data, err := os.ReadFile(filepath.Join(p.logs, "a1.result.json"))
			return err == nil && json.Unmarshal(data, &result) == nil
		})
		stored := ingester.Result(t, "a1").Session
		t.Logf("%d of %d samples at 50 Hz were saved", stored.Samples, recorded)
		if result.Status != tacho.Interrupted || stored.Status != tacho.Interrupted || stored.Samples < recorded-100 {
			t.Errorf("the result is %+v, and the session is %s with %d samples", result, stored.Status, stored.Samples)
		}
	})
}

// firstExample returns the first block of code in a language on the page about engines.
func firstExample(t *testing.T, language string) string {
	page, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "engines.md"))
	testkit.Check(t, err)
	_, rest, found := strings.Cut(string(page), "```"+language+"\n")
	if !found {
		t.Fatal("the page has no example in " + language)
	}
	code, _, _ := strings.Cut(rest, "```")
	return code
}

func TestTheFirstDrivesInTheDocsPass(t *testing.T) {
	dir, clients := t.TempDir(), filepath.Join(testkit.Root(), "clients")
	for language, name := range map[string]string{cpp: "first.cpp", csharp: "first.cs", python: "first.py"} {
		testkit.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(firstExample(t, language)), 0o600))
	}
	process.Output(t, dir, "g++", append([]string{"-I", clients + "/cpp", "-o", "first", "first.cpp"}, cppFlags...)...)
	process.Output(t, dir, "mcs", "-warnaserror", "first.cs", "-recurse:"+clients+"/csharp/*.cs")

	nats, web := testkit.FreeAddress(t), testkit.FreeAddress(t)
	process.Start(t, dir, tachoProgram(t), "ingest", "--listen", nats, "--http", web).WaitFor(t, web)
	process.Start(t, dir, tachoProgram(t), "agent", "--nats", "nats://"+nats, "--server", "http://"+web)
	for _, running := range []*process.Process{
		process.Start(t, dir, filepath.Join(dir, "first")),
		process.Start(t, dir, "mono", "first.exe"),
		process.Start(t, dir, "env", append(pythonEnv(), "python3", "first.py")...),
	} {
		wantText(t, finish(t, running), "passed 100 http://"+web+"/")
	}
}
