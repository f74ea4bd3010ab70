package udp

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"strconv"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// decoder turns a datagram into a packet, or says why it is wrong.
type decoder func(data []byte, from netip.AddrPort) (*packet, error)

// newDecoder returns the decoder of a profile, or nil if there is none.
func newDecoder(profile string) decoder {
	switch profile {
	case "outgauge", "outsim", "beamng":
		return func(data []byte, _ netip.AddrPort) (*packet, error) { return decodeOutFeed(data) }
	case "forza":
		return func(data []byte, _ netip.AddrPort) (*packet, error) { return decodeForza(data) }
	case "json":
		return newJSONDecoder().decode
	}
	return nil
}

// IsProfile reports whether name can be a Bridge's Profile.
func IsProfile(name string) bool { return newDecoder(name) != nil }

// packetKind is the format of a packet. Each kind has a clock of its own.
type packetKind int

const (
	kindJSON packetKind = iota
	kindOutGauge
	kindOutSim
	kindOutSim2
	kindMotionSim
	kindForza
	packetKinds // how many there are
)

const (
	millisecond = tacho.Second / 1000
	reverseGear = "-1"
	highestGear = 99
)

// packet is one datagram, in Tacho's units and frame.
type packet struct {
	kind  packetKind
	t     tacho.Micros // the time on the sender's clock, if timed
	timed bool
	wraps bool // the sender's clock counts milliseconds in 32 bits

	// Only a game's packets have these.
	idle   bool // nobody is driving, as in a menu
	values map[string]float64
	states map[string]string
	lamps  uint32 // OutGauge's dashboard lamps that are lit

	// line is what a JSON datagram holds. It is empty in a game's packet.
	line    *logfile.Line
	dialect logfile.Dialect
}

// newGamePacket starts a binary packet. A game that has no clock sends 0 for its time.
func newGamePacket(kind packetKind, milliseconds uint32) *packet {
	return &packet{
		kind:   kind,
		t:      tacho.Micros(milliseconds) * millisecond,
		timed:  milliseconds != 0,
		wraps:  true,
		line:   new(logfile.Line),
		values: map[string]float64{},
		states: map[string]string{},
	}
}

// sessionID returns the id that the packet gives its session, or "".
func (p *packet) sessionID() string {
	if p.line.Session == nil {
		return ""
	}
	return p.line.Session.ID
}

// entry returns all that is to be recorded of the packet.
func (p *packet) entry() *logfile.Entry {
	entry := p.line.Entry
	for name, v := range p.values {
		entry.Values = append(entry.Values, logfile.Value{Channel: name, V: v})
	}
	for name, value := range p.states {
		entry.States = append(entry.States, logfile.State{Name: name, Value: value})
	}
	return &entry
}

func (p *packet) setVector(channels [3]string, v frame.Vector) {
	for i, name := range channels {
		p.values[name] = v[i]
	}
}

// setGear takes -1 for reverse and 0 for neutral.
func (p *packet) setGear(gear int) error {
	text := strconv.Itoa(gear)
	if gear > highestGear {
		return fmt.Errorf("%q is not a gear: -1 or R, 0 or N, or 1 to 99", text)
	}
	p.states[tacho.Gear] = text
	return nil
}

// checkPlausible refuses values that can only come from some other program's packet.
func (p *packet) checkPlausible() error {
	for name, v := range p.values {
		if math.IsNaN(v) || math.Abs(v) > largestPlausible(name) {
			return fmt.Errorf("its %s is %g", name, v)
		}
	}
	return nil
}

// largestPlausible returns a size, in the channel's unit, that no game exceeds.
func largestPlausible(channel string) float64 {
	switch channel {
	case tacho.Throttle, tacho.Brake:
		return 1.1
	case tacho.Speed:
		return 1000
	}
	return 1e8
}

// littleEndian reads the numbers of a binary packet by their offsets in bytes.
type littleEndian []byte

func (b littleEndian) uint32(offset int) uint32 {
	return binary.LittleEndian.Uint32(b[offset:])
}

// float reads a float32.
func (b littleEndian) float(offset int) float64 {
	return float64(math.Float32frombits(b.uint32(offset)))
}

// vector reads three float32s.
func (b littleEndian) vector(offset int) frame.Vector {
	return frame.Vector{b.float(offset), b.float(offset + 4), b.float(offset + 8)}
}
