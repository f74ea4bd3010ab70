package logfile_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // The tests name zones, which a machine may lack.

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// file is a text, and how a user asks for it to be read.
type file struct {
	text     string
	profile  string // is a built-in profile's name, a profile's text, or empty
	encoding string
	zone     string // is UTC if empty
	steady   bool
}

// reading is what comes of a file.
type reading struct {
	*logfile.Drive
	err    error
	values map[string][]float64 // has each channel's samples, and the times as t
	states map[string][]string  // has each state's changes
	marks  []string
	users  []string
}

func (f file) read(t testing.TB) reading {
	t.Helper()
	zone, err := time.LoadLocation(f.zone)
	testkit.Check(t, err)
	options := logfile.Options{Encoding: f.encoding, Zone: zone, Steady: f.steady}
	if f.profile != "" {
		var isBuiltIn bool
		if options.Profile, isBuiltIn = logfile.BuiltInProfile(f.profile); !isBuiltIn {
			options.Profile, err = logfile.ParseProfile([]byte(f.profile))
		}
	}
	if err != nil {
		return reading{Drive: new(logfile.Drive), err: err}
	}

	r := reading{values: map[string][]float64{}, states: map[string][]string{}}
	r.Drive, r.err = logfile.Check(t.Context(), io.NewSectionReader(strings.NewReader(f.text), 0, int64(len(f.text))), options)
	if r.err == nil {
		testkit.Check(t, r.Each(t.Context(), r.add))
	}
	return r
}

func (r *reading) add(row *logfile.Row) error {
	if row.RoadUser != "" {
		if !slices.Contains(r.users, row.RoadUser) {
			r.users = append(r.users, row.RoadUser)
		}
		return nil
	}
	r.values["t"] = append(r.values["t"], row.T.Seconds())
	for i, channel := range r.Channels {
		if !math.IsNaN(row.Values[i]) {
			r.values[channel.Name] = append(r.values[channel.Name], row.Values[i])
		}
	}
	for i, name := range r.States {
		if row.States[i] != "" {
			r.states[name] = slices.Compact(append(r.states[name], row.States[i]))
		}
	}
	for _, mark := range row.Marks {
		r.marks = append(r.marks, mark.Kind+":"+mark.Label)
	}
	return nil
}

// fact returns one thing about a reading as text. Numbers have four digits.
func (r reading) fact(name string) string {
	summary, channel, _ := strings.Cut(name, " ")
	values := r.values[channel]
	switch {
	case name == "rows":
		return fmt.Sprint(r.Rows)
	case name == "seconds":
		return fmt.Sprintf("%.4g", r.Duration.Seconds())
	case name == "start":
		return r.Start.UTC().Format(time.RFC3339Nano)
	case name == "marks":
		return fmt.Sprint(r.marks)
	case name == "road users":
		return fmt.Sprint(r.users)
	case summary == "most" && len(values) > 0:
		return fmt.Sprintf("%.4g", slices.Max(values))
	case summary == "last" && len(values) > 0:
		return fmt.Sprintf("%.4g", values[len(values)-1])
	case slices.Contains(r.States, name):
		return fmt.Sprint(r.states[name])
	}
	return fmt.Sprintf("%.4g", r.values[name])
}

// facts are what a reading must give, by the names that reading.fact takes.
type facts map[string]string

func (r reading) expect(t *testing.T, want facts) {
	t.Helper()
	if r.err != nil {
		t.Fatalf("the file is refused: %v", r.err)
	}
	for name, value := range want {
		if got := r.fact(name); got != value {
			t.Errorf("%s is %s, want %s", name, got, value)
		}
	}
}

func (r reading) warns(words string) bool {
	return slices.ContainsFunc(r.Warnings, func(warning string) bool { return strings.Contains(warning, words) })
}

func (r reading) expectRefusal(t *testing.T, words string) {
	t.Helper()
	if r.err == nil || !strings.Contains(r.err.Error(), words) {
		t.Fatalf("got the error %v, want one with %q", r.err, words)
	}
}

// example is a file that is taken, and what it must give.
type example struct {
	file
	want facts
}

// checkExamples also checks that gzip changes nothing, and that the starter profile reads each file alike.
func checkExamples(t *testing.T, examples map[string]example) {
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			plain := e.read(t)
			plain.expect(t, e.want)

			packed, byStarter := e.file, e.file
			packed.text = gzipped(t, e.text)
			byStarter.profile = plain.Starter
			for how, f := range map[string]file{"in gzip": packed, "by its starter profile": byStarter} {
				if again := f.read(t); again.err != nil || again.Hash != plain.Hash || !again.Start.Equal(plain.Start) {
					t.Errorf("%s, it is another drive: %v\n%s", how, again.err, plain.Starter)
				}
			}
		})
	}
}

func gzipped(t testing.TB, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	testkit.Check(t, err)
	testkit.Check(t, w.Close())
	return packed.String()
}

// checkAnyReading is what a fuzz target asks of a file: a refusal, or finite values at rising times from 0.
func checkAnyReading(t *testing.T, f file) {
	r := f.read(t)
	if r.err != nil {
		return
	}
	times := r.values["t"]
	if len(times) != r.Rows || !slices.IsSorted(times) || r.Duration > tacho.MaxDuration {
		t.Errorf("%d rows have the times %v", r.Rows, times)
	}
	for name, values := range r.values {
		if slices.ContainsFunc(values, func(v float64) bool { return math.IsInf(v, 0) }) {
			t.Errorf("%s is infinite", name)
		}
	}
}
