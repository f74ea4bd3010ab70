package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// layout is how to present a WebM so that it seeks: a new head, with a duration
// and a cue for each keyframe, and then the file's own clusters.
type layout struct {
	Head []byte `json:"head"`
	// Start and End bound the clusters, up to the last whole frame.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Size replaces the bytes at SizeAt, which give the last cluster's size.
	SizeAt int64   `json:"size_at"`
	Size   []byte  `json:"size"`
	Stills *stills `json:"stills,omitempty"`
}

// An index as JSON has its layout too. plainIndex is an Index without its methods.
type (
	plainIndex Index
	keptIndex  struct {
		*plainIndex
		Layout *layout `json:"layout"`
	}
)

// MarshalJSON implements json.Marshaler.
func (x *Index) MarshalJSON() ([]byte, error) {
	return json.Marshal(keptIndex{(*plainIndex)(x), &x.layout})
}

// UnmarshalJSON implements json.Unmarshaler.
func (x *Index) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &keptIndex{(*plainIndex)(x), &x.layout})
}

// Seekable returns the indexed file as browsers need it, without copying it.
// Recordings that browsers make have no cues and no duration, and one that a
// crash cut short has a broken end.
func (x *Index) Seekable(file io.ReaderAt) *io.SectionReader {
	l := x.layout
	afterSize := l.SizeAt + int64(len(l.Size))
	return join(
		section(l.Head),
		io.NewSectionReader(file, l.Start, l.SizeAt-l.Start),
		section(l.Size),
		io.NewSectionReader(file, afterSize, l.End-afterSize),
	)
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// join returns a reader of the parts, one after another.
func join(parts ...*io.SectionReader) *io.SectionReader {
	var size int64
	for _, part := range parts {
		size += part.Size()
	}
	return io.NewSectionReader(joined(parts), 0, size)
}

type joined []*io.SectionReader

// ReadAt implements io.ReaderAt.
func (j joined) ReadAt(p []byte, offset int64) (int, error) {
	n := 0
	for _, part := range j {
		if offset < part.Size() && n < len(p) {
			want := int(min(int64(len(p)-n), part.Size()-offset))
			got, err := part.ReadAt(p[n:n+want], offset)
			n += got
			if got < want {
				return n, errors.Join(io.ErrUnexpectedEOF, err)
			}
		}
		offset = max(offset-part.Size(), 0) // from the start of the next part
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
