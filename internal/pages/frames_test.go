//go:build outside

package pages_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

// numbered is the number of frames in each numbered video.
const numbered = 500

// encodeNumbered has ffmpeg encode frames at 25 Hz, each with its number drawn as ten bars, the lowest bit on the left.
func encodeNumbered(t *testing.T, name string, args ...string) []byte {
	const width, height, barWidth = 160, 32, 16
	var raw []byte
	for n := range numbered {
		for pixel := range width * height {
			bar := pixel % width / barWidth
			bit := n >> bar & 1
			raw = append(raw, byte(bit*255))
		}
	}
	path := filepath.Join(t.TempDir(), name)
	input := []string{"-v", "error", "-f", "rawvideo", "-pix_fmt", "gray", "-s", "160x32", "-r", "25", "-i", "-"}
	output := []string{"-pix_fmt", "yuv420p", "-g", "60"}
	testkit.Tool(t, raw, "ffmpeg", slices.Concat(input, output, args, []string{path})...)
	data, err := os.ReadFile(path)
	testkit.Check(t, err)
	return data
}

// film is a numbered video, with the session time of each frame as the test knows it.
type film struct {
	data  []byte
	query string // that of the request which attaches it
	times []tacho.Micros
}

// constant returns a film at 25 Hz whose first frame is at offset, in seconds.
func constant(data []byte, offset float64) film {
	const interval = tacho.Second / 25
	f := film{data: data, query: fmt.Sprint("?offset=", offset)}
	for n := range numbered {
		f.times = append(f.times, tacho.FromSeconds(offset)+tacho.Micros(n)*interval)
	}
	return f
}

// variable returns a film that has been through the recorder. It starts late, stalls, and repeats times.
func variable(t *testing.T, codec replay.Codec, encoder string) film {
	// An IVF file is a header, and then frames whose own header begins with their size.
	const fileHeaderSize, frameHeaderSize = 32, 12
	ivf := encodeNumbered(t, "v.ivf", "-c:v", encoder, "-auto-alt-ref", "0", "-lag-in-frames", "0")[fileHeaderSize:]

	var recorder replay.Recorder
	testkit.Check(t, recorder.Arm(replay.Take{Codec: codec, Width: 160, Height: 32}))
	steps := []tacho.Micros{0, 1, 8333, 16667, 33333, 41000, 70001, 210_000}
	random := rand.New(rand.NewPCG(3, 3))
	now := 700 * time.Millisecond
	var times []tacho.Micros
	for n := range numbered {
		now += steps[random.IntN(len(steps))].Duration()
		end := frameHeaderSize + binary.LittleEndian.Uint32(ivf)
		testkit.Check(t, recorder.Add(now, ivf[frameHeaderSize:end]))
		ivf = ivf[end:]

		// The recorder moves a repeated time on by a microsecond.
		at := tacho.Micros(now.Microseconds())
		if n > 0 {
			at = max(at, times[n-1]+1)
		}
		times = append(times, at)
	}
	var video bytes.Buffer
	_, err := recorder.Disarm(&video)
	testkit.Check(t, err)

	output := testkit.Tool(t, video.Bytes(), "ffprobe", "-v", "error", "-show_entries", "frame=pts", "-of", "csv=p=0", "-")
	probed := strings.Fields(string(output))
	if fmt.Sprint(probed) != fmt.Sprint(times) {
		t.Fatalf("ffprobe finds the times %.200s", fmt.Sprint(probed))
	}
	return film{data: video.Bytes(), times: times}
}

// uneven returns a film with a variable rate and no durations, as a browser records it.
func uneven(t *testing.T) film {
	f := film{data: encodeNumbered(t, "u.webm", "-vf", "settb=1/1000,setpts=N*45+mod(N*N\\,11)*4+trunc(N/50)*300",
		"-fps_mode", "passthrough", "-enc_time_base", "1/1000", "-c:v", "libvpx-vp9", "-live", "1")}
	for n := range numbered {
		milliseconds := n*45 + n*n%11*4 + n/50*300 // as in the filter above
		f.times = append(f.times, tacho.Micros(milliseconds)*1000)
	}
	return f
}

// frameAt returns the number of the frame that is shown at a time, or -1 before the first.
func (f film) frameAt(t tacho.Micros) int {
	return sort.Search(len(f.times), func(i int) bool { return f.times[i] > t }) - 1
}

