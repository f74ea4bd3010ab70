package blob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
)

// A request is tried maxTries times. The pause between tries starts at
// firstRetryPause, and grows threefold each time.
const (
	maxTries        = 4
	firstRetryPause = 100 * time.Millisecond
)

// A server that throttles may allow one write a second to a key, for all its
// clients together. A throttled request has maxThrottledTries of its own. Each
// follows a pause of one to two times throttledPause, so that clients spread out.
const (
	maxThrottledTries = 15
	throttledPause    = time.Second
)

// requestError is an ErrUnreachable. It does not unwrap to its cause, so that a
// connection that ends early cannot be taken for a file that ends early.
type requestError struct {
	cause error
}

func (e requestError) Error() string {
	return fmt.Sprintf("%v: %v", ErrUnreachable, e.cause)
}

func (e requestError) Is(target error) bool {
	return target == ErrUnreachable
}

// serverResponse returns what the server said, or the zero value if it did not answer.
func serverResponse(err error) minio.ErrorResponse {
	if failed, ok := errors.AsType[requestError](err); ok {
		err = failed.cause
	}
	response, _ := errors.AsType[minio.ErrorResponse](err)
	return response
}

// retry makes a request until it succeeds or cannot. Its error is
// fs.ErrNotExist, fs.ErrExist, or else a requestError.
func (b *bucket) retry(request func(context.Context) error) error {
	var tries backoff
	for {
		err := request(context.Background())
		if err == nil {
			return nil
		}
		response := serverResponse(err)
		if response.Code == minio.NoSuchKey {
			return fs.ErrNotExist
		}
		if response.StatusCode == http.StatusPreconditionFailed {
			return fs.ErrExist
		}
		pause, again := tries.after(response)
		if !again || !b.transport.sleep(pause) {
			b.lastGoodPut.Store(nil)
			return requestError{err}
		}
	}
}

// backoff counts the failed tries of one request.
type backoff struct {
	throttled int           // the tries that the server throttled
	failed    int           // the other tries
	pause     time.Duration // the latest pause after one of those
}

// after reports whether to try again after a failure, and how long to pause first.
func (b *backoff) after(response minio.ErrorResponse) (pause time.Duration, again bool) {
	if isThrottled(response) {
		b.throttled++
		return throttledPause + rand.N(throttledPause), b.throttled < maxThrottledTries
	}
	b.failed++
	b.pause = max(3*b.pause, firstRetryPause)
	return b.pause, b.failed < maxTries && isTemporary(response)
}

// isThrottled reports whether the server asks for fewer requests.
func isThrottled(response minio.ErrorResponse) bool {
	return response.StatusCode == http.StatusTooManyRequests || response.Code == "SlowDown"
}

// isTemporary reports whether a request that failed may go better next time.
func isTemporary(response minio.ErrorResponse) bool {
	switch response.StatusCode {
	case http.StatusConflict:
		// Two conditional writes met. That does not say that either of them won.
		return true
	case http.StatusRequestTimeout:
		return true
	}
	noWholeAnswer := response.StatusCode < http.StatusMultipleChoices
	serverFailed := response.StatusCode >= http.StatusInternalServerError
	return noWholeAnswer || serverFailed || response.Code == "RequestTimeout"
}
