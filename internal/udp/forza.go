package udp

import (
	"fmt"
	"math"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// The offsets of the fields that every packet of Forza's Data Out starts with.
const (
	forzaIsRaceOn = 0  // uint32: 1, or 0 in a menu
	forzaTime     = 4  // uint32, ms
	forzaRPM      = 16 // float32
	forzaYaw      = 56 // float32, rad
	forzaPitch    = 60 // float32, rad
)

// forzaDashOffsets gives the offset of the Dash part for each size of packet,
// which differs between the games.
var forzaDashOffsets = map[int]int{311: 232, 324: 244, 331: 232}

// The offsets of fields within the Dash part.
const (
	dashPosition = 0  // three float32s, m
	dashSpeed    = 12 // float32, m/s
	dashThrottle = 71 // byte
	dashBrake    = 72 // byte
	dashGear     = 75 // byte
	dashSteering = 76 // int8, a share of full lock that is positive to the right
)

// The two values of dashGear that are no forward gear.
const (
	forzaReverse = 0
	forzaNeutral = 11
)

// forzaLock is the assumed steering-wheel angle at full lock, in degrees. The
// profile for Forza's log files assumes the same.
const forzaLock = 180

func decodeForza(data []byte) (*packet, error) {
	b := littleEndian(data)
	dashOffset, known := forzaDashOffsets[len(b)]
	if !known || b.uint32(forzaIsRaceOn) > 1 {
		return nil, fmt.Errorf("%d bytes is no Forza packet in the Dash format", len(b))
	}
	dash := b[dashOffset:]

	p := newGamePacket(kindForza, b.uint32(forzaTime))
	p.timed = true // Forza always has a clock, so 0 is a time too.
	p.idle = b.uint32(forzaIsRaceOn) == 0
	p.values[logfile.RPM.Name] = b.float(forzaRPM)
	p.values[tacho.Speed] = dash.float(dashSpeed)
	p.values[tacho.Throttle] = float64(dash[dashThrottle]) / math.MaxUint8
	p.values[tacho.Brake] = float64(dash[dashBrake]) / math.MaxUint8
	toTheRight := float64(int8(dash[dashSteering])) / math.MaxInt8
	p.values[tacho.Steering] = 0 - toTheRight*forzaLock // Subtracting from 0 never gives -0.
	p.setVector(frame.Positions, frame.Unity.Convert(dash.vector(dashPosition)))
	p.setVector(frame.Directions, frame.Unity.FromAngles(b.float(forzaYaw), b.float(forzaPitch)))
	if err := p.checkPlausible(); err != nil {
		return nil, err
	}
	if err := p.setGear(forzaGear(dash[dashGear])); err != nil {
		return nil, err
	}
	return p, nil
}

func forzaGear(gear byte) int {
	switch gear {
	case forzaReverse:
		return -1
	case forzaNeutral:
		return 0
	}
	return int(gear)
}
