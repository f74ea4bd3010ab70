package main

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/paulmach/orb"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestMain(m *testing.M) {
	serveIfChild()
	os.Exit(m.Run())
}

// Each row fails by itself on a broken bound or a session that is not whole.
func TestQuickRunsEveryRowAndCleansUp(t *testing.T) {
	temp, profiles := t.TempDir(), t.TempDir()
	var out strings.Builder
	absent := filepath.Join(temp, "none")
	args := []string{"-quick", "-temp", temp, "-cpuprofile", profiles, "-drives", absent, "-influxd", absent}
	testkit.Check(t, run(t.Context(), args, &out))
	if !strings.Contains(out.String(), "InfluxDB is left out") {
		t.Errorf("the report does not say that InfluxDB is missing:\n%s", &out)
	}
	sections := strings.Split(out.String(), "\n## ")
	if len(sections) != len(rows)+1 || !strings.Contains(sections[0], "the drives are simulated") {
		t.Fatalf("the report lacks a row, or does not say that its drives are simulated:\n%s", &out)
	}
	noFigure := regexp.MustCompile(`\b(NaN|Inf)\b`)
	for _, section := range sections[1:] {
		if !strings.Contains(section, "|---|") || noFigure.MatchString(section) {
			t.Errorf("a row has no table, or a figure that is none:\n%s", section)
		}
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	for _, name := range []string{"pipeline-1-ingester.cpu.prof", "fleet-1-client.heap.prof"} {
		if size, err := bytesUnder(filepath.Join(profiles, name)); size == 0 {
			t.Errorf("%s is empty: %v", name, err)
		}
	}
}

func TestPeuckerByValueGivesTheKnownCounts(t *testing.T) {
	drives, err := loadDrives(testkit.Shared(t, "drives"))
	testkit.Check(t, err)
	for i, want := range []int{15_125, 18_451, 678} {
		input, _ := drives[i].stretches()
		if got, err := checkedPoints(input, peuckerByValue); got != want {
			t.Errorf("%s has %d points, want %d: %v", drives[i].name, got, want, err)
		}
	}
}

func TestAPeerThatBreaksTheBoundIsCaught(t *testing.T) {
	input := []stretch{{orb.LineString{{0, 0}, {1, 1.1}, {2, 0}}, 1}}
	if _, err := checkedPoints(input, func(s stretch) orb.LineString { return orb.LineString{s.line[0], s.line[2]} }); err == nil {
		t.Error("a line that is off by 1.1 tolerances passed")
	}
}

func TestEndlessHasNoJumpInPosition(t *testing.T) {
	drives, err := simulateDrives()
	testkit.Check(t, err)
	for _, c := range drives[0].endless().columns {
		for i, v := range c.values {
			if jump := math.Abs(v - c.values[(i+1)%len(c.values)]); strings.HasPrefix(c.Name, "position_") && jump > 2 {
				t.Fatalf("%s jumps by %v m after sample %d", c.Name, jump, i)
			}
		}
	}
}

var sink []byte

func allocate() { sink = make([]byte, 100) }

func TestAllocationsAreCountedByFunction(t *testing.T) {
	got := allocationsUnder(allocate, func() {
		for range 7 {
			allocate()
			sink = make([]byte, 200)
		}
	})
	if got != 7 {
		t.Errorf("counted %d allocations of 7, the last of %d bytes", got, len(sink))
	}
}
