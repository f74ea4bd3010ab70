package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

func (s *server) video(r *http.Request) (journal.Video, error) {
	videos, err := s.Service.Videos(r.PathValue("id"))
	if err != nil {
		return journal.Video{}, err
	}
	i := slices.IndexFunc(videos, func(v journal.Video) bool { return v.Name == r.PathValue("name") })
	if i < 0 {
		return journal.Video{}, problem(http.StatusNotFound, "the session has no video %.80q", r.PathValue("name"))
	}
	return videos[i], nil
}

func (s *server) getVideo(w http.ResponseWriter, r *http.Request) error {
	v, err := s.video(r)
	if err != nil {
		return err
	} else if v.SHA256 == "" {
		return problem(http.StatusNotFound, "the video %s is not stored here: it refers to %s", v.Name, v.URI)
	}
	f, err := s.Service.Store().OpenVideo(r.PathValue("id"), v)
	if err != nil {
		return err
	}
	defer f.Close()
	w.Header().Set("Content-Type", v.MediaType)
	w.Header().Set("ETag", strconv.Quote(v.SHA256))
	http.ServeContent(w, r, "", time.Time{}, f)
	return nil
}

func (s *server) putVideo(w http.ResponseWriter, r *http.Request) error {
	offset, err := strconv.ParseFloat(cmp.Or(r.URL.Query().Get("offset"), "0"), 64)
	if err != nil {
		return problem(http.StatusBadRequest, "offset: is not a number of seconds")
	} else if r.ContentLength > ingest.MaxVideo {
		return problem(http.StatusRequestEntityTooLarge, "the video is over the limit of 16 GiB")
	}
	v, err := s.Service.AttachVideo(r.Context(), r.PathValue("id"), author(r), journal.Video{Name: r.PathValue("name"), Offset: offset}, r.Body)
	if err != nil {
		return err
	}
	return writeJSON(w, v)
}
