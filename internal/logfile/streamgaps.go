package logfile

// This file decides which steps between a stream's rows are gaps, and counts what they lose.

import (
	"fmt"

	"github.com/tacho-telemetry/tacho"
)

const (
	// fastStep is the longest step of a fast stream. It is that of 20 Hz, with room for jitter.
	fastStep = 60 * tacho.Second / 1000
	// dropOutStep is the longest step in which a fast stream has lost no rows to speak of.
	dropOutStep = 2 * fastStep
	// fastMaxGap is the longest step that is no gap in a fast stream. A blink is shorter,
	// and so does not cut a glance in two.
	fastMaxGap = tacho.Second / 2
	// warnedDropOutShare is the share of a drive beyond which shorter drop-outs are more than blinks.
	warnedDropOutShare = 0.15
)

// stepCounts tells whether a file is fast, whatever pauses it has.
type stepCounts struct{ fast, slow int }

func (c *stepCounts) add(step tacho.Micros) {
	switch {
	case step > fastStep:
		c.slow++
	case step > 0:
		c.fast++
	}
}

func (c stepCounts) mostlyFast() bool { return c.fast > c.slow }

// maxStateGap returns the longest step across which a stream's states are held in a drive.
func (s *Stream) maxStateGap(d *Drive) tacho.Micros {
	switch {
	case s.profile.MaxGap > 0:
		return s.profile.maxGap()
	case s.isFast:
		return min(fastMaxGap, d.profile.maxGap())
	}
	return d.profile.maxGap()
}

// losses adds up the steps in which a stream has no rows during a drive.
type losses struct {
	// stateGap and channelGap are the longest steps that are no gap for those.
	stateGap, channelGap tacho.Micros
	// reached is the time of the latest row, or the drive's start.
	reached tacho.Micros
	// missing is the sum of the steps that are gaps for either.
	missing tacho.Micros
	// interpolated is the part of that in which the channels still have values.
	interpolated tacho.Micros
	// bridged is the sum of the steps that are too long for a fast stream, and yet no gaps.
	bridged tacho.Micros
}

func (s *Stream) newLosses(d *Drive) losses {
	l := losses{stateGap: s.maxStateGap(d), channelGap: d.profile.maxGap()}
	if len(s.Channels) == 0 {
		l.channelGap = l.stateGap
	}
	return l
}

func (l *losses) advance(t tacho.Micros) {
	step := t - l.reached
	l.reached = t
	switch {
	case step > l.channelGap:
		l.missing += step
	case step > l.stateGap:
		l.missing += step
		l.interpolated += step
	case step > dropOutStep:
		l.bridged += step
	}
}

// interpolationAdvice ends a sentence about the channels that have these losses.
func (l *losses) interpolationAdvice() string {
	const advice = "interpolated across %.1f s of that. To leave that time out, give max_gap_s: %g in the drive's profile."
	return fmt.Sprintf(advice, l.interpolated.Seconds(), l.stateGap.Seconds())
}

// channelLosses are those between one channel's values.
type channelLosses struct {
	losses
	steps stepCounts
}

func (c *channelLosses) add(t tacho.Micros) {
	c.steps.add(t - c.reached)
	c.advance(t)
}

// blankWarnings tells of the fast channel that loses the most to blank cells, if that is more
// than a gap. A slow channel's cells are blank by design.
func (s *Stream) blankWarnings(c coverage) []string {
	name, worst := "", c.losses
	worst.missing += c.stateGap
	for i, channel := range c.channels {
		if channel.steps.mostlyFast() && channel.missing > worst.missing {
			name, worst = s.Channels[i].Name, channel.losses
		}
	}
	if name == "" {
		return nil
	}
	warning := fmt.Sprintf("Its channel %s is blank for %.1f s of the drive.", name, worst.missing.Seconds())
	if worst.interpolated > 0 {
		warning += " It is " + worst.interpolationAdvice()
	}
	return []string{warning}
}

// lossWarnings tells of the time for which a stream has no rows, and of what stands there instead.
func (s *Stream) lossWarnings(l losses, d *Drive) (warnings []string) {
	if !s.isSampled() {
		return nil
	}
	if l.missing > 0 {
		warnings = append(warnings, fmt.Sprintf("It has no value for %.1f s of the drive's %.1f s.", l.missing.Seconds(), d.Duration.Seconds()))
	}
	if l.interpolated > 0 {
		warnings = append(warnings, "Its channels are "+l.interpolationAdvice())
	}
	isGapAssumed := s.isFast && s.profile.MaxGap == 0
	if isGapAssumed && l.bridged.Seconds() > warnedDropOutShare*d.Duration.Seconds() {
		const warning = "It has short drop-outs that add up to %.1f s, across which its states are held and its channels interpolated. " +
			"To leave that time out, give a shorter max_gap_s in the drive's profile."
		warnings = append(warnings, fmt.Sprintf(warning, l.bridged.Seconds()))
	}
	if l.stateGap > l.channelGap {
		warnings = append(warnings, "Its max_gap_s holds only for its states. For its channels, give that in the drive's profile.")
	}
	return warnings
}
