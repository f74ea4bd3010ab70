//go:build outside

package pages_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sort"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/demo"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

const numbered = 500

// encodeNumbered has ffmpeg encode frames at 25 Hz, each with its number drawn
// as ten bars, the lowest bit on the left.
func encodeNumbered(t *testing.T, name string, args ...string) []byte {
	var raw []byte
	for n := range numbered {
		for pixel := range 160 * 32 {
			raw = append(raw, byte(n>>(pixel%160/16)&1*255))
		}
	}
	path := filepath.Join(t.TempDir(), name)
	input := []string{"-v", "error", "-f", "rawvideo", "-pix_fmt", "gray", "-s", "160x32", "-r", "25", "-i", "-", "-pix_fmt", "yuv420p", "-g", "60"}
	testkit.Tool(t, raw, "ffmpeg", append(append(input, args...), path)...)
	data, err := os.ReadFile(path)
	testkit.Check(t, err)
	return data
}

// film is a numbered video, with the session time of each frame as the test knows it.
type film struct {
	data  []byte
	query string
	times []tacho.Micros
}

func constant(data []byte, offset float64) film {
	f := film{data: data, query: fmt.Sprint("?offset=", offset)}
	for n := range numbered {
		f.times = append(f.times, tacho.FromSeconds(offset)+tacho.Micros(n)*40_000)
	}
	return f
}

// variable goes through the recorder. It starts late, stalls, and repeats times.
func variable(t *testing.T, codec replay.Codec, encoder string) (f film) {
	ivf := encodeNumbered(t, "v.ivf", "-c:v", encoder, "-auto-alt-ref", "0", "-lag-in-frames", "0")[32:]
	var recorder replay.Recorder
	testkit.Check(t, recorder.Arm(replay.Take{Codec: codec, Width: 160, Height: 32}))
	r, now := rand.New(rand.NewPCG(3, 3)), 700*time.Millisecond
	for n := range numbered {
		step := []tacho.Micros{0, 1, 8333, 16667, 33333, 41000, 70001, 210_000}[r.IntN(8)].Duration()
		now += step
		end := 12 + binary.LittleEndian.Uint32(ivf)
		testkit.Check(t, recorder.Add(now, ivf[12:end]))
		if ivf, f.times = ivf[end:], append(f.times, tacho.Micros(now.Microseconds())); n > 0 {
			f.times[n] = max(f.times[n], f.times[n-1]+1)
		}
	}
	var video bytes.Buffer
	_, err := recorder.Disarm(&video)
	testkit.Check(t, err)
	f.data = video.Bytes()
	probed := strings.Fields(string(testkit.Tool(t, f.data, "ffprobe", "-v", "error", "-show_entries", "frame=pts", "-of", "csv=p=0", "-")))
	if fmt.Sprint(probed) != fmt.Sprint(f.times) {
		t.Fatalf("ffprobe finds the times %.200s", fmt.Sprint(probed))
	}
	return f
}

// uneven has a variable rate and no durations, as a browser's recording does.
func uneven(t *testing.T) film {
	f := film{data: encodeNumbered(t, "u.webm", "-vf", "settb=1/1000,setpts=N*45+mod(N*N\\,11)*4+trunc(N/50)*300",
		"-fps_mode", "passthrough", "-enc_time_base", "1/1000", "-c:v", "libvpx-vp9", "-live", "1")}
	for n := range numbered {
		f.times = append(f.times, tacho.Micros(n*45+n*n%11*4+n/50*300)*1000)
	}
	return f
}

func (f film) frameAt(t tacho.Micros) int {
	return sort.Search(len(f.times), func(i int) bool { return f.times[i] > t }) - 1
}

// readFrames waits for the seeks to end, and then reads each video's pixels once.
const readFrames = `Promise.all([...document.querySelectorAll(".camera")].map(async (camera) => {
	const streams = [...camera.querySelectorAll("video[src]")];
	while (streams.some((v) => v.seeking || v.readyState < 2)) await new Promise(requestAnimationFrame);
	for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame);
	const video = streams.findLast((v) => getComputedStyle(v).opacity === "1");
	if (!video) return -1;
	const pen = Object.assign(document.createElement("canvas"), {width: 160, height: 32}).getContext("2d");
	pen.drawImage(video, 0, 0, 160, 32);
	const row = pen.getImageData(0, 16, 160, 1).data;
	return [...Array(10).keys()].reduce((n, bit) => n | (row[4 * (16 * bit + 8)] > 127) << bit, 0);
}))`

func (b *tab) openReplay(path string) {
	b.t.Helper()
	b.open(path)
	b.waitFor(`document.body.classList.contains("loaded") && [...document.querySelectorAll("video[src]")].every((v) => v.readyState > 0)`)
}

func (b *tab) seek(t tacho.Micros) {
	b.eval(fmt.Sprintf(`Object.assign($("#scrub"), {value: %q}).dispatchEvent(new Event("input"))`, fmt.Sprint(t.Seconds())))
}

