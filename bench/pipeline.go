package main

import (
	"context"
	"os/exec"
	"slices"
	"time"
)

// pipelineRow sends the same drives to Tacho and to its peers.
type pipelineRow struct {
	*bench
	drive *drive
	// sent is what the samplers publish, for bare JetStream to be given.
	sent traffic

	tacho    costs
	bare     costs
	influxDB costs // empty if InfluxDB is left out
}

func (b *bench) pipeline(ctx context.Context) error {
	p := &pipelineRow{bench: b, drive: b.drives[0].asFloat32()}
	err := b.withIngester(ctx, func(in *ingester) (err error) {
		p.sent, err = in.capture(ctx, b.atOnce, p.drive)
		return err
	})
	if err != nil {
		return err
	}
	jobs := []func() error{
		func() error { return p.measureBare(ctx) },
		func() error { return p.measureTacho(ctx) },
	}
	if _, err := exec.LookPath(b.influxd); err == nil {
		jobs = append(jobs, func() error { return p.measureInfluxDB(ctx) })
	}
	if err := b.inTurn(jobs...); err != nil {
		return err
	}
	p.describe()
	p.showFigures()
	return nil
}

func (p *pipelineRow) measureTacho(ctx context.Context) error {
	return p.withIngester(ctx, func(in *ingester) error {
		err := p.measure("pipeline", in.process, &p.tacho, func() (time.Time, error) {
			return in.sendAll(ctx, p.atOnce, p.drive)
		})
		if err != nil {
			return err
		}
		return in.checkSessions(p.atOnce, len(p.drive.times))
	})
}

func (p *pipelineRow) measureBare(ctx context.Context) error {
	return p.withProcess(ctx, roleJetStream, func(server *process) error {
		err := p.measure("bare", server, &p.bare, func() (time.Time, error) {
			return server.relay(ctx, p.sent)
		})
		if err != nil {
			return err
		}
		return server.drained(ctx)
	})
}

func (p *pipelineRow) measureInfluxDB(ctx context.Context) error {
	return p.withInfluxDB(ctx, func(db *influxDB) error {
		err := p.measure("influxdb", db.process, &p.influxDB, func() (time.Time, error) {
			return together(p.atOnce, func(i int) (time.Time, error) {
				return db.send(ctx, sessionID(i), p.drive)
			})
		})
		if err != nil {
			return err
		}
		return db.checkValues(ctx, p.atOnce, p.drive)
	})
}

func (p *pipelineRow) samples() int { return p.atOnce * len(p.drive.times) }

func (p *pipelineRow) hasInfluxDB() bool { return len(p.influxDB.seconds) > 0 }

func (p *pipelineRow) describe() {
	p.say("%d drives at once, each %s as float32: %s samples in %s messages, %s MB in all. "+
		"Tacho is timed from `sampler.Start` to the last `OnSaved`, with spools and fsync, and every session was complete. "+
		"Bare JetStream has the same server and stream settings, and publishes, consumes and acknowledges "+
		"the same messages, ready made. Each round has a new server process.",
		p.atOnce, p.drive.name, count(p.samples()), count(p.sent.messages), figure(float64(p.sent.bytes)/1e6))
	if !p.hasInfluxDB() {
		p.say("InfluxDB is left out, since the program %q was not found. Debian has it in the package influxdb.", p.influxd)
		return
	}
	p.say("InfluxDB gets the same rows from as many senders, which format them in its line protocol " +
		"and post them 3,000 at a time. It answers each write after an fsync, and a count afterwards found every value. " +
		"Its senders keep no spool, and it fits and scores nothing.")
}

func (p *pipelineRow) showFigures() {
	t := newTable("", "Thousands of samples a second", "Tacho's speed over it", "Target",
		"Time", "CPU of the senders", "CPU of the server", "Peak memory of the server")
	thousands := slices.Repeat(series{float64(p.samples()) / 1e3}, p.rounds)
	add := func(name string, c costs, ratio, target string) {
		t.add(name, thousands.over(c.seconds).in(""), ratio, target,
			c.seconds.in(" s"), c.clientCPU.in(" s"), c.serverCPU.in(" s"), c.peak.in(" MB"))
	}
	addPeer := func(name string, c costs, least float64) {
		speed := c.seconds.over(p.tacho.seconds)
		target := verdictAt(p.atOnce == fullDrives, "at least "+figure(least)+"×", speed.median() >= least)
		add(name, c, speed.in("×"), target)
	}
	add("Tacho", p.tacho, "", "")
	addPeer("Bare JetStream", p.bare, 0.25)
	if p.hasInfluxDB() {
		addPeer("InfluxDB", p.influxDB, 5)
	}
	p.show(t)
}
