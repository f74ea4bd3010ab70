package wire

import (
	"errors"
	"strings"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// CheckDomain returns an error unless a text is empty or can name a JetStream domain.
func CheckDomain(domain string) error {
	if strings.ContainsAny(domain, ".*>") || strings.ContainsFunc(domain, unicode.IsSpace) {
		return errors.New("a JetStream domain cannot have a space, '.', '*' or '>' in it")
	}
	return nil
}

// JetStream returns a client of a domain, or of the server's own JetStream if
// domain is empty. It makes no request.
func JetStream(conn *nats.Conn, domain string) (jetstream.JetStream, error) {
	if err := CheckDomain(domain); err != nil {
		return nil, err
	}
	if domain == "" {
		return jetstream.New(conn)
	}
	return jetstream.NewWithDomain(conn, domain)
}
