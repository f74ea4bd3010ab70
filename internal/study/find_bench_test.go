package study_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/study"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// BenchmarkFind searches 100 and 1,000 simulated drives of five minutes, with nothing decoded beforehand.
func BenchmarkFind(b *testing.B) {
	broker := rig.NewBroker(b)
	in := broker.Ingest(b, rig.Options{})
	broker.SendFleet(b, 0, 1000)
	ids, err := in.Sessions()
	testkit.Check(b, err)
	in.Stop()
	files, err := store.OpenReadOnly(in.Dir)
	testkit.Check(b, err)

	for _, search := range []struct{ name, when string }{
		{"nowhere", "speed > 30"},
		{"in few drives", "speed > 22.5 && abs(steering) > 15"},
		{"in every batch", "speed > 20 || brake > 0.2"},
	} {
		for _, drives := range []int{100, 1000} {
			b.Run(fmt.Sprintf("%s/%d", search.name, drives), func(b *testing.B) {
				defer testkit.ReportPeakMemory(b)()
				for b.Loop() {
					sessions := archive.New(files, nil, rig.Quiet)
					found, err := study.Find(b.Context(), sessions, ids[:drives], study.Search{When: search.when, Limit: math.MaxInt})
					testkit.Check(b, err)
					b.ReportMetric(float64(len(found.Moments)), "moments")
				}
			})
		}
	}
}
