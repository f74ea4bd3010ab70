// Command film draws the driver's view along the demo's route, and has ffmpeg
// encode it. "go generate ./internal/demo" runs it.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/tacho-telemetry/tacho/internal/demo"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: film FILE.ivf")
	}
	// With no hidden frames, each packet is one frame, which the demo can retime.
	ffmpeg := exec.CommandContext(context.Background(), "ffmpeg", "-v", "error", "-y",
		"-f", "rawvideo", "-pix_fmt", "rgb24", "-s", fmt.Sprint(width, "x", height), "-r", "25", "-i", "-",
		"-vf", "scale=iw/2:ih/2:flags=area", "-pix_fmt", "yuv420p", "-c:v", "libvpx-vp9", "-crf", "46", "-b:v", "0", "-cpu-used", "3",
		"-g", "60", "-auto-alt-ref", "0", "-lag-in-frames", "0", os.Args[1])
	ffmpeg.Stderr = os.Stderr
	pipe, err := ffmpeg.StdinPipe()
	if err = errors.Join(err, ffmpeg.Start()); err != nil {
		log.Fatal(err)
	}
	out := bufio.NewWriter(pipe)
	route, frames := demo.Route()
	c := &camera{pixels: make([]byte, 3*width*height)}
	for at := range frames {
		c.drawView(route, at)
		_, _ = out.Write(c.pixels) // Flush reports it
	}
	if err := errors.Join(out.Flush(), pipe.Close(), ffmpeg.Wait()); err != nil {
		log.Fatal(err)
	}
}
