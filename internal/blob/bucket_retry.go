package blob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	pause := firstRetryPause
	for try := 1; ; try++ {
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
		if try == maxTries || b.transport.isClosed() || !isTemporary(response) {
			b.lastGoodPut.Store(nil)
			return requestError{err}
		}
		time.Sleep(pause)
		pause *= 3
	}
}

// isTemporary reports whether a request that failed may go better next time.
func isTemporary(response minio.ErrorResponse) bool {
	switch response.StatusCode {
	case http.StatusConflict:
		// Two conditional writes met. That does not say that either of them won.
		return true
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	}
	noWholeAnswer := response.StatusCode < http.StatusMultipleChoices
	serverFailed := response.StatusCode >= http.StatusInternalServerError
	return noWholeAnswer || serverFailed || response.Code == "RequestTimeout"
}
