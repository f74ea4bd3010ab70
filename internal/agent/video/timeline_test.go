package video

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

const (
	noon = 1_767_614_400 * tacho.Second
)

func (c *Clock) addTick(s stamp) {
	c.Add(s.Session, &logfile.Line{Timed: true, Timestamp: time.UnixMicro(int64(s.Wall))})
}

// unevenDrive returns the frames of a simulator that pauses, runs slow or fast, and jitters.
func unevenDrive(r *rand.Rand, frames int) (shown []stamp) {
	now, pace := stamp{Wall: noon}, 1.0
	for range frames {
		shown = append(shown, now)
		if r.IntN(60) == 0 {
			pace = []float64{0, 0.1, 0.5, 1, 1, 4}[r.IntN(6)]
		}
		elapsed := tacho.Micros(5_000 + r.IntN(60_000))
		now.Wall += elapsed
		now.Session += tacho.Micros(pace * float64(elapsed) * (0.8 + 0.4*r.Float64()))
		if r.IntN(200) == 0 {
			now.Wall += tacho.Micros(r.IntN(20)) * tacho.Second // No line is written in this pause.
		}
	}
	return shown
}

func TestEveryFrameIsWithinThreeHundredthsOfItsTime(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		shown := unevenDrive(r, 2+r.IntN(2000))
		var clock Clock
		for _, frame := range shown {
			clock.addTick(frame)
		}
		drive := clock.stamps().forCapture()
		around := drive.span().widened(5 * tacho.Second)
		video := span{Start: around.Start + tacho.Micros(r.Int64N(int64(around.length()/2))), End: around.End}
		video.End -= tacho.Micros(r.Int64N(int64(around.length() / 2)))

		sync := drive.sync(video)
		if err := sync.Validate(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, frame := range shown {
			isFilmed := frame.Wall >= video.Start && frame.Wall <= video.End
			if got := sync.SessionTime(frame.Wall - video.Start); isFilmed && apart(got, frame.Session) > 0.03 {
				t.Fatalf("seed %d: the frame of %v s is put at %v s", seed, frame.Session.Seconds(), got.Seconds())
			}
		}
	}
}

func TestAnHourThatOnlyJittersTakesOneLine(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	var clock Clock
	for now := tacho.Micros(0); now < 3600*tacho.Second; now += tacho.Second / 60 {
		clock.addTick(stamp{Wall: noon + now + tacho.Micros(r.IntN(8000)), Session: now})
	}
	if stamps := clock.stamps(); len(stamps) != 2 {
		t.Errorf("it takes %d stamps", len(stamps))
	}
}

func apart(a, b tacho.Micros) float64 { return math.Abs((a - b).Seconds()) }

func TestAnyTimestampsGiveASyncThatTheServerTakes(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 2))
		steps := []tacho.Micros{0, 0, 1, 400, 1000, 1001, 30_000, tacho.Second, -1, -50_000, -3 * tacho.Second}
		var clock Clock
		now := stamp{Wall: noon}
		for range 1 + r.IntN(1000) {
			clock.addTick(now)
			now.Wall += steps[r.IntN(len(steps))] + tacho.Micros(r.IntN(2))*tacho.Second/2
			now.Session = max(0, now.Session+steps[r.IntN(len(steps)-1)])
		}
		for _, drive := range []timeline{clock.stamps().forCapture(), clock.stamps().forFiles()} {
			if err := drive.sync(drive.span().widened(tacho.Micros(r.IntN(2000)))).Validate(); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	}
}

func TestALongUnevenDriveStaysWithinTheLimitAndItsStatedError(t *testing.T) {
	shown := unevenDrive(rand.New(rand.NewPCG(1, 3)), 600_000)
	var clock Clock
	for _, frame := range shown {
		clock.addTick(frame)
	}
	drive := clock.stamps().forCapture()
	if points := len(drive.sync(drive.span()).Points); points > api.MaxSyncPoints || clock.widening == 0 {
		t.Fatalf("it takes %d points, widened by %v", points, clock.widening)
	}
	for _, frame := range shown {
		if apart(drive.sessionAt(frame.Wall), frame.Session) > (tolerance + clock.widening + 1).Seconds() {
			t.Fatalf("the frame of %v s is put at %v s", frame.Session.Seconds(), drive.sessionAt(frame.Wall).Seconds())
		}
	}
}

// stampLines writes pairs of a time and the seconds after noon as lines of a log.
func stampLines(pairs ...float64) string {
	var text strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		fmt.Fprintf(&text, `{"time": %f, "timestamp": %f}`+"\n", pairs[i], noon.Seconds()+pairs[i+1])
	}
	return text.String()
}

func TestLiningUp(t *testing.T) {
	const header = `{"session": {}}` + "\n"
	setBack := header + stampLines(0, 0, 10, 10, 11, 6, 30, 25) // by 5 s, at the eleventh second
	for _, c := range []struct {
		name, log string
		view      func(timeline) timeline
		// want has the session time for some seconds of a video that starts at noon.
		want map[float64]float64
	}{
		{"a pause", header + stampLines(0, 1, 4, 5, 4, 8, 10, 14), timeline.forCapture,
			map[float64]float64{0: -1, 3: 2, 5: 4, 7.9: 4, 10: 6, 15: 11}},
		{"half speed", header + stampLines(100, 0, 105, 10), timeline.forCapture, map[float64]float64{4: 2, 12: 7}},
		{"several steps in one frame", header + stampLines(0, 0, 0.1, 1, 0.2, 1, 0.3, 1, 0.4, 2), timeline.forCapture,
			map[float64]float64{0.99: 0.1, 1.01: 0.3, 2: 0.4}},
		{"a late first timestamp", header + `{"time": 0}` + "\n" + stampLines(5, 7), timeline.forFiles,
			map[float64]float64{2: 0, 8: 6}},
		{"a late mark", header + stampLines(0, 0, 5, 5, 1, 5.5, 6, 6), timeline.forCapture, map[float64]float64{5.5: 5.5}},
		{"a fork", `{"session": {"fork": {"id": "b", "t_us": 60000000}}}` + "\n" + stampLines(7, 1, 17, 11),
			timeline.forCapture, map[float64]float64{1: 60, 6: 65}},
		{"a clock in Unix time", header + `{"time": 1767614402}` + "\n" + `{"time": 1767614410}` + "\n",
			timeline.forCapture, map[float64]float64{2: 0, 9: 7}},
		{"a clock set back, under ffmpeg", setBack, timeline.forCapture, map[float64]float64{9: 9, 10.1: 15.1, 20: 25}},
		{"a clock set back, under OBS", setBack, timeline.forFiles, map[float64]float64{9: 9, 12: 12, 20: 20}},
		{"a clock set on, under ffmpeg", header + stampLines(0, 0, 5, 5, 6, 16, 10, 20), timeline.forCapture,
			map[float64]float64{4: 4, 18: 8}},
	} {
		t.Run(c.name, func(t *testing.T) {
			sync := c.view(clockOf(t, c.log).stamps()).sync(span{Start: noon, End: noon + 60*tacho.Second})
			testkit.Check(t, sync.Validate())
			for video, want := range c.want {
				if got := sync.SessionTime(tacho.FromSeconds(video)); apart(got, tacho.FromSeconds(want)) > 0.005 {
					t.Errorf("%v s of the video is at %v s; want %v", video, got.Seconds(), want)
				}
			}
		})
	}
}
