package live

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/demo"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
	"github.com/tacho-telemetry/tacho/sampler"
)

// judgeAll gives some parts to a new progress, and calls after, if it is set, when each has been judged.
func judgeAll(header tacho.Session, rules *perf.Rules, parts []*tacho.Batch, after func(*progress)) *progress {
	p := new(Follower).newProgress()
	state := journal.Replay(header, rules, nil)
	for _, part := range parts {
		p.add(renumbered(part, 0), 0)
		p.judgeAndTrim(state, math.MaxInt, tailsBytes)
		if after != nil {
			after(p)
		}
	}
	return p
}

// Whatever perf finds in all of a drive so far, the judge must have found in its tail by then.
func TestTheLiveFaultsOfTheDemoAreTheSealedOnes(t *testing.T) {
	t.Parallel()
	broker := rig.NewBroker(t)
	in := broker.Ingest(t, rig.Options{Rules: demo.Rules()})
	kinds := map[string]int{}
	for _, lesson := range demo.Lessons(time.Date(2026, 3, 20, 20, 0, 0, 0, time.UTC)) {
		id := lesson.Session.ID
		testkit.Check(t, lesson.Send(t.Context(), sampler.Config{URL: broker.URL, NoSpool: true, NoLive: true}))
		var batches, parts []*tacho.Batch
		testkit.Check(t, in.Batches(id, func(batch *tacho.Batch) error {
			batches = append(batches, batch)
			if len(batch.Times) > 0 {
				parts = append(parts, testkit.Cut(batch, testkit.Every(48))...) // 0.8 s
			}
			return nil
		}))

		var whole tail
		var samples perf.Samples
		followed := judgeAll(lesson.Session, demo.Rules(), parts, func(p *progress) {
			latest := p.tail.parts[len(p.tail.parts)-1].Batch
			whole.add(latest, 0)
			samples.Add(latest.Times, latest.Columns)
			whole.roadUsers = p.tail.roadUsers
			if whole.count()%10 != 0 {
				return
			}
			if want := perf.Measure(whole.asDrive(lesson.Session, samples), demo.Rules()).Faults; !slices.Equal(p.judge.faults, want) {
				t.Fatalf("%s at %v:\ngot  %v\nwant %v", id, whole.to.Duration(), p.judge.faults, want)
			}
		})
		if followed.tail.dropped == 0 {
			t.Errorf("%s is too short to leave the window", id)
		}

		sealed := in.Result(t, id).Performance.Faults
		caughtUp := judgeAll(lesson.Session, demo.Rules(), batches, nil)
		for how, got := range map[string][]perf.Fault{"followed": followed.judge.faults, "caught up": caughtUp.judge.faults} {
			if !slices.Equal(got, sealed) {
				t.Errorf("%s, %s:\ngot  %v\nwant %v", id, how, got, sealed)
			}
		}
		for _, fault := range sealed {
			kinds[fault.Kind]++
		}
	}
	t.Log(kinds)
	if len(kinds) < 8 {
		t.Errorf("the demo has only the faults %v", kinds)
	}
}

// cruise returns ten minutes at 10 Hz, at a speed in a limit of 20 m/s.
func cruise(speed func(seconds float64) float64, events []tacho.Event, marks ...tacho.Mark) *tacho.Batch {
	drive := &tacho.Batch{Session: testkit.Header("a"), Events: events, Marks: marks}
	for _, name := range []string{tacho.Speed, tacho.SpeedLimit, tacho.DirectionX, tacho.DirectionY} {
		drive.Columns = append(drive.Columns, tacho.Column{Channel: tacho.DefaultChannel(name)})
	}
	for i := range 6000 {
		drive.Times = append(drive.Times, tacho.Micros(i)*tacho.Second/10)
		for c, value := range []float64{speed(float64(i) / 10), 20, 1, 0} {
			drive.Columns[c].Values = append(drive.Columns[c].Values, value)
		}
	}
	return drive
}

func TestFaultsThatReachBeyondTheWindow(t *testing.T) {
	t.Parallel()
	steady := func(float64) float64 { return 15 }
	mark := func(seconds float64, kind, label string) tacho.Mark {
		return tacho.Mark{T: tacho.FromSeconds(seconds), Kind: kind, Label: label}
	}
	signal := func(seconds float64, value string) tacho.Event {
		return tacho.Event{T: tacho.FromSeconds(seconds), Channel: tacho.TurnSignal, Value: value}
	}
	type span struct {
		kind     string
		from, to float64
	}
	for name, c := range map[string]struct {
		drive *tacho.Batch
		want  []span
	}{
		"minutes of speeding are one fault": {
			cruise(func(s float64) float64 { return 21 + 3*math.Sin((s-100)*math.Pi/400) }, nil),
			[]span{{"speeding", 100, 500}},
		},
		"a signal is left on long after the last junction": {
			cruise(steady, []tacho.Event{signal(0, "off"), signal(300, "left"), signal(500, "off")}, mark(5, "junction", "")),
			[]span{{"signal_left_on", 300, 500}},
		},
		"what came before a late start was practice": {
			cruise(steady, nil, mark(10, "collision", ""), mark(200, "start", ""), mark(250, "off_road", ""), mark(400, "start", "")),
			[]span{{"off_road", 250, 250}},
		},
		"nothing counts after the finish": {
			cruise(steady, nil, mark(10, "collision", ""), mark(20, "collision", ""), mark(200, "finish", ""), mark(400, "off_road", "")),
			[]span{{"collision", 10, 10}, {"collision", 20, 20}},
		},
	} {
		p := judgeAll(c.drive.Session, nil, testkit.Cut(c.drive, testkit.Every(8)), nil)
		var got []span
		for _, fault := range p.judge.faults {
			got = append(got, span{fault.Kind, math.Round(fault.T), math.Round(fault.End)})
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
		if held := (p.tail.to - p.tail.from).Seconds(); held > (window + windowStep + tacho.Second).Seconds() {
			t.Errorf("%s: the tail holds %v s", name, held)
		}
	}
}

func TestAMarkForAnEarlierTimeIsAFault(t *testing.T) {
	t.Parallel()
	drive := cruise(func(float64) float64 { return 15 }, nil)
	parts := testkit.Cut(drive, testkit.Every(8))
	parts[500].Marks = []tacho.Mark{{T: 7 * tacho.Second, Kind: "collision"}}
	if faults := judgeAll(drive.Session, nil, parts, nil).judge.faults; len(faults) != 1 || faults[0].T != 7 {
		t.Errorf("got %v", faults)
	}
}

func TestATailIsBoundedWhateverItIsSent(t *testing.T) {
	t.Parallel()
	var stuck tail
	for range 2 * maxTailParts {
		stuck.add(&tacho.Batch{Times: []tacho.Micros{5}}, 0)
		stuck.trim(0, 0, tailsBytes)
	}
	if len(stuck.parts) != maxTailParts {
		t.Errorf("a drive whose clock stands still holds %d parts", len(stuck.parts))
	}

	var heavy tail
	const budget = 100 << 10
	for _, batch := range testkit.Cut(testkit.Scene("a", 3000, 1), testkit.Every(100)) {
		heavy.add(batch, 0)
		heavy.trim(0, 0, budget)
	}
	if heavy.bytes > budget || heavy.dropped == 0 {
		t.Errorf("a tail holds %d bytes, and has dropped %d parts", heavy.bytes, heavy.dropped)
	}
}
