package logfile

// This file gathers what the trainee's rows say of each other, so that what was
// assumed of one column can be held against the rest. plausible.go judges it.

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
)

// evidence follows the finished rows of the trainee, in order of time.
type evidence struct {
	outputs places
	maxGap  tacho.Micros

	rows int
	// stretches has the rows so far, between gaps. Unless keepsStretches is set, it has only the latest.
	stretches      []stretch
	keepsStretches bool
	stretchCount   int
	lastStep       tacho.Micros // the time from the row before to the latest row that had every channel
	bursts         int          // how many such steps were far shorter than the one before

	speeds   []float64 // the latest three speeds, without their signs
	speed    float64   // their median, so that a lone wild value counts for nothing; NaN before the first
	topSpeed float64   // the highest such median
	// perSecond and perTenth look for accelerations that no vehicle keeps up.
	perSecond, perTenth surge

	odometer odometer
	// The distance driven in metres, by the positions and by the speed. Both count the same moves.
	distanceByPosition, distanceBySpeed float64

	drift   drift
	trip    trip
	limit   limitEvidence
	turning turning
	states  stateEvidence
	steps   stepCounts
}

func newEvidence(l *layout) *evidence {
	return &evidence{
		outputs:   l.deriver.outputs,
		maxGap:    l.profile.maxGap(),
		speed:     math.NaN(),
		perSecond: surge{window: tacho.Second, fastestGain: 11, fastestLoss: 15},
		perTenth:  surge{window: tacho.Second / 10, fastestGain: 100, fastestLoss: 100},
		limit:     limitEvidence{latest: math.NaN()},
		turning:   turning{steering: math.NaN()},
	}
}

func (e *evidence) add(r *Row) {
	e.rows++
	step := e.followClock(r)
	channels := namedValues{e.outputs, r.Values}
	driven := e.speed * step.Seconds() // It is NaN before the first speed.
	e.followSpeed(channels.sampled(tacho.Speed), r.T)
	e.followDistance(channels, r.T)
	e.trip.add(r.distance, driven)
	e.limit.add(channels.sampled(tacho.SpeedLimit), e.speed)
	e.turning.add(channels, driven)
	e.states.add(r, step)
	e.steps.add(step)
}

const (
	// burstRatio is how many times shorter than the step before a step in a burst is.
	burstRatio = 8
	// A clock is uneven if it has more than minBursts, and more than one in rowsPerBurst rows.
	minBursts    = 10
	rowsPerBurst = 20
)

// followClock returns the time since the row before, or 0 after a gap.
func (e *evidence) followClock(r *Row) tacho.Micros {
	if len(e.stretches) == 0 || r.T-e.stretches[len(e.stretches)-1].last > e.maxGap {
		if !e.keepsStretches {
			e.stretches = e.stretches[:0]
		}
		e.stretchCount++
		e.stretches = append(e.stretches, stretch{first: r.T, last: r.T})
		e.lastStep = 0 // A pause is no step, and the rows after it are no burst.
	}
	current := &e.stretches[len(e.stretches)-1]
	step := r.T - current.last
	current.last = r.T
	current.rows++

	// Channels at rates of their own are uneven by nature.
	if current.rows > 1 && !slices.ContainsFunc(r.Values, math.IsNaN) {
		if burstRatio*step < e.lastStep {
			e.bursts++
		}
		e.lastStep = step
	}
	return step
}

// uneven reports whether the rows come in bursts.
func (e *evidence) uneven() bool {
	return e.bursts > minBursts && rowsPerBurst*e.bursts > e.rows
}

// everyStepIsAGap is false for a file that is too short to tell.
func (e *evidence) everyStepIsAGap() bool {
	const fewestRows = 10
	return e.rows > fewestRows && e.stretchCount == e.rows
}

// meanStep returns the mean time between rows.
func (e *evidence) meanStep() tacho.Micros {
	return e.stretches[len(e.stretches)-1].last / tacho.Micros(max(e.rows-1, 1))
}

func (e *evidence) followSpeed(speed float64, t tacho.Micros) {
	if math.IsNaN(speed) {
		return
	}
	e.speeds = append(e.speeds[max(0, len(e.speeds)-2):], math.Abs(speed))
	if len(e.speeds) < 3 {
		e.speed = slices.Min(e.speeds)
		e.topSpeed = e.speed
		return
	}
	a, b, c := e.speeds[0], e.speeds[1], e.speeds[2]
	e.speed = max(min(a, b), min(max(a, b), c))
	e.topSpeed = max(e.topSpeed, e.speed)
	e.perSecond.add(e.speed, t)
	e.perTenth.add(e.speed, t)
}

