package curves

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/pack"
)

// The layout is described in docs/formats.md.
const (
	magic   = "TCRV"
	version = 2

	checksumSize = 4
	floatSize    = 8

	// maxExactInt is the first whole number after which a double skips some.
	maxExactInt = 1 << 53
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errMalformed = errors.New("the curve is malformed")
)

// MarshalBinary encodes the curve without loss, with a checksum.
func (c *Curve) MarshalBinary() ([]byte, error) {
	channel, err := json.Marshal(c.Channel)
	if err != nil {
		return nil, err
	}
	if !c.canBeStored() {
		return nil, errMalformed
	}
	step := c.commonStep()

	const usualHeadSize, usualPointSize = 64, 5
	b := make([]byte, 0, usualHeadSize+len(channel)+usualPointSize*c.Len())
	b = append(b, magic...)
	b = append(b, version)
	b = appendSized(b, channel)
	b = binary.AppendUvarint(b, uint64(c.Samples))
	b = appendFloat(b, c.MaxError)
	b = appendFloat(b, step)
	b = binary.AppendUvarint(b, uint64(len(c.Runs)))
	for _, run := range c.Runs {
		b = binary.AppendUvarint(b, uint64(len(run)))
	}
	b = appendPoints(b, c, step)
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli)), nil
}

// canBeStored reports whether each run has points, and each point can follow the last.
func (c *Curve) canBeStored() bool {
	previous := beforeFirst
	for _, run := range c.Runs {
		if len(run) == 0 {
			return false
		}
		for _, p := range run {
			if !p.canFollow(previous) {
				return false
			}
			previous = p.T
		}
	}
	return true
}

// beforeFirst stands for the time of the point before a curve's first.
const beforeFirst tacho.Micros = -1

// canFollow reports whether the point is later than a time, and its value finite.
func (p Point) canFollow(t tacho.Micros) bool { return p.T > t && math.Abs(p.V) <= math.MaxFloat64 }

// commonStep returns the fit's value step if every value is a modest multiple
// of it, and else 0.
func (c *Curve) commonStep() float64 {
	step := valueStep(c.Channel)
	for _, run := range c.Runs {
		for _, p := range run {
			steps := math.Trunc(p.V / step)
			isMultiple := math.Abs(steps) < maxExactInt && steps*step == p.V
			if !isMultiple {
				return 0
			}
		}
	}
	return step
}

func appendFloat(b []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
}

// UnmarshalBinary decodes what any release's MarshalBinary wrote. It refuses damaged data,
// and a newer version by name.
func (c *Curve) UnmarshalBinary(data []byte) error {
	const headSize = len(magic) + 1
	if len(data) < headSize+checksumSize || string(data[:len(magic)]) != magic {
		return errors.New("not a Tacho curve")
	}
	stored := data[len(magic)]
	if stored < 1 || stored > version {
		return fmt.Errorf("the curve has format version %d, and this Tacho reads version %d", stored, version)
	}
	body := data[:len(data)-checksumSize]
	if crc32.Checksum(body, castagnoli) != binary.LittleEndian.Uint32(data[len(body):]) {
		return errors.New("the curve does not match its checksum")
	}

	r := reader{rest: body[headSize:]}
	var out Curve
	if err := json.Unmarshal(r.sized(), &out.Channel); err != nil {
		return errMalformed
	}
	if err := out.Channel.Validate(); err != nil {
		return errMalformed
	}
	out.Samples = int(r.uvarint() & math.MaxInt)
	out.MaxError = r.float()
	step := r.float()
	if stored == 1 {
		out.Runs = r.version1Runs(step)
	} else {
		out.Runs = r.runs(step)
	}
	if r.failed || len(r.rest) > 0 {
		return errMalformed
	}
	*c = out
	return nil
}

// reader gives zeros once it has failed, so that it is checked only at the end.
type reader struct {
	rest   []byte // what has not been read
	failed bool   // the data was malformed
}

func (r *reader) fail() {
	r.failed = true
	r.rest = nil
}

// runs reads the length of each run, and then all their points.
func (r *reader) runs(step float64) []Run {
	lengths := make([]uint64, r.count())
	var total uint64
	for i := range lengths {
		length := r.uvarint()
		lengths[i] = length
		total += length
		// A point takes a bit or more. The length is checked too, as the total can overflow.
		bitsLeft := 8 * uint64(len(r.rest))
		if length == 0 || length > bitsLeft || total > bitsLeft {
			r.fail()
			return nil
		}
	}
	points := r.points(int(total), step)
	if r.failed {
		return nil
	}
	var runs []Run
	for _, length := range lengths {
		runs = append(runs, points[:length:length])
		points = points[length:]
	}
	return runs
}

// version1Runs reads runs whose changes of time and value are plain varints.
func (r *reader) version1Runs(step float64) []Run {
	var runs []Run
	previous := beforeFirst
	var steps int64
	for range r.count() {
		run := make(Run, r.count())
		for i := range run {
			p := Point{T: previous + tacho.Micros(r.uvarint()) + 1}
			if step == 0 {
				p.V = r.float()
			} else {
				steps += pack.Unzigzag(r.uvarint())
				p.V = float64(steps) * step
			}
			if !p.canFollow(previous) {
				r.fail()
			}
			run[i] = p
			previous = p.T
		}
		if r.failed || len(run) == 0 {
			r.fail()
			return nil
		}
		runs = append(runs, run)
	}
	return runs
}

func (r *reader) uvarint() uint64 {
	u, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[n:]
	return u
}

// count reads the length of something that takes a byte or more an element.
func (r *reader) count() int {
	n := r.uvarint()
	if n > uint64(len(r.rest)) {
		r.fail()
		return 0
	}
	return int(n)
}

// sized reads what appendSized wrote.
func (r *reader) sized() []byte {
	size := r.count()
	data := r.rest[:size]
	r.rest = r.rest[size:]
	return data
}

func (r *reader) float() float64 {
	if len(r.rest) < floatSize {
		r.fail()
		return 0
	}
	bits := binary.LittleEndian.Uint64(r.rest)
	r.rest = r.rest[floatSize:]
	return math.Float64frombits(bits)
}
