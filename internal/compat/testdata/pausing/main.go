// Command pausing records a drive that pauses after its first batch, until there is a file "go-on" in its folder. It
// prints each revision that it reads in a notice, and then its result. The tests build it against a release, so it
// uses only what the first release offered.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

const (
	samplesBeforePause = 4000
	samples            = 10_000
	pollEvery          = 10 * time.Millisecond
)

func main() {
	s, err := sampler.Start(sampler.Config{URL: os.Args[1], Session: tacho.Session{ID: "paused", Drive: "own"}})
	if err != nil {
		log.Fatal(err)
	}
	record(s, 0, samplesBeforePause)
	waitForFile("go-on")
	record(s, samplesBeforePause, samples)
	go printRevisions(s)
	result := s.Wait(context.Background())
	fmt.Printf("result: %s with %d samples\n", result.Status, result.Samples)
}

func record(s *sampler.Sampler, from, to int) {
	var sample sampler.Sample
	for i := from; i < to; i++ {
		sample.SetTime(time.Duration(i) * 20 * time.Millisecond)
		sample.Set(sampler.Speed, 10)
		if err := s.Record(&sample); err != nil {
			log.Fatal(err)
		}
	}
}

func waitForFile(name string) {
	for range time.Tick(pollEvery) {
		if _, err := os.Stat(name); err == nil {
			return
		}
	}
}

func printRevisions(s *sampler.Sampler) {
	printed := 0
	for range time.Tick(pollEvery) {
		if revision := s.Status().Revision; revision != printed {
			fmt.Println("revision", revision)
			printed = revision
		}
	}
}
