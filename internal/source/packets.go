package source

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// packet is one datagram, in Tacho's units and frame.
type packet struct {
	kind string
	// t is on the sender's clock, if timed. A clock of 32 bits wraps.
	t           tacho.Micros
	timed       bool
	wraps, idle bool
	values      map[string]float64
	states      map[string]string
	mark        tacho.Mark
	lamps       uint32 // of OutGauge

	session *tacho.Session
	tags    []string
	n       *int64
	end     bool
	ignored []string
}

type fields []byte

func (b fields) u32(at int) uint32  { return binary.LittleEndian.Uint32(b[at:]) }
func (b fields) f32(at int) float64 { return float64(math.Float32frombits(b.u32(at))) }

func (b fields) length(at int) float64 {
	return math.Hypot(math.Hypot(b.f32(at), b.f32(at+4)), b.f32(at+8))
}

func newPacket(kind string, milliseconds uint32) *packet {
	return &packet{
		kind: kind, t: tacho.Micros(milliseconds) * 1000, timed: milliseconds != 0, wraps: true,
		values: map[string]float64{}, states: map[string]string{},
	}
}

func (p *packet) setVector(names [3]string, x, y, z float64) {
	p.values[names[0]], p.values[names[1]], p.values[names[2]] = x, y, z
}

