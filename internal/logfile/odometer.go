package logfile

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
)

// odometer measures the way from each position to the next.
type odometer struct {
	// isLevel leaves out the height, which a satellite fix knows far less well.
	isLevel bool

	started  bool         // a row has had a position
	position frame.Vector // the latest position
	t        tacho.Micros // its time
	speed    float64      // of the move to it, or 0
}

// move is the straight way between two positions.
type move struct {
	delta           frame.Vector
	metres, seconds float64
}

func (m move) speed() float64 { return m.metres / m.seconds }

// teleportSpeed is the speed, in m/s, from which a move is taken for a teleport.
const teleportSpeed = 150

// A vehicle at heldAbove m/s does not stop at once, so a position that repeats then
// is a slow sensor's. It is passed over for up to longestHold.
const (
	heldAbove   = 2
	longestHold = 3 * tacho.Second / 2
)

// advance returns the move to a row's position. It reports false if the row has
// no new position or the first one, or if the move spans a gap or no time.
func (o *odometer) advance(channels namedValues, t, maxGap tacho.Micros) (move, bool) {
	var here, delta frame.Vector
	for i, name := range frame.Positions {
		if i != frame.Z || !o.isLevel {
			here[i] = channels.get(name)
		}
		delta[i] = here[i] - o.position[i]
	}
	elapsed := t - o.t
	isHeld := here == o.position && o.speed > heldAbove && elapsed <= longestHold
	if slices.ContainsFunc(here[:], math.IsNaN) || (o.started && elapsed == 0) || isHeld {
		return move{}, false
	}

	m := move{delta: delta, metres: delta.Length(), seconds: elapsed.Seconds()}
	continuous := o.started && elapsed <= maxGap
	*o = odometer{isLevel: o.isLevel, started: true, position: here, t: t}
	if continuous {
		o.speed = m.speed()
	}
	return m, continuous
}
