package curves

import (
	"encoding/binary"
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

const (
	// leadingBits is how many of a number's highest bits its symbol gives.
	leadingBits = 3
	// A number below directSymbols has no more bits than that, and is its own symbol.
	directSymbols = 1 << leadingBits
	// symbolsPerSize is the number of ways that a larger one can begin, since its
	// highest bit is always set.
	symbolsPerSize = directSymbols / 2

	// zeroSymbol stands for a value that is 0, as at each end of a rest.
	zeroSymbol = 255
)

// encodeNumber returns a number's symbol, and writes its other bits to low.
func encodeNumber(u uint64, low *pack.Writer) byte {
	if u < directSymbols {
		return byte(u)
	}
	lowBits := uint(bits.Len64(u) - leadingBits)
	low.Write(u&(1<<lowBits-1), lowBits)
	return byte(symbolsPerSize*lowBits) + byte(u>>lowBits)
}

// decodeNumber undoes encodeNumber.
func decodeNumber(symbol byte, low *pack.Reader) uint64 {
	if symbol < directSymbols {
		return uint64(symbol)
	}
	lowBits := uint(symbol/symbolsPerSize - 1)
	leading := uint64(symbolsPerSize + symbol%symbolsPerSize)
	return leading<<lowBits | low.Read(lowBits)
}

// predictor predicts a point's value, so that only the difference need be stored.
// Values are counted in steps.
type predictor struct {
	sloped bool    // it continues the last segment, and not just the last value
	steps  int64   // the last value
	slope  float64 // of the last segment, in steps a microsecond; 0 unless sloped
}

// predict returns the value that is expected so long after the last.
func (p *predictor) predict(elapsed tacho.Micros) int64 {
	rise := float64(p.slope * float64(elapsed))
	if rise < maxExactInt && rise > -maxExactInt {
		return p.steps + int64(rise)
	}
	return p.steps
}

// update takes the value that came.
func (p *predictor) update(elapsed tacho.Micros, steps int64) {
	if p.sloped {
		p.slope = float64(steps-p.steps) / float64(elapsed)
	}
	p.steps = steps
}

// cost returns about how many bits a difference from a prediction takes.
func cost(difference int64) int { return bits.Len64(pack.Zigzag(difference)) }

// slopePredictsBetter reports whether the values take fewer bits with a sloped predictor.
func slopePredictsBetter(runs []Run, step float64) bool {
	sloped := predictor{sloped: true}
	saved := 0
	previous := beforeFirst
	for _, run := range runs {
		for _, p := range run {
			elapsed := p.T - previous
			steps := int64(p.V / step)
			saved += cost(steps-sloped.steps) - cost(steps-sloped.predict(elapsed))
			sloped.update(elapsed, steps)
			previous = p.T
		}
	}
	return saved > 0
}

// appendPoints appends the symbols of the times, then the values, and then the low
// bits of both. With a step of 0 the values are a packed column, and otherwise
// symbols and a byte that says whether their predictor is sloped.
func appendPoints(b []byte, c *Curve, step float64) []byte {
	const usualLowSize = 3
	count := c.Len()
	timeSymbols := make([]byte, 0, count)
	valueSymbols := make([]byte, 0, count)
	var exactValues []float64
	if step == 0 {
		exactValues = make([]float64, 0, count)
	}
	low := pack.NewWriter(usualLowSize * count)
	values := predictor{sloped: step != 0 && slopePredictsBetter(c.Runs, step)}
	previous := beforeFirst
	for _, run := range c.Runs {
		for _, p := range run {
			elapsed := p.T - previous
			previous = p.T
			timeSymbols = append(timeSymbols, encodeNumber(uint64(elapsed-1), &low))
			if step == 0 {
				exactValues = append(exactValues, p.V)
				continue
			}
			steps := int64(p.V / step)
			symbol := byte(zeroSymbol)
			if steps != 0 {
				symbol = encodeNumber(pack.Zigzag(steps-values.predict(elapsed)), &low)
			}
			valueSymbols = append(valueSymbols, symbol)
			values.update(elapsed, steps)
		}
	}

	b = appendSymbols(b, timeSymbols)
	if step == 0 {
		b = appendSized(b, pack.Append(nil, exactValues))
	} else {
		b = appendSymbols(b, valueSymbols)
		b = appendBool(b, values.sloped)
	}
	return append(b, low.Bytes()...)
}

func appendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// points reads what appendPoints wrote, which must be all that is left.
func (r *reader) points(count int, step float64) []Point {
	timeSymbols := r.symbols(count)
	var valueSymbols []byte
	var exactValues []float64
	var values predictor
	if step == 0 {
		exactValues, _ = pack.Read(nil, r.sized(), count) // a failure gives no values
	} else {
		valueSymbols = r.symbols(count)
		values.sloped = r.uvarint() == 1
	}
	if r.failed || len(valueSymbols)+len(exactValues) != count {
		r.fail()
		return nil
	}

	points := make([]Point, count)
	low := pack.Reader{Data: r.rest}
	previous := beforeFirst
	for i := range points {
		elapsed := tacho.Micros(decodeNumber(timeSymbols[i], &low)) + 1
		p := Point{T: previous + elapsed}
		switch {
		case step == 0:
			p.V = exactValues[i]
		case valueSymbols[i] == zeroSymbol:
			values.update(elapsed, 0)
		default:
			steps := values.predict(elapsed) + pack.Unzigzag(decodeNumber(valueSymbols[i], &low))
			values.update(elapsed, steps)
			p.V = float64(steps) * step
		}
		if !p.canFollow(previous) {
			r.fail()
			return nil
		}
		points[i] = p
		previous = p.T
	}
	if low.Used() != len(r.rest) {
		r.fail()
	}
	r.rest = nil
	return points
}

const (
	// symbolBlock is how many symbols share a Huffman table.
	symbolBlock = 1 << 16
	// maxUncoded is the most symbols that cannot pay for a table.
	maxUncoded = 64
)

var huffmanScratch = sync.Pool{New: func() any { return new(huff0.Scratch) }}

// appendSymbols leaves a block as it is where coding would not shorten it. So a
// reader knows a coded block by its being shorter than its count of symbols.
func appendSymbols(b, symbols []byte) []byte {
	for block := range slices.Chunk(symbols, symbolBlock) {
		if len(block) > maxUncoded {
			coded, _, err := huff0.Compress1X(block, nil)
			if err == nil && len(coded) < len(block) {
				block = coded
			}
		}
		b = appendSized(b, block)
	}
	return b
}

// symbols reads what appendSymbols wrote of count symbols.
func (r *reader) symbols(count int) []byte {
	symbols := make([]byte, 0, count)
	for len(symbols) < count && !r.failed {
		size := min(count-len(symbols), symbolBlock)
		block := r.sized()
		if len(block) < size {
			block = decodeHuffman(block, size)
		}
		if len(block) != size {
			r.fail()
			return nil
		}
		symbols = append(symbols, block...)
	}
	return symbols
}

// decodeHuffman returns up to size symbols from a table and its codes, or nil if
// they are malformed.
func decodeHuffman(block []byte, size int) []byte {
	scratch := huffmanScratch.Get().(*huff0.Scratch)
	defer huffmanScratch.Put(scratch)
	table, codes, err := huff0.ReadTable(block, scratch)
	if err != nil {
		return nil
	}
	symbols, err := table.Decoder().Decompress1X(make([]byte, 0, size), codes)
	if err != nil {
		return nil
	}
	return symbols
}

// appendSized appends data after its length.
func appendSized(b, data []byte) []byte {
	b = binary.AppendUvarint(b, uint64(len(data)))
	return append(b, data...)
}
