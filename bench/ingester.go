package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// ingester is a process of "tacho ingest", with its embedded broker.
type ingester struct{ *process }

// withIngester calls use with a new ingester that is ready for batches.
func (b *bench) withIngester(ctx context.Context, use func(*ingester) error) error {
	return b.withProcess(ctx, roleIngester, func(p *process) error {
		in := &ingester{p}
		err := until(ctx, 10*time.Millisecond, func() (bool, error) {
			status, _, err := in.get(ctx, "/readyz")
			return status == http.StatusOK, err
		})
		if err != nil {
			return err
		}
		return use(in)
	})
}

func (in *ingester) data() string { return filepath.Join(in.dir, "data") }

func (in *ingester) get(ctx context.Context, path string) (status int, body []byte, err error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, in.http+path, nil)
	if err != nil {
		return 0, nil, err
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

// checkSession looks in the store itself for a sealed session with all its
// samples, and curves within their bounds.
func (in *ingester) checkSession(id string, samples int) error {
	st, err := store.OpenReadOnly(in.data())
	if err != nil {
		return err
	}
	defer st.Close()
	s, err := st.ReadSession(id)
	if err != nil {
		return err
	} else if s.Status != tacho.Complete || s.Samples != samples || len(s.Channels) == 0 {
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
