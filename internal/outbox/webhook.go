package outbox

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Standard Webhooks gives these bounds for a secret.
const (
	minSecretBytes = 24
	maxSecretBytes = 64
)

// Webhook returns a receiver that follows Standard Webhooks. secrets has one secret, or
// several with spaces between them, each of which signs. publicURL may be nil.
func Webhook(address *url.URL, secrets string, publicURL *url.URL) (Receiver, error) {
	hook := webhook{address: address.String(), site: siteAt(publicURL)}
	for secret := range strings.FieldsSeq(secrets) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(key) < minSecretBytes || len(key) > maxSecretBytes {
			return Receiver{}, fmt.Errorf("it must be whsec_ and then %d to %d bytes in base64", minSecretBytes, maxSecretBytes)
		}
		signer, err := standardwebhooks.NewWebhookRaw(key)
		if err != nil {
			return Receiver{}, err
		}
		hook.signers = append(hook.signers, signer)
	}
	if len(hook.signers) == 0 {
		return Receiver{}, errors.New("a webhook needs a secret")
	}
	return Receiver{protocol: hook, kind: webhookKind, address: address}, nil
}

type webhook struct {
	address string
	signers []*standardwebhooks.Webhook
	site    site
}

type webhookPayload struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      any       `json:"data"`
}

// named is a person or a course.
type named struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Email string `json:"email,omitempty"`
}

type webhookDrive struct {
	driveResult
	Driver string `json:"driver"`
	Person *named `json:"person"`
	URL    string `json:"url,omitempty"`
}

type webhookCompletion struct {
	Person      *named    `json:"person"`
	Course      named     `json:"course"`
	CompletedAt time.Time `json:"completed_at"`
}

func (w webhook) encode(e event) any {
	var person *named
	if p := e.learner.person; p.ID != "" {
		person = &named{ID: p.ID, Name: p.Name, Email: p.Email}
	}
	switch {
	case e.drive != nil:
		link := w.site.page("sessions", e.drive.SessionID)
		data := webhookDrive{driveResult: *e.drive, Driver: e.learner.driver, Person: person, URL: link}
		return webhookPayload{Type: "drive." + e.drive.Verdict, Timestamp: e.at, Data: data}
	case e.course != nil:
		course := named{ID: e.course.course.ID, Name: e.course.course.Name}
		data := webhookCompletion{Person: person, Course: course, CompletedAt: e.course.completedAt}
		return webhookPayload{Type: "course.completed", Timestamp: e.at, Data: data}
	default:
		return webhookPayload{Type: "result.voided", Timestamp: e.at, Data: map[string]string{"voids": e.voids}}
	}
}

// request signs each attempt anew, since a receiver refuses a timestamp that is old.
func (w webhook) request(ctx context.Context, id, body string) (*http.Request, error) {
	now := time.Now()
	var signatures []string
	for _, signer := range w.signers {
		signature, err := signer.Sign(id, now, []byte(body))
		if err != nil {
			return nil, err
		}
		signatures = append(signatures, signature)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return request, nil
}

func (webhook) accepts(status int) bool { return status/100 == 2 }
