package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// batchPeriod is the time in which a simulator fills a batch.
const batchPeriod = tacho.BatchSize * time.Second / hertz

// fleetTargets are what a row asks of a fleet, beside no growth of the backlog.
type fleetTargets struct {
	simulators int     // the size at which they are set
	memory     float64 // the ingester's peak, in GB
	endToSaved float64 // the median, in seconds, or 0 for no target
}

// ending is the fleet at the size where the time from end to saved is judged.
func (b *bench) ending(ctx context.Context) error {
	return b.runFleet(ctx, "ending", b.endingSimulators, fleetTargets{simulators: fullEnding, memory: 1, endToSaved: 2})
}

func (b *bench) fleet(ctx context.Context) error {
	return b.runFleet(ctx, "fleet", b.simulators, fleetTargets{simulators: fullFleet, memory: 2})
}

// fleetRun is one round of a fleet, and what was seen of it.
type fleetRun struct {
	*bench
	load    *load
	targets fleetTargets
	costs   costs
	looks   []look
}

// look is the state of a fleet at one moment.
type look struct {
	at      time.Duration
	backlog int     // batches in the stream, or waiting in samplers
	live    int     // drives on the wall's first page
	answer  float64 // ms that the wall took
	peak    float64 // the ingester's memory, in MB
}

func (b *bench) runFleet(ctx context.Context, name string, simulators int, targets fleetTargets) error {
	d := b.drives[0].endless()
	f := &fleetRun{bench: b, targets: targets}
	f.load = &load{
		simulators: simulators,
		samples:    samplesIn(b.fleetTime),
		stagger:    min(batchPeriod, b.fleetTime),
		spool:      b.fleetSpool,
	}
	err := b.withIngester(ctx, func(in *ingester) error {
		err := b.measure(name, in.process, &f.costs, func() (time.Time, error) { return f.driveAndWatch(ctx, in, d) })
		if err != nil {
			return err
		}
		return in.checkSessions(simulators, f.load.samples)
	})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(f.looks, func(k look) bool { return k.live > 0 }) {
		return errors.New("the live view never showed a drive")
	}
	f.describe(d)
	f.showFigures()
	f.showBacklog()
	return nil
}

// driveAndWatch returns when the last session was saved.
func (f *fleetRun) driveAndWatch(ctx context.Context, in *ingester, d *drive) (time.Time, error) {
	stop := make(chan struct{})
	watched := make(chan error)
	go func() { watched <- f.watch(ctx, in, stop) }()
	lastSaved, err := f.load.drive(ctx, in, d)
	close(stop)
	return lastSaved, errors.Join(err, <-watched)
}

// watch looks four times a second, until stop is closed.
func (f *fleetRun) watch(ctx context.Context, in *ingester, stop <-chan struct{}) error {
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()
	began := time.Now()
	for {
		select {
		case <-stop:
			return nil
		case <-tick.C:
		}
		asked := time.Now()
		body, err := in.get(ctx, "/api/v1/live")
		took := time.Since(asked)
		if err != nil {
			return err
		}
		var wall struct{ Items []json.RawMessage }
		if err := json.Unmarshal(body, &wall); err != nil {
			return fmt.Errorf("the live view: %w", err)
		}
		queued, err := in.backlog(ctx)
		if err != nil {
			return err
		}
		used, err := in.usage()
		if err != nil {
			return err
		}
		f.looks = append(f.looks, look{
			at:      asked.Sub(began),
			backlog: queued + f.load.unsent(),
			live:    len(wall.Items),
			answer:  milliseconds(took),
			peak:    used.Peak,
		})
	}
}

// backlogs returns the backlog at each look from one time up to another.
func backlogs(looks []look, from, to time.Duration) (s series) {
	for _, k := range looks {
		if k.at >= from && k.at < to {
			s.add(float64(k.backlog))
		}
	}
	return s
}

