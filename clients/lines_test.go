//go:build outside && linux

package clients_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestEveryCallWritesItsLine(t *testing.T) {
	s := new(script)
	s.add("option", "id", "{A1}").add("option", "name", "Lesson").add("option", "driver", "Zoë")
	s.add("option", "scenario", "town").add("option", "rig", "cab-2").add("option", "frame", "unreal")
	s.add("option", "reports", "horn").add("option", "state", "seatbelt").add("option", "metadata", "rain", 1250.5)
	s.add("option", "channel", "rpm", "1/min", 25, 0, 9000).add("option", "fork", "Lesson-7", 4.1)
	s.add("start")
	s.add("road_user", "Trailer", "A trailer", "LORRY", 7.5)
	s.add("record", trainee, 2, "position", 1, math.NaN(), 3, "gear", -1, "seatbelt", "on", "rpm", math.Inf(1))
	s.add("record", "Trailer", 2, "direction", 0, 1, 0, "speed", math.Inf(-1))
	s.add("mark", "junction", "").add("mark_at", 1.5, "horn", "long:loud", "Trailer").add("odd_mark")
	s.add("end", "night", "failed")

	forEach(t, allClients, func(t *testing.T, p *puppet) {
		p.runWell(t, s)
		lines := p.lines(t)
		session := lines[0]["session"].(line)
		testkit.Check(t, tacho.CheckDrive(session["drive"].(string)))
		delete(session, "drive")
		delete(lines[2], "timestamp")
		wantJSON(t, lines, `[
			{"session": {"id": "a1", "name": "Lesson", "driver": "Zoë", "scenario": "town", "rig": "cab-2", "reports": ["horn"],
			             "metadata": {"weather": "rain", "car": {"kg": 1250.5}}, "fork": {"id": "lesson-7", "t_us": 4100000}},
			 "frame": "unreal", "states": ["seatbelt"],
			 "channels": [{"name": "rpm", "unit": "1/min", "tolerance": 25, "angle": false, "rest": true, "min": 0, "max": 9000}]},
			{"road_user": {"id": "trailer", "name": "A trailer", "parent": "lorry", "metadata": {"length_m": 7.5}}},
			{"time": 2, "position_x": 1, "position_z": 3, "gear": "-1", "seatbelt": "on"},
			{"time": 2, "road_user": "trailer", "direction_x": 0, "direction_y": 1, "direction_z": 0},
			{"mark": "junction"},
			{"time": 1.5, "road_user": "trailer", "mark": "horn:long:loud"},
			{"mark": "odd:\"\\\n\u0001\u0000é😀<\ufffd>"},
			{"end": true, "tags": ["night", "failed"]}]`)
		// The reader above would mend both of these itself.
		if text := p.text(); !utf8.ValidString(text) || strings.Contains(text, `\ud800`) {
			t.Errorf("the log is not valid Unicode: %q", text)
		}
	})
}

