package perf

import (
	"cmp"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// minimum is the smallest value so far, and where it was. Both are nil until there is one.
type minimum struct {
	value *float64
	at    *Encounter
}

// offer keeps a value if it is the smallest. Of equals it keeps the earliest, and
// then the first by id, so that the order of the offers does not matter.
func (m *minimum) offer(value float64, at Encounter) {
	if m.value != nil {
		order := cmp.Or(
			cmp.Compare(value, *m.value),
			cmp.Compare(at.T, m.at.T),
			cmp.Compare(at.RoadUser, m.at.RoadUser),
		)
		if order >= 0 {
			return
		}
	}
	m.value = new(value)
	m.at = new(at)
}

// minima finds the minimum in each of some windows, which may overlap, from one pass in any
// order. It cuts time wherever a window starts or ends, and keeps a minimum for each piece.
type minima struct {
	cuts   []tacho.Micros
	pieces []minimum // piece i is before cut i, and from the cut before that on
}

func newMinima(analyses []*analysis) minima {
	var cuts []tacho.Micros
	for _, a := range analyses {
		cuts = append(cuts, a.window.from, a.window.to+1)
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	return minima{cuts: cuts, pieces: make([]minimum, len(cuts)+1)}
}

func (m *minima) pieceAt(t tacho.Micros) int {
	i, _ := slices.BinarySearch(m.cuts, t+1)
	return i
}

func (m *minima) offer(value float64, roadUser string, t tacho.Micros) {
	if value = roundMeasure(value); isFinite(value) {
		m.pieces[m.pieceAt(t)].offer(value, Encounter{RoadUser: roadUser, T: t.Seconds()})
	}
}

// within returns the minimum in one of the windows.
func (m *minima) within(w span) minimum {
	var least minimum
	for i, last := m.pieceAt(w.from), m.pieceAt(w.to); i <= last; i++ {
		if piece := m.pieces[i]; piece.value != nil {
			least.offer(*piece.value, *piece.at)
		}
	}
	return least
}
