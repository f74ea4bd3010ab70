package wire

// This file says why a broker is out of reach, in words that hold no secret.

import (
	"errors"
	"io"
	"net"
	"strings"

	"github.com/nats-io/nats.go"
)

// BrokerAddress returns a broker's URLs with no password or token. A secret may hold
// any character, so all that comes before the last @ is left out.
func BrokerAddress(urls string) string {
	address, _, _ := strings.Cut(urls[strings.LastIndexByte(urls, '@')+1:], "?")
	return address
}

// WhyNoConnection explains an error of connecting to a broker, or returns "" if the network is not
// its cause. The words are the same at each try, which the error's own are not.
func WhyNoConnection(err error) string {
	_, isLookup := errors.AsType[*net.DNSError](err)
	netErr, isNet := errors.AsType[*net.OpError](err)
	isDial := isNet && netErr.Op == "dial"
	switch {
	case isLookup:
		return "its name cannot be looked up"
	case isDial && netErr.Timeout():
		return "it does not answer. Is its computer off, or a firewall in the way?"
	case isDial, errors.Is(err, nats.ErrNoServers):
		return "no connection can be made. Is the server running?"
	case isNet && netErr.Op == "read", errors.Is(err, io.EOF), errors.Is(err, nats.ErrNoInfoReceived):
		return "what listens there does not answer as NATS does. Is that the HTTP port?"
	}
	return ""
}
