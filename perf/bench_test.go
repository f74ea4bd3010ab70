package perf_test

import (
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

func BenchmarkMeasure(b *testing.B) {
	const samples = 60_000
	for name, batch := range map[string]*tacho.Batch{
		"alone":   testkit.Drive("a", samples, 1),
		"traffic": testkit.Scene("a", samples, 1),
	} {
		drive := &perf.Drive{Session: batch.Session, Events: batch.Events, Marks: batch.Marks}
		drive.Samples.Add(batch.Times, batch.Columns)
		for _, child := range batch.Children {
			drive.RoadUsers = append(drive.RoadUsers, child.RoadUser)
		}
		drive.Traffic = func(visit func([]tacho.Track, bool)) { visit(batch.Children, false) }

		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				perf.Measure(drive, nil)
			}
		})
	}
}
