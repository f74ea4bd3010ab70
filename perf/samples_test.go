package perf_test

import (
	"encoding/json"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// reportOf returns the report of some samples, as JSON.
func reportOf(t *testing.T, samples perf.Samples) string {
	data, err := json.Marshal(perf.Measure(&perf.Drive{Samples: samples}, nil))
	if err != nil {
		t.Error(err)
	}
	return string(data)
}

// addBatches adds each batch, with a gap before every seventh, and packs after every fifth.
func addBatches(samples *perf.Samples, batches []*tacho.Batch) {
	for _, batch := range batches {
		if batch.Seq%7 == 6 {
			samples.Break()
		}
		samples.Add(batch.Times, batch.Columns)
		if batch.Seq%5 == 4 {
			samples.Pack()
		}
	}
}

func samplesOf(batches []*tacho.Batch) perf.Samples {
	var samples perf.Samples
	addBatches(&samples, batches)
	return samples
}

func TestACopyOfSamplesIsASnapshot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	batches := testkit.Cut(testkit.Drive("a", 6000, 1), func() int { return 1 + random.IntN(300) })

	var samples perf.Samples
	var measuring sync.WaitGroup
	for i := range batches {
		addBatches(&samples, batches[i:i+1])
		snapshot := samples
		measuring.Go(func() {
			want := reportOf(t, samplesOf(batches[:i+1]))
			// The second time shows whether the first has changed anything.
			for range 2 {
				if got := reportOf(t, snapshot); got != want {
					t.Errorf("after batch %d:\n%s\nwant\n%s", i, got, want)
				}
			}
		})
	}
	measuring.Wait()
}

func TestTwoCopiesOfSamplesCanGoDifferentWays(t *testing.T) {
	ours := testkit.Cut(testkit.Drive("a", 4000, 1), testkit.Every(100))
	theirs := testkit.Cut(testkit.Drive("a", 5000, 2), testkit.Every(125))
	for parting := range len(ours) {
		original := samplesOf(ours[:parting])
		copied := original
		addBatches(&original, ours[parting:])
		addBatches(&copied, theirs[parting:])

		if reportOf(t, original) != reportOf(t, samplesOf(ours)) {
			t.Errorf("the copy from batch %d has changed the original", parting)
		}
		if reportOf(t, copied) != reportOf(t, samplesOf(slices.Concat(ours[:parting], theirs[parting:]))) {
			t.Errorf("the original has changed the copy from batch %d", parting)
		}
	}
}

func TestSamplesKeepNothingOfTheCallers(t *testing.T) {
	for _, size := range []int{10, 3000} {
		drive := testkit.Drive("a", 6000, 1)
		samples := samplesOf(testkit.Cut(drive, testkit.Every(size)))
		want := reportOf(t, samples)
		clear(drive.Times)
		for _, column := range drive.Columns {
			clear(column.Values)
		}
		if reportOf(t, samples) != want {
			t.Errorf("the report changes with the caller's batches of %d", size)
		}
	}
}

// liveBytes returns the memory that the program can still reach.
func liveBytes() int {
	runtime.GC()
	runtime.GC() // a pool is emptied only by the second
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestSizeIsTheMemoryThatSamplesKeepAlive(t *testing.T) {
	drive := testkit.Drive("a", 300_000, 1)
	plainSize := 8 * len(drive.Times) * (1 + len(drive.Columns))
	for _, size := range []int{6, 3000} {
		batches := testkit.Cut(drive, testkit.Every(size))
		before := liveBytes()
		samples := samplesOf(batches)
		kept := liveBytes() - before

		if got := samples.Size(); got < kept*99/100 || got > kept*101/100 {
			t.Errorf("batches of %d: the size is %d, and %d bytes are alive", size, got, kept)
		}
		if kept > plainSize/2 {
			t.Errorf("batches of %d: %d bytes are alive for %d of numbers", size, kept, plainSize)
		}
		runtime.KeepAlive(batches)
	}
}

func TestPackingSavesMemoryAndChangesNoMeasure(t *testing.T) {
	drive := lesson(3)
	var samples perf.Samples
	samples.Add(drive.Times, drive.Columns)
	plain := samples
	samples.Pack()
	if samples.Size() > plain.Size()/5 {
		t.Errorf("%d bytes are packed into %d", plain.Size(), samples.Size())
	}
	if got, want := reportOf(t, samples), reportOf(t, plain); got != want {
		t.Errorf("%s\nwant\n%s", got, want)
	}
}
