package curves

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/tacho-telemetry/tacho"
)

// This file is how a Fitter sorts its samples into runs, rests and stretches.

// restShare is the part of the tolerance within which a sample is at rest.
const restShare = 0.01

// groupSize is how many samples are handled together, with a bit of a uint64 for each.
const groupSize = 64

// take adds samples to the open stretch, and fits each stretch that they end.
func (f *Fitter) take(times []tacho.Micros, values []float64) {
	for from := 0; from < len(values); from += groupSize {
		to := min(from+groupSize, len(values))
		f.takeGroup(times[from:to], values[from:to])
	}
}

// takeGroup takes up to groupSize samples: as many as it can by a fast path, then
// one by the general path, and so on.
func (f *Fitter) takeGroup(times []tacho.Micros, values []float64) {
	left := notNaN(values)
	f.samples += bits.OnesCount64(left)
	for left != 0 {
		if f.resting {
			left = f.takeResting(times, values, left)
		} else {
			left = f.takePlain(times, values, left)
		}
		if left == 0 {
			return
		}
		i := bits.TrailingZeros64(left)
		left &= left - 1 // clears that bit
		f.takeOne(times[i], values[i])
	}
}

// notNaN returns a bit for each of up to 64 values that is not NaN. It has no
// branch on a value, which channels of mixed rates would make hard to predict.
func notNaN(values []float64) uint64 {
	// Read as integers, the values need not pass through a floating-point register.
	words := unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
	var set uint64
	for ; len(words) >= 8; words = words[8:] {
		set = shiftIn(shiftIn(set, words[0]), words[1])
		set = shiftIn(shiftIn(set, words[2]), words[3])
		set = shiftIn(shiftIn(set, words[4]), words[5])
		set = shiftIn(shiftIn(set, words[6]), words[7])
	}
	for _, word := range words {
		set = shiftIn(set, word)
	}
	// Going through the values backwards would spare this, but defeats the prefetcher.
	return bits.Reverse64(set) >> (groupSize - len(values))
}

// shiftIn doubles set, and adds 1 if word is the bits of a finite value.
func shiftIn(set, word uint64) uint64 {
	const infinity = 0x7ff << 52
	// The shifts drop the sign. The subtraction borrows only for a finite value.
	_, finite := bits.Sub64(word<<1, infinity<<1, 0)
	set, _ = bits.Add64(set, set, finite)
	return set
}

// takePlain is the fast path. It copies the samples whose bits are set in left to the
// stretch, until one needs more than a copy, and returns the bits of those that
// remain. Nearly all samples go this way.
func (f *Fitter) takePlain(times []tacho.Micros, values []float64, left uint64) uint64 {
	last := f.clock.last
	start := len(f.stretch)
	nearlyFull := f.dropped+start+groupSize > maxStretch
	if start == 0 || nearlyFull || last.T != f.clock.given {
		return left
	}
	rest := -1.0           // no value is within this of 0
	maxStep := math.Inf(1) // no step is beyond this
	switch {
	case f.channel.Rest:
		rest = f.channel.Tolerance * restShare
	case f.clock.angle:
		maxStep = 179 // a step near half a turn may need unwrapping
	}
	valueMatters := f.channel.Rest || f.clock.angle
	maxGap := uint64(f.clock.maxGap)
	times = times[:len(values):len(values)]

	room := (*[groupSize]Point)(f.stretch[start : start+groupSize])
	var n uint
	for ; left != 0; left &= left - 1 {
		i := bits.TrailingZeros64(left)
		p := Point{times[i], values[i]}
		// As unsigned, one comparison finds both a gap and a time that does not rise.
		if uint64(p.T-last.T-1) >= maxGap {
			break
		}
		if valueMatters {
			if step := p.V - last.V; step > maxStep || step < -maxStep {
				break
			}
			if p.V <= rest && p.V >= -rest {
				break
			}
		}
		room[n%groupSize] = p
		n++
		last = p
	}
	f.stretch = f.stretch[:start+int(n)]
	f.clock.last = last
	f.clock.given = last.T
	return left
}

// takeResting is as takePlain, for the samples that continue a rest.
func (f *Fitter) takeResting(times []tacho.Micros, values []float64, left uint64) uint64 {
	last := f.clock.last
	if last.T != f.clock.given {
		return left
	}
	for ; left != 0; left &= left - 1 {
		i := bits.TrailingZeros64(left)
		p := Point{times[i], values[i]}
		if uint64(p.T-last.T-1) >= uint64(f.clock.maxGap) || !f.atRest(p) {
			break
		}
		f.fit.noteError(math.Abs(p.V))
		last = p
	}
	f.clock.last = last
	f.clock.given = last.T
	return left
}

// takeOne is the general path. It starts and ends runs and rests, and ends a stretch
// that is full.
func (f *Fitter) takeOne(t tacho.Micros, v float64) {
	last := f.clock.last
	if f.clock.isGap(t) {
		f.endRun()
	}
	p := f.clock.next(t, v)
	inRun := f.resting || len(f.stretch) > 0

	// A stretch that follows another, or a rest, starts with that one's last sample.
	switch {
	case inRun && f.atRest(p) && f.atRest(last):
		if !f.resting {
			f.endStretch(atZero)
			f.resting = true
		}
		f.fit.noteError(math.Abs(p.V))
		return
	case f.resting:
		f.endRest(last.T)
		f.stretch = append(f.stretch, last)
	case f.dropped+len(f.stretch) == maxStretch:
		f.endStretch(atSample)
		f.stretch = append(f.stretch, last)
	}
	f.stretch = append(f.stretch, p)
}

func (f *Fitter) atRest(p Point) bool {
	return f.channel.Rest && math.Abs(p.V) <= f.channel.Tolerance*restShare
}

// endRest gives the curve a point of 0 at the last sample of a rest, which is at t.
func (f *Fitter) endRest(t tacho.Micros) {
	f.fit.points = append(f.fit.points, Point{T: t})
	f.resting = false
}
