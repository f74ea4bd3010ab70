//go:build outside && linux

package clients_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// measure records the trainee and 100 road users at 60 Hz. It returns the nanoseconds that each tick took on the
// simulator's thread, and what it allocated there: a count in C++, bytes in C#, and nothing in Python.
func measure(t testing.TB, p *puppet, ticks int) (took, allocated []int) {
	for text := range strings.Lines(p.runWell(t, started().add("measure", ticks).add("end"))) {
		var nanoseconds, allocations int
		if n, err := fmt.Sscanf(text, "tick %d %d", &nanoseconds, &allocations); n == 0 {
			t.Fatalf("%q: %v", text, err)
		}
		took = append(took, nanoseconds)
		allocated = append(allocated, allocations)
	}
	if samples := strings.Count(p.text(), `"speed":`); len(took) != ticks || samples != 101*ticks {
		t.Fatalf("got %d ticks and %d samples, want %d ticks", len(took), samples, ticks)
	}
	return took, allocated
}

func TestACppTickDoesNotAllocate(t *testing.T) {
	forEach(t, []string{cpp, windows}, func(t *testing.T, p *puppet) {
		if _, allocated := measure(t, p, 60); slices.Max(allocated) > 0 {
			t.Errorf("allocations in each tick: %v", allocated)
		}
	})
}

func TestACSharpTickAllocatesOnlyWhileItsBuffersGrow(t *testing.T) {
	_, allocated := measure(t, newPuppet(t, csharp), 120)
	// Each of the two buffers can double 16 times, from 256 bytes to 16 MiB.
	if growing := slices.DeleteFunc(allocated, func(bytes int) bool { return bytes == 0 }); len(growing) > 32 {
		t.Errorf("%d ticks allocated: %v", len(growing), growing)
	}
}

func BenchmarkTick(b *testing.B) {
	for _, client := range onLinux {
		b.Run(client, func(b *testing.B) {
			// The puppet keeps real time, so each iteration is ten seconds of driving.
			var took []int
			for b.Loop() {
				more, _ := measure(b, newPuppet(b, client), 600)
				took = append(took, more...)
			}
			slices.Sort(took)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(took[len(took)/2])/1e3, "median-µs/tick")
			b.ReportMetric(float64(took[len(took)*99/100])/1e3, "p99-µs/tick")
		})
	}
}
