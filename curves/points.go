package curves

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/klauspost/compress/huff0"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/pack"
)

// This file is how points are stored. Each change of time or value is a symbol
// for its size and leading bits, which is Huffman-coded, and its other bits as
// they are, since those are as good as random.

// isZero is the symbol of a value that is 0, as at each end of a rest.
const isZero = 255

type pointWriter struct {
	times, values []byte
	bits          pack.Writer
}

func (w *pointWriter) symbol(u uint64) byte {
	if u < 8 {
		return byte(u)
	}
	rest := uint(bits.Len64(u) - 3)
	w.bits.Write(u&(1<<rest-1), rest)
	return byte(4*rest) + byte(u>>rest)
}

func number(symbol byte, r *pack.Reader) uint64 {
	if symbol < 8 {
		return uint64(symbol)
	}
	rest := uint(symbol/4 - 1)
	return uint64(4+symbol%4)<<rest | r.Read(rest)
}

// guesser foresees a point's value, in steps: that of the point before, or if
// it is sloped, where the segment before leads.
type guesser struct {
	sloped bool
	steps  int64
	slope  float64
}

func (g *guesser) guess(elapsed tacho.Micros) int64 {
	if rise := float64(g.slope * float64(elapsed)); math.Abs(rise) < 1<<53 {
		return g.steps + int64(rise)
	}
	return g.steps
}

func (g *guesser) learn(elapsed tacho.Micros, steps int64) {
	if g.sloped {
		g.slope = float64(steps-g.steps) / float64(elapsed)
	}
	g.steps = steps
}

// smooth reports whether a slope foresees the values better than a level does.
func smooth(points []Point, step float64) bool {
	guessers, saved, t := [2]guesser{{}, {sloped: true}}, 0, tacho.Micros(-1)
	for _, p := range points {
		k := int64(p.V / step)
		for i := range guessers {
			saved += (1 - 2*i) * bits.Len64(pack.Zigzag(k-guessers[i].guess(p.T-t)))
			guessers[i].learn(p.T-t, k)
		}
		t = p.T
	}
	return saved > 0
}

func appendPoints(b []byte, points []Point, step float64) []byte {
	w, g, t := pointWriter{}, guesser{sloped: step != 0 && smooth(points, step)}, tacho.Micros(-1)
	var exact []float64
	for _, p := range points {
		elapsed := p.T - t
		if w.times, t = append(w.times, w.symbol(uint64(elapsed-1))), p.T; step == 0 {
			exact = append(exact, p.V)
			continue
		}
		k := int64(p.V / step)
		if k == 0 {
			w.values = append(w.values, isZero)
		} else {
			w.values = append(w.values, w.symbol(pack.Zigzag(k-g.guess(elapsed))))
		}
		g.learn(elapsed, k)
	}
	if b = appendSymbols(b, w.times); step == 0 {
		b = appendSized(b, pack.Append(nil, exact))
	} else if b = append(appendSymbols(b, w.values), 0); g.sloped {
		b[len(b)-1] = 1
	}
	return append(b, w.bits.Bytes()...)
}

// points reads all that is left.
func (r *reader) points(count int, step float64) []Point {
	times := r.symbols(count)
	var values []byte
	var exact []float64
	var g guesser
	if step != 0 {
		values, g.sloped = r.symbols(count), r.uvarint() == 1
	} else if read, err := pack.Read(nil, r.take(r.count()), count); err == nil {
		exact = read
	}
	if r.failed = r.failed || len(values)+len(exact) != count; r.failed {
		return nil
	}
	points, rest, t := make([]Point, count), pack.Reader{Data: r.rest}, tacho.Micros(-1)
	for i := range points {
		elapsed := tacho.Micros(number(times[i], &rest)) + 1
		p := Point{T: t + elapsed}
		switch {
		case step == 0:
			p.V = exact[i]
		case values[i] == isZero:
			g.learn(elapsed, 0)
		default:
			g.learn(elapsed, g.guess(elapsed)+pack.Unzigzag(number(values[i], &rest)))
			p.V = float64(g.steps) * step
		}
		r.failed = r.failed || p.T <= t || !(math.Abs(p.V) <= math.MaxFloat64)
		points[i], t = p, p.T
	}
	r.failed, r.rest = r.failed || rest.Used() != len(r.rest), nil
	return points
}

// symbolBlock is how many symbols share a Huffman table.
const symbolBlock = 1 << 16

var tables = sync.Pool{New: func() any { return new(huff0.Scratch) }}

// appendSymbols leaves a block as it is where coding would not shorten it.
func appendSymbols(b, symbols []byte) []byte {
	for block := range slices.Chunk(symbols, symbolBlock) {
		if len(block) > 64 { // fewer do not pay for a table
			if coded, _, err := huff0.Compress1X(block, nil); err == nil && len(coded) < len(block) {
				block = coded
			}
		}
		b = appendSized(b, block)
	}
	return b
}

func (r *reader) symbols(count int) []byte {
	symbols := make([]byte, 0, count)
	scratch := tables.Get().(*huff0.Scratch)
	defer tables.Put(scratch)
	for len(symbols) < count && !r.failed {
		block, size := r.take(r.count()), min(count-len(symbols), symbolBlock)
		if len(block) < size {
			table, coded, err := huff0.ReadTable(block, scratch)
			if block = nil; err == nil {
				block, _ = table.Decoder().Decompress1X(make([]byte, 0, size), coded) // which is nil if it fails
			}
		}
		symbols, r.failed = append(symbols, block...), r.failed || len(block) != size
	}
	return symbols
}

func appendSized(b, data []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(data))), data...)
}
