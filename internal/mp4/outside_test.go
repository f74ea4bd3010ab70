//go:build outside

package mp4

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

// ffmpeg returns the MP4 that ffmpeg writes with some arguments.
func ffmpeg(t *testing.T, args string) []byte {
	path := filepath.Join(t.TempDir(), "made.mp4")
	testkit.Tool(t, nil, "ffmpeg", strings.Fields("-v error "+args+" "+path)...)
	file, err := os.ReadFile(path)
	testkit.Check(t, err)
	return file
}

// probed is what ffprobe decodes of a file.
type probed struct {
	frames []replay.Frame
	// sizes tells the frames apart: it has the length of each one's data.
	sizes []string
	// soundPackets counts those that it could decode.
	soundPackets int
}

func ffprobe(t *testing.T, file []byte) probed {
	output := testkit.Tool(t, nil, "ffprobe", "-v", "quiet", "-of", "json",
		"-show_entries", "frame=media_type,key_frame,pts_time,pkt_size", testkit.WriteFile(t, "v.mp4", string(file)))
	var answer struct {
		Frames []struct {
			Medium  string  `json:"media_type"`
			Key     int     `json:"key_frame"`
			Seconds float64 `json:"pts_time,string"`
			Size    string  `json:"pkt_size"`
		}
	}
	testkit.Check(t, json.Unmarshal(output, &answer))
	var p probed
	for _, frame := range answer.Frames {
		if frame.Medium == "audio" {
			p.soundPackets++
			continue
		}
		p.frames = append(p.frames, replay.Frame{T: tacho.FromSeconds(frame.Seconds), Key: frame.Key == 1})
		p.sizes = append(p.sizes, frame.Size)
	}
	return p
}

// isSameFrame allows for ffprobe's own rounding to a microsecond.
func isSameFrame(a, b replay.Frame) bool { return a.Key == b.Key && max(a.T-b.T, b.T-a.T) <= 1 }

// checkAgainstFFprobe checks a file's index, the video that plays, and the stills.
func checkAgainstFFprobe(t *testing.T, file []byte, want probed) *replay.Index {
	index, err := indexOf(file)
	testkit.Check(t, err)
	if !slices.EqualFunc(index.Frames, want.frames, isSameFrame) {
		t.Fatalf("the index has %d frames, and ffprobe %d:\n%v\n%v", len(index.Frames), len(want.frames), index.Frames, want.frames)
	}

	playing := ffprobe(t, readAll(t, index.Seekable(bytes.NewReader(file))))
	stills := ffprobe(t, readAll(t, index.Stills(bytes.NewReader(file))))
	for n, frame := range index.Frames {
		at := slices.IndexFunc(playing.frames, func(f replay.Frame) bool { return isSameFrame(f, frame) })
		if at < 0 || playing.sizes[at] != want.sizes[n] {
			t.Fatalf("frame %d does not play at %d µs: %v", n, frame.T, playing.frames)
		}
		still := index.StillNumber(n)
		if stills.sizes[still] != want.sizes[n] || stills.frames[still].T != tacho.Micros(still)*replay.StillLength {
			t.Fatalf("frame %d is not still %d", n, still)
		}
	}
	// At either end, a packet that an edit list covers in part may be counted or not.
	if playing.frames[0].T != 0 || playing.soundPackets < want.soundPackets-1 {
		t.Errorf("it plays from %d µs with %d packets of sound, want from 0 with %d",
			playing.frames[0].T, playing.soundPackets, want.soundPackets)
	}
	return index
}

const (
	picture  = "-f lavfi -i testsrc=s=64x48:r=30000/1001:d=10.01 "
	sound    = "-f lavfi -i sine=r=8000:d=10 "
	h264     = "-pix_fmt yuv420p -c:v libx264 -g 45 -b_strategy 0 "
	hevc     = "-pix_fmt yuv420p -c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=45 "
	variable = `-vf settb=1/1000,setpts=N*45+mod(N*N\,11)*4+trunc(N/50)*300 -fps_mode passthrough -enc_time_base:v 1/1000 `
)

