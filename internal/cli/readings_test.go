package cli_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// table returns a CSV file with a row for each step of time.
func table(header string, rows int, step float64, cells func(t float64) string) string {
	var text strings.Builder
	fmt.Fprintln(&text, header)
	for i := range rows {
		t := float64(i) * step
		fmt.Fprintf(&text, "%g,%s\n", t, cells(t))
	}
	return text.String()
}

func secondColumn(t *testing.T, text string) (values []float64) {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	testkit.Check(t, err)
	for _, row := range rows[1:] {
		value, err := strconv.ParseFloat(row[1], 64)
		testkit.Check(t, err)
		values = append(values, value)
	}
	return values
}

// judged sends a file, and returns its id, its report and its warnings.
func (s *tacho) judged(t *testing.T, args ...string) (id string, report perf.Report, warnings string) {
	t.Helper()
	id = strings.TrimSpace(s.send(t, args...).ok(t))
	var info session.Info
	s.api(t, "/sessions/"+id, &info)
	s.api(t, "/sessions/"+id+"/performance", &report)
	return id, report, strings.Join(info.Warnings, "\n")
}

func TestAFalseReadingInAFileIsNoFault(t *testing.T) {
	const header = "time,speed (m/s)"
	tests := map[string]struct {
		text     string
		topSpeed float64
		faults   int
		warning  string
	}{
		"a sensor that is slower than the rows": {
			text:     table(header, 70, 0.1, func(t float64) string { return fmt.Sprint(30 - 3*math.Floor(t+0.01)) }),
			topSpeed: 30,
		},
		"a lone impossible value": {
			text:     header + "\n0,20\n1,21\n2,21\n3,7000\n4,22\n5,22\n",
			topSpeed: 22,
			warning:  "At 0:03.0",
		},
		"a last cell that is cut": {
			text:     table(header, 10, 0.5, func(float64) string { return "31.5" }) + "5,3",
			topSpeed: 31.5,
			warning:  "cut",
		},
		"braking that is truly harsh": {
			text:     table(header, 40, 0.1, func(t float64) string { return fmt.Sprintf("%.2f", 30-7*t) }),
			topSpeed: 30,
			faults:   1,
		},
	}
	s := serve(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			id, report, warnings := s.judged(t, testkit.WriteFile(t, "lap.csv", test.text))
			if *report.MaxSpeed != test.topSpeed || len(report.Faults) != test.faults {
				t.Errorf("a top speed of %v, and the faults %+v", *report.MaxSpeed, report.Faults)
			}
			if !strings.Contains(warnings, test.warning) {
				t.Errorf("no warning has %q:\n%s", test.warning, warnings)
			}
			type sample struct {
				Speed float64 `parquet:"speed,optional"`
			}
			var raw []float64
			for _, row := range exported[sample](t, s, "raw", id) {
				raw = append(raw, row.Speed)
			}
			if want := secondColumn(t, test.text); !slices.Equal(raw, want) {
				t.Errorf("the samples are %v, want %v", raw, want)
			}
		})
	}
}

func TestSteeringInRadiansIsRefusedUntilAProfileSaysSo(t *testing.T) {
	const period = 8 // seconds from left to right and back
	weave := table("time,Speed (m/s),SteeringWheelAngle", 65, 0.25, func(t float64) string {
		return fmt.Sprintf("10,%.3f", 1.5*math.Sin(2*math.Pi*t/period))
	})
	path := testkit.WriteFile(t, "weave.csv", weave)
	s := serve(t)
	s.send(t, path).fails(t, 1, "unit: rad")

	profile := testkit.WriteFile(t, "weave.yaml", "{time: {column: 1}, channels: {steering: {column: 3, unit: rad}}}")
	if _, report, _ := s.judged(t, path, "--profile", profile); *report.SteeringCount != 4 {
		t.Errorf("%d steering inputs, want 4", *report.SteeringCount)
	}
}
