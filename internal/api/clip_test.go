package api

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

// These have VP9's header, which is all that the recorder reads.
const (
	keyframe   = "\x82\x49\x83\x42\x00\x00\xf0\x00\xf6\x00"
	deltaFrame = "\x86\x00\x40\x92"
)

func clipFrame(t uint64, data string) string {
	return string(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, t), uint32(len(data)))) + data
}

// clipFrames are 40 ms apart from 7 s on.
func clipFrames(count, keyEvery int) string {
	var body strings.Builder
	for n := range count {
		body.WriteString(clipFrame(uint64(7e6+n*40_000), map[bool]string{true: keyframe, false: deltaFrame}[n%keyEvery == 0]))
	}
	return body.String()
}

func postClip(t *testing.T, query string, body io.Reader) (*httptest.ResponseRecorder, error) {
	w := httptest.NewRecorder()
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/?"+query, body)
	r.SetPathValue("id", "a")
	limited, r := newExchange(w, r, SaveClip.limits, defaultStall)
	defer limited.finish()
	err := SaveClip.run(new(Server), limited, r)
	return w, err
}

func framesOf(t *testing.T, w *httptest.ResponseRecorder) []replay.Frame {
	t.Helper()
	index, err := replay.ReadIndex(w.Body)
	testkit.Check(t, err)
	return index.Frames
}

func TestAClipKeepsSessionTime(t *testing.T) {
	t.Parallel()
	w, err := postClip(t, "width=16&height=16", strings.NewReader(clipFrames(2, 60)+clipFrame(7_040_000, deltaFrame)))
	testkit.Check(t, err)
	if got, want := framesOf(t, w), []replay.Frame{{T: 7e6, Key: true}, {T: 7_040_000}, {T: 7_040_001}}; !slices.Equal(got, want) {
		t.Errorf("the frames are %v, want %v", got, want)
	}
	if h := w.Header(); h.Get("Content-Disposition") != "attachment; filename=a-clip.webm" || h.Get(WarningHeader) != "" {
		t.Errorf("the headers are %v", h)
	}
}

func TestAClipCanStartAtZero(t *testing.T) {
	t.Parallel()
	const query = "width=16&height=16&from_zero=true"
	w, err := postClip(t, query, strings.NewReader(clipFrames(50, 60)))
	testkit.Check(t, err)
	index, err := replay.ReadIndex(w.Body)
	testkit.Check(t, err)
	if len(index.Frames) != 50 || index.Frames[0].T != 0 || index.Frames[49].T != 1_960_000 || index.End != 2*tacho.Second {
		t.Errorf("the frames are %v, up to %d µs", index.Frames, index.End)
	}
	_, err = postClip(t, query, strings.NewReader(clipFrames(2, 60)+clipFrame(1, deltaFrame)))
	if statusOf(err) != 400 || !strings.Contains(err.Error(), "frame 2: time goes back") {
		t.Errorf("a frame before the first gives %v", err)
	}
}

func TestAFullClipKeepsWhatItHolds(t *testing.T) {
	t.Parallel()
	for sent, warned := range map[int]bool{3600: false, 3601: true, 3700: true} {
		w, err := postClip(t, "width=16&height=16", strings.NewReader(clipFrames(sent, 60)))
		testkit.Check(t, err)
		if held, warning := len(framesOf(t, w)), w.Header().Get(WarningHeader); held != 3600 || strings.Contains(warning, "3600") != warned {
			t.Errorf("of %d frames it holds %d, with the warning %q", sent, held, warning)
		}
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestBadClipsAreRefused(t *testing.T) {
	t.Parallel()
	const size = "width=16&height=16"
	good := clipFrames(2, 60)
	for _, c := range []struct{ query, body, detail string }{
		{"height=16", good, "width: "},
		{"width=16&height=8193", good, "height: "},
		{size, "", "has no frames"},
		{size, good[:len(good)-1], "frame 1: unexpected EOF"},
		{size, good[:len(good)-len(deltaFrame)], "frame 1: unexpected EOF"},
		{size, good + "\x00", "frame 2: unexpected EOF"},
		{size, clipFrame(0, deltaFrame), "frame 0: the first frame must be a keyframe"},
		{size, clipFrames(61, 61), "frame 60: must be a keyframe"},
		{size, good + clipFrame(1, deltaFrame), "frame 2: time goes back"},
		{size, good + clipFrame(8e6, "text"), "frame 2: the data is not"},
		{size, clipFrame(math.MaxUint64, keyframe), "frame 0: "},
		{size, clipFrame(1<<61, keyframe), "frame 0: "}, // as nanoseconds, this wraps round to 0
	} {
		w, err := postClip(t, c.query, strings.NewReader(c.body))
		if statusOf(err) != 400 || !strings.Contains(err.Error(), c.detail) || w.Body.Len() > 0 {
			t.Errorf("got %v and %d bytes, want %q", err, w.Body.Len(), c.detail)
		}
	}
	_, err := postClip(t, size, io.MultiReader(strings.NewReader("\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff\xff\xff"), zeros{}))
	if _, ok := errors.AsType[*http.MaxBytesError](err); !ok {
		t.Errorf("an endless body gives %v", err)
	}
}

func FuzzClip(f *testing.F) {
	f.Add([]byte(clipFrames(3, 2)))
	f.Add([]byte(clipFrames(62, 60)))
	f.Add([]byte(clipFrame(0, keyframe) + clipFrame(0, deltaFrame) + clipFrame(uint64(tacho.MaxDuration), keyframe)))
	f.Fuzz(func(t *testing.T, body []byte) {
		w, err := postClip(t, "width=16&height=16", bytes.NewReader(body))
		if statusOf(err) == 400 && w.Body.Len() == 0 {
			return
		}
		testkit.Check(t, err)
		frames := framesOf(t, w)
		for i := 1; i < len(frames); i++ {
			if frames[i].T <= frames[i-1].T {
				t.Fatalf("the times do not rise: %v", frames)
			}
		}
	})
}
