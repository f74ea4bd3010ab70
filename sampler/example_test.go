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

func ExampleSampler_AddChild() {
	s, err := sampler.Start(sampler.Config{URL: "nats://127.0.0.1:0", NoSpool: true})
	if err != nil {
		log.Panic(err)
	}
	lorry, err := s.AddChild("lorry", "Oncoming lorry", map[string]any{"kind": "lorry", "length_m": 7})
	if err != nil {
		log.Print(err)
	}
	trailer, err := lorry.AddChild("trailer", "Its trailer", map[string]any{"kind": "trailer", "length_m": 8})
	if err != nil {
		log.Print(err)
	}

	var sample sampler.Sample
	for tick := range 600 {
		t := float64(tick) / 60
		sample.SetTime(time.Duration(tick) * time.Second / 60)
		sample.SetPosition(12*t, 0, 0)
		err := s.Record(&sample)
		if tick < 480 { // they leave when their samples stop
			sample.SetPosition(100-11*t, 3.4, 0) // with no time, it has the trainee's
			err = errors.Join(err, lorry.Record(&sample))
			sample.SetPosition(108-11*t, 3.4, 0)
			err = errors.Join(err, trailer.Record(&sample))
		}
		if err != nil {
			log.Print(err)
		}
	}
	_, err = trailer.AddChild("lorry", "", nil)
	fmt.Println(err)

	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	s.Wait(ctx)
	// Output: the road user's id: "lorry" is already in the tree
}

// The trainee takes a junction again, from 42 s into the session "lesson-7". The
// simulator first puts its scene back as it was then, which the API gives.
func Example_fork() {
	from := 42 * tacho.Second
	s, err := sampler.Start(sampler.Config{
		URL:     "nats://127.0.0.1:0",
		NoSpool: true,
		Session: tacho.Session{Driver: "d-17", Fork: &tacho.Fork{ID: "lesson-7", T: from}},
	})
	if err != nil {
		log.Panic(err)
	}

	var sample sampler.Sample
	for _, t := range []time.Duration{0, from.Duration(), from.Duration() + time.Second/60} {
		sample.SetTime(t)
		sample.Set(sampler.Speed, 8)
		fmt.Println(s.Record(&sample))
	}

	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	s.Wait(ctx)
	// Output:
	// the sample's time, 0s, is before the fork: this drive goes on from 42s of lesson-7
	// <nil>
	// <nil>
}
