package cli

import (
	"io"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/replay"
)

type videoCommand struct {
	serverFlag
	authorFlag
	Name string `default:"main" help:"The camera's name (${default})."`

	Attach attachCommand `cmd:"" help:"Store a WebM or an MP4 with a session, or link one by its URI."`
	Sync   syncCommand   `cmd:"" help:"Change how a video lines up with its session."`
	Remove removeCommand `cmd:"" help:"Remove a link. A stored file stays until the session is purged."`
}

type attachCommand struct {
	ID        string `arg:""`
	File      string `arg:"" help:"A file to store, or a URI to refer to."`
	Offset    string `xor:"when" placeholder:"SECONDS" help:"The session time of the video's time zero. It may be negative."`
	StartedAt string `xor:"when" placeholder:"TIME" help:"When the video began, such as 2026-01-05T09:00:00Z."`
	FrameRate string `placeholder:"HZ" help:"What a video with no index, such as a reference, is stepped by."`
	Drive     string `placeholder:"TOKEN" help:"The token of the drive that it is for. With it, the session need not exist yet."`
}

func (c *attachCommand) Run(e *env, v *videoCommand) error {
	offset, err := optionalNumber("offset", c.Offset)
	if err != nil {
		return err
	}
	frameRate, err := optionalNumber("frame_rate", c.FrameRate)
	if err != nil {
		return err
	}
	request := api.PutVideoRequest{
		FileEdit:  v.fileEditOf(c.ID, v.Name),
		Offset:    offset,
		StartedAt: c.StartedAt,
		FrameRate: frameRate,
		Drive:     c.Drive,
	}
	if !isURI(c.File) {
		return uploadVideo(e, v, c.File, request)
	}
	request.Reference = api.VideoPatch{URI: &c.File}
	_, err = call(e, v, api.PutVideo, request)
	return err
}

// uploadVideo makes a request with a file as its content, and passes on the server's warning about it.
func uploadVideo(e *env, to remote, path string, request api.PutVideoRequest) error {
	var video api.Video
	err := upload(e, path, func(content io.Reader) (err error) {
		request.Content = content
		video, err = call(e, to, api.PutVideo, request)
		return err
	})
	if video.Warning != "" {
		warn(e, []string{video.Warning})
	}
	return err
}

type syncCommand struct {
	ID        string   `arg:""`
	Offset    *float64 `placeholder:"SECONDS" help:"The session time of the video's time zero."`
	Point     []string `xor:"points" placeholder:"VIDEO=SESSION" help:"Sync points in seconds, for a video that drifts. They replace any before."`
	NoPoints  bool     `xor:"points" help:"Remove the sync points."`
	FrameRate *float64 `placeholder:"HZ" help:"What a video with no index, such as a reference, is stepped by."`
}

func (c *syncCommand) Run(e *env, v *videoCommand) error {
	points, err := parseSyncPoints(c.Point)
	if err != nil {
		return err
	}
	patch := api.VideoPatch{Offset: c.Offset, FrameRate: c.FrameRate}
	if len(points) > 0 || c.NoPoints {
		patch.Sync = &points
	}
	if patch == (api.VideoPatch{}) {
		return usage("give --offset, --point, --no-points or --frame-rate")
	}
	_, err = call(e, v, api.SyncVideo, api.SyncVideoRequest{FileEdit: v.fileEditOf(c.ID, v.Name), Patch: patch})
	return err
}

// parseSyncPoints never returns a nil list, which in a patch would leave the points as they are.
func parseSyncPoints(pairs []string) ([]replay.SyncPoint, error) {
	points := []replay.SyncPoint{}
	for _, pair := range pairs {
		videoText, sessionText, _ := strings.Cut(pair, "=")
		videoTime, videoErr := strconv.ParseFloat(videoText, 64)
		sessionTime, sessionErr := strconv.ParseFloat(sessionText, 64)
		if videoErr != nil || sessionErr != nil {
			return nil, usage("--point: %q is not two times in seconds, such as 600=601.2", pair)
		}
		points = append(points, replay.SyncPoint{Video: videoTime, Session: sessionTime})
	}
	return points, nil
}

type removeCommand struct {
	ID string `arg:""`
}

func (c *removeCommand) Run(e *env, v *videoCommand) error {
	_, err := call(e, v, api.RemoveVideo, v.fileEditOf(c.ID, v.Name))
	return err
}
