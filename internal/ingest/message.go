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
	answered := make(chan struct{})
	go s.receive(ctx, message, func(err error) {
		s.answer(message, err)
		close(answered)
	})
	// A seal can take longer than the broker waits for an answer.
	for {
		select {
		case <-answered:
			return
		case <-time.After(broker.AckWait / 3):
			_ = message.InProgress()
		}
	}
}

// answer acknowledges a message if err is nil, and otherwise hands it back. It
// ignores a failure to answer, since the broker then delivers the batch again.
func (s *Service) answer(message jetstream.Msg, err error) {
	switch {
	case err == nil:
		_ = message.Ack()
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

// receive decodes a message and has it saved. It calls done once: with nil if
// the message may be acknowledged. For a batch that is saved, that call comes in
// the save's completion callback, after any seal and after the notice.
func (s *Service) receive(ctx context.Context, message jetstream.Msg, done func(error)) {
	id := strings.TrimPrefix(message.Subject(), wire.BatchSubjectPrefix)
	batch, encoded, err := decode(message, id)
	if needsNewerRelease(err) {
		done(err)
		return
	}
	drive := batch.Session.Drive
	seq := batch.Seq
	if err != nil {
		malformed := &refusal{reason: err, seq: min(max(seq, 0), tacho.MaxSeq), malformed: true}
		done(s.refuse(ctx, message, id, drive, malformed))
		return
	}

	began := time.Now()
	s.archive.Accept(batch, encoded, func(err error) {
		switch {
		case err == nil:
			s.metrics.noteSaved(time.Since(began))
			done(s.notify(ctx, id, drive, archive.AfterBatch, nil))
		case errors.Is(err, session.ErrPurged):
			done(s.notify(ctx, id, drive, archive.AfterBatch, nil))
		case isFinal(err, message):
			done(s.refuse(ctx, message, id, drive, &refusal{reason: err, seq: seq}))
		default:
			done(err)
		}
	})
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

// refuse sets a message aside, and tells its sender why.
func (s *Service) refuse(ctx context.Context, message jetstream.Msg, id, drive string, refused *refusal) error {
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
		return err
	}

	// A notice's key is the id and the token. Both parts must be as plain as a token is.
	if tacho.CheckDrive(id) != nil {
		return nil
	}
	if tacho.CheckDrive(drive) != nil {
		drive = wire.UnknownDrive
	}
	return s.notify(ctx, id, drive, archive.IfDue, refused)
}
