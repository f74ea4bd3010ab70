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
	step := c.commonStep()
	b := append(make([]byte, 0, 64+len(channel)+5*c.Len()), magic...)
	b = appendSized(append(b, version), channel)
	b = binary.AppendUvarint(b, uint64(c.Samples))
	b = appendFloat(appendFloat(b, c.MaxError), step)
	b = binary.AppendUvarint(b, uint64(len(c.Runs)))
	points := make([]Point, 0, c.Len())
	for _, run := range c.Runs {
		if len(run) == 0 {
			return nil, errMalformed
		}
		b, points = binary.AppendUvarint(b, uint64(len(run))), append(points, run...)
	}
	for i, p := range points {
		if p.T < 0 || i > 0 && p.T <= points[i-1].T || math.IsNaN(p.V) || math.IsInf(p.V, 0) {
			return nil, errMalformed
		}
	}
	b = appendPoints(b, points, step)
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli)), nil
}

// commonStep returns the fit's value step if every value is a modest multiple
// of it, and else 0.
func (c *Curve) commonStep() float64 {
	step := valueStep(c.Channel)
	for _, run := range c.Runs {
		for _, p := range run {
			if k := math.Trunc(p.V / step); !(math.Abs(k) < 1<<53) || k*step != p.V {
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
	if len(data) < len(magic)+5 || string(data[:len(magic)]) != magic {
		return errors.New("not a Tacho curve")
	}
	if v := data[len(magic)]; v < 1 || v > version {
		return fmt.Errorf("the curve has format version %d, and this Tacho reads version %d", v, version)
	}
	body := data[:len(data)-4]
	if crc32.Checksum(body, castagnoli) != binary.LittleEndian.Uint32(data[len(body):]) {
		return errors.New("the curve does not match its checksum")
	}
	r := reader{rest: body[len(magic)+1:]}
	var out Curve
	if json.Unmarshal(r.take(r.count()), &out.Channel) != nil || out.Channel.Validate() != nil {
		return errMalformed
	}
	out.Samples, out.MaxError = int(r.uvarint()&math.MaxInt), r.float()
	if step := r.float(); data[len(magic)] == 1 {
		out.Runs = r.firstRuns(step)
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
	rest   []byte
	failed bool
}

func (r *reader) runs(step float64) (runs []Run) {
	lengths, total := make([]uint64, r.count()), uint64(0)
	for i := range lengths {
		lengths[i] = r.uvarint()
		// A point takes a bit or more.
		if total += lengths[i]; lengths[i] == 0 || max(lengths[i], total) > 8*uint64(len(r.rest)) {
			r.failed = true
			return nil
		}
	}
	points := r.points(int(total), step)
	for i := 0; !r.failed && i < len(lengths); i++ {
		runs, points = append(runs, points[:lengths[i]:lengths[i]]), points[lengths[i]:]
	}
	return runs
}

// firstRuns reads those of version 1.
func (r *reader) firstRuns(step float64) []Run {
	var runs []Run
	var t tacho.Micros = -1
	var steps int64
	for range r.count() {
		run := make(Run, r.count())
		for i := range run {
			before := t
			t += tacho.Micros(r.uvarint()) + 1
			var v float64
			if step == 0 {
				v = r.float()
			} else {
				steps += pack.Unzigzag(r.uvarint())
				v = float64(steps) * step
			}
			run[i] = Point{t, v}
			r.failed = r.failed || t <= before || math.IsNaN(v) || math.IsInf(v, 0)
		}
		if r.failed = r.failed || len(run) == 0; r.failed {
			return nil
		}
		runs = append(runs, run)
	}
	return runs
}

func (r *reader) uvarint() uint64 {
	u, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.failed, r.rest = true, nil
		return 0
	}
	r.rest = r.rest[n:]
	return u
}

// count reads the length of something that takes a byte or more an element.
func (r *reader) count() int {
	n := r.uvarint()
	if n > uint64(len(r.rest)) {
		r.failed, r.rest = true, nil
		return 0
	}
	return int(n)
}

func (r *reader) take(n int) []byte {
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) float() float64 {
	if len(r.rest) < 8 {
		r.failed, r.rest = true, nil
		return 0
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(r.take(8)))
}
