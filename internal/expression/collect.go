package expression

import (
	"errors"
	"math"

	"github.com/tacho-telemetry/tacho"
)

// maxCollected bounds the samples that a Collector holds, over all its channels. It is
// a day of six channels at 60 Hz.
const maxCollected = 32 << 20

// ErrTooManySamples says that a drive is too long for an expression to be evaluated on it.
var ErrTooManySamples = errors.New("it is over the limit of 33 million samples of the channels that are named")

// Collector gathers from a drive's batches what some expressions read. It times the
// samples and cuts them at gaps as a curve does.
type Collector struct {
	maxGap   tacho.Micros
	channels map[string]*collected
	clock    *collected // nil unless an expression reads no channel
	count    int
}

type collected struct {
	Runs     []Run
	lastSent tacho.Micros // the last sample's time, before any move
	broken   bool         // a batch is missing since then
}

// NewCollector takes the longest time between two samples that is no gap.
func NewCollector(maxGap tacho.Micros, expressions ...*Expression) *Collector {
	c := &Collector{maxGap: maxGap, channels: map[string]*collected{}}
	for _, e := range expressions {
		names := e.Channels()
		for _, name := range names {
			c.channels[name] = new(collected)
		}
		if len(names) == 0 {
			c.clock = new(collected)
		}
	}
	return c
}

// Wants reports whether any of the expressions reads a channel.
func (c *Collector) Wants(channel string) bool { return c.channels[channel] != nil }

// Add takes the trainee's samples in the next batch. afterGap says that some batch
// before it is left out.
func (c *Collector) Add(batch *tacho.Batch, afterGap bool) error {
	if afterGap {
		for _, channel := range c.channels {
			channel.broken = true
		}
	}
	for _, column := range batch.Columns {
		channel := c.channels[column.Name]
		if channel == nil {
			continue
		}
		for i, value := range column.Values {
			if !math.IsNaN(value) {
				run := channel.extend(batch.Times[i], c.maxGap)
				run.Values = append(run.Values, value)
				c.count++
			}
		}
	}
	if c.clock != nil {
		c.clock.broken = c.clock.broken || afterGap
		for _, t := range batch.Times {
			c.clock.extend(t, c.maxGap)
		}
		c.count += len(batch.Times)
	}
	if c.count > maxCollected {
		return ErrTooManySamples
	}
	return nil
}

// extend adds a sample's time, and returns the run that has it. A sample that is not
// after the one before it is moved to a microsecond after.
func (c *collected) extend(sent, maxGap tacho.Micros) *Run {
	t := sent
	if len(c.Runs) > 0 {
		times := c.Runs[len(c.Runs)-1].Times
		t = max(t, times[len(times)-1]+1)
	}
	if len(c.Runs) == 0 || c.broken || sent-c.lastSent > maxGap {
		c.Runs = append(c.Runs, Run{})
	}
	c.lastSent = sent
	c.broken = false
	run := &c.Runs[len(c.Runs)-1]
	run.Times = append(run.Times, t)
	return run
}

// Drive returns what has been collected, with the events that go with it. isAngle says
// how the session declares a channel, which a batch need not repeat.
func (c *Collector) Drive(events []tacho.Event, isAngle func(name string) bool) Drive {
	d := Drive{Channels: map[string]Channel{}, Events: events}
	for name, channel := range c.channels {
		d.Channels[name] = Channel{Runs: channel.Runs, Angle: isAngle(name)}
	}
	if c.clock != nil {
		d.Clock = c.clock.Runs
	}
	return d
}
