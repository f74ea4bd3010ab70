package curves

import (
	"sync"
	"unsafe"

	"github.com/tacho-telemetry/tacho"
)

// maxStretch is the most samples that are fitted as one, and so the most that a Fitter
// can hold. A joint between two stretches costs at most two points, once in two
// minutes at 60 Hz. Where the joints fall is part of what a stored curve is.
const maxStretch = 1 << 13

// minProgress is the fewest new samples for which an open stretch is fitted further.
const minProgress = 16

// Fitter turns a stream of one channel's samples into a curve. The curve does not
// depend on how the stream is cut into calls. Between calls a Fitter holds its
// points, packed, and the samples of the segments that are still open.
//
// No two of its methods may run at the same time.
type Fitter struct {
	channel tacho.Channel
	samples int        // how many have been added
	clock   clock      // times the samples and finds the gaps
	fit     stretchFit // turns the stretches into points

	points     pointList // all the points but for the newest, which are in tail
	tail       [2]Point  // the fit still reads these, and may change them
	tailLength int       // how many of tail are in use
	runLengths []int     // the number of points in each run that has ended

	// The open stretch is the samples since the last gap, rest or joint. It is in
	// three parts, which follow each other: dropped, held and, during a call, new.
	dropped int       // how many of its samples the fit is done with
	held    pointList // the samples that the fit needs from earlier calls
	refitAt int       // how many samples must be held before the fit goes on
	visits  int       // how often a sample has been given to the fit, which measures its work

	// resting says that the last two samples or more were at rest. The curve is 0
	// there, and no stretch is open.
	resting bool

	// These are set only during a call.
	work *workspace
	// stretch is the held samples and then the new ones. The room for the held ones
	// is filled only when they are needed, so that a small call stays cheap.
	stretch []Point
}

// workspace is what a fitter needs during a call. Fitters share them, since there
// are thousands of fitters.
type workspace struct {
	points  []Point // for stretchFit.points
	packed  []byte  // for pointList.add
	link    linker
	samples [maxStretch]Point
	gates   [maxStretch]gate
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// NewFitter returns a fitter for a valid channel. Samples more than maxGap
// apart go into separate runs.
func NewFitter(ch tacho.Channel, maxGap tacho.Micros) *Fitter {
	fit := newStretchFit(ch)
	return &Fitter{channel: ch, clock: newClock(ch, maxGap), fit: fit, points: pointList{step: fit.step}}
}

// Fit returns the curve of a whole column at once.
func Fit(ch tacho.Channel, maxGap tacho.Micros, times []tacho.Micros, values []float64) Curve {
	f := NewFitter(ch, maxGap)
	f.borrow()
	f.take(times, values)
	f.endRun()
	c := f.curve()
	f.giveBack()
	return c
}

// Add takes the next samples, with a time for each value. NaN is not a sample,
// and the other values must be finite. A sample that is no later than the one
// before is timed one microsecond after it.
//
// Add fits as far as the samples decide the curve. Over many calls, its cost follows
// the number of samples, however few each call brings.
func (f *Fitter) Add(times []tacho.Micros, values []float64) {
	f.borrow()
	f.take(times, values)
	if len(f.stretch) >= max(f.refitAt, minProgress) {
		f.fitOpenStretch()
	}
	f.keep()
	f.giveBack()
}

// Break puts a gap after the samples so far, as where a batch is missing.
func (f *Fitter) Break() {
	f.borrow()
	f.endRun()
	f.keep()
	f.giveBack()
}

// Finish returns the curve of all the samples so far. Any that are added later
// start a new run.
func (f *Fitter) Finish() Curve {
	f.Break()
	return f.Snapshot()
}

// Snapshot returns the curve that Finish would return now, and leaves the fitter as
// it is. Nothing that the fitter does later changes the result.
func (f *Fitter) Snapshot() Curve {
	// The copy shares the fitter's lists. It only reads them, since it keeps nothing.
	fork := *f
	fork.borrow()
	fork.endRun()
	c := fork.curve()
	fork.giveBack()
	return c
}

// Size returns about how many bytes of memory the fitter holds.
func (f *Fitter) Size() int {
	runs := cap(f.runLengths) * int(unsafe.Sizeof(int(0)))
	return int(unsafe.Sizeof(*f)) + runs + f.points.size() + f.held.size()
}

// borrow takes a workspace for the length of a call.
func (f *Fitter) borrow() {
	f.work = workspaces.Get().(*workspace)
	f.stretch = f.work.samples[:f.held.count]
	f.fit.points = f.work.points[:0]
	f.fit.points = append(f.fit.points, f.tail[:f.tailLength]...)
}

// keep moves what the next call will need out of the workspace.
func (f *Fitter) keep() {
	w := f.work
	w.packed = f.held.add(f.stretch[f.held.count:], w.packed)

	final := max(len(f.fit.points)-len(f.tail), 0)
	w.packed = f.points.add(f.fit.points[:final], w.packed)
	f.tailLength = copy(f.tail[:], f.fit.points[final:])
	f.fit.runStart -= final
}

// giveBack returns the workspace, and leaves nothing that points into it.
func (f *Fitter) giveBack() {
	f.work.points = f.fit.points
	workspaces.Put(f.work)
	f.work = nil
	f.stretch = nil
	f.fit.points = nil
	f.fit.samples = nil
}

// unpackHeld fills the room at the start of the stretch, which is about to be fitted.
func (f *Fitter) unpackHeld() {
	f.held.copyTo(f.stretch)
	f.visits += len(f.stretch)
	f.held.clear()
}

// fitOpenStretch fixes the points that no later sample can change, and drops the
// samples before them. Those that remain are gone through again the next time. So
// that time comes only when they have doubled, which keeps the cost linear.
func (f *Fitter) fitOpenStretch() {
	f.unpackHeld()
	done := f.fit.extend(f.work, f.stretch, stillOpen)
	f.dropped += done
	f.stretch = f.stretch[done:]
	f.refitAt = len(f.stretch) + max(len(f.stretch), minProgress)
}

// endStretch fits the rest of the open stretch.
func (f *Fitter) endStretch(end ending) {
	f.unpackHeld()
	f.fit.extend(f.work, f.stretch, end)
	f.stretch = f.stretch[:0]
	f.dropped = 0
	f.refitAt = 0
}

// endRun ends the run at the last sample, if one is open.
func (f *Fitter) endRun() {
	switch {
	case f.resting:
		f.endRest(f.clock.last.T)
	case len(f.stretch) > 0:
		f.endStretch(atSample)
	default:
		return
	}
	f.runLengths = append(f.runLengths, f.fit.runLength())
	f.fit.runStart = len(f.fit.points)
}

// curve returns the runs that have ended, in memory of their own.
func (f *Fitter) curve() Curve {
	c := Curve{Channel: f.channel, Samples: f.samples, MaxError: f.fit.worst}
	if len(f.runLengths) == 0 {
		return c
	}
	points := make([]Point, f.points.count+len(f.fit.points))
	f.points.copyTo(points)
	copy(points[f.points.count:], f.fit.points)
	c.Runs = make([]Run, len(f.runLengths))
	for i, length := range f.runLengths {
		c.Runs[i] = points[:length:length]
		points = points[length:]
	}
	return c
}
