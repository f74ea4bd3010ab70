package udp

// This file reads OutSim2, which Live for Speed sends in place of OutSim when the setting
// "OutSim Opts" is not 0. Each bit of that adds a part, and the packet does not say which.

import (
	"fmt"
	"math"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// The start of an OutSim2 packet, and the offsets of its fields with the options 1f or more.
const (
	outSim2Magic    = "LFST"
	outSim2Body     = 8  // From here it is laid out as an OutSim packet is.
	outSim2Throttle = 72 // float32, 0 to 1
	outSim2Brake    = 76 // float32, 0 to 1
	outSim2Steer    = 80 // float32, rad at the front wheels
	outSim2Gear     = 92 // byte, as in OutGauge
	outSim2Engine   = 96 // float32, rad/s
)

// The sizes with the options 1f, which end after the inputs, and 3f, which add the gear and the engine.
const (
	outSim2InputsSize = 92
	outSim2DriveSize  = 104
)

// outSim2Sizes are those of the options 1f, 3f, 7f, ff and 1ff.
var outSim2Sizes = map[int]bool{outSim2InputsSize: true, outSim2DriveSize: true, 112: true, 272: true, 280: true}

// outSim2SteeringRatio is the assumed turn of the steering wheel for a turn of the front wheels.
const outSim2SteeringRatio = 10

// outSim2Assumption is a warning on each drive that has such packets.
var outSim2Assumption = fmt.Sprintf(
	"The steering is assumed to be %d times the angle that OutSim2 gives, and positive to the left.", outSim2SteeringRatio)

func decodeOutSim2(b littleEndian) (*packet, error) {
	if !outSim2Sizes[len(b)] {
		return nil, fmt.Errorf("an OutSim2 packet of %d bytes has parts that cannot be told apart: set OutSim Opts to 1ff", len(b))
	}
	p, err := decodeOutSim(b[outSim2Body:])
	if err != nil {
		return nil, err
	}
	p.kind = kindOutSim2
	p.values[tacho.Throttle] = b.float(outSim2Throttle)
	p.values[tacho.Brake] = b.float(outSim2Brake)
	p.values[tacho.Steering] = b.float(outSim2Steer) * 180 / math.Pi * outSim2SteeringRatio
	if len(b) >= outSim2DriveSize {
		const rpmPerRadian = 60 / (2 * math.Pi)
		p.values[logfile.RPM.Name] = b.float(outSim2Engine) * rpmPerRadian
		if err := p.setOutGear(b[outSim2Gear]); err != nil {
			return nil, err
		}
	}
	if err := p.checkPlausible(); err != nil {
		return nil, err
	}
	return p, nil
}
