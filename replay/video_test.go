package replay_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

func readFile(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	testkit.Check(t, err)
	return data
}

// index also checks that the seekable form is whole, and has the same frames.
func index(t testing.TB, data []byte) (*replay.Index, error) {
	x, err := replay.ReadIndex(bytes.NewReader(data))
	if err != nil {
		if !errors.Is(err, replay.ErrNotVideo) {
			t.Fatalf("an error of no known kind: %v", err)
		}
		return nil, err
	}
	if _, err := io.Copy(io.Discard, x.Seekable(bytes.NewReader(data))); err != nil {
		t.Fatal(err)
	}
	return x, nil
}

func checkSeekable(t testing.TB, x *replay.Index, data []byte) {
	t.Helper()
	if again, err := replay.ReadIndex(x.Seekable(bytes.NewReader(data))); err != nil || again.CutShort || !slices.Equal(again.Frames, x.Frames) {
		t.Fatalf("the seekable form of %d bytes differs: %v", len(data), err)
	}
	stills, err := replay.ReadIndex(iotest.HalfReader(x.Stills(bytes.NewReader(data))))
	if err != nil || stills.CutShort || len(stills.Frames) != len(x.Frames) {
		t.Fatalf("the stills of %d bytes differ: %v", len(data), err)
	}
	for i, f := range stills.Frames {
		if f != (replay.Frame{T: tacho.Micros(i) * replay.StillLength, Key: x.Frames[i].Key}) {
			t.Fatalf("still %d is %v", i, f)
		}
	}
}

func figures(x *replay.Index) string {
	keys := len(slices.DeleteFunc(slices.Clone(x.Frames), func(f replay.Frame) bool { return !f.Key }))
	return fmt.Sprint(len(x.Frames), keys, x.Frames[0].T.Seconds(), x.Frames[len(x.Frames)-1].T.Seconds(), x.CutShort)
}

func TestRealVideos(t *testing.T) {
	for name, want := range map[string]string{
		"bbb_480p_vp9_opus_1second": "24 1 0.007 0.965", "test_stereo_left_right": "26 2 0 2", "bbb_642x642_768kbps_30fps_vp9": "90 3 0 2.966667",
		"roadtrip-vp92-10bit": "72 3 0 2.961", "ebmlgo_sample": "21 1 0 0.667", "browser-vp9-stream": "102 4 0 3.915", "browser-vp8-alpha": "89 3 0 3.979",
	} {
		data := readFile(t, testkit.Shared(t, "video/"+name+".webm"))
		x, err := index(t, data)
		if testkit.Check(t, err); figures(x) != want+" false" {
			t.Errorf("%s: %s, want %s", name, figures(x), want)
		}
		checkSeekable(t, x, data)
		checkCuts(t, data, len(data)/97)
	}
	if _, err := index(t, readFile(t, testkit.Shared(t, "video/bbb_1ch_12kHz_q10_vorbis.webm"))); !strings.Contains(fmt.Sprint(err), "no video track") {
		t.Errorf("sound alone gives %v", err)
	}
}

// checkCuts ends a file at every step, bare and with the zeros that a crash leaves.
func checkCuts(t *testing.T, data []byte, step int) {
	whole, _ := index(t, data)
	_, last := whole.Clusters()
	kept := 0
	for n := 0; n < last; n += step {
		for _, cut := range [][]byte{data[:n], append(data[:n:n], make([]byte, len(data)-n)...)} {
			if missing := last - n; len(cut) > n && missing < 32 {
				continue // so few zeros at the very end may be the frame's own
			}
			x, err := index(t, cut)
			if err != nil && kept <= 1 {
				continue
			}
			testkit.Check(t, err)
			_, end := x.Clusters()
			// A file of unknown size that ends between two blocks is a whole one.
			if len(x.Frames) < kept-1 || !slices.Equal(x.Frames, whole.Frames[:len(x.Frames)]) || end > n && !bytes.Equal(cut[n:end], data[n:end]) ||
				!x.CutShort && len(cut) > end+16 {
				t.Fatalf("cut at %d of %d: %s, after %d frames were kept", n, len(cut), figures(x), kept)
			}
			checkSeekable(t, x, cut)
			kept = max(kept, len(x.Frames))
		}
	}
	if kept < len(whole.Frames)*9/10 {
		t.Errorf("at most %d of %d frames were kept", kept, len(whole.Frames))
	}
}

func TestAVideoIsKeptUpToItsLastWholeFrame(t *testing.T) {
	data := readFile(t, testkit.TinyVideo())
	if x, err := index(t, data); err != nil || figures(x) != "10 2 0 0.9 false" || x.End != tacho.Second || x.Width != 32 {
		t.Fatalf("%+v, %v", x, err)
	}
	checkCuts(t, data, 1)
	for _, junk := range []string{"", "time,speed", "\x1a\x45\xdf\xa3"} {
		if _, err := index(t, []byte(junk)); err == nil {
			t.Errorf("%q passed", junk)
		}
	}
	if _, err := replay.ReadIndex(io.MultiReader(bytes.NewReader(data[:600]), iotest.ErrReader(os.ErrPermission))); !errors.Is(err, os.ErrPermission) {
		t.Errorf("a failing disk gives %v", err)
	}
}

