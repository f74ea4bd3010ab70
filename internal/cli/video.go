package cli

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/journal"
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

func videoPath(id, name string) string { return sessionPath(id) + "/videos" + segment(name) }

type attachCommand struct {
	ID        string `arg:""`
	File      string `arg:"" help:"A file to store, or a URI to refer to."`
	Offset    string `xor:"when" placeholder:"SECONDS" help:"The session time of the video's time zero. It may be negative."`
	StartedAt string `xor:"when" placeholder:"TIME" help:"When the video began, such as 2026-01-05T09:00:00Z."`
	FrameRate string `placeholder:"HZ" help:"What an MP4 or a reference is stepped by. An MP4's default is its mean rate."`
}

func (c *attachCommand) Run(e *env, v *videoCommand) error {
	query := with(signed(v.Author), "offset", c.Offset, "started_at", c.StartedAt, "frame_rate", c.FrameRate)
	if strings.Contains(c.File, "://") {
		return v.do(e, http.MethodPut, videoPath(c.ID, v.Name), query, api.VideoPatch{URI: &c.File}, nil)
	}
	return v.uploadVideo(e, c.ID, v.Name, c.File, query)
}

func (f serverFlag) uploadVideo(e *env, id, name, file string, query url.Values) error {
	var link journal.Video
	err := f.upload(e, videoPath(id, name), file, query, &link)
	if link.Warning != "" {
		warn(e, []string{link.Warning})
	}
	return err
}

type syncCommand struct {
	ID        string   `arg:""`
	Offset    *float64 `placeholder:"SECONDS" help:"The session time of the video's time zero."`
	Point     []string `xor:"points" placeholder:"VIDEO=SESSION" help:"Sync points in seconds, for a video that drifts. They replace any before."`
	NoPoints  bool     `xor:"points" help:"Remove the sync points."`
	FrameRate *float64 `placeholder:"HZ" help:"What an MP4 or a reference is stepped by."`
}

func (c *syncCommand) Run(e *env, v *videoCommand) error {
	patch, points := api.VideoPatch{Offset: c.Offset, FrameRate: c.FrameRate}, []replay.SyncPoint{}
	for _, pair := range c.Point {
		left, right, _ := strings.Cut(pair, "=")
		video, err1 := strconv.ParseFloat(left, 64)
		session, err2 := strconv.ParseFloat(right, 64)
		if err1 != nil || err2 != nil {
			return usage("--point: %q is not two times in seconds, such as 600=601.2", pair)
		}
		points = append(points, replay.SyncPoint{Video: video, Session: session})
	}
	if len(points) > 0 || c.NoPoints {
		patch.Sync = &points
	}
	if patch == (api.VideoPatch{}) {
		return usage("give --offset, --point, --no-points or --frame-rate")
	}
	return v.do(e, http.MethodPatch, videoPath(c.ID, v.Name), signed(v.Author), patch, nil)
}

type removeCommand struct {
	ID string `arg:""`
}

func (c *removeCommand) Run(e *env, v *videoCommand) error {
	return v.do(e, http.MethodDelete, videoPath(c.ID, v.Name), signed(v.Author), nil, nil)
}
