package api

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"time"
)

const (
	// defaultBodyBytes is the largest body of JSON or of a form.
	defaultBodyBytes = 1 << 20
	// defaultTime is the longest that a request lasts, unless it moves a file.
	defaultTime = 5 * time.Minute
	// transferTime is the longest that a request lasts if it moves a file.
	transferTime = 24 * time.Hour
	// defaultStall is how long a client may send or take nothing.
	defaultStall = 30 * time.Second
	// writePieceBytes is how much a client must take within each stall time.
	writePieceBytes = 64 << 10
)

// Limits bounds the requests of a route. The zero value gives a body of 1 MiB and five minutes.
type Limits struct {
	BodyBytes int64
	Time      time.Duration
}

func (l Limits) bodyBytes() int64 { return cmp.Or(l.BodyBytes, defaultBodyBytes) }

func (l Limits) time() time.Duration { return cmp.Or(l.Time, defaultTime) }

// exchange is one request's response writer and body, with deadlines that move
// on while bytes move. Setting a deadline fails only if the client has gone, and
// the next read or write says so.
type exchange struct {
	http.ResponseWriter
	body    io.ReadCloser
	control *http.ResponseController
	cancel  context.CancelFunc // ends the request's context

	// stall is how long one read or write may wait.
	stall time.Duration
	// end is when the request is out of time, however fast its bytes move.
	end time.Time
	// status is that of the answer, for the count of requests.
	status int
	// drained is set when no body is left to read. A read deadline that passed
	// after that would cancel the request.
	drained bool
}

// newExchange returns the writer and the request to use in place of w and r.
// The caller calls finish when it has answered.
func newExchange(w http.ResponseWriter, r *http.Request, limits Limits, stall time.Duration) (*exchange, *http.Request) {
	end := time.Now().Add(limits.time())
	ctx, cancel := context.WithDeadline(r.Context(), end)
	x := &exchange{
		ResponseWriter: w,
		body:           http.MaxBytesReader(w, r.Body, limits.bodyBytes()),
		control:        http.NewResponseController(w),
		cancel:         cancel,
		stall:          stall,
		end:            end,
		status:         http.StatusOK,
		drained:        r.ContentLength == 0,
	}
	r = r.WithContext(ctx)
	if !x.drained {
		r.Body = x
		_ = x.control.SetReadDeadline(x.nextDeadline())
	}
	return x, r
}

// finish bounds the time that the client has to take what is still buffered.
func (x *exchange) finish() {
	_ = x.control.SetWriteDeadline(time.Now().Add(x.stall))
	x.cancel()
}

func (x *exchange) nextDeadline() time.Time {
	return time.Now().Add(min(x.stall, time.Until(x.end)))
}

func (x *exchange) Read(p []byte) (int, error) {
	if !x.drained {
		_ = x.control.SetReadDeadline(x.nextDeadline())
	}
	n, err := x.body.Read(p)
	x.drained = err != nil
	return n, err
}

func (x *exchange) Close() error { return x.body.Close() }

func (x *exchange) WriteHeader(status int) {
	x.status = status
	x.ResponseWriter.WriteHeader(status)
}

// Write goes in pieces, so that a slow client that keeps taking them is not cut off.
func (x *exchange) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) {
		piece := p[written:min(len(p), written+writePieceBytes)]
		_ = x.control.SetWriteDeadline(x.nextDeadline())
		n, err := x.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	// HTTP/2 would apply the deadline even while the handler works and writes nothing.
	_ = x.control.SetWriteDeadline(time.Time{})
	return written, nil
}

// FlushError sends what has been written. http.ResponseController calls it.
func (x *exchange) FlushError() error {
	_ = x.control.SetWriteDeadline(x.nextDeadline())
	err := x.control.Flush()
	_ = x.control.SetWriteDeadline(time.Time{})
	return err
}
