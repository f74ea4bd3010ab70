package cli

import (
	"context"
	"log/slog"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// storeFlags say how to reach the store that --data names.
type storeFlags struct{}

func checkLocal(data string) error {
	if strings.Contains(data, "://") {
		return usage("--data: %s is not a folder", data)
	}
	return nil
}

// openStore opens a store for writing, and makes it if need be.
func (storeFlags) openStore(_ context.Context, data string) (*store.Store, error) {
	if err := checkLocal(data); err != nil {
		return nil, err
	}
	return store.Open(data, disk.OS{})
}

// openArchive opens a store that exists, and never writes to it.
func (storeFlags) openArchive(_ context.Context, data string) (*ingest.Archive, error) {
	if err := checkLocal(data); err != nil {
		return nil, err
	}
	st, err := store.OpenReadOnly(data)
	if err != nil {
		return nil, err
	}
	return ingest.NewArchive(st, nil, slog.New(slog.DiscardHandler)), nil
}
