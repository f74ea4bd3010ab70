package pages

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/api"
)

// The pages hear of changes by server-sent events. A stream starts with all that its
// page needs, so a browser that connects again, to any ingester, misses nothing.

// lookEvery is how often a stream looks at the store unprompted, in case news of a change
// was lost. It also keeps proxies from closing a stream that has nothing to say.
const lookEvery = 15 * time.Second

const streamType = "text/event-stream"

var streamLimits = api.Limits{Time: 12 * time.Hour}

// errStreamOver says that a stream has ended, and that this is no failure.
var errStreamOver = errors.New("the stream is over")

// stream writes server-sent events.
type stream struct {
	server  *server
	request *http.Request
	w       http.ResponseWriter
}

// serveStream answers with the events that feed sends until it returns.
func (s *server) serveStream(w http.ResponseWriter, r *http.Request, feed func(*stream) error) error {
	if !strings.Contains(r.Header.Get("Accept"), streamType) {
		return api.Problemf(http.StatusNotAcceptable, "this address is for a page's script, and gives only %s", streamType)
	}
	w.Header().Set("Content-Type", streamType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	out := &stream{server: s, request: r, w: w}
	err := out.write("retry: 1000\n\n")
	if err == nil {
		err = feed(out)
	}
	if !errors.Is(err, errStreamOver) && r.Context().Err() == nil {
		s.Log.Warn("a page's stream has failed", "path", r.URL.Path, "error", err)
	}
	return nil
}

func (s *stream) write(text string) error {
	_, err := io.WriteString(s.w, text)
	if err != nil {
		return errStreamOver // The client has gone.
	}
	return nil
}

// send writes an event whose data is a value as JSON.
func (s *stream) send(event string, value any) error {
	return s.sendWith(event, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// sendWith writes an event whose data is the JSON that write gives.
func (s *stream) sendWith(event string, write func(io.Writer) error) error {
	if !s.isAllowed() {
		return errStreamOver
	}
	if err := s.write("event: " + event + "\ndata: "); err != nil {
		return err
	}
	if err := write(oneLine{s.w}); err != nil {
		return err
	}
	return s.write("\n\n")
}

// oneLine writes JSON without its line ends, which would end an event. In JSON they are only white space.
type oneLine struct{ io.Writer }

func (w oneLine) Write(text []byte) (int, error) {
	if _, err := w.Writer.Write(bytes.ReplaceAll(text, []byte("\n"), nil)); err != nil {
		return 0, errStreamOver
	}
	return len(text), nil
}

// isAllowed reports whether the token and the login that the stream was opened with are still in force.
func (s *stream) isAllowed() bool { return s.server.IsStillLetIn(s.request.Context()) }

// flush sends what has been written.
func (s *stream) flush() error {
	if !s.isAllowed() {
		return errStreamOver
	}
	if err := http.NewResponseController(s.w).Flush(); err != nil {
		return errStreamOver
	}
	return nil
}

// keepAlive writes a comment.
func (s *stream) keepAlive() error { return s.write(":\n\n") }
