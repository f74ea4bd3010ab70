package demo

import (
	"math"
	"sort"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

const (
	trafficEvery = 4   // ticks, which is 15 Hz
	carLength    = 4.4 // m
	carWidth     = 1.8 // m
)

// pose is where a road user is at one tick.
type pose struct {
	x, y, heading, speed float64
	signal               string
}

// actor is a simulated road user. The trainee does not react to one: each is
// placed from the finished drive, as a scenario's script places it from the car.
type actor struct {
	id, parent, name, kind string
	length, width          float64 // m
	// at returns its pose at a tick, and whether it is in the scene.
	at func(tick int) (pose, bool)

	// child records the actor. It is nil until the actor first appears.
	child *sampler.Child
}

// trip is a whole drive, a state for each tick.
type trip []State

// reaches returns the first tick at a distance along the route, or else the last.
func (d trip) reaches(s float64) int {
	return sort.Search(len(d)-1, func(i int) bool { return d[i].Distance >= s })
}

// beside returns a place on the route, at distance s and left metres from the centre of the lane.
func (d trip) beside(s, left float64) pose {
	at := &d[d.reaches(s)]
	sin, cos := math.Sincos(at.Heading)
	ahead := s - at.Distance
	aside := left - at.LaneOffset
	return pose{x: at.X + ahead*cos - aside*sin, y: at.Y + ahead*sin + aside*cos, heading: at.Heading}
}

// traffic returns the road users of a drive, each after its parent.
func (d trip) traffic(care float64) []*actor {
	headway := 0.45 + 1.95*care // s
	all := []*actor{
		{
			id: "lorry", name: "Simulated oncoming lorry", kind: "lorry",
			length: 7, width: 2.5, at: d.oncoming(0),
		},
		{
			id: "trailer", parent: "lorry", name: "Simulated trailer", kind: "trailer",
			length: 8, width: 2.5, at: d.oncoming(8.5),
		},
		{
			id: "lead-car", name: "Simulated car ahead", kind: "car",
			length: carLength, width: carWidth, at: d.leading(headway),
		},
	}
	const walking, cycling = 2, 4 // m/s
	for i, p := range town {
		switch p.hazard {
		case "child":
			all = append(all, &actor{
				id: "child", name: "Simulated child", kind: "pedestrian",
				length: 0.4, width: 0.4, at: d.crossing(i, walking),
			})
		case "cyclist":
			all = append(all, &actor{
				id: "cyclist", name: "Simulated cyclist", kind: "bicycle",
				length: 1.8, width: 0.6, at: d.crossing(i, cycling),
			})
		}
	}
	return all
}

// oncoming moves a vehicle down the first straight in the other lane, some metres behind the lorry.
func (d trip) oncoming(behind float64) func(int) (pose, bool) {
	const (
		from    = 150.0    // m along the route
		speed   = 11.0     // m/s
		appears = 2 * Rate // a tick
	)
	return func(tick int) (pose, bool) {
		s := from - speed*float64(tick-appears)*dt
		p := d.beside(s+behind, laneWidth)
		p.heading += math.Pi
		p.speed = speed
		return p, tick >= appears && s >= 0
	}
}

// leading puts a car where the trainee will be some seconds later, and a car's length
// and a metre more (Newell's model of following). So the trainee keeps that headway,
// and never touches it. It goes straight on where the trainee turns right.
func (d trip) leading(seconds float64) func(int) (pose, bool) {
	const (
		joinPiece   = 2  // The car appears when the trainee reaches this piece.
		turnPiece   = 6  // The trainee turns off here.
		leavesRoute = 5  // m before the turn, where the road is still straight
		vanishes    = 50 // m past the turn
		signalLead  = 40 // m before a lane change
	)
	return func(tick int) (pose, bool) {
		later := &d[min(tick+int(seconds*Rate), len(d)-1)]
		s := later.Distance + carLength + 1
		onRoute := &d[d.reaches(min(s, starts[turnPiece]-leavesRoute))]
		beyond := s - onRoute.Distance
		sin, cos := math.Sincos(onRoute.Heading)
		p := pose{
			x:       onRoute.X + beyond*cos,
			y:       onRoute.Y + beyond*sin,
			heading: onRoute.Heading,
			speed:   later.Speed,
			signal:  tacho.SignalOff,
		}
		next := pieceAt(s + signalLead)
		if town[next].laneChange != "" && s < starts[next]+signalInto {
			p.signal = town[next].laneChange
		}
		return p, d[tick].Distance >= starts[joinPiece] && s < starts[turnPiece]+vanishes
	}
}

// crossing makes a road user appear at a hazard's mark, where the film shows it,
// and cross the road from the right.
func (d trip) crossing(piece int, speed float64) func(int) (pose, bool) {
	const (
		ahead         = 34        // m past the mark
		kerb, farKerb = -2.4, 6.5 // m left of the lane's centre
	)
	appears := d.reaches(starts[piece])
	return func(tick int) (pose, bool) {
		left := kerb + speed*float64(tick-appears)*dt
		p := d.beside(starts[piece]+ahead, left)
		p.heading += math.Pi / 2
		p.speed = speed
		return p, tick >= appears && left <= farKerb
	}
}

// join adds the actor to the session, under its parent if it has one.
func (a *actor) join(s *sampler.Sampler, traffic []*actor) error {
	addChild := s.AddChild
	for _, other := range traffic {
		if other.id == a.parent {
			addChild = other.child.AddChild
		}
	}
	metadata := map[string]any{"kind": a.kind, "length_m": a.length, "width_m": a.width, "simulated": true}
	child, err := addChild(a.id, a.name, metadata)
	if err != nil {
		return err
	}
	a.child = child
	return nil
}

// recordTraffic samples those in the scene at a tick, at the trainee's time, and
// adds each to the session as it first appears.
func recordTraffic(s *sampler.Sampler, traffic []*actor, tick int, sample *sampler.Sample) error {
	for _, a := range traffic {
		p, there := a.at(tick)
		if !there {
			continue
		}
		if a.child == nil {
			if err := a.join(s, traffic); err != nil {
				return err
			}
		}
		sample.Set(sampler.PositionX, p.x)
		sample.Set(sampler.PositionY, p.y)
		sample.Set(sampler.DirectionX, math.Cos(p.heading))
		sample.Set(sampler.DirectionY, math.Sin(p.heading))
		sample.Set(sampler.Speed, p.speed)
		sample.SetSignal(p.signal)
		if err := a.child.Record(sample); err != nil {
			return err
		}
	}
	return nil
}