func (b *tab) now() float64 {
	t, err := strconv.ParseFloat(b.eval(`$("#scrub").value`), 64)
	testkit.Check(b.t, err)
	return t
}

func TestEverySeekAndStepShowsTheRightFrame(t *testing.T) {
	s := newSite(t)
	live := encodeNumbered(t, "live.webm", "-c:v", "libvpx", "-live", "1") // no cues and no duration, as a browser writes it
	films := map[string]film{
		"constant": constant(encodeNumbered(t, "c.webm", "-c:v", "libvpx-vp9"), -0.5),
		"variable": variable(t, replay.VP9, "libvpx-vp9"),
		"vp8":      variable(t, replay.VP8, "libvpx"),
		"crashed":  constant(live[:len(live)-300], 0.25),
		"uneven":   uneven(t),
		"mp4":      constant(encodeNumbered(t, "m.mp4", "-c:v", "libx264"), 0),
	}
	for id, f := range films {
		s.Send(t, testkit.Drive(id, 1500, 1))
		s.ask(t, "PUT /api/v1/sessions/"+id+"/videos/main"+f.query, string(f.data)).is(t, 200)
	}
	b := s.browse(t)
	for _, pair := range [][2]string{{"constant", "variable"}, {"variable", "constant"}, {"mp4", "crashed"}, {"uneven", "vp8"}} {
		own, other, r := films[pair[0]], films[pair[1]], rand.New(rand.NewPCG(5, 5))
		now := 3 * tacho.Second
		b.openReplay(fmt.Sprintf("/sessions/%s/replay?with=%s&t=3", pair[0], pair[1]))
		for move := range 101 {
			if got, want := b.eval(readFrames), fmt.Sprintf("%d,%d", own.frameAt(now), other.frameAt(now)); got != want {
				t.Errorf("%v, move %d, at %d µs: the frames are %s, want %s", pair, move, now, got, want)
			}
			switch i, by := own.frameAt(now), r.IntN(4); {
			case by == 0 && i >= 0:
				now = own.times[i+1]
				b.do(chromedp.KeyEvent(kb.ArrowRight))
			case by == 1 && i > 0 && own.times[i-1] >= 0:
				now = own.times[i-1]
				b.do(chromedp.KeyEvent(kb.ArrowLeft))
			default:
				now = tacho.Micros(r.IntN(17e6))
				if r.IntN(3) == 0 { // just at a frame's edge
					now = max(own.times[r.IntN(300)]-tacho.Micros(r.IntN(2)), 0)
				}
				b.seek(now)
			}
		}
	}
	b.openReplay("/sessions/mp4/replay")
	b.shows("figcaption", "frame 0")
	s.ask(t, "GET /api/v1/sessions/mp4/videos/main/frames", "").is(t, 200, `{"t":19.96,"key":false,"video_t":19.96}],"end":20}`)
	sound := testkit.Tool(t, nil, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "sine=d=1", "-movflags", "empty_moov", "-f", "mp4", "-")
	s.ask(t, "PUT /api/v1/sessions/mp4/videos/main", string(sound)).is(t, 400, "no video track")
}

func TestRealVideosSeekInChromium(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testkit.Shared(t, "video"), "*.webm"))
	testkit.Check(t, err)
	s := newSite(t)
	s.Send(t, testkit.Drive("a", 500, 1))
	b := s.browse(t)
	for _, path := range paths {
		if strings.Contains(path, "vorbis") {
			s.putVideo(t, "a", "main", path, "").is(t, 400, "no video track")
			continue
		}
		s.putVideo(t, "a", "main", path, "").is(t, 200)
		b.openReplay("/sessions/a/replay?t=0.5")
		b.waitFor(`$("video.shown")?.readyState >= 2`)
		// The stream that plays must seek too, forward and back.
		got := b.eval(`(async (video) => {
			const reached = [];
			for (const t of [0.6, 0.2]) {
				video.currentTime = t;
				await new Promise((done) => { video.onseeked = video.onerror = done; });
				reached.push(video.currentTime);
			}
			return [reached, Number.isFinite(video.duration), video.error?.message ?? $("video").error?.message];
		})($("video + video"))`)
		if got != "0.6,0.2,true," {
			t.Errorf("%s: %s", filepath.Base(path), got)
		}
	}
}

