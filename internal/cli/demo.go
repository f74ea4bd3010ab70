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
	"github.com/tacho-telemetry/tacho/internal/server"
	"github.com/tacho-telemetry/tacho/sampler"
)

type demoCommand struct {
	// Not a setting, so that simulated drives never land in a real store unasked.
	Data string `placeholder:"DIR" help:"The data folder. The default is a temporary one, removed on exit."`
	Live bool   `help:"Also drive three lessons in real time, for the live wall."`
	serviceFlags
}

// liveLessonStep picks one lesson of each simulated driver.
const liveLessonStep = 6

func (c *demoCommand) Run(e *env) error {
	if c.Data != "" {
		return c.serveFrom(e, c.Data)
	}
	dir, err := os.MkdirTemp("", "tacho-demo-")
	if err != nil {
		return err
	}
	serveErr := c.serveFrom(e, dir)
	return errors.Join(serveErr, os.RemoveAll(dir))
}

func (c *demoCommand) serveFrom(e *env, data string) error {
	command := &ingestCommand{Data: data, serviceFlags: c.serviceFlags, defaultRules: demo.Rules()}
	return command.serve(e, func(ctx context.Context, service *server.Server) error {
		lessons := demo.Lessons(time.Now())
		if err := storeLessons(ctx, service, lessons); err != nil {
			return err
		}
		if _, err := service.Archive().Roster().Update("demo", demo.Class); err != nil {
			return err
		}
		fmt.Fprintf(e.stdout, "\n%d simulated drives are ready at %s\n", len(lessons), service.HTTPURL())
		fmt.Fprintln(e.stdout, "Press Ctrl-C to stop.")
		if c.Live {
			driveLive(ctx, e, service, lessons)
		}
		return nil
	})
}

// storeLessons sends each lesson that an earlier run on this folder did not finish.
func storeLessons(ctx context.Context, service *server.Server, lessons []demo.Lesson) error {
	for _, lesson := range lessons {
		stored, err := service.Archive().Summary(lesson.Session.ID)
		if err == nil && stored != nil && len(stored.Session.Videos) > 0 {
			continue
		}
		err = storeLesson(ctx, service, lesson)
		if errors.Is(err, sampler.ErrDeleted) || errors.Is(err, sampler.ErrRefused) {
			continue // The user has deleted or purged it since that run.
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// driveLive drives some lessons at once, in real time, until they end.
func driveLive(ctx context.Context, e *env, service *server.Server, lessons []demo.Lesson) {
	var driving sync.WaitGroup
	for i := 0; i < len(lessons); i += liveLessonStep {
		lesson := lessons[i]
		lesson.RealTime = true
		lesson.Session.StartedAt = time.Now()
		lesson.Session.ID = fmt.Sprintf("%s-live-%d", lesson.Session.Driver, time.Now().Unix())
		lesson.Session.Name = "Simulated live drive"
		lesson.Session.Rig = fmt.Sprint("sim-bay-", i/liveLessonStep+1)
		driving.Go(func() {
			err := storeLesson(ctx, service, lesson)
			if err != nil && ctx.Err() == nil {
				e.note("tacho: %v", err)
			}
		})
	}
	driving.Wait()
}

// storeLesson sends a lesson through the broker, and attaches its files. The video
// comes last, since it marks the lesson as done.
func storeLesson(ctx context.Context, service *server.Server, lesson demo.Lesson) error {
	url, options := service.NATS()
	if err := lesson.Send(ctx, sampler.Config{URL: url, NATS: options, NoSpool: true}); err != nil {
		return err
	}
	id := lesson.Session.ID
	sessions := service.Archive()
	editor := archive.Editor{MayReplace: true}

	if lesson.KeepsScenario {
		scenario := journal.Attachment{
			Attachment: tacho.Attachment{Name: "scenario", Metadata: []byte(`{"simulated":true}`)},
			File:       "town.json",
		}
		if _, err := sessions.Attach(ctx, id, editor, scenario, bytes.NewReader(demo.Scenario())); err != nil {
			return err
		}
	}
	video, err := lesson.Video()
	if err != nil {
		return err
	}
	_, err = sessions.AttachVideo(ctx, id, editor, journal.Video{Name: "main"}, bytes.NewReader(video))
	return err
}
