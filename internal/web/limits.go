package web

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/ingest"
)

const (
	// defaultStall is how long a client may send or take nothing.
	defaultStall = 30 * time.Second
	// A request lasts at most so long, or a day if it moves a file.
	usualTime, transferTime = 5 * time.Minute, 24 * time.Hour
)

// limitsFor returns the largest body of a route, and its longest time.
func limitsFor(pattern string) (size int64, duration time.Duration) {
	switch {
	case rightFor(pattern) == access.Upload:
		return ingest.MaxUpload, transferTime
	case strings.HasSuffix(pattern, "/clip"):
		return maxClipBody, usualTime
	case strings.HasPrefix(pattern, "GET "+apiPrefix) && (strings.Contains(pattern, "{name}") || strings.Contains(pattern, "{table}")):
		return maxBody, transferTime
	}
	return maxBody, usualTime
}

// exchange is one request's response and body, with deadlines that move while
// bytes do.
type exchange struct {
	http.ResponseWriter
	body    io.ReadCloser
	control *http.ResponseController
	stall   time.Duration
	end     time.Time
	status  int
	drained bool
}

// limit bounds a request. The caller calls done when it has answered.
func (s *server) limit(w http.ResponseWriter, r *http.Request, pattern string) (x *exchange, limited *http.Request, done func()) {
	size, duration := limitsFor(pattern)
	x = &exchange{ResponseWriter: w, body: http.MaxBytesReader(w, r.Body, size), control: http.NewResponseController(w), stall: cmp.Or(s.Stall, defaultStall), end: time.Now().Add(duration)}
	ctx, cancel := context.WithDeadline(r.Context(), x.end)
	limited = r.WithContext(ctx)
	// A read deadline with no body left to read would cancel the request.
	if x.drained = r.ContentLength == 0; !x.drained {
		limited.Body = x
		_ = x.control.SetReadDeadline(x.deadline()) // these fail only if the client has gone
	}
	return x, limited, func() {
		_ = x.control.SetWriteDeadline(time.Now().Add(x.stall))
		cancel()
	}
}

func (x *exchange) deadline() time.Time { return time.Now().Add(min(x.stall, time.Until(x.end))) }

func (x *exchange) Read(p []byte) (int, error) {
	if !x.drained {
		_ = x.control.SetReadDeadline(x.deadline())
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
func (x *exchange) Write(p []byte) (n int, err error) {
	for err == nil && n < len(p) {
		var wrote int
		_ = x.control.SetWriteDeadline(x.deadline())
		wrote, err = x.ResponseWriter.Write(p[n:min(len(p), n+64<<10)])
		n += wrote
	}
	if err == nil {
		_ = x.control.SetWriteDeadline(time.Time{}) // HTTP/2 would apply it while the handler thinks
	}
	return n, err
}
