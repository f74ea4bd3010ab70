package outbox

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/roster"
)

// The kinds of receiver. Each names a folder in the store, and is a label of the metrics.
const (
	webhookKind = "webhook"
	xapiKind    = "xapi"
)

var kinds = []string{webhookKind, xapiKind}

// Receiver is a system that results go to. Webhook and XAPI make one.
type Receiver struct {
	protocol
	kind    string
	address *url.URL
	// needsDriver says that a drive with no driver cannot be sent.
	needsDriver bool
	// goesByEmail says that a person with another email is another learner to the receiver.
	goesByEmail bool
}

// protocol is what differs between the kinds of receiver.
type protocol interface {
	// encode returns the value whose JSON is a message's body.
	encode(e event) any
	request(ctx context.Context, id, body string) (*http.Request, error)
	// accepts reports whether a status says that the receiver has the message.
	accepts(status int) bool
}

// Origin returns the receiver's scheme and host. The rest of its address may hold a secret.
func (r Receiver) Origin() string {
	return r.address.Scheme + "://" + r.address.Host
}

// event is what one message says. It has one of drive, course and voids.
type event struct {
	id string
	// at is when Tacho noticed it.
	at      time.Time
	learner learner
	drive   *driveResult
	course  *courseResult
	// voids is the id of an earlier message that no longer holds. Such an event has no learner.
	voids string
}

// learner is whose a result is.
type learner struct {
	// person is the zero value for a driver who is not in the roster.
	person roster.Person
	driver string
}

// driveResult is all that a receiver is told of a drive, apart from whose it is.
type driveResult struct {
	SessionID string    `json:"session_id"`
	Scenario  string    `json:"scenario"`
	Rig       string    `json:"rig"`
	StartedAt time.Time `json:"started_at"`
	Duration  float64   `json:"duration_s"`
	Verdict   string    `json:"verdict"`
	Score     *float64  `json:"score"`
	Faults    int       `json:"faults"`
}

type courseResult struct {
	course roster.Course
	// completedAt is the start of the drive that finished the course.
	completedAt time.Time
}

// ParseURL reads the address of a receiver, or of Tacho itself. Its errors do not repeat
// the text, which may hold a secret.
func ParseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" {
		return nil, errors.New("it must be an address that starts with https:// or http://")
	}
	if address.User != nil {
		return nil, errors.New("it must not hold a user or a password")
	}
	if address.Fragment != "" {
		return nil, errors.New("it must not hold a #")
	}
	return address, nil
}

// site is where Tacho's own pages are, with no slash at its end. It is empty if that is not known.
type site string

func siteAt(address *url.URL) site {
	if address == nil {
		return ""
	}
	return site(strings.TrimRight(address.String(), "/"))
}

// page returns the address of one item under a path, such as a session.
func (s site) page(path, item string) string {
	if s == "" {
		return ""
	}
	return string(s) + "/" + path + "/" + url.PathEscape(item)
}
