package pack

import "encoding/binary"

// Writer appends numbers of any width, from the lowest bit of each byte up.
type Writer struct {
	data []byte
	word uint64
	used uint // bits of word, always under 64
}

// Write appends v, which must fit in width bits, of up to 64.
func (w *Writer) Write(v uint64, width uint) {
	w.word |= v << (w.used & 63)
	if w.used += width; w.used >= 64 {
		w.data, w.used = binary.LittleEndian.AppendUint64(w.data, w.word), w.used-64
		w.word = v >> (width - w.used)
	}
}

// Bytes fills the last byte with zeros, and returns all that was written.
func (w *Writer) Bytes() []byte {
	w.data = binary.LittleEndian.AppendUint64(w.data, w.word)[:len(w.data)+int(w.used+7)/8]
	w.word, w.used = 0, 0
	return w.data
}

// Reader reads what a Writer wrote. Past the end it gives zeros.
type Reader struct {
	Data []byte
	at   uint // in bits
}

// Read returns the next number of width bits.
func (r *Reader) Read(width uint) uint64 {
	if start := int(r.at / 8); width <= 56 && start+8 <= len(r.Data) {
		v := binary.LittleEndian.Uint64(r.Data[start:]) >> (r.at % 8)
		r.at += width
		return v & (1<<(width&63) - 1)
	}
	return r.readSlowly(width)
}

// readAll is Read for each of to, with its checks made once.
func (r *Reader) readAll(to []int64, width uint) {
	if width > 56 || r.Used()+len(to)*int(width)/8+9 > len(r.Data) {
		for i := range to {
			to[i] = int64(r.Read(width))
		}
		return
	}
	data, at, mask := r.Data, r.at, uint64(1)<<width-1
	for i := range to {
		to[i] = int64(binary.LittleEndian.Uint64(data[at/8:]) >> (at % 8) & mask)
		at += width
	}
	r.at = at
}

func (r *Reader) readSlowly(width uint) uint64 {
	if width > 56 {
		return r.Read(32) | r.Read(width-32)<<32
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
