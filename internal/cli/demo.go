package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/demo"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/sampler"
)

type demoCommand struct {
	// Not a setting, so that simulated drives never land in a real store unasked.
	Data string `placeholder:"DIR" help:"The data folder. The default is a temporary one, removed on exit."`
	Live bool   `help:"Also drive three lessons in real time, for the live wall."`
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
			if had, err := s.archive.Summary(lesson.Session.ID); err == nil && had != nil && len(had.Session.Videos) > 0 {
				continue // from an earlier run on this folder
			}
			if err := s.teach(ctx, lesson); err != nil && !errors.Is(err, sampler.ErrDeleted) && !errors.Is(err, sampler.ErrRefused) {
				return err
			}
		}
		fmt.Fprintf(e.stdout, "\n%d simulated drives are ready at %s\nPress Ctrl-C to stop.\n", len(lessons), s.httpURL)
		var driving sync.WaitGroup
		for i := 0; c.Live && i < len(lessons); i += 6 { // one of each driver's
			lesson := lessons[i]
			lesson.RealTime, lesson.Session.StartedAt = true, time.Now()
			lesson.Session.ID, lesson.Session.Name = fmt.Sprintf("%s-live-%d", lesson.Session.Driver, time.Now().Unix()), "Simulated live drive"
			driving.Go(func() {
				if err := s.teach(ctx, lesson); err != nil && ctx.Err() == nil {
					e.note("tacho: %v", err)
				}
			})
		}
		driving.Wait()
		return nil
	})
}

// teach sends a lesson through the broker, and attaches its files. The video comes
// last, since it marks the lesson as done.
func (s *service) teach(ctx context.Context, lesson demo.Lesson) error {
	if err := lesson.Send(ctx, sampler.Config{URL: s.broker.url, NATS: s.broker.options, NoSpool: true}); err != nil {
		return err
	}
	if lesson.KeepsScenario {
		scenario := journal.Attachment{Attachment: tacho.Attachment{Name: "scenario", Metadata: []byte(`{"simulated":true}`)}, File: "town.json"}
		if _, err := s.archive.Attach(ctx, lesson.Session.ID, archive.Editor{Name: "", MayReplace: true}, scenario, bytes.NewReader(demo.Scenario())); err != nil {
			return err
		}
	}
	video, err := lesson.Video()
	if err == nil {
		_, err = s.archive.AttachVideo(ctx, lesson.Session.ID, archive.Editor{Name: "", MayReplace: true}, journal.Video{Name: "main"}, bytes.NewReader(video))
	}
	return err
}
