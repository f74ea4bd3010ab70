package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// batchPeriod is the time in which a simulator fills a batch.
const batchPeriod = tacho.BatchSize * time.Second / hertz

// look is the state of a fleet at one moment.
type look struct {
	at      time.Duration
	backlog int     // batches in the stream, or waiting in samplers
	live    int     // drives on the wall's first page
	answer  float64 // ms that the wall took
	peak    float64 // the ingester's, in MB
}

// watch looks four times a second, until stop is closed.
func (l *load) watch(ctx context.Context, in *ingester, stop <-chan struct{}) (looks []look, err error) {
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()
	for began := time.Now(); ; {
		select {
		case <-stop:
			return looks, nil
		case <-tick.C:
		}
		asked := time.Now()
		status, body, err := in.get(ctx, "/api/v1/live")
		took := time.Since(asked)
		var wall struct{ Items []json.RawMessage }
		if err != nil {
			return nil, err
		} else if status != http.StatusOK || json.Unmarshal(body, &wall) != nil {
			return nil, fmt.Errorf("the live view answered %d: %.200s", status, body)
		}
		queued, queueErr := in.backlog(ctx)
		used, err := in.ask(request{})
		if err := errors.Join(queueErr, err); err != nil {
			return nil, err
		}
		looks = append(looks, look{asked.Sub(began), queued + l.unsent(), len(wall.Items), took.Seconds() * 1e3, used.Peak})
	}
}

func (b *bench) fleet(ctx context.Context) error {
	d := b.drives[0].endless()
	l := &load{simulators: b.simulators, samples: samplesIn(b.fleetTime), stagger: min(batchPeriod, b.fleetTime), spool: b.fleetSpool}
	var c costs
	var looks []look
	err := b.withIngester(ctx, func(in *ingester) error {
		err := b.measure("fleet", in.process, &c, func() (time.Time, error) {
			stop, watched := make(chan struct{}), make(chan error)
			go func() {
				var err error
				looks, err = l.watch(ctx, in, stop)
				watched <- err
			}()
			last, err := l.drive(ctx, in, d)
			close(stop)
			return last, errors.Join(err, <-watched)
		})
		if err != nil {
			return err
		}
		return in.checkSessions(l.simulators, l.samples)
	})
	if err != nil {
		return err
	} else if !slices.ContainsFunc(looks, func(k look) bool { return k.live > 0 }) {
		return errors.New("the live view never showed a drive")
	}
	spool := "The samplers have no spool, since real ones would each have a disk of their own. The broker and the ingester sync as always."
	if l.spool {
		spool = "Each sampler has a spool, and all are on the ingester's disk."
	}
	b.say("%s samplers in one process, on the ingester's machine, each drive for %v at 60 Hz in real time, with starts spread over %v. %s They publish live, and `/api/v1/live` is read four times a second. Every session was complete. %s",
		count(l.simulators), b.fleetTime, l.stagger, spool, d.endlessNote())
	b.showFleet(l, c, looks)
	b.showBacklog(looks)
	return nil
}

func backlogs(looks []look, from, to time.Duration) (s series) {
	for _, k := range looks {
		if k.at >= from && k.at < to {
			s.add(float64(k.backlog))
		}
	}
	return s
}

func (b *bench) showFleet(l *load, c costs, looks []look) {
	full := l.simulators == fullFleet && b.fleetTime == fullFleetTime
	t := newTable("", "Figure", "Target")
	// Batches come at a steady rate from the first one until the first drive ends.
	third := (b.fleetTime - batchPeriod) / 3
	first, last := backlogs(looks, batchPeriod, batchPeriod+third), backlogs(looks, b.fleetTime-third, b.fleetTime)
	const growth = "Mean backlog, in the first and the last third of steady driving"
	if len(first) == 0 || len(last) == 0 {
		t.add(growth, "not measured: too short, or the ingester did not answer", "no growth: not judged")
	} else {
		allowed := max(float64(l.simulators)/batchPeriod.Seconds()/4, 1)
		t.add(growth, figure(first.mean())+" and "+figure(last.mean())+" batches",
			verdictAt(full, "no growth, to within "+figure(allowed), last.mean() <= first.mean()+allowed))
	}
	t.add("Peak memory of the ingester, sealing included", c.peak.in(" MB"), verdictAt(full, "under 1 GB", c.peak[0] < 1000))
	late := slices.Sorted(slices.Values(l.late))
	t.add("How late samples were recorded, with up to 17 ms of waiting for a tick",
		fmt.Sprintf("%s ms median, %s ms at 99%%, %s ms at worst", figure(1e3*l.late.median()), figure(1e3*late[len(late)*99/100]), figure(1e3*late[len(late)-1])),
		verdict("real time, to within 1 s", late[len(late)-1] < 1))
	var answers series
	for _, k := range looks {
		answers.add(k.answer)
	}
	t.add("An answer of the live view", answers.in(" ms"), "")
	t.add("From `End` to `OnSaved`", l.closing.in(" s"), "")
	t.add("From the first start to the last save", c.seconds.in(" s"), "")
	t.add("CPU of the samplers, and of the ingester", c.clientCPU.in(" s")+" and "+c.serverCPU.in(" s"), "")
	b.show(t)
}

func (b *bench) showBacklog(looks []look) {
	const span = batchPeriod / 2
	b.say("The backlog counts batches in the stream and those that samplers have yet to publish. Drives start to end, and be sealed, at %v s.", b.fleetTime.Seconds())
	t := newTable("From", "Mean backlog", "Most", "Peak memory so far")
	for len(looks) > 0 {
		from := looks[0].at.Truncate(span)
		s := backlogs(looks, from, from+span)
		t.add(figure(from.Seconds())+" s", figure(s.mean()), figure(slices.Max(s)), figure(looks[len(s)-1].peak)+" MB")
		looks = looks[len(s):]
	}
	b.show(t)
}
