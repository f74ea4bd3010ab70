package archive

import "math"

// Trigger is why Refresh is called, which decides whether it seals.
type Trigger struct {
	// afterBatch says that a batch was just offered, so that the session's ledger
	// may spare a listing.
	afterBatch bool
	// repeated is one more than the highest number of a batch that came again, or 0.
	repeated int
	// stopWaiting says to seal a session that still lacks batches.
	stopWaiting bool
	// rewrite says to seal again a session that looks up to date.
	rewrite bool
}

var (
	// IfDue seals a session whose batches are all there, or whose session.json is
	// out of date. Every other trigger does that too.
	IfDue = Trigger{}
	// AfterBatch is for a caller that has just offered a batch.
	AfterBatch = Trigger{afterBatch: true}
	// AfterRedelivery is for a batch that the broker had delivered before. Whoever
	// had it then may have died in the middle of a seal.
	AfterRedelivery = Trigger{afterBatch: true, repeated: math.MaxInt}
	// StopWaiting also seals a session that still lacks batches.
	StopWaiting = Trigger{stopWaiting: true}

	rewrite = Trigger{rewrite: true}
)

func afterRepeat(seq int) Trigger {
	return Trigger{afterBatch: true, repeated: seq + 1}
}

// And returns a trigger for one Refresh that does the work of two.
func (t Trigger) And(other Trigger) Trigger {
	return Trigger{
		afterBatch:  t.afterBatch && other.afterBatch,
		repeated:    max(t.repeated, other.repeated),
		stopWaiting: t.stopWaiting || other.stopWaiting,
		rewrite:     t.rewrite || other.rewrite,
	}
}
