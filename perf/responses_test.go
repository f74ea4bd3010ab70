package perf_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// A long watch is searched by blocks, which must find what reading every sample finds.
func TestALongWatchFindsTheFirstResponse(t *testing.T) {
	const samples = 600_000 // which hold a block of the largest size
	const earliest = 2000   // samples, at 1 kHz
	random := rand.New(rand.NewPCG(1, 2))
	times := make([]tacho.Micros, samples)
	angles := make([]float64, samples)
	var centre, swing float64
	for i := range times {
		// The wheel holds or is thrown from side to side, ever longer, with a rare odd sample.
		if random.IntN(1+i/4) == 0 {
			centre = float64(random.IntN(9))
			swing = float64(random.IntN(2) * 30)
		}
		times[i] = tacho.Micros(i) * 1000
		angles[i] = centre + swing*float64(i%2*2-1)
		if random.IntN(1+i) == 0 {
			angles[i] = float64(random.IntN(60) - 30)
		}
	}
	d := &perf.Drive{}
	d.Samples.Add(times, []tacho.Column{{Channel: tacho.DefaultChannel(tacho.Steering), Values: angles}})
	for i := 1; i < samples; i += 1 + i/20 {
		d.Marks = append(d.Marks, tacho.Mark{T: times[i], Kind: "hazard"})
	}

	for _, threshold := range []float64{3, 10, 40, 61} {
		rules := new(perf.Rules)
		text := `{"base": {"earliest_reaction_s": 2, "latest_reaction_s": 1000, "reaction_steering_deg": %g}}`
		testkit.Check(t, json.Unmarshal(fmt.Appendf(nil, text, threshold), rules))

		for n, reaction := range perf.Measure(d, rules).Reactions {
			start, _ := slices.BinarySearch(times, d.Marks[n].T)
			steered := func(i int) bool { return math.Abs(angles[i]-angles[start]) >= threshold }
			want := -1.0
			for i := start + earliest; i < samples && want < 0; i++ {
				if steered(i) && !steered(i-1) {
					want = (times[i] - times[start]).Seconds()
				}
			}
			got := -1.0
			if reaction.Steer != nil {
				got = *reaction.Steer
			}
			if got != want {
				t.Errorf("%g° from %g s: after %g s, want %g", threshold, reaction.T, got, want)
			}
		}
	}
}
