package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"
)

// timedEdit is an edit to make over HTTP, and what it cost.
type timedEdit struct {
	name   string
	method string
	path   string // after the session's own
	body   string
	// After the edit, the answer at checkPath must contain checkText.
	checkPath string
	checkText string

	target time.Duration
	costs  costs
}

func (b *bench) edit(ctx context.Context) error {
	d := b.drives[0].endless()
	trim := fmt.Sprintf(`"trim":{"start":%g,"end":%g}`, b.hour.Seconds()/10, b.hour.Seconds()*9/10)
	edits := []*timedEdit{
		{
			name: "note", target: 50 * time.Millisecond,
			method: http.MethodPost, path: "/journal", body: `{"note":{"t":0,"text":"Check the mirror"}}`,
			checkPath: "/events", checkText: `"text":"Check the mirror"`,
		},
		{
			name: "rename", target: 50 * time.Millisecond,
			method: http.MethodPatch, body: `{"name":"Second try"}`,
			checkText: `"name":"Second try"`,
		},
		{
			name: "trim", target: 300 * time.Millisecond,
			method: http.MethodPost, path: "/journal", body: "{" + trim + "}",
			checkText: trim,
		},
	}
	for range b.rounds {
		err := b.withIngester(ctx, func(in *ingester) error { return b.editOnce(ctx, in, d, edits) })
		if err != nil {
			return err
		}
	}
	b.say("Each edit is made over HTTP on a sealed drive of %v at 60 Hz, with the ingester idle, and is then read back. "+
		"The trim cuts a tenth from each end. %s", b.hour, d.endlessNote())
	t := newTable("Edit", "Time", "Target", "CPU of the ingester")
	for _, e := range edits {
		met := e.costs.seconds.median() <= e.target.Seconds()
		target := verdictAt(b.hour == time.Hour, "at most "+figure(milliseconds(e.target))+" ms", met)
		t.add("A "+e.name, e.costs.seconds.times(1e3).in(" ms"), target, e.costs.serverCPU.times(1e3).in(" ms"))
	}
	b.show(t)
	return nil
}

// editOnce sends a drive, and makes each of the edits on it.
func (b *bench) editOnce(ctx context.Context, in *ingester, d *drive, edits []*timedEdit) error {
	id := sessionID(0)
	if _, err := in.send(ctx, id, d, samplesIn(b.hour)); err != nil {
		return err
	}
	for _, e := range edits {
		if err := in.awaitIdle(ctx); err != nil {
			return err
		}
		err := b.measure(e.name, in.process, &e.costs, func() (time.Time, error) {
			_, err := in.call(ctx, http.DefaultClient, e.method, sessionURL(id)+e.path, []byte(e.body))
			return time.Now(), err
		})
		if err != nil {
			return err
		}
		answer, err := in.get(ctx, sessionURL(id)+e.checkPath)
		if err != nil {
			return err
		}
		if !bytes.Contains(answer, []byte(e.checkText)) {
			return fmt.Errorf("after the %s, the session lacks %s", e.name, e.checkText)
		}
	}
	return in.checkSession(id, samplesIn(b.hour))
}
