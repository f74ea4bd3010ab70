package testkit

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// These variables tell a test that CheckGrowth has started it, and what to run.
const (
	growthJobVariable  = "TACHO_TEST_GROWTH_JOB"
	growthSizeVariable = "TACHO_TEST_GROWTH_SIZE"
)

const (
	growthFactor = 10
	// maxGrowth leaves room for the logarithm of a search or a sort. A quadratic step
	// grows by 100.
	maxGrowth = 16
)

// CheckGrowth runs each job at a size and at ten times that size, and fails if its work
// grows much faster than the size. Only a top-level test may call it.
//
// Work is counted, not timed. The tests of the current package are built again with
// coverage counters in the packages that are named, and each run is a process of its
// own. Its work is the statements that those packages ran, and the bytes that it allocated.
func CheckGrowth(t *testing.T, packages string, size int, jobs map[string]func(t *testing.T, size int)) {
	if name := os.Getenv(growthJobVariable); name != "" {
		runGrowthJob(t, jobs[name])
		return
	}

	binary := filepath.Join(t.TempDir(), "counting.exe")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-race=false",
		"-covermode=count", "-coverpkg="+packages, "-o", binary)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build with counters: %v\n%s", err, output)
	}
	test := t.Name()
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		t.Run(name, func(t *testing.T) {
			small := countWork(t, binary, test, name, size)
			large := countWork(t, binary, test, name, growthFactor*size)
			for _, unit := range []string{"statements", "bytes"} {
				growth := float64(large[unit]) / float64(small[unit])
				t.Logf("%d %s, and then %d: %.1f times as many", small[unit], unit, large[unit], growth)
				if growth > maxGrowth {
					t.Errorf("%d times the size takes %.0f times the %s", growthFactor, growth, unit)
				}
			}
		})
	}
}

// runGrowthJob runs a job in the process that was started for it, and prints the bytes
// that it allocated.
func runGrowthJob(t *testing.T, job func(t *testing.T, size int)) {
	size, err := strconv.Atoi(os.Getenv(growthSizeVariable))
	Check(t, err)
	fmt.Println(Allocated(func() { job(t, size) }))
}

// Allocated returns the bytes that the program allocates while f runs.
func Allocated(f func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

// countWork runs one job in a new process, and returns its "statements" and its "bytes".
func countWork(t *testing.T, binary, test, job string, size int) map[string]int64 {
	profile := filepath.Join(t.TempDir(), "counts")
	run := exec.CommandContext(t.Context(), binary, "-test.run=^"+test+"$", "-test.coverprofile="+profile)
	run.Env = append(os.Environ(), growthJobVariable+"="+job, growthSizeVariable+"="+strconv.Itoa(size))
	output, err := run.CombinedOutput()
	if err != nil {
		t.Fatalf("at size %d: %v\n%s", size, err, output)
	}
	var bytes int64
	_, err = fmt.Sscan(string(output), &bytes)
	Check(t, err)

	counts, err := os.ReadFile(profile)
	Check(t, err)
	var statements int64
	// After a heading, each line is a block, its statements, and how often it ran.
	for _, line := range strings.Split(strings.TrimSpace(string(counts)), "\n")[1:] {
		var block string
		var inBlock, runs int64
		_, err := fmt.Sscan(line, &block, &inBlock, &runs)
		Check(t, err)
		statements += inBlock * runs
	}
	if statements == 0 {
		t.Fatal("the job ran nothing in the packages that are counted")
	}
	return map[string]int64{"statements": statements, "bytes": bytes}
}
