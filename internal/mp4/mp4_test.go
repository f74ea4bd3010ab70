package mp4

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/replay"
)

func box(kind string, content ...[]byte) []byte {
	body := slices.Concat(content...)
	return slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(8+len(body))), []byte(kind), body)
}

// movie has one track of 60 frames in 2 s.
func movie(handler string) []byte {
	be := binary.BigEndian
	return slices.Concat(box("ftyp", []byte("isom")), box("moov", box("trak", box("mdia",
		box("hdlr", make([]byte, 8), []byte(handler)),
		box("mdhd", be.AppendUint32(be.AppendUint32(make([]byte, 12), 1000), 2000)),
		box("minf", box("stbl", box("stsz", be.AppendUint32(make([]byte, 8), 60)))),
	))))
}

func probeBytes(data []byte) (seconds, rate float64, err error) {
	video, err := Probe(bytes.NewReader(data), int64(len(data)))
	return video.Seconds, video.FrameRate, err
}

func TestProbeMP4(t *testing.T) {
	if seconds, rate, err := probeBytes(movie("vide")); seconds != 2 || rate != 30 || err != nil {
		t.Errorf("got %v s at %v Hz, %v; want 2 s at 30 Hz", seconds, rate, err)
	}
	if _, _, err := probeBytes(movie("soun")); !errors.Is(err, replay.ErrNotVideo) {
		t.Errorf("sound alone: %v", err)
	}
}

func TestCreated(t *testing.T) {
	be := binary.BigEndian
	const stated = 3_850_448_403 // seconds from 1904
	want := time.Date(2026, 1, 5, 9, 0, 3, 0, time.UTC)
	for _, header := range [][]byte{be.AppendUint32(make([]byte, 4), stated), be.AppendUint64([]byte{1, 0, 0, 0}, stated)} {
		file := box("moov", box("mvhd", header))
		if got := Created(bytes.NewReader(file), int64(len(file))); !got.Equal(want) {
			t.Errorf("version %d: got %v; want %v", header[0], got, want)
		}
	}
	if file := movie("vide"); !Created(bytes.NewReader(file), int64(len(file))).IsZero() {
		t.Error("a file that states no time has one")
	}
}

func FuzzProbeMP4(f *testing.F) {
	whole := movie("vide")
	f.Add(whole)
	f.Add(whole[:len(whole)/2])
	f.Add([]byte("\x00\x00\x00\x00moov"))
	f.Add([]byte("\x00\x00\x00\x01moov\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		seconds, rate, err := probeBytes(data)
		if err != nil && !errors.Is(err, replay.ErrNotVideo) {
			t.Errorf("an error of another kind: %v", err)
		}
		if !(seconds >= 0 && rate >= 0) || math.IsInf(seconds+rate, 0) || (seconds == 0) != (rate == 0) {
			t.Errorf("%v s at %v Hz", seconds, rate)
		}
	})
}
