package cli

import (
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/outbox"
)

// outboxFlags say where results are sent.
type outboxFlags struct {
	WebhookURL        string `setting:"" name:"webhook-url" placeholder:"URL" help:"Send results to this address, as signed webhooks."`
	WebhookSecret     string `setting:"" name:"webhook-secret" placeholder:"SECRET" help:"What signs the webhooks: whsec_ and then 24 to 64 bytes in base64. Prefer the variable TACHO_WEBHOOK_SECRET, or a file."`
	WebhookSecretFile string `setting:"" name:"webhook-secret-file" placeholder:"FILE" help:"A file that holds that secret."`
	XAPIURL           string `setting:"" name:"xapi-url" placeholder:"URL" help:"Send results to the learning record store with this endpoint, as xAPI statements."`
	XAPIUser          string `setting:"" name:"xapi-user" placeholder:"NAME" help:"The user, or the key, that the learning record store has given."`
	XAPIPassword      string `setting:"" name:"xapi-password" placeholder:"SECRET" help:"Its password. Prefer the variable TACHO_XAPI_PASSWORD, or a file."`
	XAPIPasswordFile  string `setting:"" name:"xapi-password-file" placeholder:"FILE" help:"A file that holds that password."`
	XAPIActor         string `setting:"" name:"xapi-actor" placeholder:"email|account" help:"Identify a person by their email where they have one (the default), or always by their id."`
	PublicURL         string `setting:"" name:"public-url" placeholder:"URL" help:"Where people reach these pages. Results link to it, and xAPI needs it for its ids."`
}

// receivers checks the flags, and reads the files that they name. No error repeats a flag's value.
func (f outboxFlags) receivers(log *slog.Logger) ([]outbox.Receiver, error) {
	publicURL, err := optionalURL("--public-url", f.PublicURL)
	if err != nil {
		return nil, err
	}
	if strings.Contains(f.PublicURL, "?") {
		return nil, usage("--public-url: it must not hold a ?")
	}
	webhook, err := f.webhook(publicURL)
	if err != nil {
		return nil, err
	}
	xapi, err := f.xapi(publicURL)
	if err != nil {
		return nil, err
	}
	var receivers []outbox.Receiver
	for _, receiver := range []*outbox.Receiver{webhook, xapi} {
		if receiver == nil {
			continue
		}
		receivers = append(receivers, *receiver)
		if isUnprotected(receiver.Origin()) {
			log.Warn("results and credentials will cross the network unencrypted: use https", "receiver", receiver.Origin())
		}
	}
	return receivers, nil
}

// webhook returns nil if there is none.
func (f outboxFlags) webhook(publicURL *url.URL) (*outbox.Receiver, error) {
	address, err := optionalURL("--webhook-url", f.WebhookURL)
	if err != nil {
		return nil, err
	}
	secret, err := readSecret("--webhook-secret", f.WebhookSecret, f.WebhookSecretFile)
	if err != nil {
		return nil, err
	}
	if address == nil && secret != "" {
		return nil, usage("--webhook-secret needs --webhook-url")
	}
	if address == nil {
		return nil, nil
	}
	receiver, err := outbox.Webhook(address, secret, publicURL)
	if err != nil {
		return nil, usage(`--webhook-secret: %v. Make one with: echo "whsec_$(openssl rand -base64 32)"`, err)
	}
	return &receiver, nil
}

// xapi returns nil if there is no learning record store.
func (f outboxFlags) xapi(publicURL *url.URL) (*outbox.Receiver, error) {
	endpoint, err := optionalURL("--xapi-url", f.XAPIURL)
	if err != nil {
		return nil, err
	}
	password, err := readSecret("--xapi-password", f.XAPIPassword, f.XAPIPasswordFile)
	if err != nil {
		return nil, err
	}
	switch {
	case endpoint == nil && f.XAPIUser+password+f.XAPIActor != "":
		return nil, usage("--xapi-user, --xapi-password and --xapi-actor need --xapi-url")
	case endpoint == nil:
		return nil, nil
	case publicURL == nil:
		return nil, usage("--xapi-url needs --public-url, which the ids of scenarios, courses and accounts start with")
	case f.XAPIActor != "" && f.XAPIActor != "email" && f.XAPIActor != "account":
		return nil, usage("--xapi-actor must be email or account")
	case strings.Contains(f.XAPIUser, ":"):
		return nil, usage("--xapi-user must not hold a colon: the password has a setting of its own")
	}
	return new(outbox.XAPI(outbox.LRS{
		Endpoint:     endpoint,
		User:         f.XAPIUser,
		Password:     password,
		PublicURL:    publicURL,
		AccountsOnly: f.XAPIActor == "account",
	})), nil
}

// optionalURL returns nil for a flag that is not given.
func optionalURL(flag, text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	address, err := outbox.ParseURL(text)
	if err != nil {
		return nil, usage("%s: %v", flag, err)
	}
	return address, nil
}

// readSecret returns a secret that is given either as it is or in a file.
func readSecret(flag, value, file string) (string, error) {
	if file == "" {
		return value, nil
	}
	if value != "" {
		return "", usage("give %s or %[1]s-file, and not both", flag)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s-file: %w", flag, err)
	}
	secret := strings.TrimRight(strings.TrimPrefix(string(content), "\ufeff"), "\r\n")
	if secret == "" {
		return "", fmt.Errorf("%s-file: %s is empty", flag, file)
	}
	return secret, nil
}

// isUnprotected reports whether requests to an origin leave this machine without TLS.
func isUnprotected(origin string) bool {
	address, err := url.Parse(origin)
	if err != nil || address.Scheme == "https" {
		return false
	}
	return address.Hostname() != "localhost" && !net.ParseIP(address.Hostname()).IsLoopback()
}
