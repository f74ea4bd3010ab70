package cli

import (
	"crypto/tls"
	"strings"

	"github.com/nats-io/nats.go"
)

// senderFlags say where drives and their videos go.
type senderFlags struct {
	NATS string `setting:"" name:"nats" default:"nats://127.0.0.1:4222" placeholder:"URL" help:"The NATS server (${default})."`
	serverFlag
	natsFlags
}

// brokerOptions offers --token and --ca to the broker too, unless it has its own.
func (c *senderFlags) brokerOptions() ([]nats.Option, error) {
	options, err := c.natsOptions()
	if err != nil {
		return nil, err
	}
	brokerHasLogin := c.NATSCreds != "" || c.NATSCert != "" || strings.Contains(c.NATS, "@")
	if c.Token != "" && !brokerHasLogin {
		options = append(options, nats.Token(strings.TrimSpace(c.Token)))
	}
	if c.CA != "" && c.NATSCA == "" {
		authorities, err := readAuthorities("--ca", c.CA)
		if err != nil {
			return nil, err
		}
		// nats.RootCAs would also require TLS, which the broker need not have.
		options = append(options, func(o *nats.Options) error {
			if o.TLSConfig == nil {
				o.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12}
			}
			o.TLSConfig.RootCAs = authorities
			return nil
		})
	}
	return options, nil
}
