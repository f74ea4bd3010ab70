package replay

import (
	"fmt"
	"math"

	"github.com/tacho-telemetry/tacho"
)

// SyncPoint says which session time a time in a video shows, in seconds.
type SyncPoint struct {
	Video   float64 `json:"video_s"`
	Session float64 `json:"session_s"`
}

// Sync ties a video's clock to its session's.
type Sync struct {
	// Offset is the session time of the video's time zero, in seconds.
	Offset float64 `json:"offset_s"`
	// Points correct a clock that drifts. Time runs evenly from zero to the
	// first and from each to the next, and at its own pace after the last.
	Points []SyncPoint `json:"sync,omitempty"`
}

// Validate returns an error that names the first field that is wrong.
func (s Sync) Validate() error {
	within := func(v float64) bool { return math.Abs(v) <= tacho.MaxDuration.Seconds() }
	if !within(s.Offset) {
		return fmt.Errorf("offset_s: %v is not within 7 days", s.Offset)
	}
	before := SyncPoint{0, s.Offset}
	for i, p := range s.Points {
		if !(p.Video-before.Video >= 1e-3 && p.Session-before.Session >= 1e-3) || !within(p.Video) || !within(p.Session) {
			return fmt.Errorf("sync[%d]: must be within 7 days, and later than %g s of the video and %g s of the session", i, before.Video, before.Session)
		}
		before = p
	}
	return nil
}

// SessionTime returns the session time that a time in the video shows.
func (s Sync) SessionTime(video tacho.Micros) tacho.Micros {
	before, v := SyncPoint{0, s.Offset}, video.Seconds()
	for _, p := range s.Points {
		if v >= 0 && v < p.Video {
			return tacho.FromSeconds(before.Session + (v-before.Video)*(p.Session-before.Session)/(p.Video-before.Video))
		} else if v >= p.Video {
			before = p
		}
	}
	return video + tacho.FromSeconds(before.Session) - tacho.FromSeconds(before.Video)
}
