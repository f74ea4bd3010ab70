package perf

import "sync"

// scratch lends the lists of values that one call of Measure works in. A long drive has
// megabytes of each channel, so one measure after another uses the same few lists.
//
// A function that needs its lists only until it returns begins with
//
//	defer a.scratch.takeBack(a.scratch.lent)
type scratch struct {
	lists [][]float64
	lent  int // how many of the lists, from the first, are in use
}

// scratches passes the lists on from one call of Measure to the next.
var scratches = sync.Pool{New: func() any { return new(scratch) }}

// lend returns a list of count values, which may be any values.
func (s *scratch) lend(count int) []float64 {
	if s.lent == len(s.lists) {
		s.lists = append(s.lists, nil)
	}
	if cap(s.lists[s.lent]) < count {
		// The spare room lets the list serve for a filter's pads, or a drive that has grown.
		s.lists[s.lent] = make([]float64, count+count/16)
	}
	list := s.lists[s.lent][:count:count]
	s.lent++
	return list
}

// takeBack ends the use of all lists but the first keep.
func (s *scratch) takeBack(keep int) { s.lent = keep }

// release puts the scratch back for the next call of Measure, unless it is very large.
func (s *scratch) release() {
	const maxKept = 4 << 20 // values
	size := 0
	for _, list := range s.lists {
		size += cap(list)
	}
	if size <= maxKept {
		s.lent = 0
		scratches.Put(s)
	}
}
