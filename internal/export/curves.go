package export

import (
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// The places of the columns that change from point to point, in the table curves
// when it has no windows. The columns before them are the same for a whole run.
const (
	curveTimeIndex      = 5
	curveTimestampIndex = 6
	curveValueIndex     = 7
)

func writeCurves(_ *Job, out *rowWriter, s loaded, windows []window) error {
	for _, track := range s.Tracks() {
		out.roadUser = track.ID
		trimmed := trimmedCurves(s.Result, track)
		for _, w := range windows {
			for _, curve := range trimmed {
				writeCurve(out, curve, w)
			}
		}
	}
	return nil
}

// trimmedCurves returns the curves of one of a session's tracks, cut to its trim.
func trimmedCurves(s *session.Result, track session.Track) []curves.Curve {
	trimmed := make([]curves.Curve, len(track.Curves))
	for i, curve := range track.Curves {
		trimmed[i] = session.TrimCurve(curve, s.Session.Trim)
	}
	return trimmed
}

func writeCurve(out *rowWriter, curve curves.Curve, w window) {
	for runNumber, run := range curve.Runs {
		points := run.Slice(w.from, w.to)
		for len(points) > 0 {
			writePoint(out, curve.Channel, runNumber, points[0].T, points[0].V, w)
			points = points[1:]
			if !out.windowed {
				written := out.continueRun(points)
				points = points[written:]
			}
		}
	}
}

func writePoint(out *rowWriter, channel tacho.Channel, runNumber int, t tacho.Micros, value float64, w window) {
	out.startTimedRow()
	out.text(channel.Name)
	out.text(channel.Unit)
	out.integer(runNumber)
	out.time(t, w)
	out.number(value)
}

// continueRun adds rows for more points of the run that the block's last row is of,
// and returns how many. It works column by column, which is several times as fast
// as cell by cell. It never fills the block, because only cell flushes one.
func (r *rowWriter) continueRun(points curves.Run) int {
	b := r.filling
	filled := b.rows()
	if filled == 0 {
		return 0 // The row to copy from has gone to the sink.
	}
	count := min(len(points), r.blockRows-filled-1)
	for i := range b {
		b[i] = slices.Grow(b[i], count)[:filled+count]
	}
	for _, cells := range b[:curveTimeIndex] {
		repeatFirst(cells[filled-1:])
	}
	times := b[curveTimeIndex][filled:]
	timestamps := b[curveTimestampIndex][filled:]
	values := b[curveValueIndex][filled:]
	for i, p := range points[:count] {
		times[i] = parquet.DoubleValue(p.T.Seconds())
		timestamps[i] = r.timestamp(p.T)
		values[i] = parquet.DoubleValue(p.V)
	}
	return count
}

// repeatFirst sets every cell to the first. Each copy doubles the part that is done.
func repeatFirst(cells []parquet.Value) {
	for done := 1; done < len(cells); {
		done += copy(cells[done:], cells[:done])
	}
}
