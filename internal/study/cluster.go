package study

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"
)

// clusterReach is how many squares of a grid a cluster reaches from its middle one. Faults
// are counted in squares so that the work follows their number.
const clusterReach = 3

// ClusterMetres returns how far a cluster reaches. It is further on a large map, where
// nearer clusters could not be told apart.
func (r *Route) ClusterMetres() float64 {
	const leastSquareMetres, squaresAcross = 10, 200
	box := r.Bounds()
	return clusterReach * leastSquareMetres * max(math.Round(r2.Norm(box.Size())/squaresAcross/leastSquareMetres), 1)
}

// PlacedFault is a fault, with where the car was when it began.
type PlacedFault struct {
	Drive *Surveyed
	Kind  string
	// T is in seconds.
	T     float64
	Place r2.Vec
}

// Cluster is the faults of one kind at about one place.
type Cluster struct {
	Kind string
	// Place is the mean of the faults' places.
	Place r2.Vec
	// Drives counts a drive once, however many of the faults it has.
	Drives int
	// Faults are in the order of the drives, and then of time.
	Faults []PlacedFault
}

// Clusters puts each fault in one cluster. Those of the most drives come first.
func (s *Survey) Clusters() []Cluster {
	byKind := map[string][]PlacedFault{}
	for _, drive := range s.Drives {
		for _, fault := range drive.faults {
			byKind[fault.Kind] = append(byKind[fault.Kind], fault)
		}
	}
	var clusters []Cluster
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		clusters = append(clusters, clustersOf(byKind[kind], s.Route.ClusterMetres()/clusterReach)...)
	}
	slices.SortStableFunc(clusters, func(a, b Cluster) int { return cmp.Compare(b.Drives, a.Drives) })
	return clusters
}

// clustersOf takes the faults of one kind. The square with the most of them within reach
// takes those, and so on with the squares that are left. A cluster thus has a bounded
// size, and faults all along a road do not chain into one.
func clustersOf(faults []PlacedFault, squareMetres float64) []Cluster {
	counts := map[square]int{}
	for _, fault := range faults {
		counts[squareOf(fault.Place, squareMetres)]++
	}
	inReach := make(map[square]int, len(counts))
	for middle := range counts {
		for around := range middle.withinReach {
			inReach[middle] += counts[around]
		}
	}
	busiestFirst := slices.SortedFunc(maps.Keys(counts), func(a, b square) int {
		return cmp.Or(inReach[b]-inReach[a], counts[b]-counts[a], a.x-b.x, a.y-b.y)
	})

	var clusters []Cluster
	clusterOf := make(map[square]int, len(counts))
	for _, middle := range busiestFirst {
		if _, taken := clusterOf[middle]; taken {
			continue
		}
		for around := range middle.withinReach {
			if _, taken := clusterOf[around]; !taken && counts[around] > 0 {
				clusterOf[around] = len(clusters)
			}
		}
		clusters = append(clusters, Cluster{Kind: faults[0].Kind})
	}
	for _, fault := range faults {
		clusters[clusterOf[squareOf(fault.Place, squareMetres)]].add(fault)
	}
	return clusters
}

// withinReach yields the squares that a cluster around this one would take.
func (s square) withinReach(yield func(square) bool) {
	for x := -clusterReach; x <= clusterReach; x++ {
		for y := -clusterReach; y <= clusterReach; y++ {
			if x*x+y*y <= clusterReach*clusterReach && !yield(square{s.x + x, s.y + y}) {
				return
			}
		}
	}
}

// add takes the faults in the order of their drives.
func (c *Cluster) add(fault PlacedFault) {
	if len(c.Faults) == 0 || c.Faults[len(c.Faults)-1].Drive != fault.Drive {
		c.Drives++
	}
	c.Faults = append(c.Faults, fault)
	c.Place = placeBetween(c.Place, fault.Place, 1/float64(len(c.Faults)))
}
