package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tacho-telemetry/tacho/internal/demo"
	"github.com/tacho-telemetry/tacho/sampler"
)

type demoCommand struct {
	// Not a setting, so that simulated drives never land in a real store unasked.
	Data string `placeholder:"DIR" help:"The data folder. The default is a temporary one, removed on exit."`
	serviceFlags
}

func (c *demoCommand) Run(e *env) (err error) {
	if c.Data == "" {
		if c.Data, err = os.MkdirTemp("", "tacho-demo-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(c.Data)) }()
	}
	return (&ingestCommand{Data: c.Data, serviceFlags: c.serviceFlags}).serve(e, func(ctx context.Context, s *service) error {
		lessons := demo.Lessons(time.Now())
		for _, lesson := range lessons {
			if in, err := s.Summary(lesson.Session.ID); err == nil && in != nil && in.Performance != nil {
				continue // from an earlier run on this folder
			}
			if err := lesson.Send(ctx, sampler.Config{URL: s.natsURL, NoSpool: true}); err != nil && !errors.Is(err, sampler.ErrDeleted) {
				return err
			}
		}
		_, err := fmt.Fprintf(e.stdout, "\n%d simulated drives are ready at %s\nPress Ctrl-C to stop.\n", len(lessons), s.httpURL)
		return err
	})
}
