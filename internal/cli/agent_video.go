package cli

import "github.com/tacho-telemetry/tacho/internal/agent/video"

// videoFlags say how the agent's drives get their video.
type videoFlags struct {
	Capture       string `setting:"" group:"Video" placeholder:"screen" help:"Record the screen during each drive, with ffmpeg."`
	CaptureRate   int    `setting:"" group:"Video" default:"30" placeholder:"N" help:"The frames a second that are recorded (${default})."`
	CaptureHeight int    `setting:"" group:"Video" default:"720" placeholder:"N" help:"A taller picture is scaled down to this many lines (${default})."`
	FFmpeg        string `setting:"" group:"Video" name:"ffmpeg" placeholder:"NAME|FILE" help:"The ffmpeg to run. The default is the one on the PATH."`
	Videos        string `setting:"" group:"Video" placeholder:"DIR" help:"Give each drive the WebM, MKV and MP4 files in this folder that were recorded during it."`
}

func (f *videoFlags) videoOptions(server *serverFlag) (video.Options, error) {
	switch {
	case f.Capture != "" && f.Capture != "screen":
		return video.Options{}, usage("--capture: %q is not known, and the only choice is screen", f.Capture)
	case f.CaptureRate < 1 || f.CaptureRate > 120:
		return video.Options{}, usage("--capture-rate must be from 1 to 120")
	case f.CaptureHeight < 120 || f.CaptureHeight > 2160:
		return video.Options{}, usage("--capture-height must be from 120 to 2160")
	}
	client, err := server.connect()
	if err != nil {
		return video.Options{}, err
	}
	return video.Options{
		CaptureScreen: f.Capture != "",
		Rate:          f.CaptureRate,
		Height:        f.CaptureHeight,
		FFmpeg:        f.FFmpeg,
		Videos:        f.Videos,
		Client:        client,
	}, nil
}
