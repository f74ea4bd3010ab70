package pack

import "encoding/binary"

// Writer appends numbers of any width, from the lowest bit of each byte up.
type Writer struct {
	data []byte // the words that are full
	word uint64 // the bits that are not in data yet
	used uint   // how many of those there are, always under 64
}

// Write appends v, which must fit in width bits, of up to 64.
func (w *Writer) Write(v uint64, width uint) {
	w.word |= v << (w.used & 63) // the mask changes nothing, but spares the compiler a check
	w.used += width
	if w.used >= 64 {
		w.data = binary.LittleEndian.AppendUint64(w.data, w.word)
		w.used -= 64
		w.word = v >> (width - w.used) // the bits of v that did not fit
	}
}

// Bytes fills the last byte with zeros, and returns all that was written.
func (w *Writer) Bytes() []byte {
	size := len(w.data) + int(w.used+7)/8
	w.data = binary.LittleEndian.AppendUint64(w.data, w.word)[:size]
	w.word = 0
	w.used = 0
	return w.data
}

// maxLoadWidth is the widest number that one load of 8 bytes holds, whichever bit of
// its first byte it starts at.
const maxLoadWidth = 56

// Reader reads what a Writer wrote. Past the end it gives zeros.
type Reader struct {
	Data []byte
	at   uint // the number of bits that have been read
}

// Read returns the next number of width bits.
func (r *Reader) Read(width uint) uint64 {
	start := int(r.at / 8)
	if width <= maxLoadWidth && start+8 <= len(r.Data) {
		v := binary.LittleEndian.Uint64(r.Data[start:]) >> (r.at % 8)
		r.at += width
		return v & (1<<(width&63) - 1)
	}
	return r.readSlowly(width)
}

// readAll fills a slice with numbers of one width. It makes the checks of Read only once.
func (r *Reader) readAll(to []int64, width uint) {
	const slack = 9 // a partial byte, and the 8 bytes of the last load
	if width > maxLoadWidth || r.Used()+len(to)*int(width)/8+slack > len(r.Data) {
		for i := range to {
			to[i] = int64(r.Read(width))
		}
		return
	}
	data := r.Data
	at := r.at
	mask := uint64(1)<<width - 1
	for i := range to {
		to[i] = int64(binary.LittleEndian.Uint64(data[at/8:]) >> (at % 8) & mask)
		at += width
	}
	r.at = at
}

// readSlowly reads a number that is too wide for one load, or too near the end.
func (r *Reader) readSlowly(width uint) uint64 {
	if width > maxLoadWidth {
		low := r.Read(32)
		high := r.Read(width - 32)
		return high<<32 | low
	}
	var word [8]byte
	copy(word[:], r.Data[min(int(r.at/8), len(r.Data)):])
	v := binary.LittleEndian.Uint64(word[:]) >> (r.at % 8)
	r.at += width
	return v & (1<<width - 1)
}

// Used returns how many bytes have been read from, which may be more than there are.
func (r *Reader) Used() int { return int(r.at+7) / 8 }

// Zigzag makes a number near 0 small, whatever its sign.
func Zigzag(v int64) uint64 { return uint64(v<<1 ^ v>>63) }

// Unzigzag undoes Zigzag.
func Unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }
