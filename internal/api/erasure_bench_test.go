package api_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// BenchmarkOnePersonAmongMany has a store in which each trainee has 30 short drives, one with a note.
// Each erasure takes another trainee, so run it with -benchtime 5x.
func BenchmarkOnePersonAmongMany(b *testing.B) {
	for _, trainees := range []int{30, 300} {
		b.Run(fmt.Sprint(trainees, " trainees"), func(b *testing.B) {
			o := newOffice(b, rig.NewIdle(b).InFolder(b.TempDir(), disk.OS{}))
			for trainee := range trainees {
				o.addTrainee(trainee, 30)
			}
			o.must("GET /sessions", "") // This fills the catalog.

			erased := 0
			for _, step := range []struct {
				name    string
				request func() string
			}{
				{"zip", func() string { return "GET /people/trainee-0/data" }},
				{"preview", func() string { return "DELETE /people/trainee-0?purge=true&dry_run=true" }},
				{"erasure", func() string {
					erased++
					return fmt.Sprintf("DELETE /people/trainee-%d?purge=true", erased)
				}},
			} {
				b.Run(step.name, func(b *testing.B) {
					for b.Loop() {
						o.ask(step.request(), "").Is(b, http.StatusOK)
					}
				})
			}
		})
	}
}

func (o *office) addTrainee(number, drives int) {
	id := fmt.Sprint("trainee-", number)
	name := fmt.Sprint("Trainee ", number)
	o.must("PUT /people/"+id, fmt.Sprintf(`{"name": %q}`, name))
	for drive := range drives {
		o.drive(fmt.Sprintf("%s-%d", id, drive), name)
	}
	o.must("POST /sessions/"+id+"-0/journal", `{"note": {"t": 1, "text": "Look in the mirror first."}}`)
}
