//go:build outside

package pages_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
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
	dir := b.t.TempDir()
	_, err := chromedp.Call(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir})
	testkit.Check(b.t, err)
	b.do(click("#clip-open"))
	b.fill("#clip [name=from]", fmt.Sprint(from.Seconds()))
	b.fill("#clip [name=to]", fmt.Sprint(to.Seconds()))
	began := time.Now()
	b.do(click("#clip-record"))
	b.waitFor(`$("#clip progress").hidden`)
	if status := b.eval(`$("#clip-status").textContent`); !strings.HasPrefix(status, "Saved") {
		b.t.Fatalf("the dialog says %q", status)
	}
	path := filepath.Join(dir, b.eval(`$("#clip-file").download`))
	testkit.Eventually(b.t, "the download", func() bool { _, err := os.Stat(path); return err == nil })

	var want strings.Builder
	frames := int(math.Ceil(float64(to-from) * 30 / 1e6))
	for n := range frames {
		fmt.Fprintf(&want, "%d,%d\n", map[bool]int{true: 1}[n%60 == 0], clipTime(from, n))
	}
	b.t.Logf("%d frames took %v", frames, time.Since(began))
	got := testkit.Tool(b.t, nil, "ffprobe", "-v", "error", "-show_entries", "frame=key_frame,pts:stream=codec_name,time_base", "-of", "csv=p=0", path)
	if want.WriteString("vp9,1/1000000\n"); string(got) != want.String() {
		b.t.Errorf("ffprobe finds\n%s\nwant\n%s", got, &want)
	}
	if b.look("clip-dialog"); *screenshots != "" {
		testkit.Tool(b.t, nil, "ffmpeg", "-v", "error", "-y", "-i", path, "-update", "1", filepath.Join(*screenshots, b.t.Name()+".png"))
	}
	b.do(chromedp.KeyEvent(kb.Escape))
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
		shown := 0
		for bit, grey := range bars[10*n:][:10] {
			shown |= int(grey>>7) << bit
		}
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
	b := s.browse(t)
	b.openReplay("/sessions/a/replay?t=9")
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

	// On a busy machine, Chromium can end a seek before the picture has changed.
	b.eval(`[...document.querySelectorAll("video")].map((v) => Object.defineProperties(v, {seeking: {value: false}, readyState: {value: 4}})).length`)
	b.checkFilmed(b.saveClip(from, from+tacho.Second/2), video, from, 15)

	b.do(click("#clip-open"))
	b.fill("#clip [name=to]", "2")
	b.shows("#clip-status", "must start before its end")
	b.fill("#clip [name=to]", "135")
	b.do(click("#clip-record"))
	b.shows("#clip-status", "Recording 3,600 frames, from 0:09.000 to 2:09.000", "left out")
	b.waitFor(`$("#clip progress").value > 3`)
	b.do(click("#clip-cancel"))
	b.waitFor(`$("#clip-status").textContent.startsWith("Cancelled") && $("#clip-file").hidden && $("#scrub").value === "9"`)

	b.eval(`delete window.VideoEncoder`)
	b.do(click("#clip-cancel"), click("#clip-open"))
	b.shows("#clip-status", "needs WebCodecs")
	b.waitFor(`$("#clip-record").matches(":disabled")`)
}
