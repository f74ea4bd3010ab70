package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// This file reads the limits that an operator has put on a server or an account.

// These are JetStream's codes for a request that is over a limit.
const (
	noPlacementCode       jetstream.ErrorCode = 10005 // no servers of a cluster can take the stream
	noStorageCode         jetstream.ErrorCode = 10047 // the account or the server has too little room
	tooManyPendingCode    jetstream.ErrorCode = 10121 // the consumer allows too many unacknowledged messages
	streamOverMaximumCode jetstream.ErrorCode = 10122 // the account allows no stream of that size
)

// accountInfoTimeout leaves the rest of Prepare some time, if the user may not ask.
const accountInfoTimeout = time.Second

// accountLimits returns the limits that apply to a stream with so many replicas.
// If they cannot be read it returns none, and the server still refuses what it must.
func (q *Queue) accountLimits(ctx context.Context, replicas int) jetstream.AccountLimits {
	ctx, cancel := context.WithTimeout(ctx, accountInfoTimeout)
	defer cancel()
	info, err := q.js.AccountInfo(ctx)
	if err != nil {
		return jetstream.AccountLimits{}
	}
	if tier, ok := info.Tiers[fmt.Sprint("R", max(replicas, 1))]; ok {
		return tier.Limits
	}
	return info.Limits
}

// lowestLimit returns the lowest of some limits, or -1 if none is set. To
// JetStream, a limit of 0 or less is none.
func lowestLimit(limits ...int) int {
	lowest := -1
	for _, limit := range limits {
		if limit > 0 && (lowest < 0 || limit < lowest) {
			lowest = limit
		}
	}
	return lowest
}

// requestSize returns n, or fewer if the consumer refuses a request for so many messages.
func requestSize(consumer jetstream.Consumer, n int) int {
	return lowestLimit(n, consumer.CachedInfo().Config.MaxRequestBatch)
}

func hasCode(err error, code jetstream.ErrorCode) bool {
	apiErr, ok := errors.AsType[*jetstream.APIError](err)
	return ok && apiErr.ErrorCode == code
}

// isTooLarge reports whether a stream was refused for its size.
func isTooLarge(err error) bool {
	return hasCode(err, noStorageCode) || hasCode(err, streamOverMaximumCode)
}

// explainSize adds advice to the error for a stream that was to have a size.
func explainSize(err error, size int64) error {
	const advice = "raise its limit, or ask for less with --queue-mib"
	switch {
	case isTooLarge(err):
		return fmt.Errorf("the NATS account or server has no room for %d MiB (%s): %w", size>>20, advice, err)
	case hasCode(err, noPlacementCode):
		return fmt.Errorf("too few NATS servers are up with room for %d MiB (if one lacks room, %s): %w", size>>20, advice, err)
	default:
		return err
	}
}

// explainSilence adds advice to the error for a request that no JetStream took.
func explainSilence(err error) error {
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) {
		return fmt.Errorf("%w (is JetStream enabled, and does --nats-domain name its domain?)", err)
	}
	return err
}
