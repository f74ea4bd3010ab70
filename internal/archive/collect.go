package archive

import (
	"context"
	"errors"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/expression"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// Collect returns what some expressions need to be evaluated within some spans of a session,
// which are in order. It reads only the batches around those spans where it can. s is the
// session with its events.
func (a *Archive) Collect(
	ctx context.Context, s *session.Result, spans []expression.Span, expressions ...*expression.Expression,
) (expression.Drive, error) {
	info := s.Session
	var collector *expression.Collector
	err := a.reading.run(ctx, func(work *allowance) error {
		collector = expression.NewCollector(info.MaxGap, expressions...)
		if !isUnbroken(info) {
			return a.visitAll(info, work, collector.Add)
		}
		seeker := batchSeeker{archive: a, info: info, work: work, collector: collector, reached: -1}
		for _, span := range spans {
			// A value between two samples needs both, and those are no further apart than a gap.
			if err := seeker.read(span.From-info.MaxGap, span.To+info.MaxGap); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return expression.Drive{}, err
	}
	isAngle := func(name string) bool {
		return slices.ContainsFunc(info.Channels, func(c session.Channel) bool { return c.Name == name && c.Angle })
	}
	return collector.Drive(s.Trainee.Events, isAngle), nil
}

// isUnbroken reports whether a session's samples are those of each batch from number 0 to
// its count of batches. Only then can one be used without a look at those before it.
func isUnbroken(info *session.Info) bool {
	return info.Fork == nil && info.Error == "" && len(info.Damaged) == 0 &&
		info.Status == tacho.Complete && info.Batches == info.Inputs.Batches
}

// visitAll visits each batch that a session is built from. It fails if one has been lost since.
func (a *Archive) visitAll(info *session.Info, work *allowance, visit derive.Visitor) error {
	inputs, err := a.inputs(info.ID)
	if err != nil {
		return err
	}
	claim, err := a.readClaim(info.ID, inputs)
	if err != nil {
		return err
	}
	sequence := derive.NewSequence(visit)
	if err := a.readBatches(claim.Session, inputs, sequence, work); err != nil {
		return err
	}
	return errors.Join(append(lostErrors(sequence), missingBatches(info, inputs)...)...)
}

// batchSeeker visits the batches that have some stretches of time. Nothing says when a
// batch is but its own samples, so it guesses, and then reads back or on. It reads none twice.
type batchSeeker struct {
	archive   *Archive
	info      *session.Info
	work      *allowance
	collector *expression.Collector

	next    int          // the batch after the last one that was visited
	reached tacho.Micros // the time of the last sample that was visited, or -1
}

// read visits the batches with any sample from one time to another, which do not go back.
func (s *batchSeeker) read(from, to tacho.Micros) error {
	if s.reached < from && s.next < s.info.Batches {
		if err := s.skipTo(from); err != nil {
			return err
		}
	}
	for s.reached <= to && s.next < s.info.Batches {
		batch, err := s.batch(s.next)
		if err != nil {
			return err
		}
		if err := s.use(batch); err != nil {
			return err
		}
	}
	return nil
}

// skipTo visits one batch or more, of which the first is the next or starts before t.
func (s *batchSeeker) skipTo(t tacho.Micros) error {
	left := s.info.Batches - s.next
	timeLeft := max(tacho.FromSeconds(s.info.Duration)-s.reached, 1)
	skipped := int(float64(left) * float64(t-s.reached) / float64(timeLeft))

	var found []*tacho.Batch // from the latest
	for seq := s.next + min(skipped, left-1); seq >= s.next; seq-- {
		batch, err := s.batch(seq)
		if err != nil {
			return err
		}
		found = append(found, batch)
		if len(batch.Times) > 0 && batch.Times[0] < t {
			break
		}
	}
	for _, batch := range slices.Backward(found) {
		if err := s.use(batch); err != nil {
			return err
		}
	}
	return nil
}

func (s *batchSeeker) batch(seq int) (*tacho.Batch, error) {
	if err := s.work.check(); err != nil {
		return nil, err
	}
	decode := func(file store.BatchFile) (*tacho.Batch, error) { return file.DecodeChannels(s.collector.Wants) }
	saved, err := s.archive.readBatchBy(decode, tacho.Session{ID: s.info.ID, Drive: s.info.Drive}, seq)
	if err != nil {
		return nil, err
	}
	s.work.spend(saved.batch)
	return saved.batch, nil
}

func (s *batchSeeker) use(batch *tacho.Batch) error {
	afterGap := batch.Seq > s.next
	s.next = batch.Seq + 1
	if len(batch.Times) > 0 {
		s.reached = batch.Times[len(batch.Times)-1]
	}
	return s.collector.Add(batch, afterGap)
}
