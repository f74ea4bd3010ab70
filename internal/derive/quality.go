package derive

import (
	"fmt"
	"math"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// A burst starts where a step in time is burstRatio times shorter than the one
// before it. A clock is uneven if it has more than minBursts, and more than one
// for each samplesPerBurst samples.
const (
	burstRatio      = 8
	minBursts       = 10
	samplesPerBurst = 20
)

// quality counts what is odd about one channel's samples.
type quality struct {
	name string
	// low and high are the channel's declared range.
	low    float64
	high   float64
	maxGap tacho.Micros

	samples    int
	outOfRange int
	// repeats counts the samples that have the time of the one before.
	repeats    int
	bursts     int
	gaps       int
	longestGap tacho.Micros

	// lastTime is the time of the latest sample.
	lastTime tacho.Micros
	// lastStep is the latest step in time that was not 0. It is 0 after a gap.
	lastStep tacho.Micros
}

func newQuality(channel tacho.Channel, maxGap tacho.Micros) quality {
	low, high := channel.Range()
	return quality{name: channel.Name, low: low, high: high, maxGap: maxGap}
}

func (q *quality) add(times []tacho.Micros, values []float64) {
	for i, value := range values {
		if math.IsNaN(value) {
			continue
		}
		if value < q.low || value > q.high {
			q.outOfRange++
		}
		if q.samples > 0 {
			q.addStep(times[i] - q.lastTime)
		}
		q.samples++
		q.lastTime = times[i]
	}
}

func (q *quality) addStep(step tacho.Micros) {
	switch {
	case step > q.maxGap:
		q.gaps++
		q.longestGap = max(q.longestGap, step)
		q.lastStep = 0
	case step == 0:
		q.repeats++
	default:
		if burstRatio*step < q.lastStep {
			q.bursts++
		}
		q.lastStep = step
	}
}

// oddities describes each thing that is odd about the channel, without naming it.
func (q *quality) oddities() []string {
	var found []string
	if q.gaps > 0 {
		gaps := hint.Count(q.gaps, "gap", "gaps")
		found = append(found, fmt.Sprintf("%s with no samples, of up to %.1f s", gaps, q.longestGap.Seconds()))
	}
	if q.repeats > 0 {
		repeats := hint.Count(q.repeats, "repeated timestamp", "repeated timestamps")
		found = append(found, repeats+", kept a microsecond apart")
	}
	if q.bursts > minBursts && samplesPerBurst*q.bursts > q.samples {
		found = append(found, "An uneven clock, with samples in bursts, which can distort rates of change")
	}
	if q.outOfRange > 0 {
		found = append(found, hint.Count(q.outOfRange, "sample", "samples")+" outside the channel's range")
	}
	return found
}

// qualityWarnings returns a sentence for each oddity, with the channels that share it.
func qualityWarnings(channels []quality) []string {
	var oddities []string
	sharedBy := map[string][]string{}
	for _, channel := range channels {
		for _, oddity := range channel.oddities() {
			if sharedBy[oddity] == nil {
				oddities = append(oddities, oddity)
			}
			sharedBy[oddity] = append(sharedBy[oddity], channel.name)
		}
	}

	var warnings []string
	for _, oddity := range oddities {
		where := strings.Join(sharedBy[oddity], ", ")
		if len(channels) > 1 && len(sharedBy[oddity]) == len(channels) {
			where = "every channel"
		}
		warnings = append(warnings, fmt.Sprintf("%s (%s).", oddity, where))
	}
	return warnings
}
