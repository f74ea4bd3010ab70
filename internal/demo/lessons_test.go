package demo_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/demo"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/sampler"
)

func faults(r *session.Result, from, to float64) (kinds []string) {
	for _, f := range r.Performance.Faults {
		if f.T >= from && f.T < to {
			kinds = append(kinds, f.Kind)
		}
	}
	return kinds
}

func TestTheLessonsHaveTrafficAndAFork(t *testing.T) {
	b := rig.NewBroker(t)
	in := b.Ingest(t, rig.Options{Rules: demo.Rules()})
	var tailgaters []string
	for _, l := range demo.Lessons(time.Now()) {
		testkit.Check(t, l.Send(t.Context(), sampler.Config{URL: b.URL, NoSpool: true}))
		r := in.Result(t, l.Session.ID)
		var tree []string
		for i, c := range r.Session.Children {
			var metadata struct{ Simulated bool }
			testkit.Check(t, json.Unmarshal(c.Metadata, &metadata))
			if tree = append(tree, c.Parent+"/"+c.ID); len(r.Children[i].Curves) != 5 || !metadata.Simulated {
				t.Errorf("%s: %s has %d curves and the metadata %s", l.Session.ID, c.ID, len(r.Children[i].Curves), c.Metadata)
			}
		}
		p := r.Performance
		if fmt.Sprint(tree) != "[/child /cyclist /lead-car /lorry lorry/trailer]" || len(r.Session.Warnings) > 0 || p.MinHeadway == nil || p.MinTTC == nil {
			t.Fatalf("%s: %v, with %v and %v", l.Session.ID, tree, r.Session.Warnings, p.Unavailable)
		}
		if p.MinHeadwayAt.RoadUser != "lead-car" || *p.MinHeadway < 0.4 || *p.MinTTC < 0.5 || l.Care == 1 && (*p.MinHeadway < 1.5 || len(p.Faults) > 0) {
			t.Errorf("%s: %v s behind %s, %v s from a collision, and %v", l.Session.ID, *p.MinHeadway, p.MinHeadwayAt.RoadUser, *p.MinTTC, p.Faults)
		}
		if p.Score == nil || *p.CompletionTime != r.Session.Duration {
			t.Errorf("%s took %v s of %v: %s", l.Session.ID, *p.CompletionTime, r.Session.Duration, p.WhyNoScore())
		}
		if slices.Contains(faults(r, 0, r.Session.Duration), "tailgating") {
			tailgaters = append(tailgaters, strings.TrimPrefix(l.Session.ID, "sim-"))
		}
	}
	if got := fmt.Sprint(tailgaters); got != "[learner-1 careless-1 careless-2 careless-3 careless-4]" {
		t.Errorf("tailgating in %s", got)
	}

	again := in.Result(t, "sim-learner-again")
	first, at, end := in.Result(t, again.Session.Fork.ID), again.Session.Fork.T.Seconds(), tacho.MaxDuration.Seconds()
	if !slices.Equal(faults(first, 0, at), faults(again, 0, at)) || len(faults(first, at, at+15)) == 0 || len(faults(again, at, end)) > 0 {
		t.Errorf("the fork at %v s has %v, and its original %v", at, again.Performance.Faults, first.Performance.Faults)
	}
	if a := first.Session.Attachments; len(a) != 1 || !a[0].Replay {
		t.Errorf("the original's attachments are %+v", a)
	}
}

func TestAnUnfinishedDriveOfTheTownGetsNoScore(t *testing.T) {
	b := rig.NewBroker(t)
	in := b.Ingest(t, rig.Options{Rules: demo.Rules()})
	b.Send(t, testkit.Drive("a", 3000, 1))
	if why := in.Result(t, "a").Performance.WhyNoScore(); !strings.Contains(why, "never finished") {
		t.Errorf("the reason for no score is %q", why)
	}
}
