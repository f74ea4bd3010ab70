package archive_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
)

// phoneDrive is a simulated drive in rows at 10 Hz, with a speed that is read once a second.
// That slows at 3 m/s² from 10 s, is wild at 5 s, and is cut short in the last row.
func phoneDrive() *tacho.Batch {
	drive := &tacho.Batch{Session: testkit.Header("a"), Last: true}
	speed := tacho.Column{Channel: tacho.DefaultChannel(tacho.Speed)}
	for row := range 201 {
		drive.Times = append(drive.Times, tacho.Micros(row)*tacho.Second/10)
		second := float64(row / 10)
		speed.Values = append(speed.Values, 28-3*min(max(second-10, 0), 5))
	}
	copy(speed.Values[50:], slices.Repeat([]float64{25000}, 10))
	speed.Values[200] = 1
	drive.Columns = []tacho.Column{speed}
	drive.Marks = []tacho.Mark{{T: drive.Times[200], Kind: tacho.MarkDoubtful, Label: tacho.Speed}}
	return drive
}

func TestWhatIsLeftOutDoesNotDependOnTheBatches(t *testing.T) {
	wantWarnings := []string{
		"At 0:20.0: A doubtful sample of speed is left out of the measures.",
		"The speed is read only about every 1 s, and repeated in between. The repeats are left out of the measures.",
		"At 0:05.0: An impossible speed is left out of the measures.",
	}
	const wantDistance = 28*10 + 20.5*5 + 13*4.9
	var first string
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 1))
		batches := testkit.Cut(phoneDrive(), func() int { return 1 + random.IntN(60) })
		random.Shuffle(len(batches), func(i, j int) { batches[i], batches[j] = batches[j], batches[i] })
		in := rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{})
		deliverAll(t, in, batches)

		result := in.Result(t, "a")
		report := result.Performance
		if len(report.Faults) > 0 || *report.MaxSpeed != 28 || math.Abs(*report.Distance-wantDistance) > 1e-6 {
			t.Errorf("seed %d: %v m/s, %v m and %v", seed, *report.MaxSpeed, *report.Distance, report.Faults)
		}
		if seed == 0 {
			first = rig.Essence(t, result)
		} else if rig.Essence(t, result) != first {
			t.Errorf("seed %d gives another session", seed)
		}

		var stored []float64
		testkit.Check(t, in.Batches("a", func(b *tacho.Batch) error {
			for _, column := range b.Columns {
				stored = append(stored, column.Values...)
			}
			return nil
		}))
		if !slices.Equal(stored, phoneDrive().Columns[0].Values) {
			t.Errorf("seed %d: the stored samples are not those that were sent", seed)
		}

		// An edit says each thing once again.
		testkit.Check(t, in.Edit(t.Context(), "a", journal.Edit{AddTags: []string{"night"}}))
		correct(t, in, "a", journal.Correction{Trim: &journal.Trim{Start: 1}})
		if warnings := in.Result(t, "a").Session.Warnings; !slices.Equal(warnings, wantWarnings) {
			t.Errorf("seed %d: the warnings are %q", seed, warnings)
		}
	}
}

func TestARoadUsersDoubtfulSampleIsLeftOut(t *testing.T) {
	column := func(name string, values ...float64) tacho.Column {
		return tacho.Column{Channel: tacho.DefaultChannel(name), Values: values}
	}
	times := []tacho.Micros{0, tacho.Second, 2 * tacho.Second, 3 * tacho.Second}
	level := column(tacho.PositionY, 0, 0, 0, 0)
	drive := &tacho.Batch{
		Session: testkit.Header("a"), Last: true, Times: times,
		Columns: []tacho.Column{column(tacho.Speed, 20, 20, 20, 20), column(tacho.PositionX, 0, 20, 40, 60), level},
		Children: []tacho.Track{{
			RoadUser: tacho.RoadUser{ID: "lorry"}, Times: times,
			Columns: []tacho.Column{column(tacho.PositionX, 60, 80, 100, 70), level},
			Marks:   []tacho.Mark{{T: times[3], Kind: tacho.MarkDoubtful, Label: tacho.PositionX}},
		}},
	}
	in := rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{})
	deliverAll(t, in, []*tacho.Batch{drive})
	if report := in.Result(t, "a").Performance; report.MinHeadway == nil || *report.MinHeadway != 3 || report.Verdict() != perf.Passed {
		t.Errorf("%+v", report)
	}
}