func TestCppMendsEachKindOfInvalidUTF8(t *testing.T) {
	labels := map[string]string{
		"\xc0\xaf":                   "??",   // overlong
		"\xe0\x80\xaf":               "???",  // overlong
		"\xed\xa0\x80":               "???",  // a surrogate
		"\xf4\x90\x80\x80":           "????", // past the last code point
		"\xe2\x82":                   "??",   // cut short
		"\xe9t\xe9":                  "?t?",  // Latin-1
		"\u0080\u0800\U0010ffff\x7f": "\u0080\u0800\U0010ffff\x7f",
	}
	s := started()
	var want []string
	for label, mended := range labels {
		s.add("mark", "a", label)
		want = append(want, "a:"+strings.ReplaceAll(mended, "?", "\ufffd"))
	}
	p := newPuppet(t, cpp)
	p.runWell(t, s)
	if got := valuesOf[string](p.lines(t), "mark"); !slices.Equal(got, want) || !utf8.ValidString(p.text()) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNumbersReadBackExactly(t *testing.T) {
	numbers := []float64{0, math.Copysign(0, -1), 0.1, 0.6822871999174, math.MaxFloat64, math.SmallestNonzeroFloat64}
	for exponent := -25; exponent <= 25; exponent++ {
		power := math.Pow10(exponent)
		numbers = append(numbers, math.Nextafter(power, 0), power, math.Nextafter(power, math.Inf(1)))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		ordinary := random.NormFloat64() * math.Pow10(random.IntN(26)-12)
		numbers = append(numbers, ordinary, float64(float32(ordinary)), math.Round(ordinary*1e3)/1e3)
		if odd := math.Float64frombits(random.Uint64()); !math.IsNaN(odd) {
			numbers = append(numbers, odd)
		}
	}
	s := started()
	for _, number := range numbers {
		s.add("record", trainee, 0, "speed", number)
	}

	forEach(t, allClients, func(t *testing.T, p *puppet) {
		p.runWell(t, s)
		got := valuesOf[float64](p.lines(t), "speed")
		if len(got) != len(numbers) {
			t.Fatalf("got %d numbers, want %d", len(got), len(numbers))
		}
		for i, want := range numbers {
			if math.Float64bits(got[i]) != math.Float64bits(want) {
				t.Fatalf("got %v, want %v", got[i], want)
			}
		}
	})
}

func TestAMadeUpIdAndTokenAreNewEachTime(t *testing.T) {
	s := new(script).add("start").add("id").add("end").add("start").add("id")
	forEach(t, allClients, func(t *testing.T, p *puppet) {
		ids := regexp.MustCompile(`id (\d{8}-\d{6}-[a-z2-7]{8})\n`).FindAllStringSubmatch(p.runWell(t, s), -1)
		var files, logs string
		for name, content := range testkit.Snapshot(t, p.logs) {
			files += name + "\n"
			logs += content
		}
		tokens := regexp.MustCompile(`"drive":"(\w{20})"`).FindAllString(logs, -1)
		if len(ids) != 2 || len(tokens) != 2 || tokens[0] == tokens[1] {
			t.Fatalf("ids %q, tokens %q", ids, tokens)
		}
		wantText(t, files, ids[0][1]+".jsonl", ids[1][1]+".jsonl")
	})
}

func TestAWrongIdOrTimeIsAnError(t *testing.T) {
	wrong := []string{"../a", "a b", "-a", "NUL", "com1", "{}", "é", "\u212a", strings.Repeat("a", 65)}
	s := new(script)
	for _, id := range wrong {
		s.add("option", "id", id).add("start")
	}
	s.add("option", "id", "a1").add("start")
	s.add("record", "Car (1)", 0, "speed", 1).add("record", trainee, math.NaN(), "speed", 2).ticks(0, 1)

	forEach(t, allClients, func(t *testing.T, p *puppet) {
		output := p.run(t, s)
		for _, id := range append(slices.Clone(wrong), "Car (1)") {
			wantText(t, output, `trouble: the id "`+id+`" must be`)
		}
		wantText(t, output, "trouble: a time is not a finite number")
		wantJSON(t, valuesOf[float64](p.lines(t), "speed"), `[0]`)
		if files := testkit.Snapshot(t, p.logs); len(files) != 1 {
			t.Errorf("the folder has %q", files)
		}
	})
}

func TestCppCountsWhatItRefusesAsLost(t *testing.T) {
	p := newPuppet(t, cpp)
	output := p.run(t, started().add("record", trainee, 0, "seatbelt", strings.Repeat("x", 8192)).ticks(0, 1))
	wantText(t, output, "trouble: a sample is over the limit of 8 KiB")
	wantText(t, p.text(), `"speed":0}`, `{"mark":"tacho.lost:1 lines"}`)
}

func TestThreadsMayRecordAtOnce(t *testing.T) {
	const samples = 5000
	// The buffer is small, so the threads also have to wait for room.
	s := new(script).add("option", "id", "a1").add("option", "buffer", 8192).add("option", "wait_for_room")
	s.add("start").add("threads", samples).add("end")
	forEach(t, allClients, func(t *testing.T, p *puppet) {
		p.runWell(t, s)
		speeds := map[any][]float64{}
		for _, l := range p.lines(t) {
			if speed, ok := l["speed"].(float64); ok {
				speeds[l["road_user"]] = append(speeds[l["road_user"]], speed)
			}
		}
		for n := range 4 {
			if got := speeds[fmt.Sprint("thread-", n)]; !slices.Equal(got, upTo(samples)) {
				t.Errorf("thread %d has %d samples, or has them out of order", n, len(got))
			}
		}
	})
}

func TestTheTicksOnBothSidesOfAPauseHaveTimestamps(t *testing.T) {
	// The ticks come in bursts, as the physics steps of a slow frame do.
	s := started().ticks(0, 500).add("await", "resume").ticks(500, 1000).add("end")
	forEach(t, allClients, func(t *testing.T, p *puppet) {
		began := unixSeconds()
		running := p.start(t, s)
		testkit.Eventually(t, "the writer to say that it is alive", func() bool {
			return strings.Contains(p.text(), `"speed":499`) && strings.HasSuffix(p.text(), "\n{}\n")
		})
		resumed := unixSeconds()
		p.write(t, "resume", "")
		running.Wait(t)
		ended := unixSeconds()

		stamps := map[int]float64{}
		for _, l := range p.lines(t) {
			if stamp, ok := l["timestamp"].(float64); ok {
				stamps[int(math.Round(l["time"].(float64)*50))] = stamp
			}
		}
		// The writer says that it is alive after a second with nothing to write.
		order := []float64{began, stamps[0], stamps[499], resumed - 0.9, resumed, stamps[500], stamps[999], ended}
		if !slices.IsSorted(order) {
			t.Errorf("these should be in order: %f", order)
		}
		driven := stamps[499] - stamps[0] + stamps[999] - stamps[500]
		if most := 4 + int(100*driven); len(stamps) > most {
			t.Errorf("%d timestamps in %.3f s, want at most %d", len(stamps), driven, most)
		}
	})
}

func TestTimestampsFollowAClockThatIsNotSteady(t *testing.T) {
	s := started()
	tick := 0
	frames := func(count, steps int, seconds float64) {
		for range count {
			s.add("sleep", seconds)
			for range steps {
				s.add("clock", float64(tick)/50) // This records the wall clock as the channel "wall".
				tick++
			}
		}
	}
	frames(20, 1, 0.02)  // real time
	frames(1, 15, 0.3)   // a hitch, and the steps that catch up
	frames(20, 1, 0.04)  // half speed
	frames(5, 8, 0.16)   // slow frames
	frames(60, 5, 0.005) // 20 times real time
	frames(1, 1, 0.4)    // a pause
	frames(10, 1, 0.02)
	s.add("end")

	forEach(t, allClients, func(t *testing.T, p *puppet) {
		p.runWell(t, s)
		lines := p.lines(t)
		stamped := slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return l["timestamp"] == nil })
		times, stamps := valuesOf[float64](stamped, "time"), valuesOf[float64](stamped, "timestamp")
		walls := append(valuesOf[float64](lines, "wall"), unixSeconds())
		for i := range tick {
			at := float64(i) / 50
			next, exact := slices.BinarySearch(times, at)
			stamp := stamps[next]
			if !exact {
				stamp -= (stamps[next] - stamps[next-1]) * (times[next] - at) / (times[next] - times[next-1])
			}
			// However busy the machine is, a tick is recorded between its own reading of the clock and the next one's.
			if stamp < walls[i]-0.06 || stamp > walls[i+1]+0.06 {
				t.Errorf("tick %d was from %.3f to %.3f, and the timestamps put it at %.3f", i, walls[i], walls[i+1], stamp)
			}
		}
	})
}

func unixSeconds() float64 { return float64(time.Now().UnixMicro()) / 1e6 }
