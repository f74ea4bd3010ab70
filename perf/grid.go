package perf

import "github.com/tacho-telemetry/tacho"

// Accelerations are taken on a grid, so that they do not depend on the sampling rate.
// The grid is walked and never held, since a few samples can span very many points.
const (
	gridStep  = tacho.Second / 20
	meanSteps = 4  // a value on the grid is the mean over 0.2 s
	rateSteps = 10 // a rate is the change of that mean across 0.5 s
)

// gridPoint is a value on the grid. Two points are in one run if they are a step apart.
type gridPoint struct {
	t     tacho.Micros
	value float64
}

// gridSlope takes the change per second of values on the grid. That is taken across an
// even number of steps, and belongs to the point in their middle.
type gridSlope struct {
	steps  int                // at most rateSteps
	recent [rateSteps]float64 // the latest values, as a ring of so many steps
	oldest int                // where the ring begins
	count  int                // the points that the run has had so far
	lastT  tacho.Micros       // the time of the last of them
}

// add takes the next point. It returns a slope once the run has had enough of them.
func (s *gridSlope) add(p gridPoint) (gridPoint, bool) {
	if p.t != s.lastT+gridStep {
		s.count = 0
	}
	s.count++
	s.lastT = p.t

	earlier := s.recent[s.oldest]
	s.recent[s.oldest] = p.value
	s.oldest++
	if s.oldest == s.steps {
		s.oldest = 0
	}
	width := tacho.Micros(s.steps) * gridStep
	return gridPoint{t: p.t - width/2, value: (p.value - earlier) / width.Seconds()}, s.count > s.steps
}

// smoother walks the grid, and gives a signal's time-weighted mean around each point.
// A mean is the slope of the integral.
type smoother struct {
	run   run          // the run that is being walked
	rest  signal       // the runs after it
	t     tacho.Micros // the next point of the grid
	i     int          // a sample of the run, at or before t
	area  float64      // the integral from the run's start to that sample
	slope gridSlope
}

func newSmoother(s signal) *smoother { return &smoother{rest: s} }

// next returns the next mean, or false after the last.
func (s *smoother) next() (gridPoint, bool) {
	for {
		for len(s.run.times) == 0 || s.t > s.run.to() {
			if len(s.rest) == 0 {
				return gridPoint{}, false
			}
			r := s.rest[0]
			firstPoint := (r.from() + gridStep - 1) / gridStep * gridStep
			*s = smoother{run: r, rest: s.rest[1:], t: firstPoint, slope: gridSlope{steps: meanSteps}}
		}

		r := &s.run
		for s.i+1 < len(r.times) && r.times[s.i+1] <= s.t {
			s.area += trapezoid(r.values[s.i], r.values[s.i+1], r.times[s.i+1]-r.times[s.i])
			s.i++
		}
		integral := s.area + trapezoid(r.values[s.i], r.interpolate(s.i, s.t), s.t-r.times[s.i])
		mean, ok := s.slope.add(gridPoint{t: s.t, value: integral})
		s.t += gridStep
		if ok {
			return mean, true
		}
	}
}

// rater walks the grid, and gives the change per second of a signal's mean.
type rater struct {
	means *smoother
	slope gridSlope
}

func newRater(s signal) *rater {
	return &rater{means: newSmoother(s), slope: gridSlope{steps: rateSteps}}
}

// next returns the next rate, or false after the last.
func (r *rater) next() (gridPoint, bool) {
	for {
		mean, ok := r.means.next()
		if !ok {
			return gridPoint{}, false
		}
		if rate, ok := r.slope.add(mean); ok {
			return rate, true
		}
	}
}

// gridEpisodes finds the episodes of values on the grid.
type gridEpisodes struct {
	finder episodeFinder
	hasAny bool // a point has been added
}

func newGridEpisodes(level float64) *gridEpisodes {
	return &gridEpisodes{finder: episodeFinder{level: level}}
}

// add takes the next point. There is a gap wherever a point is left out.
func (g *gridEpisodes) add(t tacho.Micros, value float64) {
	if t != g.finder.lastT+gridStep {
		g.finder.endRun()
	}
	g.finder.add(t, value)
	g.hasAny = true
}

// finish returns the episodes, after the last point.
func (g *gridEpisodes) finish() []episode {
	g.finder.endRun()
	return g.finder.episodes
}
