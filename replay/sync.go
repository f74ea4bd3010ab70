package replay

import (
	"fmt"
	"math"
	"sort"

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
	if !inSession(s.Offset) {
		return fmt.Errorf("offset_s: %v is not within 7 days", s.Offset)
	}
	// A step is at least a millisecond, less what a subtraction may round away.
	const minStep = 1e-3 - 1e-9
	before := SyncPoint{Video: 0, Session: s.Offset}
	for i, p := range s.Points {
		isLater := p.Video-before.Video >= minStep && p.Session-before.Session >= minStep
		if !isLater || !inSession(p.Video) || !inSession(p.Session) {
			return fmt.Errorf("sync[%d]: must be within 7 days, and later than %g s of the video and %g s of the session",
				i, before.Video, before.Session)
		}
		before = p
	}
	return nil
}

// inSession reports whether so many seconds, of either sign, fit in a session. NaN does not.
func inSession(seconds float64) bool { return math.Abs(seconds) <= tacho.MaxDuration.Seconds() }

// SessionTime returns the session time that a time in the video shows.
func (s Sync) SessionTime(video tacho.Micros) tacho.Micros {
	seconds := video.Seconds()
	before := SyncPoint{Video: 0, Session: s.Offset}
	passed := sort.Search(len(s.Points), func(i int) bool { return s.Points[i].Video > seconds })
	if passed > 0 {
		before = s.Points[passed-1]
	}
	if seconds >= 0 && passed < len(s.Points) {
		next := s.Points[passed]
		elapsed := (seconds - before.Video) * (next.Session - before.Session) / (next.Video - before.Video)
		return tacho.FromSeconds(before.Session + elapsed)
	}
	// Before zero and after the last point, the two clocks run at the same pace.
	return video + tacho.FromSeconds(before.Session) - tacho.FromSeconds(before.Video)
}
