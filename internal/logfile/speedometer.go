package logfile

// This file works out the speed from the positions.

import (
	"math"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
)

// lookAheadRows is how many later rows are searched for a road user's next positions.
const lookAheadRows = 512

// speedometer gives each position the speed of the move to it, and the first of a stretch
// that of the move from it. It leaves out a lone wild position. Rows wait in it for those that follow.
type speedometer struct {
	isOn bool
	// holdsRows makes the rows wait even if it is off, while another speedometer measures the road users in them.
	holdsRows bool
	isLevel   bool // is as in an odometer
	outputs   places
	maxGap    tacho.Micros
	emit      func(*Row) error

	waiting []*Row
	tracks  map[string]track // by road user
	wild    int              // counts the positions that were left out
}

// track is the way of one road user so far.
type track struct {
	odometer odometer
	last     move // is the zero move at the start of a stretch
}

func newSpeedometer(l *layout, emit func(*Row) error) *speedometer {
	return &speedometer{
		isOn:    l.deriver.leavesSpeed,
		isLevel: l.deriver.inputs.has(latitude, longitude),
		outputs: l.deriver.outputs,
		maxGap:  l.profile.maxGap(),
		emit:    emit,
		tracks:  map[string]track{},
	}
}

// add takes the rows in order of time, and in Tacho's frame.
func (s *speedometer) add(r *Row) error {
	if !s.isOn && !s.holdsRows {
		return s.emit(r)
	}
	s.waiting = append(s.waiting, r)
	if len(s.waiting) > lookAheadRows {
		return s.emitOldest()
	}
	return nil
}

// finish emits the rows that still wait.
func (s *speedometer) finish() error {
	for len(s.waiting) > 0 {
		if err := s.emitOldest(); err != nil {
			return err
		}
	}
	return nil
}

func (s *speedometer) emitOldest() error {
	r := s.waiting[0]
	s.waiting = s.waiting[1:]
	if s.isOn {
		s.measure(r)
	}
	return s.emit(r)
}

func (s *speedometer) measure(r *Row) {
	channels := namedValues{s.outputs, r.Values}
	before := s.tracks[r.RoadUser]
	before.odometer.isLevel = s.isLevel
	after := before.odometer
	arrival, isContinuous := after.advance(channels, r.T, s.maxGap)
	if after == before.odometer {
		return // The row has no new position.
	}

	next := s.nextMoves(after, r.RoadUser)
	switch {
	case !isContinuous:
		s.tracks[r.RoadUser] = track{odometer: after}
		departure := next[0]
		if isWild(move{}, next[0], next[1], next[2]) {
			departure = next[0].then(next[1])
		}
		setSpeed(channels, departure)
	case isWild(before.last, arrival, next[0], next[1]):
		s.wild++
		for _, name := range frame.Positions {
			channels.set(name, math.NaN())
		}
	default:
		s.tracks[r.RoadUser] = track{odometer: after, last: arrival}
		setSpeed(channels, arrival)
	}
}

func setSpeed(channels namedValues, m move) {
	if m.seconds > 0 && m.speed() < teleportSpeed {
		channels.set(tacho.Speed, m.speed())
	}
}

// nextMoves returns a road user's moves in the rows that wait. Those past the end of the stretch are zero.
func (s *speedometer) nextMoves(o odometer, roadUser string) (moves [3]move) {
	found := 0
	for _, r := range s.waiting {
		if found == len(moves) || r.T-o.t > s.maxGap {
			break
		}
		if r.RoadUser != roadUser {
			continue
		}
		if m, ok := o.advance(namedValues{s.outputs, r.Values}, r.T, s.maxGap); ok {
			moves[found] = m
			found++
		}
	}
	return moves
}

// then returns the straight way from the start of a move to the end of the next.
func (m move) then(next move) move {
	for i := range m.delta {
		m.delta[i] += next.delta[i]
	}
	return move{delta: m.delta, metres: m.delta.Length(), seconds: m.seconds + next.seconds}
}

// A wild position is at least so many metres off the way, and takes so many m/s² to reach and leave.
const (
	leastWildOffset       = 1
	leastWildAcceleration = 3
)

// isWild reports whether the position between the moves in and out lies off a way that
// goes on as before. Braking and crashes do not come back so. A zero move is one that is not known.
func isWild(before, in, out, after move) bool {
	if out.seconds == 0 || (before.seconds == 0 && after.seconds == 0) {
		return false
	}
	direct := in.then(out)
	offset := in.velocityAgainst(direct) * in.seconds
	acceleration := 2 * offset / (in.seconds * out.seconds)
	if offset < leastWildOffset || acceleration < leastWildAcceleration {
		return false
	}
	// The moves on both sides must be far more like the direct way than like the detour.
	fitsBefore := before.seconds == 0 || 2*before.velocityAgainst(direct) < before.velocityAgainst(in)
	fitsAfter := after.seconds == 0 || 2*after.velocityAgainst(direct) < after.velocityAgainst(out)
	return fitsBefore && fitsAfter
}

// velocityAgainst returns how far the velocities of two moves are apart, in m/s.
func (m move) velocityAgainst(other move) float64 {
	var difference frame.Vector
	for i := range difference {
		difference[i] = m.delta[i]/m.seconds - other.delta[i]/other.seconds
	}
	return difference.Length()
}
