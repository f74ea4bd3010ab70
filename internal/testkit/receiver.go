package testkit

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// WebhookSecret is a valid secret, for tests only.
const WebhookSecret = "whsec_dGhpcyBzZWNyZXQgaXMgb25seSBmb3IgdGVzdHMu"

// Hang is an answer of a Receiver that never comes.
const Hang = -1

// Received is one request to a Receiver.
type Received struct {
	// ID is the webhook's or the statement's.
	ID, Method, Path, Body string
	Header                 http.Header
	Status                 int
}

// Receiver takes webhooks and xAPI statements on loopback. It fails the test if one id comes with two bodies.
type Receiver struct {
	URL string

	mu       sync.Mutex
	answer   func(Received, http.Header) int
	requests []Received
}

// NewReceiver starts one that takes everything, and stops when the test ends.
func NewReceiver(t testing.TB) *Receiver {
	r := new(Receiver)
	r.AnswerAll(http.StatusNoContent)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return // Its sender has been killed.
		}
		status := r.record(t, w.Header(), Received{
			ID:     request.Header.Get("Webhook-Id") + request.URL.Query().Get("statementId"),
			Method: request.Method,
			Path:   request.URL.Path,
			Body:   string(body),
			Header: request.Header,
		})
		if status == Hang {
			<-request.Context().Done()
			return
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *Receiver) record(t testing.TB, header http.Header, got Received) (status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, earlier := range r.requests {
		if earlier.ID == got.ID && earlier.Body != got.Body {
			t.Errorf("%s came as %s and then as %s", got.ID, earlier.Body, got.Body)
		}
	}
	got.Status = r.answer(got, header)
	r.requests = append(r.requests, got)
	return got.Status
}

// Answer sets what gives each request its status, and any headers.
func (r *Receiver) Answer(answer func(Received, http.Header) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

// AnswerAll gives every request one status.
func (r *Receiver) AnswerAll(status int) {
	r.Answer(func(Received, http.Header) int { return status })
}

// Requests returns all that have come.
func (r *Receiver) Requests() []Received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Taken returns the first request of each id that was answered with success, in order.
func (r *Receiver) Taken() []Received {
	var taken []Received
	for _, got := range r.Requests() {
		isRepeat := slices.ContainsFunc(taken, func(other Received) bool { return other.ID == got.ID })
		if got.Status/100 == 2 && !isRepeat {
			taken = append(taken, got)
		}
	}
	return taken
}
