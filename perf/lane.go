package perf

import (
	"math"

	"github.com/tacho-telemetry/tacho"
)

// sidewaysOver is the time across which the car's sideways speed is taken.
const sidewaysOver = tacho.Second / 4

// measureLane measures where the car was in its lane.
func (a *analysis) measureLane() {
	defer a.scratch.takeBack(a.scratch.lent)
	keeping := []string{nameSDLP, nameLaneDepartures, nameOutOfLane, nameMinTLC}
	offset := a.channel(tacho.LaneOffset)
	if len(offset) == 0 {
		a.lacksChannel(tacho.LaneOffset, append(keeping, nameMeanLaneOffset)...)
		return
	}
	if offset.seconds() == 0 {
		a.unavailable("the lane_offset samples span no time", nameMeanLaneOffset)
	} else {
		a.report.MeanLaneOffset = new(offset.mean())
	}

	offset = offset.without(a.aroundLaneChanges())
	if offset.seconds() == 0 {
		a.unavailable("the lane_offset samples span no time outside lane changes", keeping...)
		return
	}
	a.report.SDLP = new(offset.deviation())

	// room is how far the car's centre can be from the lane's before its side is on a line.
	room := (a.rules.LaneWidth - a.carWidth) / 2
	if room <= 0 {
		a.unavailable("the car is no narrower than lane_width_m", nameLaneDepartures, nameOutOfLane, nameMinTLC)
		return
	}
	a.measureDepartures(offset, room)
	a.measureLineCrossing(offset, room)
}

// aroundLaneChanges returns the time around each lane change that reaches into the window.
func (a *analysis) aroundLaneChanges() []span {
	margin := tacho.FromSeconds(a.rules.LaneChangeMargin)
	near := span{a.window.from - margin, a.window.to + margin}
	var changes []span
	for _, mark := range marksWithin(a.marksByKind[markLaneChange], near) {
		changes = append(changes, span{mark.T - margin, mark.T + margin})
	}
	return changes
}

// measureDepartures counts and times the stretches in which the car was over either line.
func (a *analysis) measureDepartures(offset signal, room float64) {
	left, right := episodeFinder{level: room}, episodeFinder{level: room}
	for _, r := range offset {
		for i, t := range r.times {
			left.add(t, r.values[i])
			right.add(t, -r.values[i])
		}
		left.endRun()
		right.endRun()
	}
	a.report.LaneDepartures = new(len(left.episodes) + len(right.episodes))
	a.report.OutOfLane = new(totalSeconds(left.episodes) + totalSeconds(right.episodes))
}

// measureLineCrossing sets the least time in which the car would have reached a line.
func (a *analysis) measureLineCrossing(offset signal, room float64) {
	least := math.Inf(1)
	for _, r := range offset {
		least = min(least, leastTimeToLine(&r, room))
	}
	if math.IsInf(least, 1) {
		a.unavailable("the car never moved towards a line from within its lane", nameMinTLC)
		return
	}
	a.report.MinTLC = &least
}

// leastTimeToLine returns infinity for a run in which the car would never reach a line.
func leastTimeToLine(r *run, room float64) float64 {
	least := math.Inf(1)
	before, after := 0, 0 // the samples at or before the ends of the time around a sample
	for i, t := range r.times {
		offset := r.values[i]
		if math.Abs(offset) > room {
			if i > 0 && math.Abs(r.values[i-1]) <= room {
				return 0 // It was on the line at some moment between the two samples.
			}
			continue
		}
		around := span{t - sidewaysOver/2, t + sidewaysOver/2}
		if around.from < r.from() || around.to > r.to() {
			continue
		}
		before = r.advance(before, around.from)
		after = r.advance(after, around.to)
		moved := r.interpolate(after, around.to) - r.interpolate(before, around.from)
		roomLeft := room - offset
		if moved < 0 {
			roomLeft = room + offset
		}
		if moved != 0 {
			least = min(least, roomLeft/math.Abs(moved)*sidewaysOver.Seconds())
		}
	}
	return least
}
