package study

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Spread describes the values of some drives at one station.
type Spread struct {
	// Drives counts those that have a value there. If it is 0, the rest means nothing.
	Drives int
	// Low and High are the quartiles, so the middle half of the drives is between them.
	Low, Median, High float64
}

// Band returns the spread of the channel at each station, among the drives that are chosen.
func (s *Survey) Band(chosen func(*Surveyed) bool) []Spread {
	var drives [][]float64
	for _, drive := range s.Drives {
		if drive.values != nil && chosen(drive) {
			drives = append(drives, drive.values)
		}
	}
	band := make([]Spread, s.Route.Stations())
	var values []float64
	for station := range band {
		values = values[:0]
		for _, drive := range drives {
			if !math.IsNaN(drive[station]) {
				values = append(values, drive[station])
			}
		}
		if s.Channel.Angle {
			gatherAngles(values)
		}
		band[station] = spreadOf(values)
	}
	return band
}

// gatherAngles adds whole turns to some degrees, so that all are within half a turn of
// their mean direction. The median of 179° and -179° is then not 0°.
func gatherAngles(degrees []float64) {
	const turn = 360
	radians := make([]float64, len(degrees))
	for i, angle := range degrees {
		radians[i] = angle * 2 * math.Pi / turn
	}
	mean := stat.CircularMean(radians, nil) * turn / (2 * math.Pi)
	for i, angle := range degrees {
		degrees[i] = angle - turn*math.Round((angle-mean)/turn)
	}
}

// spreadOf sorts the values.
func spreadOf(values []float64) Spread {
	if len(values) == 0 {
		return Spread{}
	}
	slices.Sort(values)
	return Spread{Drives: len(values), Low: quantile(values, 0.25), Median: quantile(values, 0.5), High: quantile(values, 0.75)}
}

// quantile interpolates as R, NumPy and DuckDB do by default. Neither of gonum's kinds does.
func quantile(sorted []float64, share float64) float64 {
	whole, fraction := math.Modf(share * float64(len(sorted)-1))
	below := int(whole)
	if fraction == 0 {
		return sorted[below]
	}
	return (1-fraction)*sorted[below] + fraction*sorted[below+1]
}