func TestAnInstructorDebriefs(t *testing.T) {
	s := newSite(t)
	s.teach(t, "careless-1|careful-1")
	s.Send(t, spiky())
	b := s.browse(t)
	for _, lesson := range []demo.Lesson{demo.Lessons(time.Now())[0], demo.Lessons(time.Now())[10]} {
		video, err := lesson.Video()
		testkit.Check(t, err)
		b.openReplay("/sessions/" + lesson.Session.ID + "/replay")
		b.do(click("#videos summary"), chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{testkit.WriteFile(t, "view.webm", string(video))}))
		b.load(click("#attach .primary"))
	}
	b.open("/sessions/sim-careless-1")
	b.load(click("#faults tbody tr:nth-child(3) a"))
	b.waitFor(`$("video.shown")`)
	b.shows(".caption", "You turned left without signalling.")
	var state struct{ Values map[string]float64 }
	s.ask(t, fmt.Sprint("GET /api/v1/sessions/sim-careless-1/state?t=", b.now()), "").into(t, &state)
	b.shows(".gauges .speed", fmt.Sprintf("%.0f", state.Values["speed"]*3.6))
	b.shows("#labels [data-channel=steering]", fmt.Sprintf("%.0f°", state.Values["steering"]))
	b.look("replay")

	b.seek(40 * tacho.Second)
	b.do(chromedp.KeyEvent("i"))
	b.seek(42 * tacho.Second)
	b.do(chromedp.KeyEvent("o]]] "))
	b.waitFor(`$("#scrub").value > 41.2 && $("#scrub").value < 42 && $("video.shown")?.paused === false && $("#rate").value === "4"`)
	b.waitFor(`$("#scrub").value < 41`)
	b.do(chromedp.KeyEvent("[[l"))
	b.waitFor(`$("#scrub").value > 43 && Math.abs($("video.shown").currentTime - $("#scrub").value) < 0.1`)
	b.do(chromedp.KeyEvent(" n"))
	at := b.now()
	b.waitFor(fmt.Sprintf(`$("video.shown").paused && new URL(location).searchParams.get("t") == %v`, at))
	b.do(chromedp.KeyEvent("pn++"), click(".pin.serious:not([hidden])"))
	if b.now() == at || b.eval(`$(".pin[hidden]") !== null`) != "true" {
		t.Error("zooming or the timeline does nothing")
	}

	b.openReplay("/sessions/sim-careless-1/replay?with=sim-careful-1")
	b.do(click("#by-place"))
	b.seek(tacho.FromSeconds(108.9))
	b.waitFor(`[...document.querySelectorAll("video")].every((v) => v.readyState >= 2 && !v.seeking)`)
	// The demo's frames are half a metre apart, so equal numbers are one place.
	var own, other float64
	_, err := fmt.Sscanf(b.eval(`[...document.querySelectorAll("figcaption")].map((c) => c.textContent)`), "main · frame %f,main · frame %f", &own, &other)
	var reached float64
	testkit.Check(t, demo.Drive(1, 0, func(state *demo.State) error {
		if state.Distance <= own*demo.FrameEvery {
			reached = state.T.Seconds()
		}
		return err
	}))
	var gained float64
	if _, err := fmt.Sscanf(b.eval(`$("#gain").textContent`), "The first drive has gained %f s", &gained); err != nil || math.Abs(own-other) > 2 || math.Abs(gained-(reached-108.9)) > 0.2 {
		t.Errorf("by place: frames %v and %v, %v s gained, want %v; %v", own, other, gained, reached-108.9, err)
	}
	b.look("compare")
	b.load(click(`button[value=dark]`))
	b.do(chromedp.EmulateViewport(820, 1100))
	b.waitFor(`$("#by-place").ariaPressed === "true" && $("video.shown")`)
	b.look("compare-tablet")

	// With no video, and fully zoomed out, both one-sample spikes reach their heights.
	b.openReplay("/sessions/spiky/replay")
	inked := `((canvas) => [0.12, 0.88].map((y) => canvas.getContext("2d").getImageData(0, y * canvas.height, canvas.width, 1).data.some((v) => v)))($("#plots [data-channel=steering] canvas"))`
	if b.do(chromedp.KeyEvent(kb.ArrowRight)); b.eval(inked) != "true,true" || b.now() == 0 {
		t.Error("a spike is hidden, or there is no step")
	}
	b.look("replay-no-video")
}

func TestTheLiveWall(t *testing.T) {
	s := newSite(t)
	b := s.browse(t)
	b.open("/live")
	b.waitFor(`$("#nobody").checkVisibility()`)
	live, record := s.driveLive(t)
	var worst time.Duration
	for i := range 10 {
		began := time.Now()
		record(float64(i), float64(5*i))
		b.waitFor(fmt.Sprintf(`$("#wall .speed")?.textContent === "%d"`, 18*i))
		worst = max(worst, time.Since(began))
		time.Sleep(time.Duration(i) * 23 * time.Millisecond) // to meet the two timers at every phase
	}
	t.Logf("from Record to the page took at most %v", worst)
	b.shows("#wall", hostile, "R")
	b.waitFor(`!$("#nobody").checkVisibility() && !$("#wall .badge").checkVisibility()`)
	b.look("live")
	live.End()
	b.waitFor(`$("#nobody").checkVisibility()`)
}
