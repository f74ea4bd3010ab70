package outbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	requestTimeout = 20 * time.Second
	// maxAnswerBytes is how much of an answer is read, so that its connection can be used again.
	maxAnswerBytes = 64 << 10
	maxRetryAfter  = time.Hour
)

// outcomeKind is also a label of the metrics.
type outcomeKind string

const (
	delivered outcomeKind = "delivered"
	// refused says that the fault lies with the one message.
	refused outcomeKind = "refused"
	// failed says that any other message would probably have failed too.
	failed outcomeKind = "failed"
)

// outcome is how one request ended.
type outcome struct {
	kind outcomeKind
	at   time.Time
	// reason has nothing of the answer's body, which may repeat a secret or a name.
	reason     string
	retryAfter time.Duration
	// isGone says that the receiver wants no more messages.
	isGone bool
}

func newClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			MaxIdleConnsPerHost:    maxSending,
			IdleConnTimeout:        time.Minute,
			MaxResponseHeaderBytes: maxAnswerBytes,
		},
		Timeout: requestTimeout,
		// A redirect would take the credentials and the result to an address that nobody configured.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (s *sender) post(ctx context.Context, id, body string) outcome {
	request, err := s.receiver.request(ctx, id, body)
	if err != nil {
		return outcomeOfError(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Tacho")
	response, err := s.client.Do(request)
	if err != nil {
		return outcomeOfError(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswerBytes) // The status says all that matters.
	if s.receiver.accepts(response.StatusCode) {
		return outcome{kind: delivered}
	}
	return outcomeOfAnswer(response)
}

func outcomeOfError(err error) outcome {
	result := outcome{kind: failed, at: time.Now()}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // The wrapper repeats the address, which may hold a secret.
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		result.reason = "it did not answer in time"
		return result
	}
	// The client quotes an answer that is not HTTP, which may be an echo of the request.
	cause, _, _ := strings.Cut(err.Error(), ` "`)
	result.reason = "it cannot be reached: " + cause
	return result
}

func outcomeOfAnswer(response *http.Response) outcome {
	status := response.StatusCode
	result := outcome{
		kind:   failed,
		at:     time.Now(),
		reason: strings.TrimSpace(fmt.Sprintf("it answered %d %s", status, http.StatusText(status))),
	}
	switch status {
	case http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		result.kind = refused
	case http.StatusUnauthorized, http.StatusForbidden:
		result.reason += ", so check the credentials"
	case http.StatusGone:
		result.isGone = true
		result.reason += ", so nothing is sent until you try again"
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		result.retryAfter = retryAfter(response.Header.Get("Retry-After"))
	}
	if status/100 == 3 {
		result.reason += ", and redirects are not followed"
	}
	return result
}

// retryAfter reads a header that has seconds or a date.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(time.Until(date), maxRetryAfter)
	}
	return 0
}
