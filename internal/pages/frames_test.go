//go:build outside

package pages_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

// readNumber is a function that reads the number in a video's picture.
const readNumber = `((video) => {
	const pen = Object.assign(document.createElement("canvas"), {width: 160, height: 32}).getContext("2d");
	pen.drawImage(video, 0, 0, 160, 32);
	const row = pen.getImageData(0, 16, 160, 1).data;
	return [...Array(10).keys()].reduce((n, bit) => n | (row[4 * (16 * bit + 8)] > 127) << bit, 0);
})`

// readFrames waits for the seeks to end, and then reads each video's number from its pixels, once.
const readFrames = `Promise.all([...document.querySelectorAll(".camera")].map(async (camera) => {
	const streams = [...camera.querySelectorAll("video[src]")];
	while (streams.some((v) => !v.error && (v.seeking || v.readyState < 2))) await new Promise(requestAnimationFrame);
	for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame);
	const video = streams.findLast((v) => getComputedStyle(v).opacity === "1");
	return video ? ` + readNumber + `(video) : -1;
}))`

// sendFilms makes a session for each film, with the film's name as its id.
func (s *site) sendFilms(t *testing.T, films map[string]film) {
	for id, f := range films {
		s.Send(t, testkit.Drive(id, 1500, 1))
		s.Ask(t, "PUT /api/v1/sessions/"+id+"/videos/main"+f.query, string(f.data)).Is(t, 200)
	}
}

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
	s.sendFilms(t, films)
	s.inEachBrowser(t, func(t *testing.T, b *tab) {
		moves := 101
		if !b.isChromium() {
			moves = 31 // It is Chromium whose seeks go wrong now and then, and a move takes longer in Firefox.
		}
		for _, pair := range []struct{ own, other string }{
			{"constant", "variable"}, {"variable", "constant"}, {"mp4", "crashed"}, {"uneven", "vp8"},
		} {
			own := films[pair.own]
			other := films[pair.other]
			random := rand.New(rand.NewPCG(5, 5))
			now := 3 * tacho.Second
			b.openReplay(fmt.Sprintf("/sessions/%s/replay?with=%s&t=3", pair.own, pair.other))
			for move := range moves {
				want := fmt.Sprintf("%d,%d", own.frameAt(now), other.frameAt(now))
				if got := b.eval(readFrames); got != want {
					t.Errorf("%v, move %d, at %d µs: the frames are %s, want %s", pair, move, now, got, want)
				}
				now = b.moveAtRandom(random, own, now)
			}
		}
		b.openReplay("/sessions/mp4/replay")
		b.shows("figcaption", "frame 0")
	})

	lastFrame := `{"t":19.96,"key":false,"video_t":19.96}],"end":20,"still_s":0.04}`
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
		b.pressKey(kb.ArrowRight)
		return f.times[frame+1]
	}
	if choice == 1 && frame > 0 && f.times[frame-1] >= 0 {
		b.pressKey(kb.ArrowLeft)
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

func TestRealVideosSeek(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testkit.Shared(t, "video"), "*.webm"))
	testkit.Check(t, err)
	s := newSite(t)
	s.Send(t, testkit.Drive("a", 500, 1))
	s.inEachBrowser(t, func(t *testing.T, b *tab) {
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
	})
}

func TestAwkwardVideosShowTheRightFrames(t *testing.T) {
	s := newSite(t)
	films := awkwardFilms(t)
	s.sendFilms(t, films)
	s.inEachBrowser(t, func(_ *testing.T, b *tab) {
		for _, id := range slices.Sorted(maps.Keys(films)) {
			b.openReplay("/sessions/" + id + "/replay")
			b.checkPaused(id, films[id])
			b.checkPlaying(id, films[id])
		}
		b.openReplay("/sessions/mp4-cut/replay?t=19")
		b.shows("figcaption", "cut short")

		// If the stills cannot be played, the other stream stands in.
		b.openReplay("/sessions/mp4-trimmed/replay?t=2.02")
		b.eval(`$("video").dispatchEvent(new Event("error"))`)
		b.waitFor(`$("video + video").matches(".shown")`)
		b.is(readFrames, fmt.Sprint(films["mp4-trimmed"].pictureAt(tacho.FromSeconds(2.02))))
	})
}

// checkPaused seeks to a frame and steps back: at both ends of a film, across a keyframe, across an
// edit, and at random. It then tries the microsecond before a frame.
func (b *tab) checkPaused(id string, f film) {
	b.t.Helper()
	check := func(now tacho.Micros) {
		b.t.Helper()
		if got, want := b.eval(readFrames), fmt.Sprint(f.pictureAt(now)); got != want {
			b.t.Errorf("%s, paused at %d µs: the picture is %s, want %s", id, now, got, want)
		}
	}
	random := rand.New(rand.NewPCG(7, 7))
	for _, frame := range []int{len(f.times) - 1, 1, 60, 100, 1 + random.IntN(250)} {
		b.seek(f.times[frame])
		check(f.times[frame])
		b.pressKey(kb.ArrowLeft)
		check(f.times[frame-1])
	}
	beforeFrame := f.times[150] - 1
	b.seek(beforeFrame)
	check(beforeFrame)
}

// readPlayingStream is a function that seeks in the stream that plays, and reads its picture.
const readPlayingStream = `(async (t) => {
	const video = $("video + video");
	video.currentTime = t;
	while (!video.error && (video.seeking || video.readyState < 2)) await new Promise(requestAnimationFrame);
	return video.error?.message ?? ` + readNumber + `(video);
})`

// playToTheEnd plays the last moment of the stream that plays, and returns any error.
const playToTheEnd = `(async (video) => {
	if (video.error) return video.error.message;
	video.pause = () => {}; // The page would pause it again.
	video.currentTime = video.duration - 0.1;
	const stopped = new Promise((done) => { video.onended = video.onerror = done; });
	await video.play();
	await stopped;
	return video.error?.message ?? "";
})($("video + video"))`

// checkPlaying checks that the stream which plays is on the video's clock, and that it plays to its end.
func (b *tab) checkPlaying(id string, f film) {
	b.t.Helper()
	// In Matroska, Firefox seeks to the start of a group of B-frames, and catches up as it plays.
	mayBeEarlyBy := 0
	if !b.isChromium() && strings.HasPrefix(id, "mkv") {
		mayBeEarlyBy = 4
	}
	// Where the rate varies, these follow a long frame. After a short one, Chromium may seek to a neighbour.
	for _, frame := range []int{50, 250, 150} {
		middle := (f.times[frame] + f.times[frame+1]) / 2
		read := fmt.Sprintf("%s(%v)", readPlayingStream, middle.Seconds())
		answer := b.eval(read)
		got, err := strconv.Atoi(answer)
		if want := f.pictureAt(middle); err != nil || got > want || got < want-mayBeEarlyBy {
			b.t.Errorf("%s, playing at %d µs: the picture is %s, want %d", id, middle, answer, want)
		}
	}
	if problem := b.eval(playToTheEnd); problem != "" {
		b.t.Errorf("%s does not play to its end: %s", id, problem)
	}
}
