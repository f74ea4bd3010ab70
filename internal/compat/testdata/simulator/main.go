// Command simulator records a drive with traffic into the spool, and then waits to be killed. The tests build it
// against a release, so it uses only what the first release offered.
package main

import (
	"log"
	"os"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

// A batch holds 3,000 samples, so the spool is left with one whole batch and the log of the next.
const samples = 3500

func main() {
	s, err := sampler.Start(sampler.Config{URL: os.Args[1], Session: tacho.Session{ID: "crashed", Driver: "d-3"}})
	check(err)
	lorry, err := s.AddChild("lorry", "Lorry ahead", map[string]any{"length_m": 7})
	check(err)
	check(s.Tag("night"))

	var sample sampler.Sample
	for i := range samples {
		now := time.Duration(i) * 20 * time.Millisecond
		sample.SetTime(now)
		sample.Set(sampler.Speed, 10)
		sample.SetPosition(10*now.Seconds(), 0, 0)
		sample.SetGear(1 + i/800)
		check(s.Record(&sample))

		sample.SetTime(now)
		sample.SetPosition(30+10*now.Seconds(), 0, 0)
		check(lorry.Record(&sample))
	}
	check(s.Mark("finish", "the last record"))
	time.Sleep(time.Hour)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
