package journal

import (
	"fmt"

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
