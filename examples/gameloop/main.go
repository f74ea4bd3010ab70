// Command gameloop shows how a simulator uses the sampler: start while loading,
// record in the tick, and hear on the game's own thread that the drive is saved.
//
// Run "tacho ingest", and then this.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

const step = time.Second / 60

func main() {
	url := flag.String("nats", "nats://127.0.0.1:4222", "the NATS server")
	length := flag.Duration("length", 5*time.Second, "how long to drive")
	flag.Parse()

	s, err := sampler.Start(sampler.Config{
		URL:      *url,
		Session:  tacho.Session{Name: "Simulated game loop", Driver: "sim-example", Scenario: "straight"},
		Channels: []tacho.Channel{{Name: "rpm", Unit: "1/min", Tolerance: 25}},
		Frame:    sampler.Unreal,
		Poll:     true,
		OnSaved: func(r sampler.Result) { // on the main goroutine, so it may touch the game
			if r.Err != nil {
				fmt.Println("not saved:", r.Err)
				return
			}
			fmt.Printf("saved %s with %d samples\n", r.ID, r.Samples)
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	rpm, err := s.Field("rpm")
	if err != nil {
		log.Fatal(err)
	}

	frames := time.Tick(step)
	var sample sampler.Sample
	for now := time.Duration(0); now < *length; now += step {
		<-frames
		speed := 2 * now.Seconds()
		sample.SetTime(now) // the physics clock, not the wall's
		sample.Set(sampler.Throttle, 0.4)
		sample.Set(sampler.Speed, speed)
		sample.SetPosition(100*speed*now.Seconds()/2, 0, 0) // centimetres
		sample.SetDirection(1, 0, 0)
		sample.SetGear(min(1+int(speed/4), 6))
		sample.Set(rpm, 900+600*math.Mod(speed, 4))
		if err := s.Record(&sample); err != nil {
			log.Print(err)
		}
	}

	// The results screen keeps its frame rate while the drive is being saved.
	s.End()
	for shown := time.Duration(0); !s.Poll() && shown < 10*time.Second; shown += step {
		<-frames
	}

	// On the way out, what is not saved stays in the spool for the next start.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	s.Wait(ctx)
}
