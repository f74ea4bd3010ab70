package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/at-wat/ebml-go"

	"github.com/tacho-telemetry/tacho"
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

// An index as JSON has its layout too.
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
	after := l.SizeAt + int64(len(l.Size))
	return join(section(l.Head), io.NewSectionReader(file, l.Start, l.SizeAt-l.Start), section(l.Size), io.NewSectionReader(file, after, l.End-after))
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func join(parts ...*io.SectionReader) *io.SectionReader {
	var size int64
	for _, part := range parts {
		size += part.Size()
	}
	return io.NewSectionReader(joined(parts), 0, size)
}

type joined []*io.SectionReader

func (j joined) ReadAt(p []byte, at int64) (n int, err error) {
	for _, part := range j {
		if at < part.Size() && n < len(p) {
			want := int(min(int64(len(p)-n), part.Size()-at))
			got, err := part.ReadAt(p[n:n+want], at)
			if n += got; got < want {
				return n, errors.Join(io.ErrUnexpectedEOF, err)
			}
		}
		at = max(at-part.Size(), 0)
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

const videoTrack = 1 // the TrackType

// cue is a keyframe's time in ticks, and its cluster's place among the clusters.
type cue struct {
	ticks  uint64
	offset int64
}

func marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	err := ebml.Marshal(v, &buf)
	return buf.Bytes(), err
}

type cuePoint struct {
	CueTime           uint64
	CueTrackPositions struct {
		CueTrack uint64
		// A fixed width keeps the head's size from depending on itself.
		CueClusterPosition uint64 `ebml:",size=8"`
	}
}

// webmHead returns all of a WebM that comes before so many bytes of clusters.
// The cues come first, so a player needs no second request to find them.
func webmHead(scale uint64, end tacho.Micros, tracks []byte, track uint64, cues []cue, clusters int64) ([]byte, error) {
	type header struct {
		EBMLVersion, EBMLReadVersion, EBMLMaxIDLength, EBMLMaxSizeLength uint64
		EBMLDocType                                                      string
		EBMLDocTypeVersion, EBMLDocTypeReadVersion                       uint64
	}
	type info struct {
		TimecodeScale         uint64
		Duration              float64
		MuxingApp, WritingApp string
	}
	start, err1 := marshal(&struct{ EBML header }{header{1, 1, 4, 8, "webm", 4, 2}})
	about, err2 := marshal(&struct{ Info info }{info{scale, float64(end) * 1000 / float64(scale), "tacho", "tacho"}})
	var list struct{ Cues struct{ CuePoint []cuePoint } }
	list.Cues.CuePoint = make([]cuePoint, len(cues))
	var encoded []byte
	var err3 error
	for range 2 { // the first round finds the size
		before := int64(len(about) + len(tracks) + len(encoded))
		for i, c := range cues {
			p := &list.Cues.CuePoint[i]
			p.CueTime, p.CueTrackPositions.CueTrack, p.CueTrackPositions.CueClusterPosition = c.ticks, track, uint64(before+c.offset)
		}
		encoded, err3 = marshal(&list)
	}
	size := int64(len(about)+len(tracks)+len(encoded)) + clusters
	return slices.Concat(start, ebml.ElementSegment.Bytes(), sizeField(size, 8), about, tracks, encoded), errors.Join(err1, err2, err3)
}
