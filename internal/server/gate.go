package server

import (
	"fmt"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
)

// NeedsTokenError says that a server would listen beyond this machine, and that
// its store has no token in force.
type NeedsTokenError struct {
	// Flag and Address are the setting that exposes the server.
	Flag    string
	Address string
}

func (e *NeedsTokenError) Error() string {
	return fmt.Sprintf("%s %s is not a loopback address, so it needs a token", e.Flag, e.Address)
}

// openGate returns nil where there is no access control: on loopback, with a
// store that has never had a token.
func openGate(config Config) (*access.Gate, error) {
	files := access.NewTokenFiles(config.Store.Blobs())
	tokens, err := files.List()
	if err != nil {
		return nil, fmt.Errorf("reading the tokens: %w", err)
	}
	flag, address, isExposed := exposedAddress(config)
	someAreInForce := slices.ContainsFunc(tokens, func(t access.Token) bool { return !t.Revoked })
	if isExposed && !someAreInForce {
		return nil, &NeedsTokenError{Flag: flag, Address: address}
	}
	everHadOne, err := files.EverHadOne()
	if err != nil {
		return nil, fmt.Errorf("reading the tokens: %w", err)
	}
	if !everHadOne {
		return nil, nil
	}
	if isExposed && config.TLS == nil {
		config.Log.Warn("tokens cross the network in the clear: add --tls-cert and --tls-key, unless a proxy ends TLS")
	}
	return access.NewGate(files.List, config.Log), nil
}

// exposedAddress returns the first address that other machines could reach, with its flag.
func exposedAddress(config Config) (flag, address string, found bool) {
	if !api.IsLoopback(config.HTTPAddress) {
		return "--http", config.HTTPAddress, true
	}
	if config.Broker.isEmbedded() && !api.IsLoopback(config.Broker.Listen) {
		return "--listen", config.Broker.Listen, true
	}
	return "", "", false
}
