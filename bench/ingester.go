package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// ingester is a process of "tacho ingest", with its embedded broker.
type ingester struct{ *process }

// withIngester calls use with a new ingester that is ready for batches.
func (b *bench) withIngester(ctx context.Context, use func(*ingester) error) error {
	return b.withProcess(ctx, roleIngester, func(p *process) error {
		if err := p.awaitReady(ctx, "/readyz"); err != nil {
			return err
		}
		return use(&ingester{p})
	})
}

func (in *ingester) data() string { return filepath.Join(in.dir, "data") }

// checkSession looks in the store itself for a sealed session with all its
// samples, and curves within their bounds.
func (in *ingester) checkSession(id string, samples int) error {
	files, err := store.OpenReadOnly(in.data())
	if err != nil {
		return err
	}
	defer files.Close()
	s, err := files.ReadSession(id)
	if err != nil {
		return err
	}
	if s.Status != tacho.Complete || s.Samples != samples || len(s.Channels) == 0 {
		return fmt.Errorf("%s is %s, with %d of %d samples and %d curves", id, s.Status, s.Samples, samples, len(s.Channels))
	}
	for _, c := range s.Channels {
		if c.Points == 0 || c.MaxError > c.Tolerance {
			return fmt.Errorf("%s has %d points of %s, off by %v", id, c.Points, c.Name, c.MaxError)
		}
	}
	return nil
}

func (in *ingester) checkSessions(n, samples int) error {
	for i := range n {
		if err := in.checkSession(sessionID(i), samples); err != nil {
			return err
		}
	}
	return nil
}

func sessionID(i int) string { return fmt.Sprintf("drive-%04d", i) }

func sessionURL(id string) string { return "/api/v1/sessions/" + id }
