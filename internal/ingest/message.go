package ingest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

const (
	// maxTriesForOriginal gives the session that a fork names three seconds to arrive.
	maxTriesForOriginal = 3
	// maxRetryDelay is the longest that a batch that failed waits to come again.
	maxRetryDelay = 30 * time.Second
	// newerFormatDelay is how long a batch waits that only a later release can take.
	newerFormatDelay = time.Minute
)

// Handle does all that one message calls for. It returns when the message has
// been acknowledged, or handed back to come again.
func (s *Service) Handle(ctx context.Context, message jetstream.Msg) {
	s.handle(ctx, message, func() {})
}

// handle calls saved once, when the message needs no more of the budget for saving.
func (s *Service) handle(ctx context.Context, message jetstream.Msg, saved func()) {
	defer keepInProgress(message)()

	request, err := s.save(ctx, message)
	if err != nil || request == nil {
		saved()
		s.answer(message, err)
		return
	}
	if deliveries(message) > 1 {
		request.trigger = request.trigger.And(archive.AfterRedelivery)
	}
	// The notice may have to wait for a seal. Other batches are saved meanwhile.
	s.awaitingNotice <- struct{}{}
	saved()
	s.answer(message, s.notifyInTurn(ctx, *request))
	<-s.awaitingNotice
}

// keepInProgress tells the broker that a message is still being worked on, until
// stop is called. A seal can take longer than the broker waits for an answer.
func keepInProgress(message jetstream.Msg) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		ticks := time.NewTicker(broker.AckWait / 3)
		defer ticks.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ticks.C:
				_ = message.InProgress() // If this is lost, the batch only comes again.
			}
		}
	}()
	return func() { close(stopped) }
}

// answer acknowledges a message if err is nil, and otherwise hands it back. It
// ignores a failure to answer, since the broker then delivers the batch again.
func (s *Service) answer(message jetstream.Msg, err error) {
	switch {
	case err == nil:
		_ = message.Ack()
	case errors.Is(err, archive.ErrBusy):
		_ = message.NakWithDelay(retryDelay(message))
	case needsNewerRelease(err):
		s.log.Warn("leaving a batch in the stream", "subject", message.Subject(), "error", err)
		_ = message.NakWithDelay(newerFormatDelay)
	default:
		s.log.Error("a batch is not saved, and will come again", "subject", message.Subject(), "error", err)
		s.metrics.batches.WithLabelValues(resultFailed).Inc()
		s.batchFailed.Store(true)
		_ = message.NakWithDelay(retryDelay(message))
	}
}

// needsNewerRelease reports whether the batch, or a file of its session, has a later format.
func needsNewerRelease(err error) bool {
	_, isNewerBatch := errors.AsType[*wire.NewerFormatError](err)
	return isNewerBatch || errors.Is(err, blob.ErrNewer)
}

// retryDelay grows by a second with each delivery, so that a batch that keeps
// failing does not crowd out the rest.
func retryDelay(message jetstream.Msg) time.Duration {
	return min(time.Duration(deliveries(message))*time.Second, maxRetryDelay)
}

// deliveries returns how often a message has been delivered, this time included.
func deliveries(message jetstream.Msg) uint64 {
	metadata, err := message.Metadata()
	if err != nil {
		return 1
	}
	return metadata.NumDelivered
}

