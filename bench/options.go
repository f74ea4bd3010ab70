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
	fullEnding    = 2000
	fullFleet     = 5000
	fullFleetTime = 5 * time.Minute
)

// options holds the rows that were named, and the flags. newFlags describes each flag.
type options struct {
	names []string

	quick      bool
	drivesDir  string
	tempDir    string
	profileDir string
	timeout    time.Duration
	rounds     int

	fitTime          time.Duration
	recordSamples    int
	pacedTime        time.Duration
	atOnce           int
	influxd          string
	hour             time.Duration
	endingSimulators int
	simulators       int
	fleetTime        time.Duration
	fleetSpool       bool
}

// quickSizes stand in for the flags that are not given.
var quickSizes = map[string]string{
	"rounds":            "1",
	"fit-time":          "10ms",
	"record-samples":    "3000",
	"paced-time":        "200ms",
	"at-once":           "3",
	"hour":              "1m",
	"ending-simulators": "5",
	"simulators":        "10",
	"fleet-time":        "1s",
}

func rowNames() []string {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	return names
}

func newFlags(o *options) *flag.FlagSet {
	f := flag.NewFlagSet("bench", flag.ContinueOnError)
	f.Usage = func() {
		fmt.Fprintln(f.Output(), "Usage: go run -C bench . [FLAG...] [ROW...]")
		fmt.Fprintln(f.Output(), "Rows, all by default:", strings.Join(rowNames(), " "))
		f.PrintDefaults()
	}
	f.BoolVar(&o.quick, "quick", false, "use tiny sizes, to see that everything runs")
	f.StringVar(&o.drivesDir, "drives", filepath.Join("..", "..", "shared", "drives"),
		"the `folder` of real drives; without it they are simulated")
	f.StringVar(&o.tempDir, "temp", "", "a `folder` on the disk to measure (default: the system's temporary one)")
	f.StringVar(&o.profileDir, "cpuprofile", "", "write CPU and heap profiles of each process and round to this `folder`")
	f.DurationVar(&o.timeout, "timeout", 30*time.Minute, "give up on a row after this long")
	f.IntVar(&o.rounds, "rounds", 5, "rounds of each timed row but ending, watched and fleet")
	f.DurationVar(&o.fitTime, "fit-time", 300*time.Millisecond, "fit: the time for each drive in a round")
	f.IntVar(&o.recordSamples, "record-samples", 30_000, "record: samples in a round")
	f.DurationVar(&o.pacedTime, "paced-time", 5*time.Second, "record: how long to count allocations in real time")
	f.IntVar(&o.atOnce, "at-once", fullDrives, "pipeline: drives at once")
	f.StringVar(&o.influxd, "influxd", "influxd", "pipeline: the `program` of InfluxDB 1; if it is not found, it is left out")
	f.DurationVar(&o.hour, "hour", time.Hour,
		"close, edit, read, long: the length of the one-hour drive; the long one has ten times that")
	f.IntVar(&o.endingSimulators, "ending-simulators", fullEnding, "ending, watched: how many simulators")
	f.IntVar(&o.simulators, "simulators", fullFleet, "fleet: how many")
	f.DurationVar(&o.fleetTime, "fleet-time", fullFleetTime, "ending, watched, fleet: how long each drives")
	f.BoolVar(&o.fleetSpool, "fleet-spool", false, "ending, watched, fleet: give each a spool, all on the ingester's disk")
	return f
}

func parseOptions(args []string) (options, error) {
	var o options
	flags := newFlags(&o)
	// Parse stops at the first row, and more flags may follow that.
	for {
		if err := flags.Parse(args); err != nil {
			return o, err
		}
		if flags.NArg() == 0 {
			break
		}
		name := flags.Arg(0)
		if !slices.Contains(rowNames(), name) {
			return o, fmt.Errorf("there is no row %q: choose from %s", name, strings.Join(rowNames(), ", "))
		}
		o.names = append(o.names, name)
		args = flags.Args()[1:]
	}
	if o.quick {
		if err := useQuickSizes(flags); err != nil {
			return o, err
		}
	}
	leastCount := min(o.rounds, o.recordSamples, o.atOnce, o.simulators, o.endingSimulators)
	shortestDrive := min(o.hour, o.fleetTime, o.pacedTime)
	if leastCount < 1 || samplesIn(shortestDrive) < 1 || o.fitTime <= 0 {
		return o, errors.New("every count and length must be enough for one sample")
	}
	return o, nil
}

func useQuickSizes(flags *flag.FlagSet) error {
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range quickSizes {
		if given[name] {
			continue
		}
		if err := flags.Set(name, value); err != nil {
			return err
		}
	}
	return nil
}
