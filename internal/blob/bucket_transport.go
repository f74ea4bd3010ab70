package blob

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

// A request has requestTimeout, and a second more for each slowestRate bytes.
const (
	requestTimeout = 30 * time.Second
	slowestRate    = 128 << 10
)

var errTimeout = errors.New("the server took too long")

// transport puts a time limit on every request to a bucket, body included.
type transport struct {
	next    *http.Transport
	timeout time.Duration
	// lifetime is the parent of every request's context. cancel ends it.
	lifetime context.Context
	cancel   context.CancelFunc
}

func newTransport(secure bool, timeout time.Duration) (*transport, error) {
	next, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	next.MaxIdleConnsPerHost = maxQueued
	lifetime, cancel := context.WithCancel(context.Background())
	return &transport{next: next, timeout: timeout, lifetime: lifetime, cancel: cancel}, nil
}

// close ends every request, now and later.
func (t *transport) close() {
	t.cancel()
	t.next.CloseIdleConnections()
}

// sleep waits for a time. It reports false, at once, if the transport is closed.
func (t *transport) sleep(duration time.Duration) bool {
	select {
	case <-t.lifetime.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// timeFor returns how long a body may take. A size that is not known is negative.
func (t *transport) timeFor(size int64) time.Duration {
	return t.timeout + time.Duration(max(size, 0)/slowestRate)*time.Second
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(t.lifetime)
	timer := time.AfterFunc(t.timeFor(request.ContentLength), func() { cancel(errTimeout) })
	release := func() {
		timer.Stop()
		cancel(nil)
	}
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		release()
		return nil, err
	}
	if isProxyNotFound(request, response) {
		// The client would take a proxy's own page for word that a key is missing.
		response.StatusCode = http.StatusBadGateway
	}
	timer.Reset(t.timeFor(response.ContentLength))
	response.Body = timedBody{ReadCloser: response.Body, release: release}
	return response, nil
}

// isProxyNotFound reports whether a 404 lacks the XML that an S3 server sends.
func isProxyNotFound(request *http.Request, response *http.Response) bool {
	if request.Method != http.MethodGet || response.StatusCode != http.StatusNotFound {
		return false
	}
	return !strings.Contains(response.Header.Get("Content-Type"), "xml")
}

// timedBody stops its request's timer when it is closed.
type timedBody struct {
	io.ReadCloser
	release func()
}

func (b timedBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
