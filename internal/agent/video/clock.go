package video

// This file gathers a log's timestamps, and keeps only those that are needed.

import (
	"math"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/logfile"
)

const (
	// tolerance is how far the stamps that are kept may be from the others, in session time.
	tolerance = 20 * tacho.Second / 1000
	// A wall clock that goes back by more than smallestStep was set. Less is taken for standing still.
	smallestStep = tacho.Second / 10
	// maxSteps is how often the wall clock may be set back in one drive.
	maxSteps = 100
	// maxStamps leaves room for the points that the steps and a video's ends add.
	maxStamps = api.MaxSyncPoints - 2*maxSteps
	// earliestWall is the start of the year 2000. An earlier time is not from a clock that was ever set.
	earliestWall = 946_684_800 * tacho.Second
)

// stamp says that a drive was at a session time when the wall clock showed a Unix time.
type stamp struct {
	Wall    tacho.Micros `json:"wall_us"`
	Session tacho.Micros `json:"session_us"`
}

func wallOf(t time.Time) tacho.Micros { return tacho.Micros(t.UnixMicro()) }

// Clock learns from a log's lines how its session time ran against the wall clock.
// Its size is bounded, however long the drive. The zero value is ready for use.
type Clock struct {
	path  thinner
	steps int
	// widening is the error that was added to the tolerance to stay within maxStamps.
	widening tacho.Micros

	hasLines      bool
	first, latest tacho.Micros // the session times that the lines span
	hasTimestamps bool
}

// Add takes the next line of a log, at its session time. It suits logfile.Log.OnLine.
func (c *Clock) Add(t tacho.Micros, line *logfile.Line) {
	if line.Timed && !c.hasLines {
		c.hasLines = true
		c.first = t
	}
	c.latest = max(c.latest, t)
	switch {
	case !line.Timestamp.IsZero():
		c.hasTimestamps = true
		c.addStamp(stamp{Wall: wallOf(line.Timestamp), Session: t})
	case line.Timed && !c.hasTimestamps:
		c.addStamp(stamp{Wall: line.T, Session: t}) // It counts if the simulator's clock is Unix time.
	}
}

func (c *Clock) addStamp(s stamp) {
	if s.Wall < earliestWall {
		return
	}
	if len(c.path.kept) == 0 {
		c.path.tolerance = tolerance
		c.path.add(s)
		return
	}
	last := c.path.last()
	switch {
	case s.Session < last.Session:
		return // The line is a late mark, or a road user's that lags.
	case s.Wall < last.Wall-smallestStep && c.steps < maxSteps:
		c.steps++
	case s.Wall <= last.Wall:
		s.Wall = last.Wall + 1 // Several steps of physics may share one frame's timestamp.
	}
	c.path.add(s)

	for len(c.path.kept) > maxStamps {
		wider := thinner{tolerance: 2 * c.path.tolerance}
		for _, kept := range c.path.kept {
			wider.add(kept)
		}
		wider.restart() // The stamps to come must not move those that were thinned twice.
		c.widening += wider.tolerance
		c.path = wider
	}
}

// stamps returns the drive from its first line to its last, or nil if it has no timestamp.
func (c *Clock) stamps() timeline {
	if len(c.path.kept) == 0 {
		return nil
	}
	stamps := slices.Clone(c.path.kept)
	if first := stamps[0]; c.hasLines && c.first < first.Session {
		stamps = slices.Insert(stamps, 0, stamp{Wall: first.Wall - (first.Session - c.first), Session: c.first})
	}
	if last := c.path.last(); c.latest > last.Session {
		stamps = append(stamps, stamp{Wall: last.Wall + (c.latest - last.Session), Session: c.latest})
	}
	return stamps
}

// thinner keeps some of the stamps that it is given, among them the first and the latest.
// Straight lines between those pass within the tolerance of all the others.
type thinner struct {
	tolerance tacho.Micros
	kept      []stamp
	// canExtend says that the last line may be drawn on to a new stamp, if its slope then lies between these.
	canExtend          bool
	minSlope, maxSlope float64
}

func (t *thinner) last() stamp { return t.kept[len(t.kept)-1] }

// restart fixes the last stamp, so that a new line starts there.
func (t *thinner) restart() { t.canExtend = false }

func (t *thinner) add(s stamp) {
	if len(t.kept) == 0 || s.Wall <= t.last().Wall {
		t.kept = append(t.kept, s)
		t.restart()
		return
	}
	if t.reaches(s) {
		t.kept[len(t.kept)-1] = s
	} else {
		t.kept = append(t.kept, s)
		t.canExtend = true
		t.minSlope, t.maxSlope = math.Inf(-1), math.Inf(1)
	}
	t.minSlope = max(t.minSlope, t.slopeTo(s, -t.tolerance))
	t.maxSlope = min(t.maxSlope, t.slopeTo(s, t.tolerance))
}

func (t *thinner) reaches(s stamp) bool {
	if !t.canExtend {
		return false
	}
	slope := t.slopeTo(s, 0)
	return slope >= t.minSlope && slope <= t.maxSlope
}

// slopeTo returns the slope from the start of the last line to a point so far above a stamp.
func (t *thinner) slopeTo(s stamp, above tacho.Micros) float64 {
	start := t.kept[len(t.kept)-2]
	return float64(s.Session+above-start.Session) / float64(s.Wall-start.Wall)
}
