package study

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Group gathers the values of one measure in one group of drives. It holds a sum for
// each driver, and not the values. The zero value is empty.
type Group struct {
	drivers map[Unit]total
}

// Unit is what counts once in a group: a driver, or else one session that names no driver.
type Unit struct {
	Driver  string
	Session string // empty if there is a driver
}

type total struct {
	sum   float64
	count int
}

// Add takes one value, of a whole drive or of one visit to a region.
func (g *Group) Add(driver, sessionID string, value float64) {
	unit := Unit{Driver: driver}
	if driver == "" {
		unit.Session = sessionID
	}
	if g.drivers == nil {
		g.drivers = map[Unit]total{}
	}
	sofar := g.drivers[unit]
	g.drivers[unit] = total{sum: sofar.sum + value, count: sofar.count + 1}
}

// Means returns each driver's mean.
func (g *Group) Means() map[Unit]float64 {
	means := make(map[Unit]float64, len(g.drivers))
	for unit, total := range g.drivers {
		means[unit] = total.sum / float64(total.count)
	}
	return means
}

// Summary describes the drivers' means in a group.
type Summary struct {
	// N counts the drivers.
	N int
	// Mean is nil with no driver.
	Mean *float64
	// SD is the sample standard deviation. Low and High bound the 95% confidence
	// interval of the mean, by Student's t. All three need two drivers.
	SD, Low, High *float64
}

// Summary averages each driver first, so that one with many drives counts once.
func (g *Group) Summary() Summary {
	// They are sorted so that the sums do not depend on the map's order.
	means := slices.Sorted(maps.Values(g.Means()))
	summary := Summary{N: len(means)}
	if len(means) == 0 {
		return summary
	}
	mean, sd := stat.MeanStdDev(means, nil)
	summary.Mean = &mean
	if len(means) == 1 {
		return summary
	}
	const upperQuantile = 0.975
	n := float64(len(means))
	t := distuv.StudentsT{Mu: 0, Sigma: 1, Nu: n - 1}.Quantile(upperQuantile)
	margin := t * stat.StdErr(sd, n)
	summary.SD = &sd
	summary.Low = new(mean - margin)
	summary.High = new(mean + margin)
	return summary
}
