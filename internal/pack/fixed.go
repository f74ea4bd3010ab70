package pack

import "math/bits"

// NewWriter returns a writer that has room for size bytes before it must grow.
func NewWriter(size int) Writer { return Writer{data: make([]byte, 0, size)} }

// AppendFixed appends a byte that gives a width, and then the numbers, each in as
// many bits as the largest needs.
func AppendFixed(b []byte, numbers []int64) []byte {
	var all uint64 // every bit that any number has
	for _, n := range numbers {
		all |= uint64(n)
	}
	width := uint(bits.Len64(all))
	b = append(b, byte(width))
	if width == 0 {
		return b
	}
	w := Writer{data: b}
	for _, n := range numbers {
		w.Write(uint64(n), width)
	}
	return w.Bytes()
}

// ReadFixed fills numbers with what AppendFixed wrote at the start of data, and
// returns the rest. It trusts the data, so it is for memory and not for files.
func ReadFixed(numbers []int64, data []byte) (rest []byte) {
	r := Reader{Data: data[1:]}
	r.readAll(numbers, uint(data[0]))
	return r.Data[r.Used():]
}