// Frames with VP9's headers, and filling.
var (
	keyFrame    = []byte("\x82\x49\x83\x42\x00\x01\xf0\x01\xf6\x01")
	deltaFrame  = []byte("\x86\x01")
	hiddenFrame = []byte("\x84\x01")
	take        = replay.Take{Codec: replay.VP9, Width: 32, Height: 32}
)

func TestRecorder(t *testing.T) {
	var r replay.Recorder
	if n := testing.AllocsPerRun(10, func() { _ = r.Add(0, keyFrame) }); n != 0 || r.Armed() || r.KeyframeDue() {
		t.Errorf("idle, it allocates %v", n)
	}
	testkit.Check(t, r.Arm(take))
	if r.Arm(take) == nil || r.Add(0, deltaFrame) == nil || r.Add(0, keyFrame[:4]) == nil || r.Add(-time.Second, keyFrame) == nil {
		t.Error("a mistake passed")
	}
	var want []replay.Frame
	for i := range replay.DefaultMaxFrames {
		frame, at := slices.Clone(deltaFrame), 100*time.Second+time.Duration(i/3)*50*time.Millisecond // three at each time
		if r.KeyframeDue() != (i%60 == 0) {
			t.Fatalf("frame %d: a keyframe is due: %v", i, r.KeyframeDue())
		} else if i%60 == 0 {
			frame = slices.Clone(keyFrame)
		}
		if i == 7 {
			frame = slices.Clone(hiddenFrame)
		} else {
			want = append(want, replay.Frame{T: tacho.Micros(at.Microseconds()) + tacho.Micros(i%3), Key: i%60 == 0})
		}
		testkit.Check(t, r.Add(at, frame))
		clear(frame) // the encoder reuses its buffer
	}
	closed, err := os.Open(testkit.TinyVideo())
	testkit.Check(t, err)
	defer closed.Close()
	if _, err := r.Disarm(closed); err == nil || !errors.Is(r.Add(time.Hour, keyFrame), replay.ErrFull) {
		t.Error("a failed write lost the recording, or it has no bound")
	}
	var video bytes.Buffer
	done, err := r.Disarm(&video)
	testkit.Check(t, err)
	x, err := index(t, video.Bytes())
	if err != nil || done != (replay.Recorded{Frames: 3600, Full: true}) || !reflect.DeepEqual(x.Frames, want) || x.CutShort || r.Armed() {
		t.Errorf("%+v, %v", done, err)
	}
	testkit.Check(t, r.Arm(take))
	if err := errors.Join(r.Add(time.Second, keyFrame), r.Add(0, deltaFrame)); !strings.Contains(fmt.Sprint(err), "goes back") || !r.KeyframeDue() {
		t.Errorf("going back gives %v", err)
	}
}

func FuzzReadIndex(f *testing.F) {
	data := readFile(f, testkit.TinyVideo())
	for n := len(data); n > 0; n -= 53 {
		f.Add(data[:n])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if x, err := index(t, data); err == nil && x.End <= x.Frames[len(x.Frames)-1].T {
			t.Errorf("it ends at %d", x.End)
		}
	})
}

// It makes a gigabyte from the clusters of one recording, over and over.
func BenchmarkIndexOneGigabyte(b *testing.B) {
	var r replay.Recorder
	var video bytes.Buffer
	testkit.Check(b, r.Arm(take))
	for i := range 60 {
		testkit.Check(b, r.Add(time.Duration(i)*time.Second/60, append(slices.Clone([][]byte{keyFrame, deltaFrame}[min(i, 1)]), bytes.Repeat([]byte{1}, 5000)...)))
	}
	_, err := r.Disarm(&video)
	testkit.Check(b, err)
	x, _ := index(b, video.Bytes())
	start, _ := x.Clusters()
	f, err := os.Create(b.TempDir() + "/large.webm")
	testkit.Check(b, err)
	defer f.Close()
	size, err := f.Write(video.Bytes())
	for ; err == nil && size < 1<<30; size += video.Len() - start {
		_, err = f.Write(video.Bytes()[start:])
	}
	testkit.Check(b, err)
	b.SetBytes(int64(size))
	defer testkit.ReportPeakMemory(b)()
	for b.Loop() {
		x, err = replay.ReadIndex(io.NewSectionReader(f, 0, int64(size)))
		testkit.Check(b, err)
	}
	b.ReportMetric(float64(len(x.Frames)), "frames")
}
