package rig_test

import (
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
)

func TestADriveOfTheFleetEntersEachRegionOfItsStudy(t *testing.T) {
	rules, err := perf.ParseRules([]byte(rig.FleetStudy))
	testkit.Check(t, err)
	broker := rig.NewBroker(t)
	ingester := broker.Ingest(t, rig.Options{Rules: rules})
	broker.SendFleet(t, 0, 1)

	drive := ingester.Result(t, "fleet-0000")
	visits := map[string]int{}
	for _, visit := range drive.Performance.Regions {
		visits[visit.Region]++
	}
	if drive.Session.Samples != 18_000 || len(visits) != 4 || visits["after_hazard"] != 4 {
		t.Errorf("%d samples, and the visits %v", drive.Session.Samples, visits)
	}
}
