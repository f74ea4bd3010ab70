//go:build outside

package pages_test

// This file makes videos in which each frame shows its own number.

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"testing"
	"time"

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
	// pictures has the number that is drawn in each frame, if that may not be the frame's own.
	pictures []int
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
	return unevenAs(t, "u.webm", "-c:v", "libvpx-vp9", "-live", "1")
}

// unevenAs returns a film with a variable rate, in any codec and container.
func unevenAs(t *testing.T, name string, args ...string) film {
	timing := []string{"-vf", "settb=1/1000,setpts=N*45+mod(N*N\\,11)*4+trunc(N/50)*300",
		"-fps_mode", "passthrough", "-enc_time_base", "1/1000"}
	f := film{data: encodeNumbered(t, name, append(timing, args...)...)}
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

// pictureAt returns the number that is drawn in the frame at a time, or -1 before the first.
func (f film) pictureAt(t tacho.Micros) int {
	frame := f.frameAt(t)
	if frame < 0 || f.pictures == nil {
		return frame
	}
	return f.pictures[frame]
}

// from returns the film with its time zero at an offset, in seconds.
func (f film) from(offset float64) film {
	f.query = fmt.Sprint("?offset=", offset)
	f.times = slices.Clone(f.times)
	for i := range f.times {
		f.times[i] += tacho.FromSeconds(offset)
	}
	return f
}

// probed returns a numbered video as ffmpeg sees it: with the time of each frame, and the number drawn in it.
func probed(t *testing.T, data []byte) film {
	path := filepath.Join(t.TempDir(), "video")
	testkit.Check(t, os.WriteFile(path, data, 0o600))
	f := film{data: data}
	times := testkit.Tool(t, nil, "ffprobe", "-v", "quiet", "-select_streams", "v",
		"-show_entries", "frame=pts_time", "-of", "default=nw=1:nk=1", path)
	for _, text := range strings.Fields(string(times)) {
		seconds, err := strconv.ParseFloat(text, 64)
		testkit.Check(t, err)
		f.times = append(f.times, tacho.FromSeconds(seconds))
	}
	bars := testkit.Tool(t, nil, "ffmpeg", "-v", "quiet", "-i", path, "-fps_mode", "passthrough",
		"-vf", "scale=10:1:flags=area", "-f", "rawvideo", "-pix_fmt", "gray", "-")
	for frame := range slices.Chunk(bars, 10) {
		f.pictures = append(f.pictures, numberIn(frame))
	}
	if len(f.pictures) != len(f.times) || len(f.times) == 0 {
		t.Fatalf("ffmpeg finds %d pictures and %d times", len(f.pictures), len(f.times))
	}
	return f
}

// numberIn reads a number from the grey of its ten bars.
func numberIn(bars []byte) int {
	number := 0
	for bit, grey := range bars {
		number |= int(grey>>7) << bit
	}
	return number
}

// copied has ffmpeg put a video's frames in another file. The input options apply to the video.
func copied(t *testing.T, data []byte, name string, input []string, output ...string) []byte {
	dir := t.TempDir()
	source, target := filepath.Join(dir, "source"), filepath.Join(dir, name)
	testkit.Check(t, os.WriteFile(source, data, 0o600))
	args := slices.Concat([]string{"-v", "error"}, input, []string{"-i", source}, output, []string{"-c:v", "copy", target})
	testkit.Tool(t, nil, "ffmpeg", args...)
	result, err := os.ReadFile(target)
	testkit.Check(t, err)
	return result
}

// withEdits replaces the edit list of an MP4 that ffmpeg wrote with one track, and its head at the end.
// Each edit is its length in milliseconds, and its start in the track's ticks.
func withEdits(data []byte, edits ...[2]uint32) []byte {
	const boxHeaderSize, normalRate = 8, 1 << 16
	be := binary.BigEndian
	list := be.AppendUint32(make([]byte, 4), uint32(len(edits)))
	for _, edit := range edits {
		list = be.AppendUint32(be.AppendUint32(be.AppendUint32(list, edit[0]), edit[1]), normalRate)
	}
	startOf := func(kind string) int { return bytes.LastIndex(data, []byte(kind)) - 4 }
	start := startOf("elst") + boxHeaderSize
	end := startOf("elst") + int(be.Uint32(data[startOf("elst"):]))
	edited := slices.Concat(data[:start], list, data[end:])
	for _, kind := range []string{"moov", "trak", "edts", "elst"} {
		size := edited[startOf(kind):]
		be.PutUint32(size, be.Uint32(size)+uint32(len(edited)-len(data)))
	}
	return edited
}

// edited returns a film that shows 100 frames of an MP4 from its frame 250, and then 200 from its
// frame 33. The test says when, since ffmpeg is a frame out after an edit that starts at a B-frame.
func edited(even []byte) film {
	const ticksPerFrame, firstTick = 512, 1024
	f := constant(withEdits(even,
		[2]uint32{4000, firstTick + 250*ticksPerFrame}, [2]uint32{8000, firstTick + 33*ticksPerFrame}), 0)
	for n := range 100 {
		f.pictures = append(f.pictures, 250+n)
	}
	for n := range 200 {
		f.pictures = append(f.pictures, 33+n)
	}
	f.times = f.times[:len(f.pictures)]
	return f
}

// These are ffmpeg's options for a file that starts 1.5 s late, for a track of sound as OBS has, and for
// H.264 with B-frames, which the encoder would not choose for these pictures.
var (
	withBFrames = []string{"-c:v", "libx264", "-x264-params", "b-adapt=0:bframes=3:scenecut=0"}
	lateStart   = []string{"-itsoffset", "1.5"}
	withSound   = []string{"-f", "lavfi", "-i", "anullsrc=r=8000:cl=mono:d=20", "-c:a", "aac"}
)

// awkwardFilms are those on whose times browsers disagree, or that one of them refuses. All of
// those in H.264 have B-frames.
func awkwardFilms(t *testing.T) map[string]film {
	even := encodeNumbered(t, "even.mp4", withBFrames...)
	varying := unevenAs(t, "varying.mp4", withBFrames...).data
	vp8 := encodeNumbered(t, "vp8.webm", "-c:v", "libvpx")
	fragmented := []string{"-movflags", "frag_keyframe+empty_moov"}
	headFirst := copied(t, even, "f.mp4", nil, append(withSound, "-movflags", "faststart")...)

	films := map[string]film{"mp4-edited": edited(even)}
	for name, data := range map[string][]byte{
		"mp4-variable":   varying,
		"mp4-trimmed":    copied(t, even, "t.mp4", []string{"-ss", "1.3"}),
		"mp4-late":       copied(t, varying, "l.mp4", lateStart, withSound...),
		"mp4-fragmented": copied(t, varying, "f.mp4", nil, fragmented...),
		"mp4-obs":        copied(t, even, "o.mp4", nil, slices.Concat(withSound, fragmented)...),
		"mp4-cut":        headFirst[:len(headFirst)*3/4],
		"mkv-obs":        copied(t, varying, "o.mkv", nil, withSound...),
		"mkv-late":       copied(t, even, "l.mkv", lateStart),
		"webm-late":      copied(t, vp8, "l.webm", lateStart),
	} {
		films[name] = probed(t, data)
	}
	return films
}
