package perf_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// lesson returns a simulated drive of all 14 channels at 60 Hz, in single precision as
// a simulator has them. Each minute has a turn at a junction, a lane change and a hazard.
func lesson(minutes int) *tacho.Batch {
	const hertz = 60
	random := rand.New(rand.NewPCG(1, 2))
	drive := &tacho.Batch{Session: testkit.Header("lesson")}
	for _, channel := range tacho.StandardChannels() {
		drive.Columns = append(drive.Columns, tacho.Column{Channel: channel})
	}
	var x, y, heading float64
	for i := range minutes * 60 * hertz {
		t := float64(i) / hertz
		speed := 11 + 4*math.Sin(t/7)
		yawRate := line(10, 0, 12, 0.26, 16, 0.26, 18, 0)(math.Mod(t, 60))*math.Copysign(1, math.Sin(t*math.Pi/60)) +
			0.01*math.Sin(t)
		heading += yawRate / hertz
		x += speed * math.Cos(heading) / hertz
		y += speed * math.Sin(heading) / hertz
		drive.Times = append(drive.Times, tacho.FromSeconds(t))
		for c, value := range []float64{
			400*yawRate + 0.1*random.NormFloat64(), max(0, math.Cos(t/7)), max(0, -0.5-math.Cos(t/7)), speed,
			30*math.Sin(t/2) + 0.2*random.NormFloat64(), random.NormFloat64(), x, y, 0,
			math.Cos(heading), math.Sin(heading), 0, 0.3 * math.Sin(t/3), 13.9,
		} {
			drive.Columns[c].Values = append(drive.Columns[c].Values, float64(float32(value)))
		}
	}

	drive.Marks = []tacho.Mark{mark(1.01, "start", "")}
	for minute := range minutes {
		t := 60 * float64(minute)
		drive.Marks = append(drive.Marks, mark(t+11, "junction", ""), mark(t+30, "lane_change", "left"), mark(t+45, "hazard", ""))
		drive.Events = append(drive.Events, states("turn_signal", t+8, "left", t+19, "off", t+28, "left", t+32, "off")...)
		drive.Events = append(drive.Events, states("gear", t+40, "2", t+50, "3")...)
	}
	drive.Marks = append(drive.Marks, mark(60*float64(minutes)-1.01, "finish", ""))
	return drive
}

// withTraffic adds road users at 10 Hz to a lesson. They drive the trainee's way, 2 s
// apart, and every other one is in the next lane. Each is sampled stagger after the last.
func withTraffic(drive *tacho.Batch, count int, stagger tacho.Micros) *tacho.Batch {
	const speed, x, y = 3, 6, 7 // among the standard channels
	for n := range count {
		track := tacho.Track{RoadUser: tacho.RoadUser{ID: fmt.Sprint("car", n)}}
		for i := 0; i < len(drive.Times); i += 6 {
			track.Times = append(track.Times, drive.Times[i]+tacho.Micros(n)*stagger)
		}
		for _, c := range []int{speed, x, y} {
			column := tacho.Column{Channel: drive.Columns[c].Channel}
			for i := 0; i < len(drive.Times); i += 6 {
				value := drive.Columns[c].Values[(i+120*(n+1))%len(drive.Times)]
				if c != speed && n%2 == 1 {
					value -= 3.5
				}
				column.Values = append(column.Values, value)
			}
			track.Columns = append(track.Columns, column)
		}
		drive.Children = append(drive.Children, track)
	}
	return drive
}

// inBatches returns a drive as a sampler would send it.
func inBatches(whole *tacho.Batch, size int) *randomDrive {
	d := &randomDrive{batches: testkit.Cut(whole, testkit.Every(size)), rules: []byte(`{"base": {}}`)}
	d.Session = whole.Session
	d.Events = whole.Events
	d.Marks = whole.Marks
	for _, child := range whole.Children {
		d.RoadUsers = append(d.RoadUsers, child.RoadUser)
	}
	return d
}

var benchmarkDrives = []struct {
	name  string
	drive func() *randomDrive
}{
	{"3min", func() *randomDrive { return inBatches(lesson(3), tacho.BatchSize) }},
	{"hour", func() *randomDrive { return inBatches(lesson(60), tacho.BatchSize) }},
	{"hour-in-batches-of-6", func() *randomDrive { return inBatches(lesson(60), 6) }},
	{"10min-300-cars", func() *randomDrive { return inBatches(withTraffic(lesson(10), 300, 0), tacho.BatchSize) }},
	{"10min-300-cars-staggered", func() *randomDrive { return inBatches(withTraffic(lesson(10), 300, 7), tacho.BatchSize) }},
}

func BenchmarkMeasure(b *testing.B) {
	for _, c := range benchmarkDrives {
		b.Run(c.name, func(b *testing.B) {
			drive, rules, err := c.drive().build()
			testkit.Check(b, err)
			b.ReportAllocs()
			for b.Loop() {
				perf.Measure(drive, rules)
			}
		})
	}
}

func BenchmarkAdd(b *testing.B) {
	for _, c := range benchmarkDrives[:3] {
		b.Run(c.name, func(b *testing.B) {
			batches := c.drive().batches
			b.ReportAllocs()
			var samples perf.Samples
			for b.Loop() {
				samples = perf.Samples{}
				for _, batch := range batches {
					samples.Add(batch.Times, batch.Columns)
				}
			}
			b.ReportMetric(float64(samples.Size()), "B-held")
		})
	}
}
