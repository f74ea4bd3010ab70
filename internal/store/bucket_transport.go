package store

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
	life    context.Context
	end     context.CancelFunc
}

func newTransport(secure bool, timeout time.Duration) (*transport, error) {
	next, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	next.MaxIdleConnsPerHost = maxQueued
	t := &transport{next: next, timeout: timeout}
	t.life, t.end = context.WithCancel(context.Background())
	return t, nil
}

// close ends every request, now and later.
func (t *transport) close() {
	t.end()
	t.next.CloseIdleConnections()
}

func (t *transport) allowance(size int64) time.Duration {
	return t.timeout + time.Duration(max(size, 0)/slowestRate)*time.Second
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(t.life)
	timer := time.AfterFunc(t.allowance(r.ContentLength), func() { cancel(errTimeout) })
	release := func() {
		timer.Stop()
		cancel(nil)
	}
	response, err := t.next.RoundTrip(r.WithContext(ctx))
	if err != nil {
		release()
		return nil, err
	}
	if r.Method == http.MethodGet && response.StatusCode == http.StatusNotFound && !strings.Contains(response.Header.Get("Content-Type"), "xml") {
		// The client would take a proxy's own page for word that a key is missing.
		response.StatusCode = http.StatusBadGateway
	}
	timer.Reset(t.allowance(response.ContentLength))
	response.Body = timedBody{response.Body, release}
	return response, nil
}

type timedBody struct {
	io.ReadCloser
	release func()
}

func (b timedBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
