package archive

import "github.com/tacho-telemetry/tacho"

// Trigger is why Refresh is called, which decides whether it seals.
type Trigger struct {
	// afterBatch says that a batch was just offered, so that the session's ledger
	// may spare a listing.
	afterBatch bool
	// isRepeat says that a batch came again. repeatedSeq is the highest number of one that did.
	isRepeat    bool
	repeatedSeq int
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
	AfterRedelivery = Trigger{afterBatch: true, isRepeat: true, repeatedSeq: tacho.MaxSeq}
	// StopWaiting also seals a session that still lacks batches.
	StopWaiting = Trigger{stopWaiting: true}

	rewrite = Trigger{rewrite: true}
)

func afterRepeat(seq int) Trigger {
	return Trigger{afterBatch: true, isRepeat: true, repeatedSeq: seq}
}

// And returns a trigger for one Refresh that does the work of two.
func (t Trigger) And(other Trigger) Trigger {
	return Trigger{
		afterBatch:  t.afterBatch && other.afterBatch,
		isRepeat:    t.isRepeat || other.isRepeat,
		repeatedSeq: max(t.repeatedSeq, other.repeatedSeq),
		stopWaiting: t.stopWaiting || other.stopWaiting,
		rewrite:     t.rewrite || other.rewrite,
	}
}
