package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// The two sessions of the row "read".
const (
	sealedID     = "sealed"
	inProgressID = "in-progress"
)

// repeatedReads is how many reads of each session a round takes the median of.
const repeatedReads = 5

// timedRead is something to read of a session, and the milliseconds that it took in each round.
type timedRead struct {
	name string
	path string // after the session's own

	sealed     series
	afterBatch series // of the drive in progress, right after a new batch
	repeated   series // of the drive in progress, with no batch since the last read
}

func (b *bench) read(ctx context.Context) error {
	d := b.drives[0].endless()
	reads := []*timedRead{
		{name: "The session"},
		{name: "Its curves", path: "/curves"},
		{name: "Its events", path: "/events"},
		{name: "Its performance", path: "/performance"},
	}
	for round := range b.rounds {
		err := b.withIngester(ctx, func(in *ingester) error { return b.readOnce(ctx, in, d, reads, round) })
		if err != nil {
			return err
		}
	}
	b.say("One ingester has a drive of %v at 60 Hz twice: sealed, and still in progress. Each answer is read whole over HTTP. "+
		"The drive in progress gains a batch before the first read of each kind, so it is the longer by up to %d batches. "+
		"The other figures are the median of %d reads in a round. %s", b.hour, len(reads), repeatedReads, d.endlessNote())
	t := newTable("", "Sealed", "In progress, after a new batch", "Over sealed", "In progress, again", "Over sealed", "Target")
	for _, r := range reads {
		afterBatch := r.afterBatch.over(r.sealed)
		repeated := r.repeated.over(r.sealed)
		met := max(afterBatch.median(), repeated.median()) <= 2
		t.add(r.name, r.sealed.in(" ms"), r.afterBatch.in(" ms"), afterBatch.in("×"), r.repeated.in(" ms"), repeated.in("×"),
			verdictAt(b.hour == time.Hour, "both at most 2×", met))
	}
	b.show(t)
	return nil
}

// readOnce sends both sessions, and adds a round to each of the reads.
func (b *bench) readOnce(ctx context.Context, in *ingester, d *drive, reads []*timedRead, round int) (err error) {
	samples := samplesIn(b.hour)
	if _, err := in.send(ctx, sealedID, d, samples); err != nil {
		return err
	}
	s, err := in.startFast(inProgressID, d)
	if err != nil {
		return err
	}
	defer s.abandon()
	// One sample more lets the sampler know that a full batch is not the last.
	if err := in.feedAndStore(ctx, s, samples+1); err != nil {
		return err
	}
	if err := in.awaitIdle(ctx); err != nil {
		return err
	}
	profile, err := b.profile("read", round, in.process)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, profile.stop()) }()

	for _, r := range reads {
		if err := in.feedAndStore(ctx, s, s.next+tacho.BatchSize); err != nil {
			return err
		}
		if err := r.addRound(ctx, in); err != nil {
			return err
		}
		if err := in.checkInProgress(ctx, s.next/tacho.BatchSize*tacho.BatchSize); err != nil {
			return err
		}
	}
	return in.checkSession(sealedID, samples)
}

// addRound reads the drive in progress, and then both sessions in turn.
func (r *timedRead) addRound(ctx context.Context, in *ingester) error {
	if err := r.timeOne(ctx, in, inProgressID, &r.afterBatch); err != nil {
		return err
	}
	var sealed, repeated series
	for range repeatedReads {
		if err := r.timeOne(ctx, in, sealedID, &sealed); err != nil {
			return err
		}
		if err := r.timeOne(ctx, in, inProgressID, &repeated); err != nil {
			return err
		}
	}
	r.sealed.add(sealed.median())
	r.repeated.add(repeated.median())
	return nil
}

// timeOne reads from one session, and adds the milliseconds that it took to times.
func (r *timedRead) timeOne(ctx context.Context, in *ingester, id string, times *series) error {
	path := sessionURL(id) + r.path
	began := time.Now()
	answer, err := in.get(ctx, path)
	times.add(milliseconds(time.Since(began)))
	if err != nil {
		return err
	}
	if !json.Valid(answer) {
		return fmt.Errorf("the answer of %s is not whole JSON", path)
	}
	return nil
}

// checkInProgress fails unless the drive in progress is shown as such, with so many samples.
func (in *ingester) checkInProgress(ctx context.Context, samples int) error {
	var s struct {
		Status  tacho.Status
		Samples int
	}
	if err := in.getJSON(ctx, sessionURL(inProgressID), &s); err != nil {
		return err
	}
	if s.Status != tacho.Recording || s.Samples != samples {
		return fmt.Errorf("the drive in progress is %s, with %d of %d samples", s.Status, s.Samples, samples)
	}
	return nil
}