func (f *fleetRun) describe(d *drive) {
	spool := "The samplers have no spool, since real ones would each have a disk of their own. " +
		"The broker and the ingester sync as always."
	if f.load.spool {
		spool = "Each sampler has a spool, and all are on the ingester's disk."
	}
	f.say("%s samplers in one process, on the ingester's machine, each drive for %v at 60 Hz in real time. "+
		"Their starts, and so their ends, are spread over %v. %s "+
		"They publish live, and `/api/v1/live` is read four times a second. Every session was complete. %s",
		count(f.load.simulators), f.fleetTime, f.load.stagger, spool, d.endlessNote())
}

// verdict judges a target that is set at the row's full size.
func (f *fleetRun) verdict(target string, met bool) string {
	fullSize := f.load.simulators == f.targets.simulators && f.fleetTime == fullFleetTime
	return verdictAt(fullSize, target, met)
}

func (f *fleetRun) showFigures() {
	t := newTable("", "Figure", "Target")
	growth, growthTarget := f.judgeGrowth()
	t.add("Mean backlog, in the first and the last third of steady driving", growth, growthTarget)

	closingTarget := ""
	if limit := f.targets.endToSaved; limit > 0 {
		closingTarget = f.verdict("a median under "+figure(limit)+" s", f.load.closing.median() < limit)
	}
	t.add("From `End` to `OnSaved`", f.load.closing.in(" s"), closingTarget)
	t.add("Peak memory of the ingester, sealing included", f.costs.peak.in(" MB"),
		f.verdict("under "+figure(f.targets.memory)+" GB", f.costs.peak[0] < 1000*f.targets.memory))

	late := series(slices.Sorted(slices.Values(f.load.late))).times(1e3)
	worst := late[len(late)-1]
	t.add("How late samples were recorded, with up to 17 ms of waiting for a tick",
		fmt.Sprintf("%s ms median, %s ms at 99%%, %s ms at worst",
			figure(late.median()), figure(late[len(late)*99/100]), figure(worst)),
		verdict("real time, to within 1 s", worst < 1000))

	var answers series
	for _, k := range f.looks {
		answers.add(k.answer)
	}
	t.add("An answer of the live view", answers.in(" ms"), "")
	t.add("From the first start to the last save", f.costs.seconds.in(" s"), "")
	t.add("CPU of the samplers, and of the ingester", f.costs.clientCPU.in(" s")+" and "+f.costs.serverCPU.in(" s"), "")
	f.show(t)
}

// judgeGrowth compares the backlog early and late in the time when batches come
// at a steady rate, which is from the first batch until the first drive ends.
func (f *fleetRun) judgeGrowth() (figures, target string) {
	third := (f.fleetTime - batchPeriod) / 3
	first := backlogs(f.looks, batchPeriod, batchPeriod+third)
	last := backlogs(f.looks, f.fleetTime-third, f.fleetTime)
	if len(first) == 0 || len(last) == 0 {
		return "not measured: too short, or the ingester did not answer", "no growth: not judged"
	}
	batchesPerSecond := float64(f.load.simulators) / batchPeriod.Seconds()
	allowed := max(batchesPerSecond/4, 1)
	figures = figure(first.mean()) + " and " + figure(last.mean()) + " batches"
	return figures, f.verdict("no growth, to within "+figure(allowed), last.mean() <= first.mean()+allowed)
}

func (f *fleetRun) showBacklog() {
	const span = batchPeriod / 2
	f.say("The backlog counts batches in the stream and those that samplers have yet to publish. "+
		"Drives start to end, and be sealed, at %v s.", f.fleetTime.Seconds())
	t := newTable("From", "Mean backlog", "Most", "Peak memory so far")
	looks := f.looks
	for len(looks) > 0 {
		from := looks[0].at.Truncate(span)
		inSpan := backlogs(looks, from, from+span)
		peak := looks[len(inSpan)-1].peak
		t.add(figure(from.Seconds())+" s", figure(inSpan.mean()), figure(slices.Max(inSpan)), figure(peak)+" MB")
		looks = looks[len(inSpan):]
	}
	f.show(t)
}
