package api

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/replay"
)

// Video is a link to one camera's recording: a stored file, or else a URI.
type Video struct {
	Name string `json:"name"`
	replay.Sync
	URI       string  `json:"uri,omitempty" doc:"Where it is kept, if not here. The server never fetches it"`
	FrameRate float64 `json:"frame_rate,omitempty" doc:"What a video with no index is stepped by"`

	MediaType string  `json:"media_type,omitempty"`
	Size      int64   `json:"size,omitempty"`
	SHA256    string  `json:"sha256,omitempty"`
	Duration  float64 `json:"duration_s,omitempty" doc:"When it ends, on its own clock"`
	Frames    int     `json:"frames,omitempty"`
	Warning   string  `json:"warning,omitempty"`
}

func videoOf(v journal.Video) Video { return Video(v) }

// MissingVideo says why a camera has no recording.
type MissingVideo struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// MaxSyncPoints is the most sync points that an upload can carry. So many always fit in a JSON body.
const MaxSyncPoints = 10_000

// VideoPatch makes a reference to a video, or changes a link. What it leaves out stays.
type VideoPatch struct {
	URI       *string             `json:"uri,omitempty" doc:"Only to make a reference"`
	Offset    *float64            `json:"offset_s,omitempty"`
	Sync      *[]replay.SyncPoint `json:"sync,omitempty"`
	FrameRate *float64            `json:"frame_rate,omitempty"`
	Missing   *string             `json:"missing,omitempty" doc:"Why the camera has no video. Only for PUT, and by itself"`
}

func (p VideoPatch) applyTo(video *journal.Video) {
	setIfGiven(&video.URI, p.URI)
	setIfGiven(&video.Offset, p.Offset)
	setIfGiven(&video.FrameRate, p.FrameRate)
	if p.Sync != nil {
		// An empty list becomes nil, as in a link that never had points.
		video.Points = append([]replay.SyncPoint(nil), *p.Sync...)
	}
}

// PutVideoRequest asks to store Content if that is set, lined up as Reference says.
// Otherwise it asks to make the Reference, or to note that the video is missing.
type PutVideoRequest struct {
	FileEdit
	Offset    *float64   `query:"offset,bare" doc:"The session time of the video's time zero, in seconds"`
	StartedAt string     `query:"started_at" doc:"When the video began, in place of offset"`
	FrameRate *float64   `query:"frame_rate" doc:"What a video with no index is stepped by"`
	Drive     string     `query:"drive" doc:"The token of its drive. With it, the session need not exist yet"`
	Content   io.Reader  `body:"video/webm,video/mp4"`
	Reference VideoPatch `body:"application/json"`
}

func (s *Server) putVideo(ctx context.Context, in PutVideoRequest) (Video, error) {
	by, err := s.uploader(ctx, in.FileEdit, in.Drive)
	if err != nil {
		return Video{}, err
	}
	if in.Reference.Missing != nil {
		return s.noteMissingVideo(ctx, in, by)
	}
	video := journal.Video{Name: in.Name}
	setIfGiven(&video.Offset, in.Offset)
	setIfGiven(&video.FrameRate, in.FrameRate)
	if in.StartedAt != "" {
		video.Offset, by.VideoStart, err = s.offsetFromStart(in)
		if err != nil {
			return Video{}, err
		}
	}
	in.Reference.applyTo(&video)
	if in.Reference.Offset != nil {
		by.VideoStart = time.Time{}
	}

	if in.Content != nil {
		return s.storeVideo(ctx, in, by, video)
	}
	if video.URI == "" {
		return Video{}, badRequest("uri: is missing")
	}
	if err := s.Archive.LinkVideo(ctx, in.ID, by, video); err != nil {
		return Video{}, s.explainConflict(err)
	}
	return videoOf(video), nil
}

