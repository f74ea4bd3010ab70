package cli

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// tlsFlags are a server's own certificate.
type tlsFlags struct {
	TLSCert string `setting:"" name:"tls-cert" placeholder:"FILE" help:"Serve HTTP and the embedded NATS server over TLS, with this PEM certificate."`
	TLSKey  string `setting:"" name:"tls-key" placeholder:"FILE" help:"Its private key."`
}

// serverTLS returns nil for no TLS. A renewed certificate is taken without a restart.
func (f tlsFlags) serverTLS(log *slog.Logger) (*tls.Config, error) {
	if f.TLSCert+f.TLSKey == "" {
		return nil, nil
	} else if f.TLSCert == "" || f.TLSKey == "" {
		return nil, usage("--tls-cert and --tls-key go together")
	}
	current, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert: %w", err)
	}
	var mu sync.Mutex
	read := time.Now()
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(read) > time.Second {
			read = time.Now()
			if renewed, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey); err == nil {
				current = renewed
			} else {
				log.Warn("keeping the certificate that was read before", "error", err)
			}
		}
		return new(current), nil
	}}, nil
}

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

// natsFlags are how a client proves itself to a NATS server, and checks that server.
type natsFlags struct {
	NATSCreds string `setting:"" name:"nats-creds" group:"NATS" placeholder:"FILE" help:"A NATS credentials file."`
	NATSCA    string `setting:"" name:"nats-ca" group:"NATS" placeholder:"FILE" help:"Require TLS, and trust this authority."`
	NATSCert  string `setting:"" name:"nats-cert" group:"NATS" placeholder:"FILE" help:"A client certificate."`
	NATSKey   string `setting:"" name:"nats-key" group:"NATS" placeholder:"FILE" help:"Its private key."`
}

// natsOptions tries each file, since a client that keeps reconnecting would not say.
func (f natsFlags) natsOptions() (options []nats.Option, err error) {
	if (f.NATSCert == "") != (f.NATSKey == "") {
		return nil, usage("--nats-cert and --nats-key go together")
	}
	for _, o := range []struct {
		flag, file string
		option     nats.Option
	}{
		{"--nats-creds", f.NATSCreds, nats.UserCredentials(f.NATSCreds)},
		{"--nats-ca", f.NATSCA, nats.RootCAs(f.NATSCA)},
		{"--nats-cert", f.NATSCert, nats.ClientCert(f.NATSCert, f.NATSKey)},
	} {
		if o.file == "" {
			continue
		} else if err := o.option(new(nats.Options)); err != nil {
			return nil, fmt.Errorf("%s: %w", o.flag, err)
		}
		options = append(options, o.option)
	}
	return options, nil
}
