package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// The road runs along Unity's z axis, and x is to the right. Distances are in metres, and times in seconds.
const (
	driveSeconds = 60
	driveHertz   = 30
	gazeHertz    = 50

	worksFrom, worksTo = 300, 600
	// The truck ahead brakes at brakesAt, and speeds up again after brakesFor.
	brakesAt, brakesFor = 45, 4
	oncomingLane        = -3.6
)

// condition is a kind of traffic, and what it does to a simulated driver.
type condition struct {
	name     string
	gap      float64 // s behind the truck
	workload float64 // 1 in light traffic
}

var conditions = []condition{{name: "light", gap: 3, workload: 1}, {name: "dense", gap: 2, workload: 1.5}}

// participant is one simulated driver. A number always gives the same one.
type participant struct {
	random   *rand.Rand
	cruising float64 // m/s
	reaction float64 // s
	wander   float64 // m
}

func newParticipant(number int) *participant {
	random := rand.New(rand.NewPCG(uint64(number), 1))
	return &participant{
		random:   random,
		cruising: 20 + 2*random.Float64(),
		reaction: 0.6 + 0.4*random.Float64(),
		wander:   0.15 + 0.1*random.Float64(),
	}
}

// vehicle moves along the road.
type vehicle struct{ z, speed float64 }

// approach takes one step towards a speed, and returns the acceleration.
func (v *vehicle) approach(speed float64) float64 {
	const hardestBraking, hardestAcceleration = 3, 1.2
	acceleration := min(max(speed-v.speed, -hardestBraking), hardestAcceleration)
	v.speed += acceleration / driveHertz
	v.z += v.speed / driveHertz
	return acceleration
}

// drive returns the log of a drive behind a truck, through road works, until the truck brakes.
func (p *participant) drive(start time.Time, traffic condition) []byte {
	reaction := p.reaction + 0.5*(traffic.workload-1) + 0.2*p.random.Float64()
	slowing := traffic.workload * (2 + p.random.Float64())
	wanted := func(v vehicle, sinceHazard float64) float64 {
		switch {
		case sinceHazard >= 0 && sinceHazard < brakesFor:
			return p.cruising / 2
		case v.z > worksFrom && v.z < worksTo:
			return p.cruising - slowing
		}
		return p.cruising
	}

	car := vehicle{speed: p.cruising}
	truck := vehicle{z: p.cruising * (traffic.gap + 0.5*p.random.Float64()), speed: p.cruising}
	phase := 2 * math.Pi * p.random.Float64()
	rows := []byte("Timestamp;Speed;Wheel;Brake;LaneOffset;PosX;PosZ;Truck1X;Truck1Z;Truck2X;Truck2Z;Event\n")
	for row := range driveSeconds * driveHertz {
		t := float64(row) / driveHertz
		truck.approach(wanted(truck, t-brakesAt))
		acceleration := car.approach(wanted(car, t-brakesAt-reaction))
		brakePercent := max(0, -12*acceleration)
		offset := p.wander * traffic.workload * math.Sin(t/1.5+phase)
		wheel := -12*offset + 0.3*traffic.workload*p.random.NormFloat64()
		event := ""
		if row == brakesAt*driveHertz {
			event = "hazard:truck"
		}
		rows = fmt.Appendf(rows, "%s;%.2f;%.2f;%.1f;%.3f;%.3f;%.3f;0;%.3f;%.1f;%.3f;%s\n",
			after(start, t).Format("2006-01-02 15:04:05.000"), 3.6*car.speed, wheel, brakePercent, offset,
			offset, car.z, truck.z, oncomingLane, 900-20*t, event)
	}
	return rows
}

// appendGaze appends the eye tracker's rows, which start before a drive and end after it.
func (p *participant) appendGaze(rows []byte, start time.Time, traffic condition) []byte {
	const margin, glanceSeconds = 2, 0.8
	glanceEvery := (5 + 2*p.random.Float64()) / traffic.workload
	for row := range (driveSeconds + 2*margin) * gazeHertz {
		t := float64(row) / gazeHertz
		azimuth, target := 2*math.Sin(t)+0.2*p.random.NormFloat64(), "road"
		if math.Mod(t, glanceEvery) < glanceSeconds {
			azimuth, target = azimuth+35, "mirror"
		}
		rows = fmt.Appendf(rows, "%d,%.2f,%s\n", after(start, t-margin).UnixNano(), azimuth, target)
	}
	return rows
}

func after(start time.Time, seconds float64) time.Time {
	return start.Add(time.Duration(seconds * float64(time.Second)))
}
