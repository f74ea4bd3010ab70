package perf

import (
	"math"

	"github.com/tacho-telemetry/tacho"
)

// episode is a span in which a signal is above a level. It runs from one crossing of
// the level to the next, or to an end of its run.
type episode struct {
	span
	peak   float64      // the highest sample in it
	peakAt tacho.Micros // when that was first reached
}

// episodeFinder finds the episodes of a signal that it is given one sample at a time.
type episodeFinder struct {
	level    float64
	episodes []episode // those that have ended, in order of time

	inRun     bool         // a sample has been added, and its run has not been ended
	lastT     tacho.Micros // the time of that sample
	lastValue float64      // its value
	isAbove   bool         // it is above the level
	current   episode      // the episode that it is in then, as yet without its end
}

// add takes the next sample.
func (f *episodeFinder) add(t tacho.Micros, value float64) {
	switch above := value > f.level; {
	case above && !f.isAbove:
		f.isAbove = true
		f.current = episode{span: span{from: t}, peak: value, peakAt: t}
		if f.inRun {
			f.current.from = f.crossing(t, value)
		}
	case above && value > f.current.peak:
		f.current.peak = value
		f.current.peakAt = t
	case !above && f.isAbove:
		f.endEpisode(f.crossing(t, value))
	}
	f.inRun = true
	f.lastT = t
	f.lastValue = value
}

// endRun puts a gap after the samples so far.
func (f *episodeFinder) endRun() {
	if f.isAbove {
		f.endEpisode(f.lastT)
	}
	f.inRun = false
}

func (f *episodeFinder) endEpisode(t tacho.Micros) {
	f.current.to = t
	f.episodes = append(f.episodes, f.current)
	f.isAbove = false
}

// crossing returns when the line from the last sample to the next passes the level.
func (f *episodeFinder) crossing(t tacho.Micros, value float64) tacho.Micros {
	share := (f.level - f.lastValue) / (value - f.lastValue)
	if share >= 0 && share <= 1 {
		return f.lastT + tacho.Micros(math.Round(share*float64(t-f.lastT)))
	}
	return t // absurd values have overflowed
}

// above returns the episodes above level.
func (s signal) above(level float64) []episode {
	finder := episodeFinder{level: level}
	for _, r := range s {
		for i, t := range r.times {
			finder.add(t, r.values[i])
		}
		finder.endRun()
	}
	return finder.episodes
}

// totalSeconds returns the time that some episodes last.
func totalSeconds(episodes []episode) float64 {
	total := 0.0
	for _, e := range episodes {
		total += e.seconds()
	}
	return total
}
