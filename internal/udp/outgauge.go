package udp

// This file reads OutGauge and OutSim, which Live for Speed defined, and BeamNG's MotionSim.

import (
	"bytes"
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// An OutGauge or OutSim packet may end in an id of this many bytes.
const optionalIDSize = 4

// The size of an OutGauge packet, and the offsets of its fields.
const (
	outGaugeSize     = 92
	outGaugeTime     = 0  // uint32, ms
	outGaugeGear     = 10 // int8: 0 or less is reverse, 1 is neutral and 2 is first
	outGaugeSpeed    = 12 // float32, m/s
	outGaugeRPM      = 16 // float32
	outGaugeLamps    = 44 // uint32, a bit for each lamp that is lit
	outGaugeThrottle = 48 // float32, 0 to 1
	outGaugeBrake    = 52 // float32, 0 to 1
)

// The size of an OutSim packet, and the offsets of its fields.
const (
	outSimSize     = 64
	outSimTime     = 0  // uint32, ms
	outSimHeading  = 16 // float32, rad
	outSimVelocity = 40 // three float32s, m/s
	outSimPosition = 52 // three int32s, in steps of which a metre has outSimStepsPerMetre

	outSimStepsPerMetre = 65536
)

// The start and least size of a MotionSim packet, and the offsets of its fields.
const (
	motionSimMagic    = "BNG1"
	motionSimSize     = 88
	motionSimPosition = 4  // three float32s, m
	motionSimVelocity = 16 // three float32s, m/s
)

// decodeOutFeed reads any of the four kinds of packet, which differ in their start or their size.
func decodeOutFeed(data []byte) (*packet, error) {
	size := len(data)
	switch {
	case size >= motionSimSize && bytes.HasPrefix(data, []byte(motionSimMagic)):
		return decodeMotionSim(data)
	case bytes.HasPrefix(data, []byte(outSim2Magic)):
		return decodeOutSim2(data)
	case size == outGaugeSize, size == outGaugeSize+optionalIDSize:
		return decodeOutGauge(data)
	case size == outSimSize, size == outSimSize+optionalIDSize:
		return decodeOutSim(data)
	}
	return nil, fmt.Errorf("%d bytes is no OutGauge, OutSim or MotionSim packet", size)
}

func decodeOutGauge(b littleEndian) (*packet, error) {
	p := newGamePacket(kindOutGauge, b.uint32(outGaugeTime))
	p.lamps = b.uint32(outGaugeLamps)
	p.values[tacho.Speed] = b.float(outGaugeSpeed)
	p.values[logfile.RPM.Name] = b.float(outGaugeRPM)
	p.values[tacho.Throttle] = b.float(outGaugeThrottle)
	p.values[tacho.Brake] = b.float(outGaugeBrake)
	if err := p.checkPlausible(); err != nil {
		return nil, err
	}
	if err := p.setOutGear(b[outGaugeGear]); err != nil {
		return nil, err
	}
	return p, nil
}

// setOutGear takes the gear of OutGauge or OutSim2. Tacho has one reverse gear, where a lorry may have several.
func (p *packet) setOutGear(gear byte) error { return p.setGear(max(int(int8(gear))-1, -1)) }

func decodeOutSim(b littleEndian) (*packet, error) {
	p := newGamePacket(kindOutSim, b.uint32(outSimTime))
	p.values[tacho.Speed] = b.vector(outSimVelocity).Length()

	var position frame.Vector
	for i := range position {
		steps := int32(b.uint32(outSimPosition + 4*i))
		position[i] = float64(steps) / outSimStepsPerMetre
	}
	p.setVector(frame.Positions, frame.OutSim.Convert(position))

	direction := frame.OutSim.FromAngles(b.float(outSimHeading), 0)
	p.values[tacho.DirectionX] = direction[frame.X] + 0 // Adding 0 turns -0 into 0.
	p.values[tacho.DirectionY] = direction[frame.Y]
	if err := p.checkPlausible(); err != nil {
		return nil, err
	}
	return p, nil
}

// minSpeedForDirection is the speed, in m/s, above which a velocity gives a direction.
const minSpeedForDirection = 1

// decodeMotionSim reads a packet that has no clock, and is in Tacho's own frame.
func decodeMotionSim(b littleEndian) (*packet, error) {
	p := newGamePacket(kindMotionSim, 0)
	p.setVector(frame.Positions, b.vector(motionSimPosition))

	velocity := b.vector(motionSimVelocity)
	speed := velocity.Length()
	p.values[tacho.Speed] = speed
	// The direction comes from the velocity, because the convention of the yaw is not sure.
	if speed > minSpeedForDirection {
		for i, name := range frame.Directions {
			p.values[name] = velocity[i] / speed
		}
	}
	if err := p.checkPlausible(); err != nil {
		return nil, err
	}
	return p, nil
}

// The bits of the turn signal's lamps in an OutGauge packet.
const (
	leftLamp  = 0x20
	rightLamp = 0x40
	bothLamps = leftLamp | rightLamp
)

// lampHold is longer than a blink, so that a blinking lamp is one signal.
const lampHold = tacho.Second

// blinker turns OutGauge's lamps into the lever's position.
type blinker struct {
	signal  string       // the lever's position, or "" before the first packet
	lastLit tacho.Micros // the session time when a lamp was last lit
}

// update takes the lamps at the session time t, and returns the lever's position.
func (b *blinker) update(lamps uint32, t tacho.Micros) string {
	switch lamps & bothLamps {
	case leftLamp:
		b.signal = tacho.SignalLeft
	case rightLamp:
		b.signal = tacho.SignalRight
	case bothLamps:
		b.signal = tacho.SignalHazard
	default:
		if b.signal == "" || t-b.lastLit >= lampHold {
			b.signal = tacho.SignalOff
		}
		return b.signal
	}
	b.lastLit = t
	return b.signal
}
