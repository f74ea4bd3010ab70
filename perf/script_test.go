package perf_test

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// script is a drive as functions of time, so that any clock can sample it.
type script struct {
	seconds  float64
	channels map[string]func(t float64) float64
	heading  func(t float64) float64 // degrees; gives the direction
	gap      [2]float64
	events   []tacho.Event
	marks    []tacho.Mark
	tags     []string
	rules    string
}

type channels = map[string]func(t float64) float64

// line joins pairs of time and value, and holds its ends.
func line(points ...float64) func(float64) float64 {
	return func(t float64) float64 {
		if t <= points[0] {
			return points[1]
		}
		for i := 2; i < len(points); i += 2 {
			if t < points[i] {
				return points[i-1] + (points[i+1]-points[i-1])*(t-points[i-2])/(points[i]-points[i-2])
			}
		}
		return points[len(points)-1]
	}
}

func level(v float64) func(float64) float64 { return line(0, v) }

func mark(t float64, kind, label string) tacho.Mark {
	return tacho.Mark{T: tacho.FromSeconds(t), Kind: kind, Label: label}
}

// states takes pairs of time and value.
func states(state string, pairs ...any) (out []tacho.Event) {
	for i := 0; i < len(pairs); i += 2 {
		out = append(out, tacho.Event{T: tacho.FromSeconds(pairs[i].(float64)), Channel: state, Value: pairs[i+1].(string)})
	}
	return out
}

type clock struct {
	name    string
	longest float64 // step
	next    func(i int, t float64, r *rand.Rand) float64
}

var clocks = []clock{
	{"30 Hz", 1.0 / 30, func(i int, _ float64, _ *rand.Rand) float64 { return float64(i) / 30 }},
	{"120 Hz", 1.0 / 120, func(i int, _ float64, _ *rand.Rand) float64 { return float64(i) / 120 }},
	{"uneven", 0.04, func(_ int, t float64, r *rand.Rand) float64 { return t + 0.002 + 0.038*r.Float64() }},
}

func (s script) drive(c clock) *perf.Drive {
	var times []tacho.Micros
	r := rand.New(rand.NewPCG(1, 2))
	for i, t := 1, 0.0; t < s.seconds; i, t = i+1, c.next(i, t, r) {
		times = append(times, tacho.FromSeconds(t))
	}
	times = append(times, tacho.FromSeconds(s.seconds))
	if from, to := tacho.FromSeconds(s.gap[0]), tacho.FromSeconds(s.gap[1]); to > 0 {
		times = append(slices.DeleteFunc(times, func(t tacho.Micros) bool { return t >= from && t <= to }), from, to)
		slices.Sort(times)
	}
	var columns []tacho.Column
	add := func(name string, f func(float64) float64) {
		column := tacho.Column{Channel: tacho.DefaultChannel(name)}
		for _, t := range times {
			column.Values = append(column.Values, f(t.Seconds()))
		}
		columns = append(columns, column)
	}
	for name, f := range s.channels {
		add(name, f)
	}
	if s.heading != nil {
		add(tacho.DirectionX, func(t float64) float64 { return math.Cos(s.heading(t) * math.Pi / 180) })
		add(tacho.DirectionY, func(t float64) float64 { return math.Sin(s.heading(t) * math.Pi / 180) })
	}
	d := &perf.Drive{Session: testkit.Header("scripted"), Events: s.events, Marks: s.marks, Tags: s.tags}
	// The rules of a crowded drive are JSON, which gives nil here, and they name no channel.
	rules, _ := perf.ParseRules([]byte(s.rules))
	d.Samples = *perf.NewSamples(rules)
	d.Samples.Add(times, columns)
	return d
}
