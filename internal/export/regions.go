package export

import (
	"context"
	"slices"
	"strconv"

	"github.com/tacho-telemetry/tacho/internal/session"
)

// writeRegions writes a row for each visit of each drive to a region.
func (j *Job) writeRegions(ctx context.Context, out *rowWriter, done func()) error {
	measures := slices.Concat(releasedMeasures, laterMeasures, j.named)
	write := func(drive measuredDrive) error {
		info := drive.Session
		out.startSession(info)
		scalars := session.Scalars(info.Metadata)
		for _, v := range drive.visits() {
			out.text(info.ID)
			out.text(info.Driver)
			out.text(info.Scenario)
			out.text(info.Rig)
			out.text(v.Region)
			out.integer(v.Visit.Visit)
			if drive.report.CompletionTime == nil { // Nothing lies between a start and a finish.
				out.null()
				out.null()
			} else {
				out.number(v.Start)
				out.number(v.End)
			}
			out.measures(measures, v.Measures)
			out.integer(v.faults)
			out.json(v.reasons(measures))
			out.text(v.replayPath(info.ID))
			out.scalars(j.meta, scalars)
		}
		return out.err
	}
	return j.measureEach(ctx, write, done)
}

// reasons says why each of the measures that is null is so.
func (v visit) reasons(measures []column) map[string]string {
	reasons := map[string]string{}
	for _, c := range measures {
		value, isDefined := v.Measures[c.name]
		switch {
		case !isDefined:
			reasons[c.name] = "the drive's rules do not define it"
		case value == nil:
			reasons[c.name] = v.Unavailable[c.name]
		}
	}
	return reasons
}

// replayPath returns the address, on the server, of the replay at the visit's start. It
// loops the visit, unless that is the whole drive.
func (v visit) replayPath(id string) string {
	start := strconv.FormatFloat(v.Start, 'f', -1, 64)
	path := "/sessions/" + id + "/replay?t=" + start
	if v.Region == wholeDrive || v.End == v.Start {
		return path
	}
	return path + "&loop=" + start + "-" + strconv.FormatFloat(v.End, 'f', -1, 64)
}
