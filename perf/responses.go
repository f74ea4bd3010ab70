package perf

import (
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// This file finds a control's first response to a hazard. Very many hazards may watch the
// same very many samples, so a long stretch is searched by blocks.

// blockSizes are the counts of samples in a block, from the largest. A block starts at a
// multiple of its size. The few seconds that a hazard usually watches hold no whole block.
var blockSizes = [...]int{1 << 18, 1 << 13, 1 << 8}

// control is a channel with which a driver can respond to a hazard.
type control struct {
	signal
	// responded says whether a value is a response, given the value at the mark. The values
	// that are none must form one range, which either holds atMark or is open at an end.
	responded func(atMark, now float64) bool
	// sorted holds the values in order of each block that has been searched.
	sorted map[block][]float64
}

// block is a stretch of a control's samples.
type block struct {
	from tacho.Micros // the time of the first
	size int
}

// firstResponse returns the seconds from the mark to the first watched sample at
// which responded turns from false to true, or nil if there is none.
func (c *control) firstResponse(mark tacho.Micros, watched span) *float64 {
	r, ok := c.runAt(mark)
	if !ok || watched.to <= mark {
		return nil
	}
	atMark := r.latestAt(mark)
	beforeWatched := r.index(max(mark, watched.from-1))
	end := r.index(watched.to) + 1

	atRest := c.search(&r, beforeWatched, end, atMark, false)
	response := c.search(&r, atRest+1, end, atMark, true)
	if response >= end {
		return nil
	}
	return new((r.times[response] - mark).Seconds())
}

// search returns the first index from i up to end at which responded gives want. If there
// is none, it returns end or more.
func (c *control) search(r *run, i, end int, atMark float64, want bool) int {
	for i < end {
		if size := c.blockToSkip(r, i, end, atMark, want); size > 0 {
			i += size
			continue
		}
		if c.responded(atMark, r.values[i]) == want {
			break
		}
		i++
	}
	return i
}

// blockToSkip returns the size of the largest block that starts at i, stops short of end
// and has no value at which responded gives want. It returns 0 if there is none.
func (c *control) blockToSkip(r *run, i, end int, atMark float64, want bool) int {
	// No block has an end of the run, which may have been interpolated to NaN.
	if i%blockSizes[len(blockSizes)-1] != 0 || i == 0 {
		return 0
	}
	for _, size := range blockSizes {
		if i%size != 0 || i+size >= end {
			continue
		}
		if !c.anyGives(c.sortedBlock(r, i, size), atMark, want) {
			return size
		}
	}
	return 0
}

// anyGives reports whether responded gives want for any of some values, which are in order.
func (c *control) anyGives(sorted []float64, atMark float64, want bool) bool {
	gives := func(i int) bool { return c.responded(atMark, sorted[i]) == want }
	last := len(sorted) - 1
	if gives(0) || gives(last) {
		return true
	}
	if want {
		return false // both ends are in the range that is no response, so all are
	}
	// That range may lie between the ends, around atMark.
	next, _ := slices.BinarySearch(sorted, atMark)
	return gives(max(next-1, 0)) || gives(min(next, last))
}

func (c *control) sortedBlock(r *run, i, size int) []float64 {
	key := block{from: r.times[i], size: size}
	values, known := c.sorted[key]
	if !known {
		values = slices.Clone(r.values[i : i+size])
		slices.Sort(values)
		if c.sorted == nil {
			c.sorted = map[block][]float64{}
		}
		c.sorted[key] = values
	}
	return values
}
