package cli

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/server"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// tlsFlags are a server's own certificate.
type tlsFlags struct {
	TLSCert string `setting:"" name:"tls-cert" placeholder:"FILE" help:"Serve HTTP and the embedded NATS server over TLS, with this PEM certificate."`
	TLSKey  string `setting:"" name:"tls-key" placeholder:"FILE" help:"Its private key."`
}

// serverTLS returns nil for no TLS.
func (f tlsFlags) serverTLS(log *slog.Logger) (*tls.Config, error) {
	if f.TLSCert == "" && f.TLSKey == "" {
		return nil, nil
	}
	if f.TLSCert == "" || f.TLSKey == "" {
		return nil, usage("--tls-cert and --tls-key go together")
	}
	config, err := server.LoadTLS(f.TLSCert, f.TLSKey, log)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert: %w", err)
	}
	return config, nil
}

// readAuthorities reads the certificates to trust from the file that a flag names.
func readAuthorities(flag, path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s: %s holds no PEM certificate", flag, path)
	}
	return pool, nil
}

// natsFlags are how a client proves itself to a NATS server, checks that server,
// and finds the stream.
type natsFlags struct {
	NATSCreds string `setting:"" name:"nats-creds" group:"NATS" placeholder:"FILE" help:"A NATS credentials file."`
	NATSCA    string `setting:"" name:"nats-ca" group:"NATS" placeholder:"FILE" help:"Require TLS, and trust this authority."`
	NATSCert  string `setting:"" name:"nats-cert" group:"NATS" placeholder:"FILE" help:"A client certificate."`
	NATSKey   string `setting:"" name:"nats-key" group:"NATS" placeholder:"FILE" help:"Its private key."`

	NATSDomain string `setting:"" name:"nats-domain" group:"NATS" placeholder:"NAME" help:"The JetStream domain that has the stream, if --nats is a leaf node with its own."`
}

// natsOptions tries each file at once, since a client that keeps reconnecting
// would never say that one is wrong.
func (f natsFlags) natsOptions() ([]nats.Option, error) {
	if (f.NATSCert == "") != (f.NATSKey == "") {
		return nil, usage("--nats-cert and --nats-key go together")
	}
	if err := wire.CheckDomain(f.NATSDomain); err != nil {
		return nil, usage("--nats-domain: %v", err)
	}
	choices := []struct {
		flag   string
		file   string
		option nats.Option
	}{
		{"--nats-creds", f.NATSCreds, nats.UserCredentials(f.NATSCreds)},
		{"--nats-ca", f.NATSCA, nats.RootCAs(f.NATSCA)},
		{"--nats-cert", f.NATSCert, nats.ClientCert(f.NATSCert, f.NATSKey)},
	}
	var options []nats.Option
	for _, choice := range choices {
		if choice.file == "" {
			continue
		}
		if err := choice.option(new(nats.Options)); err != nil {
			return nil, fmt.Errorf("%s: %w", choice.flag, err)
		}
		options = append(options, choice.option)
	}
	return options, nil
}
