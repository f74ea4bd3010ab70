package study

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"
)

// This file puts a drive on a route. A place can be on the route several times, as on a
// circuit, so the nearest point will not do. Each vertex of the drive has a candidate for
// each time that the route passes it in the same direction. The drive's match is the chain
// of candidates that never goes back along the route, and that covers the most of it.

const (
	// sameRoadMetres is how far to the side of the route a car may be.
	sameRoadMetres = 12
	// sameWayCosine is that of the widest angle between a car's heading and the route's, 60°.
	sameWayCosine = 0.5
	// searchSquareMetres is enough that a car is at most one square from the start of its segment.
	searchSquareMetres = sameRoadMetres + 2*vertexMetres
	// maxAdvanceMetres is how far along the route one step of a drive can lead, as when it cuts a corner.
	maxAdvanceMetres = sameRoadMetres + 2*vertexMetres
	// maxCandidates bounds the laps that are tried for one vertex.
	maxCandidates = 8

	// rejoinMetres is what it costs a chain to leave the route and join it again. A
	// drive that only brushes the route is thus not on it there.
	rejoinMetres = 10
	// lateness is what a chain pays for each metre before its end, on the route and in
	// the drive. Of laps that fit about as well, the earliest are thus matched.
	lateness = 0.05
)

// match says that a drive was at a place on the route when it had driven some metres.
type match struct {
	along, driven float64
	// joined says that the drive followed the route from the match before.
	joined bool
}

// candidate is a match as the end of the best chain that leads to it.
type candidate struct {
	match
	// covered is the metres of the route that the chain covers, less its costs.
	covered float64
	// previous is the index of the candidate before, or noCandidate.
	previous int
}

const noCandidate = -1

// passes appends the metres along the route of each of its passes by a place, in order.
// With a heading, only the passes in that direction count.
func (r *Route) passes(passes []float64, place r2.Vec, heading *r2.Vec) []float64 {
	lastSegment := math.MinInt
	nearest := 0.0 // the square of the least distance in this pass
	for _, i := range r.near[squareOf(place, searchSquareMetres)] {
		from, to := &r.line[i], &r.line[i+1]
		if heading != nil && r2.Dot(*heading, from.heading) < sameWayCosine {
			continue
		}
		offset := r2.Sub(place, from.place)
		ahead := r2.Dot(offset, from.heading)
		within := min(max(ahead, 0), to.along-from.along)
		distance := r2.Norm2(r2.Sub(offset, r2.Scale(within, from.heading)))
		if distance > sameRoadMetres*sameRoadMetres {
			continue
		}
		// A place beyond an end of the route is not at that end.
		if (i == 0 && ahead < 0) || (to.along == r.Length && ahead > within) {
			within = ahead
		}
		if i != lastSegment+1 {
			passes = append(passes, from.along+within)
			nearest = distance
		} else if distance < nearest {
			passes[len(passes)-1] = from.along + within
			nearest = distance
		}
		lastSegment = i
	}
	return passes
}

// match returns where a drive's line follows the route, in order.
func (r *Route) match(line []vertex) []match {
	search := chainSearch{
		candidates: make([]candidate, 0, len(line)),
		best:       slices.Repeat([]int{noCandidate}, slotOf(r.Length+sameRoadMetres)+2),
	}
	var passes []float64
	for i := range line {
		v := &line[i]
		passes = r.passes(passes[:0], v.place, &v.heading)
		if len(passes) > maxCandidates {
			slices.SortFunc(passes, func(a, b float64) int { return cmp.Compare(math.Abs(a-v.along), math.Abs(b-v.along)) })
			passes = passes[:maxCandidates]
		}
		search.add(v, passes)
	}
	return search.bestChain()
}

// chainSearch finds the heaviest rising chain of candidates, in n log n steps.
type chainSearch struct {
	candidates []candidate
	// latest is the index of the first candidate of the last vertex.
	latest int
	// best is a Fenwick tree over slots of the route. It gives the candidate that covers
	// the most of those up to any slot.
	best []int
}

// slotOf returns the place in the tree of some metres along the route. It is 1 or more.
func slotOf(along float64) int { return int(max(along+sameRoadMetres, 0)) + 1 }

// add takes the passes by the drive's next vertex.
func (s *chainSearch) add(v *vertex, passes []float64) {
	first := len(s.candidates)
	for _, along := range passes {
		next := candidate{match: match{along: along, driven: v.driven}, previous: noCandidate}
		if earlier := s.bestBefore(along); earlier != noCandidate && s.candidates[earlier].covered > rejoinMetres {
			next.previous = earlier
			next.covered = s.candidates[earlier].covered - rejoinMetres
		}
		for i := s.latest; v.joined && i < first; i++ {
			advance := along - s.candidates[i].along
			covered := s.candidates[i].covered + advance
			if advance >= 0 && advance <= maxAdvanceMetres && covered >= next.covered {
				next.previous, next.covered, next.joined = i, covered, true
			}
		}
		s.candidates = append(s.candidates, next)
	}
	s.latest = first
	for i := first; i < len(s.candidates); i++ {
		for slot := slotOf(s.candidates[i].along); slot < len(s.best); slot += slot & -slot {
			s.best[slot] = s.better(s.best[slot], i)
		}
	}
}

// bestBefore returns the best candidate that is behind a place on the route.
func (s *chainSearch) bestBefore(along float64) int {
	best := noCandidate
	for slot := slotOf(along) - 1; slot > 0; slot -= slot & -slot {
		best = s.better(best, s.best[slot])
	}
	return best
}

func (s *chainSearch) better(a, b int) int {
	if a == noCandidate || (b != noCandidate && s.candidates[b].covered > s.candidates[a].covered) {
		return b
	}
	return a
}

func (s *chainSearch) bestChain() []match {
	end := noCandidate
	most := math.Inf(-1)
	for i, c := range s.candidates {
		if worth := c.covered - lateness*(c.along+c.driven); c.covered > rejoinMetres && worth > most {
			end, most = i, worth
		}
	}
	if end == noCandidate {
		return nil
	}
	// Lateness only chooses the laps. The chain keeps all that can follow, even after a long detour.
	follows := make([]bool, len(s.candidates))
	follows[end] = true
	for i := end + 1; i < len(s.candidates); i++ {
		c := s.candidates[i]
		follows[i] = c.previous != noCandidate && follows[c.previous]
		if follows[i] && c.covered > s.candidates[end].covered {
			end = i
		}
	}

	var chain []match
	for i := end; i != noCandidate; i = s.candidates[i].previous {
		chain = append(chain, s.candidates[i].match)
	}
	slices.Reverse(chain)
	return chain
}