// surge looks for two windows in a row in which the speed changes too fast, in the
// same way. One such window may be a crash or a reset.
type surge struct {
	window                   tacho.Micros
	fastestGain, fastestLoss float64 // in m/s²

	started      bool
	start        tacho.Micros // of the current window
	startSpeed   float64
	acceleration float64 // in the window before
	// worst is the size of the lesser acceleration in the worst such pair of windows, or 0.
	worst float64
}

func (s *surge) add(speed float64, t tacho.Micros) {
	if s.started && t-s.start < s.window {
		return
	}
	acceleration := 0.0
	if s.started {
		acceleration = (speed - s.startSpeed) / (t - s.start).Seconds()
	}
	if gain := min(acceleration, s.acceleration); gain > s.fastestGain {
		s.worst = max(s.worst, gain)
	}
	if loss := -max(acceleration, s.acceleration); loss > s.fastestLoss {
		s.worst = max(s.worst, loss)
	}
	s.started = true
	s.start = t
	s.startSpeed = speed
	s.acceleration = acceleration
}

// teleportRatio is how many times further than the speed says a move may go, and not be
// left out as a teleport. It leaves room for positions in centimetres, or a clock in minutes.
const teleportRatio = 150

func (e *evidence) followDistance(channels namedValues, t tacho.Micros) {
	if !channels.places.has(tacho.Speed, tacho.PositionY) {
		return
	}
	m, ok := e.odometer.advance(channels, t, e.maxGap)
	if ok {
		e.drift.add(m, e.speed)
	}
	if ok && m.metres <= teleportRatio*e.speed*m.seconds {
		e.distanceByPosition += m.metres
		e.distanceBySpeed += e.speed * m.seconds
	}
}

// drift looks for positions that keep moving while the speed is 0.
type drift struct {
	moves    int     // how many such moves have come in a row
	metres   float64 // their sum
	furthest float64 // the largest sum that is no reset and no satellite's noise, or 0
}

func (d *drift) add(m move, speed float64) {
	const walkingSpeed, fewestMoves, leastMetres = 1, 3, 20
	if speed != 0 || m.speed() < walkingSpeed || m.speed() >= teleportSpeed {
		*d = drift{furthest: d.furthest}
		return
	}
	d.moves++
	d.metres += m.metres
	if d.moves >= fewestMoves && d.metres >= leastMetres {
		d.furthest = max(d.furthest, d.metres)
	}
}

// minDistance is the distance, in metres, below which the speed is compared with nothing.
const minDistance = 50

// speedRatio returns how many times further the speed says that the vehicle went
// than the positions do. It reports false if there is too little to tell.
func (e *evidence) speedRatio() (ratio float64, known bool) {
	known = max(e.distanceByPosition, e.distanceBySpeed) >= minDistance && e.distanceByPosition > 0
	return e.distanceBySpeed / e.distanceByPosition, known
}

// trip follows a column that counts the distance driven, in a unit that may not be known.
type trip struct {
	last             float64
	started          bool
	counted          float64 // the sum of its rises
	rises, falls     int
	pending, bySpeed float64 // the distance by the speed: since its last value, and over its rises
}

func (t *trip) add(reading, driven float64) {
	if !math.IsNaN(driven) {
		t.pending += driven
	}
	if math.IsNaN(reading) || (t.started && reading == t.last) {
		return
	}
	switch {
	case !t.started:
	case reading > t.last:
		t.rises++
		t.counted += reading - t.last
		t.bySpeed += t.pending
	default:
		t.falls++ // It may start again with each lap.
	}
	t.started = true
	t.last = reading
	t.pending = 0
}

// metresPerUnit returns how far the speed says that the vehicle went for each unit of
// the column. It reports false if the column does not look like a count of distance.
func (t *trip) metresPerUnit() (metres float64, known bool) {
	const risesPerFall = 20
	known = t.rises >= 5 && t.falls*risesPerFall <= t.rises && t.bySpeed > 1
	return t.bySpeed / t.counted, known
}

// limitEvidence compares the speed with its limit.
type limitEvidence struct {
	latest float64 // NaN before the first
	// signposted is the first limit that is too high for m/s and is a number on a road sign, or 0.
	signposted      float64
	moving, farOver int // count rows
}

