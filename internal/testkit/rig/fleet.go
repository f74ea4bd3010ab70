package rig

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// FleetStudy is a study with each kind of definition. Every drive of the fleet enters all its regions.
const FleetStudy = `require: [finish]
channels:
  over: {expr: "speed - speed_limit", unit: m/s}
measures:
  top_rpm: {of: rpm, stat: max}
  braking_s: {when: "brake > 0.05", stat: time}
faults:
  coasting: {when: 'gear == "0" && speed > 3', for_s: 2, severity: minor, say: "You coasted in neutral."}
regions:
  early: {from: 20, to: 40}
  works: {polygon: [[0, 0], [200, 0], [200, 30], [0, 30]]}
  after_hazard: {around: hazard, before: 0, after: 4}
  fast: {when: "speed > 20"}
steering_entropy: {baseline: {meta: {task: none}}}
`

const (
	fleetHertz   = 60
	fleetSeconds = 300
	// fleetVariants is how many of the fleet's drives have samples of their own.
	fleetVariants = 10
)

// fleetTasks are the values of the metadata "task". Each driver drives once with each.
var fleetTasks = []string{"none", "visual", "cognitive", "manual"}

// SendFleet stores the drives from one number up to another, as "fleet-0000" and so on, for
// a benchmark. Each is five simulated minutes at 60 Hz of every standard channel and of rpm,
// with gears and four hazards. Each four in a row have one driver.
//
// To be quick to make, they are the samples of only ten drives under many ids. Each id
// has its own files, so it costs as much to read as any other drive.
func (b *Broker) SendFleet(t testing.TB, from, to int) {
	t.Helper()
	const drivesInFlight = 10
	var variants [fleetVariants]*tacho.Batch
	for n := from; n < to; n++ {
		variant := n % fleetVariants
		if variants[variant] == nil {
			variants[variant] = fleetDrive(variant)
		}
		drive := *variants[variant]
		drive.Session = testkit.Header(fmt.Sprintf("fleet-%04d", n))
		drive.Session.Driver = fmt.Sprintf("sim-%03d", n/len(fleetTasks))
		drive.Session.StartedAt = drive.Session.StartedAt.Add(time.Duration(n) * time.Hour)
		drive.Session.Metadata = fmt.Appendf(nil, `{"task": %q}`, fleetTasks[n%len(fleetTasks)])
		b.Publish(t, testkit.Cut(&drive, testkit.Every(tacho.BatchSize))...)
		if (n+1)%drivesInFlight == 0 {
			b.Drain(t)
		}
	}
	b.Drain(t)
}

// fleetDrive simulates a car on a winding road, whose speed rises over 20 m/s about once a minute.
func fleetDrive(variant int) *tacho.Batch {
	random := rand.New(rand.NewPCG(uint64(variant), 1))
	drive := &tacho.Batch{Last: true, Tags: []string{"simulated"}}
	for _, channel := range append(tacho.StandardChannels(), tacho.Channel{Name: "rpm", Unit: "1/min", Tolerance: 25}) {
		drive.Columns = append(drive.Columns, tacho.Column{Channel: channel})
	}

	x, y := -50.0, 5.0
	lastGear := -1
	for i := range fleetSeconds * fleetHertz {
		s := float64(i) / fleetHertz
		phase := s/10 + float64(variant)
		speed := 14 + (7+float64(variant)/5)*math.Sin(phase)
		heading := 0.2 * math.Sin(s/15)
		x += speed * math.Cos(heading) / fleetHertz
		y += speed * math.Sin(heading) / fleetHertz
		gear := 1 + int(speed/5)
		values := map[string]float64{
			tacho.Steering:   20*math.Cos(s/15) + 3*math.Sin(1.7*s+phase) + 0.2*random.NormFloat64(),
			tacho.Throttle:   max(0, 0.6*math.Cos(phase)),
			tacho.Brake:      max(0, -0.4*math.Cos(phase)-0.1),
			tacho.Speed:      speed,
			tacho.HeadYaw:    25*math.Sin(s/3) + 0.2*random.NormFloat64(),
			tacho.HeadPitch:  3 * math.Sin(s/4),
			tacho.PositionX:  x,
			tacho.PositionY:  y,
			tacho.PositionZ:  2 * math.Sin(x/200),
			tacho.DirectionX: math.Cos(heading),
			tacho.DirectionY: math.Sin(heading),
			tacho.LaneOffset: 0.4*math.Sin(s/2+phase) + 0.005*random.NormFloat64(),
			tacho.SpeedLimit: 22,
			"rpm":            800 + 600*speed/float64(gear) + 5*random.NormFloat64(),
		}

		at := tacho.FromSeconds(s)
		drive.Times = append(drive.Times, at)
		for c := range drive.Columns {
			column := &drive.Columns[c]
			// Engines work in single precision.
			column.Values = append(column.Values, float64(float32(values[column.Name])))
		}
		if gear != lastGear {
			drive.Events = append(drive.Events, tacho.Event{T: at, Channel: tacho.Gear, Value: strconv.Itoa(gear)})
			lastGear = gear
		}
		if i > 0 && i%(60*fleetHertz) == 0 {
			drive.Marks = append(drive.Marks, tacho.Mark{T: at, Kind: "hazard", Label: "cyclist"})
		}
	}
	drive.Marks = append(drive.Marks, tacho.Mark{T: drive.Times[len(drive.Times)-1], Kind: "finish"})
	return drive
}
