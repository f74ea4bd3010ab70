package derive

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// Visitor receives each batch that can be used. afterGap says that the batch
// before it is missing. The batch's columns carry the session's own declarations.
type Visitor func(batch *tacho.Batch, afterGap bool) error

// Sequence takes a session's batches in order of seq, and decides which of them
// can be used. A fork's copy of its original comes first.
type Sequence struct {
	visit      Visitor
	boundaries boundaries

	// nextCopy and next are the numbers that the next copy and the next batch
	// have if none is missing.
	nextCopy int
	next     int
	// inherited counts the samples in a fork's copy.
	inherited int
	// samples counts the trainee's samples in all the batches that were used.
	samples int
	// contiguous counts the batches before the first missing one, used or not.
	contiguous int
	// missing counts the batches that were passed over on the way to a used one.
	missing int
	// ended says that the drive's last batch was used.
	ended bool
	// interrupted says that the last batch gave the drive up.
	interrupted bool
	// setAside says why the batches from some point on are not used.
	setAside error
	// lost has the files that could not be read.
	lost []LostFile
}

// NewSequence returns a sequence that passes its usable batches to visit.
func NewSequence(visit Visitor) *Sequence {
	return &Sequence{visit: visit, boundaries: newBoundaries()}
}

// AddCopy takes the next batch of a fork's copy of its original.
func (s *Sequence) AddCopy(batch *tacho.Batch) error {
	// A copy leaves out road users that come later, so its tree counts as partial.
	if err := s.boundaries.join(batch, true); err != nil {
		return Fault{fmt.Errorf("batch %d of the copy of its original: %w", batch.Seq, err)}
	}
	afterGap := batch.Seq > s.nextCopy
	s.nextCopy = batch.Seq + 1
	s.inherited += len(batch.Times)
	s.samples += len(batch.Times)
	return s.visit(batch, afterGap)
}

// EndCopy says that a fork's own batches come next.
func (s *Sequence) EndCopy() {
	s.boundaries.inheritDeclarations()
}

// Add takes the next stored batch. One that does not fit those before it is no
// error: it is set aside, with all that follow it.
func (s *Sequence) Add(batch *tacho.Batch) error {
	if batch.Seq == s.contiguous {
		s.contiguous++
	}
	if s.setAside != nil {
		return nil
	}
	afterGap := batch.Seq > s.next
	partial := afterGap || s.missing > 0 || len(s.lost) > 0
	if err := s.boundaries.join(batch, partial); err != nil {
		s.setAside = fmt.Errorf("batch %d and those after it are set aside: %w", batch.Seq, err)
		return nil
	}
	s.missing += batch.Seq - s.next
	s.next = batch.Seq + 1
	s.samples += len(batch.Times)
	s.ended = batch.Last
	s.interrupted = batch.Last && batch.Interrupted
	return s.visit(batch, afterGap)
}

// AddLost notes a file that could not be read, in place of its batch.
func (s *Sequence) AddLost(file LostFile) {
	s.lost = append(s.lost, file)
}

// Ended reports whether the drive's last batch has been used. No more may be added then.
func (s *Sequence) Ended() bool {
	return s.ended
}

// Lost returns the files that could not be read.
func (s *Sequence) Lost() []LostFile {
	return s.lost
}

// SetAside says why the batches from some point on are not used. It is nil if all are.
func (s *Sequence) SetAside() error {
	return s.setAside
}

// sentTags returns the simulator's tags in order. The list is never nil.
func (s *Sequence) sentTags() []string {
	tags := slices.AppendSeq([]string{}, maps.Keys(s.boundaries.tags))
	slices.Sort(tags)
	return tags
}

// status returns what the batches make of the session. With sealed, no more are awaited.
func (s *Sequence) status(sealed bool) tacho.Status {
	allThere := s.ended && s.missing == 0
	switch {
	case allThere && !s.interrupted:
		return tacho.Complete
	case allThere || sealed:
		return tacho.Interrupted
	default:
		return tacho.Recording
	}
}