// readFrames waits for the seeks to end, and then reads each video's number from its pixels, once.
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

func TestEverySeekAndStepShowsTheRightFrame(t *testing.T) {
	s := newSite(t)
	// This one has no cues and no duration, as a browser writes it.
	live := encodeNumbered(t, "live.webm", "-c:v", "libvpx", "-live", "1")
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
		s.Ask(t, "PUT /api/v1/sessions/"+id+"/videos/main"+f.query, string(f.data)).Is(t, 200)
	}
	b := s.browse(t)
	for _, pair := range []struct{ own, other string }{
		{"constant", "variable"}, {"variable", "constant"}, {"mp4", "crashed"}, {"uneven", "vp8"},
	} {
		own := films[pair.own]
		other := films[pair.other]
		random := rand.New(rand.NewPCG(5, 5))
		now := 3 * tacho.Second
		b.openReplay(fmt.Sprintf("/sessions/%s/replay?with=%s&t=3", pair.own, pair.other))
		for move := range 101 {
			want := fmt.Sprintf("%d,%d", own.frameAt(now), other.frameAt(now))
			if got := b.eval(readFrames); got != want {
				t.Errorf("%v, move %d, at %d µs: the frames are %s, want %s", pair, move, now, got, want)
			}
			now = b.moveAtRandom(random, own, now)
		}
	}

	b.openReplay("/sessions/mp4/replay")
	b.shows("figcaption", "frame 0")
	lastFrame := `{"t":19.96,"key":false,"video_t":19.96}],"end":20}`
	s.Ask(t, "GET /api/v1/sessions/mp4/videos/main/frames", "").Is(t, 200, lastFrame)
	sound := testkit.Tool(t, nil, "ffmpeg",
		"-v", "error", "-f", "lavfi", "-i", "sine=d=1", "-movflags", "empty_moov", "-f", "mp4", "-")
	s.Ask(t, "PUT /api/v1/sessions/mp4/videos/main", string(sound)).Is(t, 400, "no video track")
}

// moveAtRandom steps a frame forward or back, or seeks, and returns where the cursor should then be.
func (b *tab) moveAtRandom(random *rand.Rand, f film, now tacho.Micros) tacho.Micros {
	frame := f.frameAt(now)
	choice := random.IntN(4)
	if choice == 0 && frame >= 0 {
		b.do(chromedp.KeyEvent(kb.ArrowRight))
		return f.times[frame+1]
	}
	if choice == 1 && frame > 0 && f.times[frame-1] >= 0 {
		b.do(chromedp.KeyEvent(kb.ArrowLeft))
		return f.times[frame-1]
	}
	target := tacho.Micros(random.IntN(17e6))
	if random.IntN(3) == 0 { // at a frame's start, or a microsecond before it
		start := f.times[random.IntN(300)]
		target = max(start-tacho.Micros(random.IntN(2)), 0)
	}
	b.seek(target)
	return target
}

// seekPlayingStream seeks forward and back in the stream that plays, and reports how that went.
const seekPlayingStream = `(async (video) => {
	const reached = [];
	for (const t of [0.6, 0.2]) {
		video.currentTime = t;
		await new Promise((done) => { video.onseeked = video.onerror = done; });
		reached.push(video.currentTime);
	}
	return [reached, Number.isFinite(video.duration), video.error?.message ?? $("video").error?.message];
})($("video + video"))`

func TestRealVideosSeekInChromium(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testkit.Shared(t, "video"), "*.webm"))
	testkit.Check(t, err)
	s := newSite(t)
	s.Send(t, testkit.Drive("a", 500, 1))
	b := s.browse(t)
	for _, path := range paths {
		if strings.Contains(path, "vorbis") {
			s.PutVideo(t, "a", "main", path, "").Is(t, 400, "no video track")
			continue
		}
		s.PutVideo(t, "a", "main", path, "").Is(t, 200)
		b.openReplay("/sessions/a/replay?t=0.5")
		b.waitFor(`$("video.shown")?.readyState >= 2`)
		if got := b.eval(seekPlayingStream); got != "0.6,0.2,true," {
			t.Errorf("%s: %s", filepath.Base(path), got)
		}
	}
}