// plausible refuses what can only be some other program's packet.
func (p *packet) plausible() (*packet, error) {
	for name, v := range p.values {
		if limit := map[string]float64{tacho.Throttle: 1.1, tacho.Brake: 1.1, tacho.Speed: 1000}[name]; !(math.Abs(v) <= cmp.Or(limit, 1e8)) {
			return nil, fmt.Errorf("its %s is %g", name, v)
		}
	}
	if gear, ok := p.states[tacho.Gear]; ok {
		if _, err := readGear(gear); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// decodeOut reads OutGauge, OutSim and BeamNG's MotionSim, which differ in size.
func decodeOut(b fields) (*packet, error) {
	var p *packet
	switch {
	case len(b) >= 88 && string(b[:4]) == "BNG1":
		p = newPacket("motionsim", 0)
		p.setVector(positions, b.f32(4), b.f32(8), b.f32(12))
		// The way that it moves is sure, where the convention of its yaw is not.
		if p.values[tacho.Speed] = b.length(16); b.length(16) > 1 {
			p.setVector(directions, b.f32(16)/b.length(16), b.f32(20)/b.length(16), b.f32(24)/b.length(16))
		}
	case len(b) == 92 || len(b) == 96:
		p = newPacket("outgauge", b.u32(0))
		p.values = map[string]float64{tacho.Speed: b.f32(12), "rpm": b.f32(16), tacho.Throttle: b.f32(48), tacho.Brake: b.f32(52)}
		p.states[tacho.Gear], p.lamps = strconv.Itoa(int(b[10])-1), b.u32(44)
	case len(b) == 64 || len(b) == 68:
		p = newPacket("outsim", b.u32(0))
		metres := func(at int) float64 { return float64(int32(b.u32(at))) / 65536 }
		p.setVector(positions, metres(52), metres(56), metres(60))
		p.values[tacho.DirectionX], p.values[tacho.DirectionY] = 0-math.Sin(b.f32(16)), math.Cos(b.f32(16))
		p.values[tacho.Speed] = b.length(40)
	default:
		return nil, fmt.Errorf("%d bytes is no OutGauge, OutSim or MotionSim packet", len(b))
	}
	return p.plausible()
}

// forzaLock is the assumed steering-wheel angle at full lock, as in the profile.
const forzaLock = 180

func decodeForza(b fields) (*packet, error) {
	dash, ok := map[int]int{311: 232, 324: 244, 331: 232}[len(b)]
	if !ok || b.u32(0) > 1 {
		return nil, fmt.Errorf("%d bytes is no Forza packet in the Dash format", len(b))
	}
	p, d := newPacket("forza", b.u32(4)), b[dash:]
	p.timed, p.idle = true, b.u32(0) == 0 // in a menu
	p.values = map[string]float64{
		"rpm": b.f32(16), tacho.Speed: d.f32(12), tacho.Throttle: float64(d[71]) / 255, tacho.Brake: float64(d[72]) / 255,
		tacho.Steering: 0 - float64(int8(d[76]))/127*forzaLock,
	}
	p.setVector(positions, d.f32(0), d.f32(8), d.f32(4))
	up, level := math.Sincos(-b.f32(60))
	p.setVector(directions, math.Sin(b.f32(56))*level, math.Cos(b.f32(56))*level, up)
	p.states[tacho.Gear] = cmp.Or(map[byte]string{0: "-1", 11: "0"}[d[75]], strconv.Itoa(int(d[75])))
	return p.plausible()
}

// jsonDecoder reads datagrams with the names of Tacho's CSV, through the same
// profiles as files.
type jsonDecoder struct{ layouts map[string]*layout }

func (j *jsonDecoder) layout(frame string) (*layout, error) {
	if l := j.layouts[frame]; l != nil {
		return l, nil
	}
	p, err := guess(nil), error(nil)
	if frame == "unreal" || frame == "unity" {
		p, err = LoadProfile(frame)
	} else if frame != "" && frame != "tacho" {
		err = fmt.Errorf("frame: %.40q is not tacho, unreal or unity", frame)
	}
	if err != nil {
		return nil, err
	}
	header := []string{"time", "mark", tacho.Gear, tacho.TurnSignal}
	for _, ch := range tacho.StandardChannels() {
		header = append(header, ch.Name)
	}
	j.layouts[frame], err = newLayout(p, header, []string{"s"}, new(Drive))
	return j.layouts[frame], err
}

func (j *jsonDecoder) decode(data fields) (*packet, error) {
	var extra struct {
		Session *tacho.Session
		N       *int64
		Tags    []string
		End     bool
		Frame   string
	}
	data = bytes.Trim(data, " \t\r\n\x00")
	object, err := parseObject(data)
	if err = cmp.Or(err, json.Unmarshal(data, &extra)); err != nil {
		return nil, err
	}
	l, err := j.layout(extra.Frame)
	if err != nil {
		return nil, err
	}
	p := newPacket("json", 0)
	p.wraps, p.session, p.n, p.tags, p.end = false, extra.Session, extra.N, extra.Tags, extra.End
	named, cells := map[string]string{}, make([]string, len(l.header))
	maps.DeleteFunc(object, func(name string, _ any) bool {
		return slices.Contains([]string{"session", "n", "tags", "end", "frame"}, name)
	})
	flatten(named, "", object)
	for name, cell := range named {
		if i := slices.Index(l.header, name); i >= 0 {
			cells[i] = cell
		} else {
			p.ignored = append(p.ignored, name)
		}
	}
	p.timed, cells[0], l.numbers = cells[0] != "", cmp.Or(cells[0], "0"), numbers{}
	row, err := l.read(cells, 1)
	if where, ok := errors.AsType[*lineError](err); ok {
		return nil, fmt.Errorf("%s: %w", where.column, where.err)
	} else if l.numbers.commaLine != 0 || strings.Contains(cells[0], ":") {
		return nil, errors.New("numbers must be JSON numbers")
	}
	l.deriver.apply(row)
	p.t, p.mark = row.T, row.Mark
	for i, v := range row.Values {
		if !math.IsNaN(v) {
			p.values[l.deriver.channels[i].Name] = v
		}
	}
	for i, value := range row.States {
		if value != "" {
			p.states[l.states[i].name] = value
		}
	}
	return p, nil
}

// lampHold is longer than a blink, so that a blinking lamp is one signal.
const lampHold = tacho.Second

// blinker turns OutGauge's lamps into the lever's position.
type blinker struct {
	signal string
	lit    tacho.Micros
}

func (b *blinker) see(lamps uint32, t tacho.Micros) string {
	if signal := map[uint32]string{0x20: tacho.SignalLeft, 0x40: tacho.SignalRight, 0x60: tacho.SignalHazard}[lamps&0x60]; signal != "" {
		b.signal, b.lit = signal, t
	} else if b.signal == "" || t-b.lit >= lampHold {
		b.signal = tacho.SignalOff
	}
	return b.signal
}
