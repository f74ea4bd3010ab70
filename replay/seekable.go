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
	// HeadFromZero is for a file that starts late. It ends with a cluster at time zero.
	HeadFromZero []byte `json:"head_from_zero,omitempty"`
	// Start and End bound the clusters, up to the last whole frame.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Size replaces the bytes at SizeAt, which give the last cluster's size.
	SizeAt int64   `json:"size_at"`
	Size   []byte  `json:"size"`
	Stills *stills `json:"stills,omitempty"`
	// Revision is the layoutRevision of the code that made it.
	Revision int `json:"revision,omitempty"`
	// Heads takes the place of Stills, and of all the rest for a file that is not Matroska.
	Heads *Heads `json:"heads,omitempty"`
}

// layoutRevision rises when ReadIndex comes to present some files better. Revision 0 called every
// file a WebM, had stills only for VP8 and VP9, and did not fill the time before a late start.
const layoutRevision = 1

// Outdated reports whether an index that an earlier release kept would now come out
// better, so that its file is worth reading again.
func (x *Index) Outdated() bool {
	if x.layout.Heads != nil || x.layout.Revision >= layoutRevision {
		return false
	}
	head := scanHead(x.layout.Head)
	startsLate := len(x.Frames) > 0 && x.Frames[0].T > 0
	return startsLate || !x.Codec.understood() || head.docType == matroskaDocType
}

// Heads says how to present a file in a container that this package does not write, such as
// MP4. Each head goes before the whole of that file.
type Heads struct {
	// Seekable is the head for the method of that name, and for SeekableFromZero. It is empty if the file needs none.
	Seekable []byte `json:"seekable,omitempty"`
	// Stills is the head for the method of that name.
	Stills []byte `json:"stills"`
	// StillNumbers has the StillNumber of each frame, or is empty if that is always its own.
	StillNumbers []int `json:"still_numbers"`
	FileSize     int64 `json:"file_size"`
}

// SetHeads makes Seekable and Stills work for an index that ReadIndex did not make. For one
// that it did make, it replaces only the stills.
func (x *Index) SetHeads(heads Heads) {
	x.layout.Heads = &heads
	x.layout.Stills = nil
}

// before returns one of the heads, and then the file.
func (h *Heads) before(file io.ReaderAt, head []byte) *io.SectionReader {
	return join(section(head), io.NewSectionReader(file, 0, h.FileSize))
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
	return x.layout.behind(x.layout.Head, file)
}

// SeekableFromZero is Seekable for a page that seeks by time. If nothing in the file is at
// time zero, it puts a copy of the first keyframe there. Firefox would otherwise count time
// from the file's start, where Chromium counts from zero.
func (x *Index) SeekableFromZero(file io.ReaderAt) *io.SectionReader {
	if x.layout.HeadFromZero == nil {
		return x.Seekable(file)
	}
	return x.layout.behind(x.layout.HeadFromZero, file)
}

// behind returns the file's clusters behind a head.
func (l layout) behind(head []byte, file io.ReaderAt) *io.SectionReader {
	if l.Head == nil && l.Heads != nil {
		return l.Heads.before(file, l.Heads.Seekable)
	}
	afterSize := l.SizeAt + int64(len(l.Size))
	return join(
		section(head),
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
