package api

import (
	"cmp"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/replay"
)

func (s *Server) video(r *http.Request) (journal.Video, error) {
	return s.Archive.Video(r.PathValue("id"), r.PathValue("name"))
}

func (s *Server) storedVideo(r *http.Request) (journal.Video, error) {
	v, err := s.video(r)
	if err == nil && v.SHA256 == "" {
		return v, Problemf(http.StatusNotFound, "the video %s is not stored here: it refers to %s", v.Name, v.URI)
	}
	return v, err
}

// serveVideo gives the file as it was uploaded, or a WebM in another form.
func (s *Server) serveVideo(form func(*replay.Index, io.ReaderAt) *io.SectionReader) Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		v, err := s.storedVideo(r)
		if err != nil {
			return err
		}
		f, err := s.Archive.OpenVideo(r.PathValue("id"), v)
		if err != nil {
			return err
		}
		defer f.Close()
		var content io.ReadSeeker = f
		if form != nil && v.MediaType == archive.WebM {
			index, err := s.Archive.VideoIndex(r.PathValue("id"), v)
			if err != nil {
				return err
			}
			reformed := form(index, f)
			if content = reformed; reformed == nil {
				return Problemf(http.StatusConflict, "the video %s is neither VP8 nor VP9, so it has no stills", v.Name)
			}
		}
		w.Header().Set("Content-Type", v.MediaType)
		w.Header().Set("ETag", strconv.Quote(v.SHA256))
		http.ServeContent(w, r, "", time.Time{}, content)
		return nil
	}
}

type frameList struct {
	Frames []frame `json:"frames"`
	End    float64 `json:"end" doc:"The session time at which the last frame stops being shown"`
	Still  float64 `json:"still_s,omitempty" doc:"How long each frame lasts at the route stills, if the video has that"`
}

type frame struct {
	T      float64 `json:"t" doc:"In session time"`
	Key    bool    `json:"key" doc:"Always false for an MP4, whose frames are counted from its frame rate"`
	VideoT float64 `json:"video_t" doc:"On the video's own clock"`
}

// maxCounted bounds the frames that are listed of an MP4.
const maxCounted = 2 << 20

func (s *Server) getFrames(w http.ResponseWriter, r *http.Request) error {
	v, err := s.storedVideo(r)
	if err != nil {
		return err
	}
	index := &replay.Index{End: tacho.FromSeconds(v.Duration)}
	switch {
	case v.MediaType == archive.WebM:
		if index, err = s.Archive.VideoIndex(r.PathValue("id"), v); err != nil {
			return err
		}
	case v.Duration == 0 || v.Duration*v.FrameRate > maxCounted:
		return Problemf(http.StatusConflict, "the frames of the video %s cannot be listed: it has one every 1/%g s", v.Name, v.FrameRate)
	default:
		for k := 0.0; k < v.Duration*v.FrameRate-0.01; k++ {
			index.Frames = append(index.Frames, replay.Frame{T: tacho.FromSeconds(k / v.FrameRate)})
		}
	}
	list := frameList{Frames: make([]frame, len(index.Frames)), End: v.SessionTime(index.End).Seconds()}
	if index.Stills(nil) != nil {
		list.Still = replay.StillLength.Seconds()
	}
	for i, f := range index.Frames {
		list.Frames[i] = frame{v.SessionTime(f.T).Seconds(), f.Key, f.T.Seconds()}
	}
	return writeJSON(w, list)
}

// VideoPatch is the body of a request to link or to change a video. What it
// leaves out stays.
type VideoPatch struct {
	URI       *string             `json:"uri,omitempty" doc:"Only to make a reference"`
	Offset    *float64            `json:"offset_s,omitempty"`
	Sync      *[]replay.SyncPoint `json:"sync,omitempty"`
	FrameRate *float64            `json:"frame_rate,omitempty"`
}

func (p VideoPatch) apply(v *journal.Video) {
	v.Offset, v.FrameRate = *cmp.Or(p.Offset, &v.Offset), *cmp.Or(p.FrameRate, &v.FrameRate)
	if p.Sync != nil {
		v.Points = append([]replay.SyncPoint(nil), *p.Sync...)
	}
}

func numberParam(r *http.Request, name string, fallback float64) (float64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !(v >= -1e9 && v <= 1e9) {
		return 0, badRequest("%s: %.40q is not a number in range", name, text)
	}
	return v, nil
}

// newLink reads a link from a request's path and query.
func (s *Server) newLink(r *http.Request) (v journal.Video, err error) {
	var rateErr error
	v.Name = r.PathValue("name")
	v.Offset, err = numberParam(r, "offset", 0)
	v.FrameRate, rateErr = numberParam(r, "frame_rate", 0)
	if err = cmp.Or(err, rateErr); err != nil || r.URL.Query().Get("started_at") == "" {
		return v, err
	} else if r.URL.Query().Has("offset") {
		return v, badRequest("started_at: cannot go with offset")
	}
	started, err := ParseTime(r.URL.Query().Get("started_at"), s.Catalog.Zone())
	if err != nil {
		return v, badRequest("started_at: %v", err)
	}
	summary, err := s.Archive.Summary(r.PathValue("id"))
	if summary == nil || err != nil {
		return v, err
	}
	offset := started.Sub(summary.Session.StartedAt)
	if offset.Abs() > tacho.MaxDuration.Duration() {
		return v, badRequest("started_at: is not within 7 days of the session's start, %s", summary.Session.StartedAt.Format(time.RFC3339))
	}
	v.Offset = offset.Seconds()
	return v, nil
}

func (s *Server) putVideo(w http.ResponseWriter, r *http.Request) error {
	v, err := s.newLink(r)
	switch id := r.PathValue("id"); {
	case err != nil:
	case strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		var p VideoPatch
		if err = readJSON(w, r, &p); err == nil && (p.URI == nil || *p.URI == "") {
			err = badRequest("uri: is missing")
		} else if err == nil {
			v.URI = *p.URI
			p.apply(&v)
			err = s.Archive.LinkVideo(r.Context(), id, editor(r), v)
		}
	default:
		v, err = s.Archive.AttachVideo(r.Context(), id, editor(r), v, r.Body)
	}
	if err != nil {
		return err
	}
	return writeJSON(w, v)
}

func (s *Server) patchVideo(w http.ResponseWriter, r *http.Request) error {
	var p VideoPatch
	v, err := s.video(r)
	if err = cmp.Or(err, readJSON(w, r, &p)); err != nil {
		return err
	}
	switch p.apply(&v); {
	case p.URI != nil:
		return badRequest("uri: cannot be changed; PUT a new link")
	case p.FrameRate != nil && (v.MediaType == archive.WebM || v.FrameRate == 0):
		return badRequest("frame_rate: must be above 0, and a stored WebM has the time of each frame")
	}
	if err := s.Archive.LinkVideo(r.Context(), r.PathValue("id"), editor(r), v); err != nil {
		return err
	}
	return writeJSON(w, v)
}

func (s *Server) deleteVideo(w http.ResponseWriter, r *http.Request) error {
	v, err := s.video(r)
	if err == nil {
		err = s.Archive.Edit(r.Context(), r.PathValue("id"), journal.Edit{Author: author(r), RemoveVideo: v.Name})
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