func TestTheIndexOfAnMP4AgreesWithFFprobe(t *testing.T) {
	even := "-i " + testkit.WriteFile(t, "even.mp4", string(ffmpeg(t, picture+sound+h264))) + " -c copy "
	uneven := "-i " + testkit.WriteFile(t, "uneven.mp4", string(ffmpeg(t, picture+sound+h264+variable))) + " -c copy "
	for name, args := range map[string]string{
		"B-frames":                      even,
		"a variable rate":               uneven,
		"no edit list":                  even + "-use_editlist 0",
		"negative delays":               even + "-movflags negative_cts_offsets",
		"trimmed":                       "-ss 2.31 " + even + "-t 5",
		"trimmed, at a variable rate":   "-ss 2.4 " + uneven,
		"a late start":                  "-itsoffset 1.5 " + uneven,
		"QuickTime":                     even + "-f mov",
		"fragments, as OBS writes them": even + "-movflags frag_keyframe+empty_moov+delay_moov",
		"fragments with no edit list":   uneven + "-movflags frag_keyframe+empty_moov",
		"fragments after a full head":   even + "-movflags frag_keyframe",
		"fragments for streaming":       even + "-movflags dash",
		"a fragment for each frame":     picture + h264 + "-bf 0 -movflags frag_every_frame+empty_moov+omit_tfhd_offset",
		"a fragment for each track":     even + "-movflags frag_keyframe+empty_moov+separate_moof",
		"fragments with no offsets":     even + "-movflags frag_keyframe+empty_moov+omit_tfhd_offset",
		"HEVC":                          picture + hevc,
		"VP9":                           picture + "-pix_fmt yuv420p -c:v libvpx-vp9 -deadline realtime -g 45",
	} {
		t.Run(name, func(t *testing.T) {
			file := ffmpeg(t, args)
			if checkAgainstFFprobe(t, file, ffprobe(t, file)).CutShort {
				t.Error("it is taken to be cut short")
			}
		})
	}
}

func TestTheStillsOfAMatroskaFileAreAnMP4OfItsFrames(t *testing.T) {
	for _, codec := range []string{h264, hevc} {
		file := ffmpeg(t, picture+sound+variable+codec+"-f matroska")
		index, err := replay.ReadIndex(bytes.NewReader(file))
		testkit.Check(t, err)
		playing := readAll(t, index.Seekable(bytes.NewReader(file)))
		ConvertStills(index, int64(len(file)))
		if !bytes.Equal(readAll(t, index.Seekable(bytes.NewReader(file))), playing) {
			t.Errorf("%s: the video that plays has changed", index.Codec)
		}
		stillsFile := readAll(t, index.Stills(bytes.NewReader(file)))
		stills := ffprobe(t, stillsFile)
		if !Detect(bytes.NewReader(stillsFile)) || !slices.Equal(stills.sizes, ffprobe(t, file).sizes) {
			t.Fatalf("%s: the stills are no MP4 of the same frames", index.Codec)
		}
		for n, still := range stills.frames {
			if still.T != tacho.Micros(n)*replay.StillLength {
				t.Fatalf("%s: still %d is at %d µs", index.Codec, n, still.T)
			}
		}
	}
}

func TestAnMP4CutInHalfListsTheFramesThatExist(t *testing.T) {
	for _, layout := range []string{"faststart", "frag_keyframe+empty_moov"} {
		whole := ffmpeg(t, picture+h264+"-movflags "+layout)
		half := whole[:len(whole)/2]
		// ffprobe may try to decode what there is of the frame that was cut, so it gets none of that.
		packets := testkit.Tool(t, nil, "ffprobe", "-v", "error", "-show_entries", "packet=pos,size", "-of", "json",
			testkit.WriteFile(t, "whole.mp4", string(whole)))
		var answer struct {
			Packets []struct {
				Start int `json:"pos,string"`
				Size  int `json:"size,string"`
			}
		}
		testkit.Check(t, json.Unmarshal(packets, &answer))
		end := 0
		for _, packet := range answer.Packets {
			if packet.Start+packet.Size <= len(half) {
				end = packet.Start + packet.Size
			}
		}
		index := checkAgainstFFprobe(t, half, ffprobe(t, whole[:end]))
		if !index.CutShort || len(index.Frames) > 200 {
			t.Errorf("%s: %d of 300 frames are listed, and it is cut short: %v", layout, len(index.Frames), index.CutShort)
		}
	}
}
