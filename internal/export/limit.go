package export

import (
	"fmt"
	"math"
	"strconv"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// The table resampled may have maxResampledRows, or maxRowsPerSample for each
// sample that it is made from if that is more. So a large export is refused only
// if it is out of all proportion to what was recorded.
const (
	maxResampledRows = 100_000_000
	maxRowsPerSample = 20
)

// resampledSize is the size of the table resampled, for one session or for several.
type resampledSize struct {
	// rows is never too low, and at most one too high for each road user in each window.
	rows float64
	// samples counts those of the trainees and of the chosen road users.
	samples float64
}

// spansOf returns when the trainee and each road user is in the scene, by id.
func spansOf(info *session.Info) map[string]session.Child {
	spans := map[string]session.Child{"": {Samples: info.Samples, End: info.Duration}}
	for _, child := range info.Children {
		spans[child.ID] = child
	}
	return spans
}

// within returns the part of a window in which a road user is in the scene. If
// there is none, its start is after its end.
func (w window) within(span session.Child) window {
	w.from = max(w.from, tacho.FromSeconds(span.Start))
	w.to = min(w.to, tacho.FromSeconds(span.End))
	return w
}

// resampledSize counts a session's rows without making any.
func (r Request) resampledSize(info *session.Info, windows []window) resampledSize {
	var size resampledSize
	parts := r.Parts(session.Parts{})
	for id, span := range spansOf(info) {
		if span.Samples == 0 || !parts.WantsRoadUser(id) {
			continue
		}
		size.samples += float64(span.Samples)
		for _, w := range windows {
			if part := w.within(span); part.from <= part.to {
				// A step is rounded to a microsecond, which can bring it into the window.
				size.rows += math.Ceil((part.to - part.from + 1).Seconds() * r.Rate)
			}
		}
	}
	return size
}

func (s *resampledSize) add(other resampledSize) {
	s.rows += other.rows
	s.samples += other.samples
}

// check refuses a size that is over the limit. The subject says what it is the size of.
func (s resampledSize) check(subject string, r Request) error {
	limit := max(maxResampledRows, maxRowsPerSample*s.samples)
	if s.rows <= limit {
		return nil
	}
	advice := "lower the rate, or take less with start and end"
	if r.Around != "" {
		advice = "lower the rate, or take less with before and after"
	}
	if len(r.RoadUsers) > 0 {
		advice += ", or name fewer road users"
	}
	return badRequest("rate: %s would have %s rows at %s Hz, and the limit is %s: %s",
		subject, millions(s.rows), strconv.FormatFloat(r.Rate, 'f', -1, 64), millions(limit), advice)
}

func millions(n float64) string { return fmt.Sprintf("%.0f million", math.Ceil(n/1e6)) }

// checkedResampledSize refuses a session that is over the limit by itself, as it
// would be in its own file of a dataset. Any other table has no size here.
func (r Request) checkedResampledSize(info *session.Info, windows []window) (resampledSize, error) {
	if r.Rate == 0 {
		return resampledSize{}, nil
	}
	size := r.resampledSize(info, windows)
	return size, size.check("the session "+info.ID, r)
}
