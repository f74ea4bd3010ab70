package blob

import (
	"errors"
	"io"
	"sync"
)

// The size of a fetch doubles from minFetch to maxFetch while a reader goes
// forward. So a seek fetches little, and a download takes few requests.
const (
	minFetch = 64 << 10
	maxFetch = 4 << 20
)

func (b *bucket) open(rel string) (File, error) {
	object, err := b.head(rel)
	if err != nil {
		return nil, err
	}
	reader := &objectReader{bucket: b, rel: rel, size: object.Size}
	return objectFile{io.NewSectionReader(reader, 0, object.Size)}, nil
}

// objectFile holds no connection between reads, so it has nothing to close.
type objectFile struct {
	*io.SectionReader
}

func (objectFile) Close() error {
	return nil
}

// objectReader reads an object by ranges, and keeps the range that it fetched last.
type objectReader struct {
	bucket *bucket
	rel    string
	size   int64

	mu sync.Mutex
	// cached is the part of the object that starts at cachedFrom.
	cached     []byte
	cachedFrom int64
}

func (r *objectReader) ReadAt(p []byte, offset int64) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	filled := 0
	for filled < len(p) {
		if offset >= r.size {
			return filled, io.EOF
		}
		if offset < r.cachedFrom || offset >= r.cachedEnd() {
			if err := r.fetch(offset, len(p)-filled); err != nil {
				return filled, err
			}
		}
		copied := copy(p[filled:], r.cached[offset-r.cachedFrom:])
		filled += copied
		offset += int64(copied)
	}
	return filled, nil
}

func (r *objectReader) cachedEnd() int64 {
	return r.cachedFrom + int64(len(r.cached))
}

// fetch replaces the cached range with one that starts at offset.
func (r *objectReader) fetch(offset int64, wanted int) error {
	length := max(minFetch, wanted)
	goesForward := offset >= r.cachedEnd() && offset < r.cachedEnd()+minFetch
	if goesForward {
		length = max(length, 2*len(r.cached))
	}
	length = int(min(int64(length), maxFetch, r.size-offset))

	data, err := r.bucket.readRange(r.rel, offset, length)
	if err != nil {
		return err
	}
	if len(data) == 0 {
		return requestError{errors.New("the object has shrunk")}
	}
	r.cached = data
	r.cachedFrom = offset
	return nil
}
