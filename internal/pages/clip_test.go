//go:build outside

package pages_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// fill replaces what a field holds.
func (b *tab) fill(selector, value string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`["input", "change"].map((name) => Object.assign($(%q), {value: %q}).dispatchEvent(new Event(name, {bubbles: true})))`, selector, value))
}

// saveClip records a range at 30 frames a second, has ffprobe check the download, and returns its path.
func (b *tab) saveClip(from, to tacho.Micros) string {
	b.t.Helper()
	return b.saveClipStartingAt(from, from, to)
}

// saveClipStartingAt is saveClip for a clip whose first frame should have the time start.
func (b *tab) saveClipStartingAt(start, from, to tacho.Micros) string {
	b.t.Helper()
	dir, err := b.engine.downloads()
	testkit.Check(b.t, err)
	b.clickOn("#clip-open")
	b.fill("#clip [name=from]", fmt.Sprint(from.Seconds()))
	b.fill("#clip [name=to]", fmt.Sprint(to.Seconds()))
	began := time.Now()
	b.clickOn("#clip-record")
	b.waitFor(`$("#clip progress").hidden`)
	if status := b.eval(`$("#clip-status").textContent`); !strings.HasPrefix(status, "Saved") {
		b.t.Fatalf("the dialog says %q", status)
	}
	path := filepath.Join(dir, b.eval(`$("#clip-file").download`))
	testkit.Eventually(b.t, "the download", func() bool {
		file, err := os.Stat(path)
		return err == nil && file.Size() > 0 // Firefox holds the name with an empty file until it has the whole.
	})

	var want strings.Builder
	frames := int(math.Ceil(float64(to-from) * 30 / 1e6))
	for n := range frames {
		fmt.Fprintf(&want, "%d,%d\n", map[bool]int{true: 1}[n%60 == 0], clipTime(start, n))
	}
	b.t.Logf("%d frames took %v", frames, time.Since(began))
	got := testkit.Tool(b.t, nil, "ffprobe", "-v", "error", "-show_entries", "frame=key_frame,pts:stream=codec_name,time_base", "-of", "csv=p=0", path)
	if want.WriteString("vp9,1/1000000\n"); string(got) != want.String() {
		b.t.Errorf("ffprobe finds\n%s\nwant\n%s", got, &want)
	}
	if b.look("clip-dialog"); *screenshots != "" {
		testkit.Tool(b.t, nil, "ffmpeg", "-v", "error", "-y", "-i", path, "-update", "1", filepath.Join(*screenshots, strings.ReplaceAll(b.t.Name(), "/", "-")+".png"))
	}
	b.pressKey(kb.Escape)
	return path
}

func clipTime(from tacho.Micros, n int) tacho.Micros {
	return from + tacho.FromSeconds(float64(n)/30)
}

// cut returns a part of each frame of a clip, in grey, scaled to a size. The
// part is the rectangle of the page that an expression gives.
func (b *tab) cut(clip, rectangle string, width, height int) []byte {
	b.t.Helper()
	crop := b.eval(`((r, stage) => [r.width, r.height, r.x - stage.x + 10, r.y - stage.y + 10].map((px) => "iw*" + px / (stage.width + 20)).join(":"))(` +
		rectangle + `, $("#stage").getBoundingClientRect())`)
	return testkit.Tool(b.t, nil, "ffmpeg", "-v", "error", "-i", clip, "-fps_mode", "passthrough",
		"-vf", fmt.Sprintf("crop=%s,scale=%d:%d:flags=area", crop, width, height), "-f", "rawvideo", "-pix_fmt", "gray", "-")
}

// checkFilmed reads the number that each frame of the video has drawn in it.
func (b *tab) checkFilmed(clip string, video film, from tacho.Micros, frames int) {
	b.t.Helper()
	bars := b.cut(clip, `((r) => ({x: r.x, y: r.y + r.height / 2 - 8, width: r.width, height: 16}))($("video").getBoundingClientRect())`, 10, 1)
	if len(bars) != 10*frames {
		b.t.Fatalf("ffmpeg gives %d pixels", len(bars))
	}
	for n := range frames {
		shown := numberIn(bars[10*n:][:10])
		if want := video.frameAt(clipTime(from, n)); shown != want {
			b.t.Errorf("frame %d of the clip shows the video's frame %d, want %d", n, shown, want)
		}
	}
}

