package agent

import "time"

// Hurry shortens the waits that a test would otherwise sit through.
func (c *Config) Hurry(stall, putOff time.Duration) {
	c.stallTimeout = stall
	c.putOffAfter = putOff
}

// MaxBacklog is how many logs that are no longer written are sent at once.
const MaxBacklog = maxBacklog
