package sampler

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

// denials turns the broker's permission violations into errors of requests. The
// broker gives no answer to a request that it denies, and tells only the connection
// as a whole, so a denial cancels every request that is in flight.
//
// The NATS library's goroutine calls add, and the deliveries call watch. The zero
// value is ready to use.
type denials struct {
	// mu guards the fields below.
	mu sync.Mutex
	// inFlight holds the function that cancels each request that awaits an answer.
	inFlight map[context.Context]context.CancelCauseFunc
	// subscriptionErr is the latest denial of a subscription, or nil. Answers come
	// through a subscription, so after it none comes until the next reconnection.
	subscriptionErr error
	// subscriptionReconnects is the connection's count of reconnections at that denial.
	subscriptionReconnects uint64
}

// add takes a nats.ErrPermissionViolation that came after so many reconnections.
func (d *denials) add(err error, reconnects uint64) {
	violation := parseViolation(err)
	if violation.bestEffort {
		return
	}
	denied := fmt.Errorf("%w: %w", ErrDenied, err)

	d.mu.Lock()
	defer d.mu.Unlock()
	if violation.subscription {
		d.subscriptionErr = denied
		d.subscriptionReconnects = reconnects
	}
	for _, cancel := range d.inFlight {
		cancel(denied)
	}
}

// watch returns a context for one request, which a denial cancels with ErrDenied
// as its cause. The caller calls done when the request is over.
func (d *denials) watch(parent context.Context, reconnects uint64) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(parent)

	d.mu.Lock()
	defer d.mu.Unlock()
	if d.subscriptionErr != nil && d.subscriptionReconnects == reconnects {
		cancel(d.subscriptionErr)
	}
	if d.inFlight == nil {
		d.inFlight = map[context.Context]context.CancelCauseFunc{}
	}
	d.inFlight[ctx] = cancel

	return ctx, func() {
		cancel(nil)
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.inFlight, ctx)
	}
}

// violation is what the broker refused.
type violation struct {
	subscription bool // it refused a subscription, and not a publication
	bestEffort   bool // the subject is one that a drive is saved without: live views, or news of a notice
}

// parseViolation reads the wording of a nats.ErrPermissionViolation. The NATS
// server gives the operation and the subject only as text, and the library has no
// type for them, so this is the one place where the sampler goes by an error's words:
//
//	Permissions Violation for Publish to "a.subject"
//	Permissions Violation for Subscription to "a.subject"
//
// Wording that it does not know counts as the denial of a publication that matters.
func parseViolation(err error) violation {
	operation, subject, _ := strings.Cut(err.Error(), `"`)
	isLive := strings.HasPrefix(subject, wire.LiveSubjectPrefix) || strings.HasPrefix(subject, wire.TailSubjectPrefix)
	isNotice := strings.HasPrefix(subject, noticeSubjectPrefix)
	return violation{
		subscription: strings.Contains(operation, "Subscription"),
		bestEffort:   isLive || isNotice,
	}
}
