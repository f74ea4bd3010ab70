package api_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// mainVideo follows a request's method.
const mainVideo = " /api/v1/sessions/a/videos/main"

// siteAndMP4 returns a site with the session a, and an MP4 of 20 frames in H.264 with its head
// first. Frame n is at n*n tenths of a second, and every fifth is a keyframe.
func siteAndMP4(t *testing.T) (*apitest.Site, string) {
	s := apitest.NewSite(t)
	s.Send(t, testkit.Drive("a", 100, 1))
	file, err := os.ReadFile("testdata/uneven.mp4")
	testkit.Check(t, err)
	return s, string(file)
}

func TestAnMP4IsListedFromItsOwnTables(t *testing.T) {
	t.Parallel()
	s, file := siteAndMP4(t)
	s.Ask(t, "PUT"+mainVideo+"?offset=2&frame_rate=30", file).Is(t, 200, `"frames":20`, `"frame_rate":30`)
	var list api.FrameList
	s.Ask(t, "GET"+mainVideo+"/frames", "").Into(t, &list)
	if len(list.Frames) != 20 || list.CutShort || list.Counted {
		t.Fatalf("the list is %+v", list)
	}
	for n, frame := range list.Frames {
		at := tacho.Micros(n*n) * tacho.Second / 10
		if want := (api.Frame{T: (at + 2*tacho.Second).Seconds(), Key: n%5 == 0, VideoT: at.Seconds()}); frame != want {
			t.Errorf("frame %d is %+v, want %+v", n, frame, want)
		}
	}

	uploaded := s.Ask(t, "GET"+mainVideo, "").Is(t, 200)
	if s.Ask(t, "GET"+mainVideo+"/play", "").Body != file {
		t.Error("a plain MP4 does not play as it was uploaded")
	}
	// The first release gave the uploaded file for the stills too, and a browser may still hold that.
	s.Ask(t, "GET"+mainVideo+"/stills", "", "If-None-Match", uploaded.Header.Get("ETag")).Is(t, 200, "co64")
}

func TestAnMP4ThatIsCutShortSaysSo(t *testing.T) {
	t.Parallel()
	s, file := siteAndMP4(t)
	const withinFrame7 = 2850
	s.Ask(t, "PUT"+mainVideo, file[:withinFrame7]).Is(t, 200, `"frames":7`, "cut short", "at 3.60 s")
	s.Ask(t, "GET"+mainVideo+"/frames", "").Is(t, 200, `"video_t":3.6}]`, `"cut_short":true`)
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 200, "The video main was cut short")

	const withinFrame0 = 1300
	s.Ask(t, "PUT"+mainVideo, file[:withinFrame0]).Is(t, 400, "no whole frame")
}

func TestAnMP4WithTablesThatCannotBeUsedIsCountedWithAWarning(t *testing.T) {
	t.Parallel()
	s, file := siteAndMP4(t)
	damaged := strings.Replace(file, "stsc", "free", 1)
	s.Ask(t, "PUT"+mainVideo+"?frame_rate=2", damaged).Is(t, 200, "may show the wrong frame, because its table stsc is missing")
	s.Ask(t, "GET"+mainVideo+"/frames", "").Is(t, 200, `{"t":0.5,"key":false,"video_t":0.5}`, `"counted":true`)
	if s.Ask(t, "GET"+mainVideo+"/play", "").Body != damaged {
		t.Error("it does not play as it was uploaded")
	}
	s.Ask(t, "PUT"+mainVideo, strings.Replace(file, "stsz", "free", 1)).Is(t, 400, "table stsz is missing", "state its frame rate")
}
