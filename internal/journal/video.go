package journal

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/replay"
)

// The bounds of a frame rate, in frames a second.
const (
	minFrameRate = 0.01
	maxFrameRate = 1000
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

// isSameUpload reports whether two links are of one recording, under one name and lined up
// alike. What a stored file was found to hold does not count, since a later release may find more.
func (v *Video) isSameUpload(other Video) bool {
	if v.SHA256 == "" {
		return reflect.DeepEqual(*v, other)
	}
	return v.SHA256 == other.SHA256 && v.Name == other.Name && reflect.DeepEqual(v.Sync, other.Sync)
}

// Validate returns an error that names the first field that is wrong.
func (v *Video) Validate() error {
	if err := tacho.CheckID(v.Name); err != nil {
		return fmt.Errorf("the video's name %w", err)
	}
	if err := tacho.CheckText(v.URI); err != nil {
		return fmt.Errorf("uri: %w", err)
	}
	inRange := v.FrameRate >= minFrameRate && v.FrameRate <= maxFrameRate
	if v.FrameRate != 0 && !inRange {
		return fmt.Errorf("frame_rate: %v is not from %v to %v", v.FrameRate, minFrameRate, maxFrameRate)
	}
	return v.Sync.Validate()
}

// MissingVideo says why a camera has no recording.
type MissingVideo struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Validate returns an error that names the first field that is wrong.
func (m *MissingVideo) Validate() error {
	if err := tacho.CheckID(m.Name); err != nil {
		return fmt.Errorf("the video's name %w", err)
	}
	if err := tacho.CheckTag(strings.TrimSpace(m.Reason)); err != nil {
		return fmt.Errorf("missing: the reason %w", err)
	}
	return nil
}

// Warning returns the sentence that the session shows.
func (m MissingVideo) Warning() string {
	reason := strings.TrimSuffix(strings.TrimSpace(m.Reason), ".")
	return fmt.Sprintf("The video %s is missing: %s.", m.Name, reason)
}

// Video returns the link with a name.
func (s *State) Video(name string) (Video, bool) {
	i := slices.IndexFunc(s.Videos, func(v Video) bool { return v.Name == name })
	if i < 0 {
		return Video{}, false
	}
	return s.Videos[i], true
}

// applyVideo does what an edit asks of the videos.
func (s *State) applyVideo(e Edit) {
	s.removeVideo(e.RemoveVideo)
	if e.Video != nil {
		s.removeVideo(e.Video.Name)
		s.Videos = append(s.Videos, *e.Video)
	}
	if missing := e.MissingVideo; missing != nil {
		if _, linked := s.Video(missing.Name); !linked {
			s.removeVideo(missing.Name)
			s.MissingVideos = append(s.MissingVideos, *missing)
		}
	}
}

// removeVideo removes a link, or the word that there is none.
func (s *State) removeVideo(name string) {
	s.Videos = slices.DeleteFunc(s.Videos, func(v Video) bool { return v.Name == name })
	s.MissingVideos = slices.DeleteFunc(s.MissingVideos, func(m MissingVideo) bool { return m.Name == name })
}
