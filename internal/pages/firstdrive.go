package pages

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
)

// firstDrive is what a page with no drives says of how to send one.
type firstDrive struct {
	// Command sends a file to this server. Its words in capitals are for the user to replace.
	Command    string
	NeedsToken bool
}

func (s *server) firstDriveFor(r *http.Request) *firstDrive {
	site := url.URL{Scheme: "http", Host: r.Host}
	if api.UsesTLS(r) {
		site.Scheme = "https"
	}
	words := []string{"tacho send drive.csv --driver NAME --scenario NAME", "--server", shellWord(site.String())}
	if s.Sampler != nil {
		words = append(words, "--nats", shellWord(brokerAddress(s.Sampler.URL, site.Hostname())))
	}
	if s.Gate != nil {
		words = append(words, "--token TOKEN")
	}
	return &firstDrive{Command: strings.Join(words, " "), NeedsToken: s.Gate != nil}
}

// brokerAddress turns the URLs by which this process reaches its broker into one for a user
// who reaches this machine as host. It leaves out any password.
func brokerAddress(urls, host string) string {
	first, _, _ := strings.Cut(urls, ",")
	if !strings.Contains(first, "://") {
		first = "nats://" + first
	}
	broker, err := url.Parse(strings.TrimSpace(first))
	// With a comma in a password, the first URL is only a part of that password.
	if err != nil || broker.Host == "" || broker.User == nil && strings.Contains(urls, "@") {
		return "URL"
	}
	isHere := api.IsLoopback(broker.Host) || net.ParseIP(broker.Hostname()).IsUnspecified()
	if isHere && broker.Port() != "" {
		broker.Host = net.JoinHostPort(host, broker.Port())
	}
	return broker.Scheme + "://" + broker.Host
}

// shellWord quotes an address that has more than a shell takes as it is, such as the brackets of IPv6.
func shellWord(address string) string {
	if !strings.ContainsAny(address, "[]!$&'()*;~") {
		return address
	}
	return "'" + strings.ReplaceAll(address, "'", "%27") + "'"
}