func TestAClipShowsEachMomentAsDrawn(t *testing.T) {
	s := newSite(t)
	s.Send(t, testkit.Drive("a", 7000, 1))
	video := uneven(t)
	s.Ask(t, "PUT /api/v1/sessions/a/videos/main", string(video.data)).Is(t, 200)
	s.inEachBrowser(t, func(t *testing.T, b *tab) {
		b.openReplay("/sessions/a/replay?t=9")
		// With this clock, a wait for a picture that ends only by its time limit never ends.
		b.eval(`performance.now = () => 0`)
		checkClipIsAsDrawn(t, b, video)
		checkClipDialog(b)
	})
}

func checkClipIsAsDrawn(t *testing.T, b *tab, video film) {
	from := 1200 * tacho.Second / 1000
	clip := b.saveClip(from, 3700*tacho.Second/1000)
	if b.now() != 9 {
		t.Errorf("the cursor is left at %v", b.now())
	}
	b.checkFilmed(clip, video, from, 75)
	// The pedal's bar rises from the foot of its track, so the track darkens with the brake.
	pedal := b.cut(clip, `$(".gauges .track").getBoundingClientRect()`, 1, 1)
	if len(pedal) != 75 {
		t.Fatalf("ffmpeg gives %d pixels", len(pedal))
	}
	for n := range 75 {
		brake := max(0, math.Sin(clipTime(from, n).Seconds())-0.4)
		if drawn := 0.6 * (float64(pedal[74]) - float64(pedal[n])) / (float64(pedal[74]) - float64(pedal[11])); !(math.Abs(drawn-brake) < 0.06) {
			t.Errorf("frame %d of the clip shows the brake at %.2f, want %.2f", n, drawn, brake)
		}
	}

	if !b.isChromium() {
		return
	}
	// On a busy machine, Chromium can end a seek before the picture has changed.
	b.eval(`[...document.querySelectorAll("video")].map((v) => Object.defineProperties(v, {seeking: {value: false}, readyState: {value: 4}})).length`)
	b.checkFilmed(b.saveClip(from, from+tacho.Second/2), video, from, 15)
}

// checkClipDialog tries a bad range, a long one that is cancelled, and a browser that cannot record.
func checkClipDialog(b *tab) {
	b.clickOn("#clip-open")
	b.fill("#clip [name=to]", "2")
	b.shows("#clip-status", "must start before its end")
	b.fill("#clip [name=to]", "135")
	b.clickOn("#clip-record")
	b.shows("#clip-status", "Recording 3,600 frames, from 0:09.000 to 2:09.000", "left out")
	b.waitFor(`$("#clip progress").value > 3`)
	b.clickOn("#clip-cancel")
	b.waitFor(`$("#clip-status").textContent.startsWith("Cancelled") && $("#clip-file").hidden && $("#scrub").value === "9"`)

	b.eval(`delete window.VideoEncoder`)
	b.clickOn("#clip-cancel")
	b.clickOn("#clip-open")
	b.shows("#clip-status", "needs WebCodecs")
	b.waitFor(`$("#clip-record").matches(":disabled")`)
}

func TestAClipForATraineeLastsAsLongAsItsRange(t *testing.T) {
	s := newSite(t)
	s.Send(t, testkit.Drive("a", 7000, 1))
	video := unevenAs(t, "u.mp4", withBFrames...).from(115)
	s.Ask(t, "PUT /api/v1/sessions/a/videos/main"+video.query, string(video.data)).Is(t, 200)
	s.inEachBrowser(t, func(t *testing.T, b *tab) {
		b.openReplay("/sessions/a/replay?t=120")
		b.fill("#clip [name=clock]", "zero")
		from := 120 * tacho.Second
		clip := b.saveClipStartingAt(0, from, from+tacho.Second)
		b.checkFilmed(clip, video, from, 30)

		probed := testkit.Tool(t, nil, "ffprobe", "-v", "error", "-show_entries", "format=duration", "-of", "csv=p=0", clip)
		seconds, err := strconv.ParseFloat(strings.TrimSpace(string(probed)), 64)
		testkit.Check(t, err)
		if math.Abs(seconds-1) > 0.001 {
			t.Errorf("a player shows the clip as %v s long, want 1", seconds)
		}
	})
}
