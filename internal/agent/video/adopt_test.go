package video

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestFilesAreChosenByTheirTimeAndLeftAsTheyAre(t *testing.T) {
	b := newBay(t, adopting)
	b.leaveFile(b.obsName(95, ".mkv"), webm(t, 40), 135.6)
	b.leaveFile(b.obsName(95, ".webm"), webm(t, 40), 137) // the same recording in another container
	b.leaveFile("Rear View/take.webm", webm(t, 20), 125)
	b.leaveFile("Mirror "+b.obsName(110, ".MKV"), webm(t, 5), 900)
	b.leaveFile(b.obsName(50, ".mkv"), webm(t, 40), 200)  // before the drive
	b.leaveFile(b.obsName(129, ".mkv"), webm(t, 40), 170) // only by the error of its start in the drive
	b.leaveFile("notes.txt", webm(t, 20), 125)
	b.leaveFile("too/deep/take.webm", webm(t, 20), 125)
	before := testkit.Snapshot(t, b.videos)

	b.save("a", 100, 130)
	b.work()
	b.restart()
	b.Free(1 << 30)
	b.work()
	b.wantVideos("a", "camera 40 s at -4.5", "mirror 5 s at 10.5", "rear-view 20 s at 5.0")
	if !maps.Equal(before, testkit.Snapshot(t, b.videos)) {
		t.Error("the user's files have changed")
	}
}

// standStill has each file seem unchanged for some more time, and looks at the folder again.
func (b *bay) standStill(d time.Duration) {
	for _, file := range b.folder.files {
		file.seen = file.seen.Add(-d)
	}
	b.folder.scanned = time.Time{}
	b.work()
}

func TestAFileIsAdoptedOnlyOnceItIsFinishedHoweverLate(t *testing.T) {
	b := newBay(t, func(b *bay, c *Config) {
		c.Videos = b.videos
		c.Silence = time.Hour
	})
	b.save("a", 0, 30)
	b.restart()
	name := b.obsName(0, ".mkv")
	for seconds := 10; seconds <= 60; seconds += 10 {
		b.leaveFile(name, webm(t, seconds), float64(seconds))
		b.standStill(50 * time.Minute)
		b.wantVideos("a")
	}
	b.standStill(time.Hour)
	b.wantVideos("a", "camera 60 s at 0.5")
}

func TestAFileThatNeverBecomesAVideoIsToldAfterALongerWait(t *testing.T) {
	b := newBay(t, func(b *bay, c *Config) {
		c.Videos = b.videos
		c.Silence = time.Hour
	})
	b.save("a", 0, 30)
	b.leaveFile(b.obsName(0, ".mp4"), []byte("\x00\x00\x00\x10ftypisom\x00\x00\x00\x00"), 30)
	b.work()
	b.standStill(2 * time.Hour)
	if len(b.oldestFirst()[0].Uploads) > 0 {
		t.Error("it was given up while its writer may only have been paused")
	}
	b.standStill(9 * time.Hour)
	b.wantMissing("a", "camera", "never finished")
}

func TestAFileIsNeverSentWholeIfItMayShowMoreThanItsDrive(t *testing.T) {
	for name, other := range map[string]func(*bay){
		"another drive that is saved":     func(b *bay) { b.save("b", 40, 60) },
		"another drive that is not saved": func(b *bay) { b.writeLog("b", 40, 60) },
		"minutes with no drive":           func(b *bay) { b.leaveFile("take.mkv", webm(b, 200), 200) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBay(t, adopting)
			b.leaveFile("take.mkv", webm(t, 60), 60)
			b.save("a", 0, 30)
			other(b)
			b.work()
			b.wantVideos("a")
			b.wantMissing("a", "take", "could not be cut: ffmpeg was not found")
		})
	}
}

func TestADriveThatWasPausedDuringAnotherGetsNoVideoOfIt(t *testing.T) {
	b := newBay(t, adopting)
	b.leaveFile("take.mkv", webm(t, 60), 60)
	b.save("a", 0, 60)
	b.save("b", 20, 40)
	b.work()
	b.wantMissing("a", "take", "at the same time")
}

func TestAFileThatGoesBeforeItIsSentIsTold(t *testing.T) {
	b := newBay(t, adopting)
	b.leaveFile("take.mkv", webm(t, 30), 30)
	b.save("a", 0, 30)
	b.answer(http.StatusServiceUnavailable)
	b.work()
	b.leaveFile("take.mkv", webm(t, 31), 1000) // The engine has used the name again.
	b.answer(0)
	b.work()
	b.wantVideos("a")
	b.wantMissing("a", "take", "removed or changed")
}

func TestALinkIsNotFollowed(t *testing.T) {
	b := newBay(t, adopting)
	private := filepath.Join(t.TempDir(), "private.webm")
	writeAt(t, private, webm(t, 30), b.at(30))
	testkit.Check(t, os.Symlink(private, filepath.Join(b.videos, "file.webm")))
	testkit.Check(t, os.Symlink(filepath.Dir(private), filepath.Join(b.videos, "folder")))
	b.leaveFile("own.webm", webm(t, 30), 30)
	b.save("a", 0, 30)
	b.work()
	b.wantVideos("a", "own 30 s at 0.0")
}

func TestWhenAFileBegan(t *testing.T) {
	london, err := time.LoadLocation("Europe/London")
	testkit.Check(t, err)
	parse := func(text string) time.Time {
		parsed, _ := time.Parse("2006-01-02 15:04:05.9", text) // No text is the zero time.
		return parsed
	}
	// Each video is a minute long, and these times are in UTC.
	for _, c := range []struct{ why, name, created, modified, want string }{
		{"local time", "2026-07-05 09-00-03.mkv", "", "2026-07-05 08:01:04", "2026-07-05 08:00:03.5"},
		{"no spaces", "2026-01-05_09-00-03.mp4", "", "2026-01-05 09:01:04", "2026-01-05 09:00:03.5"},
		{"a later copy", "2026-01-05 09-00-03.mp4", "2026-01-06 12:00:00", "2026-01-07 00:00:00", "2026-01-05 09:00:03.5"},
		{"named at its end", "Replay 2026-01-05 09-01-00.mkv", "", "2026-01-05 09:01:00.2", "2026-01-05 09:00:00.2"},
		{"a repeated hour", "2026-10-25 01-30-00.mkv", "", "2026-10-25 00:31:01", "2026-10-25 00:30:00.5"},
		{"its repeat", "2026-10-25 01-30-00.mkv", "", "2026-10-25 01:31:01", "2026-10-25 01:30:00.5"},
		{"a stated time", "a.mkv", "2026-01-05 09:00:03.2", "2026-01-05 10:00:00", "2026-01-05 09:00:03.2"},
		{"a camera with no clock", "a.mp4", "1970-01-01 00:00:09", "2026-01-05 10:00:00", "2026-01-05 09:59:00"},
		{"no such day", "2026-13-45 09-00-03.mkv", "", "2026-01-05 10:00:00", "2026-01-05 09:59:00"},
	} {
		got := startOf(c.name, parse(c.created), parse(c.modified), 60*tacho.Second, london)
		if got != wallOf(parse(c.want)) {
			t.Errorf("%s: got %v; want %s", c.why, time.UnixMicro(int64(got)).UTC(), c.want)
		}
	}
}
