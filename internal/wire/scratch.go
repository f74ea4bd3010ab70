package wire

import (
	"sync"

	"github.com/tacho-telemetry/tacho"
)

// maxPooledBytes is above any batch of a sampler. A larger buffer is not kept.
const maxPooledBytes = 4 << 20

// scratch is memory that one call works in, and then leaves for the next. Nothing
// that a call returns may point into it.
type scratch struct {
	body   []byte // a message out of zstd
	packed []byte // a message with its lists packed
	column []byte // one packed list
	zstd   []byte // a message in zstd
	times  []tacho.Micros
	values []float64
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func takeScratch() *scratch { return scratches.Get().(*scratch) }

func (s *scratch) release() {
	if max(cap(s.body), cap(s.packed), cap(s.zstd)) <= maxPooledBytes {
		scratches.Put(s)
	}
}
