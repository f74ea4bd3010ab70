//go:build outside

package compat

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

// writeAwkwardVideos writes videos of 50 frames that the first release stored, but listed or played wrongly.
func writeAwkwardVideos(t *testing.T, dir string) (names []string) {
	for name, args := range map[string]string{
		"whole.mp4":      "-vf setpts=N*N -fps_mode passthrough -c:v libx264 -movflags faststart",
		"fragmented.mp4": "-c:v libx264 -movflags frag_keyframe+empty_moov",
		"obs.mkv":        "-c:v libx264",
		"late.webm":      "-c:v libvpx -output_ts_offset 1.5",
	} {
		line := "-v error -f lavfi -i testsrc2=s=128x96:d=2 -pix_fmt yuv420p " + args
		testkit.Tool(t, nil, "ffmpeg", append(strings.Fields(line), filepath.Join(dir, name))...)
		names = append(names, name)
	}
	whole, err := os.ReadFile(filepath.Join(dir, "whole.mp4"))
	testkit.Check(t, err)
	testkit.Check(t, os.WriteFile(filepath.Join(dir, "half.mp4"), whole[:len(whole)/2], 0o600))
	damaged := bytes.Replace(whole, []byte("stsc"), []byte("free"), 1)
	testkit.Check(t, os.WriteFile(filepath.Join(dir, "damaged.mp4"), damaged, 0o600))
	return append(names, "half.mp4", "damaged.mp4")
}

func TestVideosThatAReleaseStoredGainTodaysIndex(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		data := t.TempDir()
		work := newWorkFolder(t)
		s := released.serve(t, data)
		released.tacho(t, work, s.commandLine("send drive.csv --id a")...)
		for _, file := range writeAwkwardVideos(t, work) {
			camera, _, _ := strings.Cut(file, ".")
			released.tacho(t, work, s.commandLine("video attach a "+file+" --frame-rate 25 --name "+camera)...)
		}
		s.Stop(t)

		s = today.serve(t, data)
		const videos = "/sessions/a/videos/"
		framesOf := func(camera string) (list api.FrameList) {
			testkit.Check(t, json.Unmarshal(s.read(t, videos+camera+"/frames"), &list))
			return list
		}
		if list := framesOf("whole"); len(list.Frames) != 50 || list.Frames[10].T != 4 || list.Still == 0 {
			t.Errorf("the MP4 with a variable rate has %+v", list)
		}
		if list := framesOf("half"); len(list.Frames) > 30 || !list.CutShort {
			t.Errorf("half of it has %+v", list)
		}
		if list := framesOf("fragmented"); len(list.Frames) != 50 || list.Counted {
			t.Errorf("the fragmented MP4 has %+v", list)
		}
		if list := framesOf("damaged"); !list.Counted || !bytes.Equal(s.read(t, videos+"damaged/play"), s.read(t, videos+"damaged")) {
			t.Errorf("the damaged MP4 does not open as it did: %+v", list)
		}
		if !bytes.Contains(s.read(t, videos+"obs/play")[:64], []byte("matroska")) {
			t.Error("the Matroska file still calls itself a WebM")
		}
		late, err := replay.ReadIndex(bytes.NewReader(s.read(t, videos+"late/play")))
		testkit.Check(t, err)
		if late.Frames[0].T != 0 {
			t.Errorf("the late WebM still plays from %d µs", late.Frames[0].T)
		}
		s.Stop(t)
		today.tacho(t, work, "verify", "--data", data)
	})
}
