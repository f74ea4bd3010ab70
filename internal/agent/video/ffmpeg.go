package video

// This file runs ffmpeg.
//
// ffmpeg writes each video to a pipe, and the agent writes the file. When the agent dies
// the pipe breaks, and so ffmpeg ends at its next write, on every system.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
)

// quitTimeout is how long ffmpeg has to end when it is asked to, before it is killed.
const quitTimeout = 5 * time.Second

// toPipe ends each command. Short clusters bound what a crash loses, and how long ffmpeg outlives it.
var toPipe = []string{"-cluster_time_limit", "250", "-flush_packets", "1", "-f", "webm", "pipe:1"}

// findFFmpeg is called at each use, so that ffmpeg may be installed while the agent runs.
func (o *Options) findFFmpeg() (string, error) {
	path, err := exec.LookPath(cmp.Or(o.FFmpeg, "ffmpeg"))
	if err != nil {
		return "", fmt.Errorf("ffmpeg was not found on the rig, so install it or name it with --ffmpeg (%w)", err)
	}
	return filepath.Abs(path)
}

// CheckFFmpeg returns an error unless ffmpeg is found, and runs.
func (o *Options) CheckFFmpeg(ctx context.Context) error {
	program, err := o.findFFmpeg()
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, program, "-version")
	command.SysProcAttr = inBackground()
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s does not run: %w", program, err)
	}
	return nil
}

// runFFmpeg runs ffmpeg in the agent's folder, and copies its video to out. When ctx ends,
// ffmpeg is asked to finish the video, and that is no error.
func (c *Config) runFFmpeg(ctx context.Context, out io.Writer, args []string) error {
	program, err := c.findFFmpeg()
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, program, slices.Concat([]string{"-loglevel", "error", "-y"}, args, toPipe)...)
	command.Dir = c.Dir
	command.SysProcAttr = inBackground()
	video := &checkedWriter{to: out}
	command.Stdout = video
	var said lastWords
	command.Stderr = &said
	keys, err := command.StdinPipe()
	if err != nil {
		return err
	}
	command.Cancel = func() error {
		_, err := io.WriteString(keys, "q")
		return err
	}
	command.WaitDelay = quitTimeout

	err = command.Run()
	switch {
	case video.err != nil:
		return fmt.Errorf("the rig could not write the video: %w", video.err)
	case err != nil && ctx.Err() == nil:
		return fmt.Errorf("ffmpeg failed (%w): %s", err, strings.Join(strings.Fields(string(said)), " "))
	}
	return nil
}

// checkedWriter keeps its first error, which a command would hide behind its exit status.
type checkedWriter struct {
	to  io.Writer
	err error
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// lastWords keeps the end of what a program prints.
type lastWords []byte

func (w *lastWords) Write(p []byte) (int, error) {
	const limit = 400
	all := slices.Concat(*w, p)
	*w = all[max(0, len(all)-limit):]
	return len(p), nil
}

// captureArgs records the screen. Each frame keeps the time at which it was grabbed, less the
// first frame's. A second output writes the first frame's own time to startFile.
func (c *Config) captureArgs(startFile string) []string {
	input := []string{"-f", "x11grab", "-i", os.Getenv("DISPLAY")}
	switch runtime.GOOS {
	case "windows":
		input = []string{"-f", "gdigrab", "-i", "desktop"}
	case "darwin":
		// Unlike the others, this device does not stamp its frames with the wall clock.
		input = []string{"-use_wallclock_as_timestamps", "1", "-f", "avfoundation", "-i", "Capture screen 0:none"}
	}
	return slices.Concat(
		[]string{"-copyts", "-framerate", strconv.Itoa(c.Rate)}, input,
		[]string{"-map", "0:v", "-frames:v", "1", "-c", "copy", "-flush_packets", "1", "-f", "framecrc", startFile},
		[]string{"-map", "0:v"}, c.encodeArgs("setpts=PTS-STARTPTS,"),
	)
}

// encodeArgs makes VP9 in real time on two threads, with frame times in milliseconds.
func (c *Config) encodeArgs(firstFilters string) []string {
	scale := fmt.Sprintf("scale=-2:'2*trunc(min(%d,ih)/2)':flags=bilinear,format=yuv420p", c.Height)
	// A picture of 720 lines at 30 frames a second gets 2 Mbit/s.
	bitsPerSecond := max(c.Height*c.Height*c.Rate*2/15, 200_000)
	return []string{
		"-vf", firstFilters + scale, "-enc_time_base:v", "1:1000",
		"-c:v", "libvpx-vp9", "-deadline", "realtime", "-cpu-used", "8", "-lag-in-frames", "0",
		"-threads", "2", "-row-mt", "1", "-g", "60", "-b:v", strconv.Itoa(bitsPerSecond),
	}
}

// readStart returns the wall time of a recording's first frame, from ffmpeg's framecrc format.
func readStart(path string) (tacho.Micros, error) {
	content, err := disk.ReadFile(path)
	if err != nil {
		return 0, err
	}
	var numerator, denominator, decodeTime, time int64
	for line := range strings.Lines(string(content)) {
		// Each line is tried as the time base and as the frame.
		_, _ = fmt.Sscanf(line, "#tb 0: %d/%d", &numerator, &denominator)
		if _, err := fmt.Sscanf(line, "0, %d, %d,", &decodeTime, &time); err == nil && denominator > 0 {
			return tacho.FromSeconds(float64(time) * float64(numerator) / float64(denominator)), nil
		}
	}
	return 0, errors.New("ffmpeg did not say when its first frame was taken")
}

// copyArgs takes a part of a recording as it is. The part must start at a keyframe.
func copyArgs(file string, from, length tacho.Micros) []string {
	return []string{"-f", "webm", "-i", file, "-ss", seconds(from), "-t", seconds(length), "-c", "copy"}
}

// excerptArgs encodes a part of a user's file anew, so that it holds no frame from outside the part.
// The format is named, so that ffmpeg cannot take the file for a playlist of others.
func (c *Config) excerptArgs(path, format string, from, length tacho.Micros) []string {
	return slices.Concat(
		[]string{"-ss", seconds(from), "-f", format, "-i", "file:" + path, "-t", seconds(length)},
		[]string{"-map", "0:v:0", "-map", "0:a:0?", "-map_metadata", "-1", "-map_chapters", "-1"},
		[]string{"-c:a", "libopus", "-ac", "2"}, c.encodeArgs(""),
	)
}

func seconds(t tacho.Micros) string { return strconv.FormatFloat(t.Seconds(), 'f', 6, 64) }

// writeVideo publishes what ffmpeg makes as a file of the agent's, whole or not at all.
func (c *Config) writeVideo(ctx context.Context, file string, args []string) error {
	return disk.Publish(disk.OS{}, c.path(file), func(out io.Writer) error {
		if err := c.runFFmpeg(ctx, out, args); err != nil {
			return err
		}
		return ctx.Err()
	})
}
