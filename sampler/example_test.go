package sampler_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

// A drive needs no broker. Here there is none, so it waits in the spool for the
// next start. examples/gameloop has a whole game loop.
func Example() {
	spool, _ := os.MkdirTemp("", "spool")
	defer func() { _ = os.RemoveAll(spool) }()
	s, err := sampler.Start(sampler.Config{
		URL:      "nats://127.0.0.1:0",
		Session:  tacho.Session{Driver: "d-17", Scenario: "junctions"},
		Frame:    sampler.Unreal,
		SpoolDir: spool,
	})
	if err != nil {
		log.Panic(err)
	}

	var sample sampler.Sample
	for tick := range 600 {
		sample.SetTime(time.Duration(tick) * time.Second / 60)
		sample.Set(sampler.Speed, 12)
		sample.SetPosition(20*float64(tick), 0, 0) // in centimetres, as Unreal has it
		sample.SetGear(3)
		if err := s.Record(&sample); err != nil {
			log.Print(err)
		}
	}

	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	fmt.Println("kept for later:", errors.Is(s.Wait(ctx).Err, sampler.ErrPending))
	// Output: kept for later: true
}