func (s *Server) storeVideo(ctx context.Context, in PutVideoRequest, by archive.Editor, video journal.Video) (Video, error) {
	if in.Reference.URI != nil {
		return Video{}, badRequest("uri: cannot go with a file")
	}
	if len(video.Points) > MaxSyncPoints {
		return Video{}, badRequest("sync: %d points is over the limit of %d", len(video.Points), MaxSyncPoints)
	}
	stored, err := s.Archive.AttachVideo(ctx, in.ID, by, video, in.Content)
	if err != nil {
		return Video{}, s.explainConflict(err)
	}
	return videoOf(stored), nil
}

// noteMissingVideo answers with only the name and the warning.
func (s *Server) noteMissingVideo(ctx context.Context, in PutVideoRequest, by archive.Editor) (Video, error) {
	if in.Content != nil || in.Reference != (VideoPatch{Missing: in.Reference.Missing}) {
		return Video{}, badRequest("missing: cannot go with a file, or with another field")
	}
	missing := journal.MissingVideo{Name: in.Name, Reason: *in.Reference.Missing}
	if err := s.Archive.NoteMissingVideo(ctx, in.ID, by, missing); err != nil {
		return Video{}, s.explainConflict(err)
	}
	return Video{Name: in.Name, Warning: missing.Warning()}, nil
}

// offsetFromStart returns the offset that a request's started_at gives. If the session
// does not exist yet, it returns that time instead, for the archive to work from later.
func (s *Server) offsetFromStart(in PutVideoRequest) (offset float64, pending time.Time, err error) {
	if in.Offset != nil {
		return 0, pending, badRequest("started_at: cannot go with offset")
	}
	videoStart, err := ParseTime(in.StartedAt, s.Catalog.Zone())
	if err != nil {
		return 0, pending, badRequest("started_at: %v", err)
	}
	summary, err := s.Archive.Summary(in.ID)
	if err != nil {
		return 0, pending, err
	}
	if summary == nil {
		return 0, videoStart, nil
	}
	sessionStart := summary.Session.StartedAt
	after := videoStart.Sub(sessionStart)
	if after.Abs() > tacho.MaxDuration.Duration() {
		return 0, pending, badRequest("started_at: is not within 7 days of the session's start, %s",
			sessionStart.Format(time.RFC3339))
	}
	return after.Seconds(), pending, nil
}

// SyncVideoRequest asks to change how a video lines up with its session.
type SyncVideoRequest struct {
	FileEdit
	Patch VideoPatch `body:"application/json"`
}

func (s *Server) findVideo(r *http.Request) error {
	if err := s.findSession(r); err != nil {
		return err
	}
	_, err := s.Archive.Video(r.PathValue("id"), r.PathValue("name"))
	return err
}

func (s *Server) syncVideo(ctx context.Context, in SyncVideoRequest) (Video, error) {
	if in.Patch.URI != nil {
		return Video{}, badRequest("uri: cannot be changed; PUT a new link")
	}
	if in.Patch.Missing != nil {
		return Video{}, badRequest("missing: is only for PUT")
	}
	video, err := s.Archive.ChangeVideo(ctx, in.ID, in.Name, in.editor(ctx), func(video *journal.Video) error {
		in.Patch.applyTo(video)
		if in.Patch.FrameRate != nil && (video.MediaType == archive.WebM || video.FrameRate == 0) {
			return badRequest("frame_rate: must be above 0, and a stored WebM has the time of each frame")
		}
		return nil
	})
	if err != nil {
		return Video{}, s.explainConflict(err)
	}
	return videoOf(video), nil
}

func (s *Server) removeVideo(ctx context.Context, in FileEdit) (NoContent, error) {
	if _, err := s.Archive.Video(in.ID, in.Name); err != nil {
		return NoContent{}, err
	}
	_, err := s.appendEdit(ctx, in.SessionEdit, journal.Edit{RemoveVideo: in.Name}, in.terms())
	return NoContent{}, err
}
