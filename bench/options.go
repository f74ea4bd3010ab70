package main

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The sizes at which the targets are set.
const (
	fullDrives    = 100
	fullFleet     = 2000
	fullFleetTime = 5 * time.Minute
)

type options struct {
	names                          []string
	drivesDir, tempDir, profileDir string
	timeout                        time.Duration
	rounds                         int

	fitTime, pacedTime time.Duration
	recordSamples      int
	atOnce             int
	hour               time.Duration
	simulators         int
	fleetTime          time.Duration
	fleetSpool         bool
}

// quickSizes stand in for the flags that are not given.
var quickSizes = map[string]string{
	"rounds": "1", "fit-time": "10ms", "record-samples": "3000", "paced-time": "200ms",
	"at-once": "3", "hour": "1m", "simulators": "10", "fleet-time": "1s",
}

func parseOptions(args []string) (o options, err error) {
	var known []string
	for _, r := range rows {
		known = append(known, r.name)
	}
	f := flag.NewFlagSet("bench", flag.ContinueOnError)
	f.Usage = func() {
		fmt.Fprintf(f.Output(), "Usage: go run -C bench . [FLAG...] [ROW...]\nRows, all by default: %s\n", strings.Join(known, " "))
		f.PrintDefaults()
	}
	quick := f.Bool("quick", false, "use tiny sizes, to see that everything runs")
	f.StringVar(&o.drivesDir, "drives", filepath.Join("..", "..", "shared", "drives"), "the `folder` of real drives; without it they are simulated")
	f.StringVar(&o.tempDir, "temp", "", "a `folder` on the disk to measure (default: the system's temporary one)")
	f.StringVar(&o.profileDir, "cpuprofile", "", "write CPU and heap profiles of each process, for each round, to this `folder`")
	f.DurationVar(&o.timeout, "timeout", 30*time.Minute, "give up on a row after this long")
	f.IntVar(&o.rounds, "rounds", 5, "rounds of each timed row but fleet")
	f.DurationVar(&o.fitTime, "fit-time", 300*time.Millisecond, "fit: the time for each drive in a round")
	f.IntVar(&o.recordSamples, "record-samples", 30_000, "record: samples in a round")
	f.DurationVar(&o.pacedTime, "paced-time", 5*time.Second, "record: how long to count allocations in real time")
	f.IntVar(&o.atOnce, "at-once", fullDrives, "pipeline: drives at once")
	f.DurationVar(&o.hour, "hour", time.Hour, "close, long: the length of the one-hour drive; the long one has ten times that")
	f.IntVar(&o.simulators, "simulators", fullFleet, "fleet: how many")
	f.DurationVar(&o.fleetTime, "fleet-time", fullFleetTime, "fleet: how long each drives")
	f.BoolVar(&o.fleetSpool, "fleet-spool", false, "fleet: give each a spool, all on the ingester's disk")
	for { // flags may follow rows
		if err := f.Parse(args); err != nil {
			return o, err
		} else if f.NArg() == 0 {
			break
		} else if !slices.Contains(known, f.Arg(0)) {
			return o, fmt.Errorf("there is no row %q: choose from %s", f.Arg(0), strings.Join(known, ", "))
		}
		o.names, args = append(o.names, f.Arg(0)), f.Args()[1:]
	}
	given := map[string]bool{}
	f.Visit(func(set *flag.Flag) { given[set.Name] = true })
	for name, value := range quickSizes {
		if *quick && !given[name] {
			err = errors.Join(err, f.Set(name, value))
		}
	}
	if min(o.rounds, o.recordSamples, o.atOnce, o.simulators, samplesIn(min(o.hour, o.fleetTime, o.pacedTime))) < 1 || o.fitTime <= 0 {
		return o, errors.New("every count and length must be enough for one sample")
	}
	return o, err
}
