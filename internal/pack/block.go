package pack

import (
	"encoding/binary"
	"slices"
)

// This file writes and reads the bits of one block. It does what a Writer and a Reader
// would, with no branch or bounds check for each number.

// blockWindow has room for a block's bits, and for a load or a store of 8 bytes at any of
// its first windowMask+1 bytes.
type blockWindow [windowMask + 1 + 8]byte

// windowMask changes no offset in a block, but shows the compiler that it is in the window.
const windowMask = blockSize*8 - 1

// appendBlockBits appends up to blockSize numbers of one width.
func appendBlockBits(b []byte, numbers []uint64, width uint) []byte {
	if width == 0 {
		return b
	}
	if width > maxLoadWidth {
		w := Writer{data: b}
		for _, n := range numbers {
			w.Write(n, width)
		}
		return w.Bytes()
	}

	b = slices.Grow(b, len(blockWindow{}))
	window := (*blockWindow)(b[len(b):cap(b)])
	var word uint64 // the bits from the byte at offset on
	var offset, used uint
	for _, n := range numbers {
		word |= n << (used & 7)
		binary.LittleEndian.PutUint64(window[offset&windowMask:], word)
		used += width
		offset += used / 8
		word >>= used & 56 // the bytes that are full
		used %= 8
	}
	return b[:len(b)+int(offset+(used+7)/8)]
}

// readWholes fills wholes from the differences of one width at the start of data, which
// must hold them all. They go on from the whole number n, which had risen by rise.
//
// A second difference adds to the last rise, and a first replaces it. So keepRise is all
// ones for the former, and 0 for the latter.
func readWholes(wholes []int64, data []byte, width uint, n, rise, keepRise int64) {
	if width > maxLoadWidth || len(data) < len(blockWindow{}) {
		r := Reader{Data: data}
		r.readAll(wholes, width)
		for i, difference := range wholes {
			rise = rise&keepRise + Unzigzag(uint64(difference))
			n += rise
			wholes[i] = n
		}
		return
	}

	window := (*blockWindow)(data)
	mask := uint64(1)<<width - 1
	var at uint // in bits
	for i := range wholes {
		difference := binary.LittleEndian.Uint64(window[at/8&windowMask:]) >> (at % 8) & mask
		at += width
		rise = rise&keepRise + Unzigzag(difference)
		n += rise
		wholes[i] = n
	}
}