// save decodes a message, and has it stored or set aside. It returns the notice
// that must then be written, or nil if nobody can be told.
func (s *Service) save(ctx context.Context, message jetstream.Msg) (*noticeRequest, error) {
	id := strings.TrimPrefix(message.Subject(), wire.BatchSubjectPrefix)

	// A small message can be a large batch, and only decoding shows that. So few are
	// decoded at once, and the next waits until there is room for the last.
	s.decoding <- struct{}{}
	batch, encoded, decodeErr := decode(message, id)
	size := int64(min(derive.BatchSize(batch), maxDecodedBytes))
	err := s.decodedBytes.Acquire(ctx, size)
	<-s.decoding
	if err != nil {
		return nil, err
	}
	defer s.decodedBytes.Release(size)

	if needsNewerRelease(decodeErr) {
		return nil, decodeErr
	}
	drive := batch.Session.Drive
	seq := batch.Seq
	if decodeErr != nil {
		malformed := &refusal{reason: decodeErr, seq: min(max(seq, 0), tacho.MaxSeq), malformed: true}
		return s.refuse(message, id, drive, malformed)
	}

	// Looking for early uploads costs a listing, so it is done only at a drive's two ends.
	isAtAnEnd := seq == 0 || batch.Last
	trigger, err := s.accept(ctx, batch, encoded)
	if err == nil && isAtAnEnd {
		err = s.archive.AdoptEarly(id)
	}
	switch {
	case err == nil, errors.Is(err, session.ErrPurged):
		return &noticeRequest{id: id, drive: drive, trigger: trigger}, nil
	case isFinal(err, message):
		return s.refuse(message, id, drive, &refusal{reason: err, seq: seq})
	default:
		return nil, err
	}
}

// accept has a batch saved in the background, and waits for the save's callback.
func (s *Service) accept(ctx context.Context, batch *tacho.Batch, encoded wire.Message) (archive.Trigger, error) {
	type outcome struct {
		trigger archive.Trigger
		err     error
	}
	began := time.Now()
	done := make(chan outcome, 1)
	s.archive.Accept(ctx, batch, encoded, func(trigger archive.Trigger, err error) {
		if err == nil {
			s.metrics.noteSaved(time.Since(began))
		}
		done <- outcome{trigger, err}
	})
	saved := <-done
	return saved.trigger, saved.err
}

// decode returns the batch in a message that was sent to an id. With an error, the
// batch still has whatever could be read, so that its sender can be told.
func decode(message jetstream.Msg, id string) (*tacho.Batch, wire.Message, error) {
	encoded, headerErr := wire.Parse(message.Headers(), message.Data())
	batch, bodyErr := encoded.Decode()
	switch {
	case needsNewerRelease(bodyErr):
		// A later format may have headers that this release does not know.
		return batch, encoded, bodyErr
	case headerErr != nil:
		return batch, encoded, headerErr
	case bodyErr != nil:
		return batch, encoded, bodyErr
	case batch.Session.ID != id:
		return batch, encoded, fmt.Errorf("session.id: %q is not the id in the subject", batch.Session.ID)
	default:
		return batch, encoded, nil
	}
}

// isFinal reports whether an error from the archive refuses a batch for good.
func isFinal(err error, message jetstream.Msg) bool {
	if errors.Is(err, archive.ErrNoOriginal) {
		return deliveries(message) >= maxTriesForOriginal
	}
	return errors.Is(err, archive.ErrRefused)
}

// refuse sets a message aside, and returns the notice that tells its sender why.
func (s *Service) refuse(message jetstream.Msg, id, drive string, refused *refusal) (*noticeRequest, error) {
	s.metrics.batches.WithLabelValues(resultRefused).Inc()
	s.log.Warn("refused a batch", "subject", message.Subject(), "reason", refused.reason)
	err := s.store.KeepRefused(id, store.Refusal{
		At:      time.Now().UTC(),
		Reason:  refused.reason.Error(),
		Subject: message.Subject(),
		Header:  message.Headers(),
		Body:    message.Data(),
	})
	if err != nil {
		return nil, err
	}

	// A notice's key is the id and the token. Both parts must be as plain as a token is.
	if tacho.CheckDrive(id) != nil {
		return nil, nil
	}
	if tacho.CheckDrive(drive) != nil {
		drive = wire.UnknownDrive
	}
	return &noticeRequest{id: id, drive: drive, trigger: archive.AfterBatch, refused: refused}, nil
}