func (l *limitEvidence) add(limit, speed float64) {
	// In m/s, the least of these would be 162 km/h. Above the most, a number may stand for no limit.
	const leastSign, mostSign, signStep = 45, 140, 5
	if !math.IsNaN(limit) {
		l.latest = limit
	}
	if l.signposted == 0 && limit >= leastSign && limit <= mostSign && math.Mod(limit, signStep) == 0 {
		l.signposted = limit
	}
	if l.latest > 0 && speed > 1 {
		l.moving++
		if speed > 2*l.latest {
			l.farOver++
		}
	}
}

// isMostlyFarOver reports whether the speed is over twice the limit for most of the drive.
func (l *limitEvidence) isMostlyFarOver() bool { return l.moving >= 5 && 2*l.farOver > l.moving }

// chordLength is the length in metres of the pieces that the way is cut into, to see how it bends.
const chordLength = 5

// turning compares the steering with the way that the vehicle went.
type turning struct {
	steering float64      // the latest, or NaN
	here     frame.Vector // the latest position; with none, that which the speed and direction give
	started  bool

	chordStart   frame.Vector
	steeringSum  float64 // over the rows of this chord
	rows         int
	lastHeading  float64 // of the chord before, in radians
	lastSteering float64 // its mean
	hasLast      bool

	// These are sums over each pair of chords, of its steering s and its curvature k.
	n, s, k, ss, kk, sk float64
	turned              float64 // in radians, either way
}

func (t *turning) add(channels namedValues, driven float64) {
	if steering := channels.sampled(tacho.Steering); !math.IsNaN(steering) {
		t.steering = steering
	}
	if math.IsNaN(t.steering) || !t.move(channels, driven) {
		return
	}
	if !t.started {
		t.started = true
		t.chordStart = t.here
	}
	t.steeringSum += t.steering
	t.rows++
	dx, dy := t.here[frame.X]-t.chordStart[frame.X], t.here[frame.Y]-t.chordStart[frame.Y]
	if length := math.Hypot(dx, dy); length >= chordLength {
		t.addChord(length, math.Atan2(dy, dx), t.steeringSum/float64(t.rows))
		t.chordStart = t.here
		t.steeringSum = 0
		t.rows = 0
	}
}

// move reports false if the row does not say where the vehicle is.
func (t *turning) move(channels namedValues, driven float64) bool {
	next := frame.Vector{channels.sampled(tacho.PositionX), channels.sampled(tacho.PositionY)}
	if !channels.places.has(tacho.PositionX, tacho.PositionY) {
		next[frame.X] = t.here[frame.X] + driven*channels.sampled(tacho.DirectionX)
		next[frame.Y] = t.here[frame.Y] + driven*channels.sampled(tacho.DirectionY)
	}
	if math.IsNaN(next[frame.X]) || math.IsNaN(next[frame.Y]) {
		return false
	}
	t.here = next
	return true
}

func (t *turning) addChord(length, heading, steering float64) {
	const sharpestBend = math.Pi / 3 // Beyond it, the vehicle has reversed or been moved.
	bend := math.Remainder(heading-t.lastHeading, 2*math.Pi)
	if t.hasLast && math.Abs(bend) < sharpestBend {
		s, k := (steering+t.lastSteering)/2, bend/length
		t.n++
		t.s += s
		t.k += k
		t.ss += s * s
		t.kk += k * k
		t.sk += s * k
		t.turned += math.Abs(bend)
	}
	t.lastHeading = heading
	t.lastSteering = steering
	t.hasLast = true
}

// steeringPerBend returns how many degrees of steering go with a curvature of 1/m, which
// is below 0 if the vehicle turns right as it steers left. It reports false if the
// vehicle has turned too little to tell, or not as it was steered.
func (t *turning) steeringPerBend() (degreeMetres float64, known bool) {
	const fewestPairs, leastTurn, leastCorrelation = 5, math.Pi / 6, 0.6
	if t.n < fewestPairs || t.turned < leastTurn {
		return 0, false
	}
	// A wheel that is not centred does not count, unless the vehicle only ever bends one way.
	ss, kk, sk := t.ss-t.s*t.s/t.n, t.kk-t.k*t.k/t.n, t.sk-t.s*t.k/t.n
	if kk < t.kk/10 {
		ss, kk, sk = t.ss, t.kk, t.sk
	}
	correlation := sk / math.Sqrt(ss*kk)
	return math.Copysign(math.Sqrt(ss/kk), correlation), math.Abs(correlation) >= leastCorrelation
}
