package perf

import "github.com/tacho-telemetry/tacho"

// momentBits is the size of the hash in carFinder.moments. That has room to spare for
// the times of a batch.
const momentBits = 13

// carFinder finds the trainee's car at the times of the other road users' samples.
type carFinder struct {
	path  path
	speed reader // without the teleports
	// moments remembers the car at recent times, by a hash of each. Road users are
	// mostly sampled at the same times, and then it is worked out once for them all.
	moments [1 << momentBits]carMoment
}

// carMoment is the trainee's car at one time.
type carMoment struct {
	known   bool // the other fields are set
	driving bool // it was on a leg, and had a speed
	t       tacho.Micros
	ahead   pathAhead
	speed   float64
}

// at returns the car at t. The result is good until the next call.
func (f *carFinder) at(t tacho.Micros) *carMoment {
	const goldenRatio = 0x9e3779b97f4a7c15 // of 2⁶⁴, as in Fibonacci hashing
	car := &f.moments[uint64(t)*goldenRatio>>(64-momentBits)]
	if car.known && car.t == t {
		return car
	}
	car.known = true
	car.t = t
	car.speed, car.driving = f.speed.at(t)
	car.driving = car.driving && f.path.findAhead(t, &car.ahead)
	return car
}

// reader reads a signal at any times, and is fastest where each is soon after the last.
type reader struct {
	signal signal
	run    run // the one that held the last time
	i      int // the sample that was found in it
}

// at returns the value at t, if the signal has one.
func (r *reader) at(t tacho.Micros) (float64, bool) {
	if len(r.run.times) == 0 || !r.run.span().holds(t) {
		var found bool
		if r.run, found = r.signal.runAt(t); !found {
			return 0, false
		}
	}
	times := r.run.times
	r.i = searchFrom(r.i, len(times), func(i int) bool { return times[i] > t }) - 1
	return r.run.interpolate(r.i, t), true
}

// searchFrom returns what sort.Search does. It is faster if that is soon after guess.
func searchFrom(guess, count int, isBeyond func(int) bool) int {
	const soon = 16
	low, high := 0, count
	if guess+soon < count && !isBeyond(guess) && isBeyond(guess+soon) {
		low, high = guess+1, guess+soon
	}
	for low < high {
		if middle := (low + high) / 2; isBeyond(middle) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}
