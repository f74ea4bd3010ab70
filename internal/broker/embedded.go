// Package broker runs the embedded NATS server, and lays out the stream and
// the notices on it or on any other.
package broker

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/disk"
)

// maxStoreBytes is as good as no limit, since the stream has one of its own. The default is
// a share of the space that is free at the start, which would refuse it on a full disk.
const maxStoreBytes = 1 << 50

// Embedded is a JetStream server inside this process.
type Embedded struct {
	dir  string
	host string
	// port is the one that the server first got, so that a restart keeps it.
	port int
	log  *slog.Logger
	// lock keeps a second server out of dir.
	lock  *flock.Flock
	guard Guard
	// secret lets clients in this process do anything.
	secret string

	// mu guards the two fields below, which a restart replaces.
	mu            sync.Mutex
	authenticator *authenticator
	server        *server.Server
}

// Start runs a server that keeps its files in dir and syncs every message.
func Start(dir, listen string, guard Guard, log *slog.Logger) (*Embedded, error) {
	host, port, err := parseListen(listen)
	if err != nil {
		return nil, err
	}
	lock, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	_, secret := access.NewToken("", access.Admin)
	e := &Embedded{dir: dir, host: host, port: port, log: log, lock: lock, guard: guard, secret: secret}
	if err := e.start(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	e.port = e.server.Addr().(*net.TCPAddr).Port
	return e, nil
}

// parseListen returns an address as the server's options want it.
func parseListen(listen string) (host string, port int, err error) {
	host, portText, err := net.SplitHostPort(listen)
	if err != nil {
		return "", 0, err
	}
	port, err = strconv.Atoi(portText)
	if err != nil {
		return "", 0, fmt.Errorf("%s has no port number", listen)
	}
	if port == 0 {
		port = server.RANDOM_PORT
	}
	return cmp.Or(host, "0.0.0.0"), port, nil
}

// lockDir makes the server's folder if need be, and takes its lock.
func lockDir(dir string) (*flock.Flock, error) {
	if err := disk.MakeDirs(disk.OS{}, dir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("another Tacho runs its broker in %s: stop it, or join it with --nats", dir)
	}
	return lock, nil
}

func (e *Embedded) start() error {
	if err := e.finishRewrite(); err != nil {
		return fmt.Errorf("the broker cannot tidy its folder: %w", err)
	}
	options := &server.Options{
		ServerName:        "tacho",
		Host:              e.host,
		Port:              e.port,
		NoSigs:            true,
		JetStream:         true,
		StoreDir:          e.dir,
		SyncAlways:        true,
		JetStreamMaxStore: maxStoreBytes,
		TLSConfig:         e.guard.TLS,
		// These two are in seconds.
		TLSTimeout:  5,
		AuthTimeout: 10,
	}
	e.authenticator = &authenticator{gate: e.guard.Gate, ownSecret: e.secret}
	if e.guard.Gate != nil {
		options.CustomClientAuthentication = e.authenticator
	}
	started, err := server.NewServer(options)
	if err != nil {
		return err
	}
	log := &serverLog{log: e.log, denied: e.guard.Denied, fatal: make(chan string, 1)}
	started.SetLogger(log, false, false)
	started.Start()
	for !started.ReadyForConnections(50 * time.Millisecond) {
		select {
		case reason := <-log.fatal:
			started.Shutdown()
			started.WaitForShutdown()
			return fmt.Errorf("the broker cannot start: %s", reason)
		default:
		}
	}
	e.server = started
	return nil
}

// URL returns the address that samplers connect to.
func (e *Embedded) URL() string { return "nats://" + net.JoinHostPort(e.host, strconv.Itoa(e.port)) }

// InProcess returns the options of a client in this process, which may do anything.
func (e *Embedded) InProcess() []nats.Option {
	return []nats.Option{nats.InProcessServer(e), nats.Token(e.secret)}
}

// InProcessConn lets a client in this process connect without the network.
func (e *Embedded) InProcessConn() (net.Conn, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.server.Running() {
		return nil, errors.New("the broker is not running")
	}
	return e.server.InProcessConn()
}

// Check reports whether the server can store messages.
func (e *Embedded) Check() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.server.Running() || !e.server.JetStreamEnabled() {
		return errors.New("the broker has stopped storing messages")
	}
	if health := e.server.Healthz(nil); health.Error != "" {
		return fmt.Errorf("the broker is unwell: %s", health.Error)
	}
	return nil
}

// Restart starts the server anew on the same port. JetStream turns itself off
// for good when its disk fills, and this brings it back.
func (e *Embedded) Restart() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stop()
	return e.start()
}

func (e *Embedded) stop() {
	e.server.Shutdown()
	e.server.WaitForShutdown()
}

// Close stops the server.
func (e *Embedded) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stop()
	return e.lock.Close()
}

// serverLog passes on the server's warnings, and catches what would end it.
type serverLog struct {
	log    *slog.Logger
	denied func()
	fatal  chan string
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any)  {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, v ...any) {
	l.log.Warn("broker", "message", fmt.Sprintf(format, v...))
}

func (l *serverLog) Errorf(format string, v ...any) {
	message := fmt.Sprintf(format, v...)
	if l.denied != nil && isDenial(message) {
		l.denied()
	}
	l.log.Error("broker", "message", message)
}

// isDenial reports whether the server is logging a client that it turned away.
// The server tells of those only in its log, so the text is all there is to go
// by. Only a metric depends on it.
func isDenial(message string) bool {
	return strings.Contains(message, " Violation - ") || strings.Contains(message, server.ErrAuthentication.Error())
}

func (l *serverLog) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, v...):
	default:
	}
}
