package server

import (
	"crypto/tls"
	"log/slog"
	"sync"
	"time"
)

// rereadInterval is how long a certificate is used before its files are read again.
const rereadInterval = time.Second

// LoadTLS returns the settings for a certificate and its key, both PEM files. A
// renewed certificate is taken without a restart.
func LoadTLS(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	current, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	files := &certificateFiles{certFile: certFile, keyFile: keyFile, log: log, current: current, readAt: time.Now()}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: files.certificate}, nil
}

type certificateFiles struct {
	certFile string
	keyFile  string
	log      *slog.Logger

	mu sync.Mutex
	// current is the last certificate that could be read.
	current tls.Certificate
	// readAt is when the files were last tried.
	readAt time.Time
}

func (f *certificateFiles) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) > rereadInterval {
		f.reread()
	}
	return new(f.current), nil
}

func (f *certificateFiles) reread() {
	f.readAt = time.Now()
	renewed, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
	if err != nil {
		f.log.Warn("keeping the certificate that was read before", "error", err)
		return
	}
	f.current = renewed
}
