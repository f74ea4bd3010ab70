package replay

import (
	"encoding/binary"
	"io"
	"slices"
	"sort"

	"github.com/at-wat/ebml-go"

	"github.com/tacho-telemetry/tacho"
)

// StillLength is how long each frame lasts in the video that Stills returns.
const StillLength = tacho.Second / 25

// stills is where a VP8 or VP9 track's data lies in its file.
type stills struct {
	Head   []byte   `json:"head"`
	Track  uint64   `json:"track"`
	Blocks []stored `json:"blocks"`
}

type stored struct {
	Offset int64 `json:"o"`
	Size   int64 `json:"n"`
	// At is where its cluster starts among the clusters of the stills.
	At     int64 `json:"a"`
	Number int   `json:"i"` // of the frame that it shows, or else of the next
	Key    bool  `json:"k,omitempty"`
}

// stillHead is the size of all that comes before a block's data in its cluster.
const stillHead = 42

func (b stored) end() int64 { return b.At + stillHead + b.Size }

func (b stored) ticks() uint64 { return uint64(b.Number) * uint64(StillLength) }

func (b stored) head(track uint64) []byte {
	flags := byte(0)
	if b.Key {
		flags = 0x80
	}
	return slices.Concat(
		ebml.ElementCluster.Bytes(), sizeField(stillHead-12+b.Size, 8),
		binary.BigEndian.AppendUint64([]byte{idTimecode, 0x88}, b.ticks()),
		[]byte{idSimpleBlock}, sizeField(11+b.Size, 8), sizeField(int64(track), 8), []byte{0, 0, flags},
	)
}

// Stills returns the indexed file's frames, one every StillLength, without
// copying them. It returns nil for a codec other than VP8 and VP9.
//
// It is for showing one exact frame. When Chromium seeks, it takes each frame to
// be of the average length, so in a video of variable rate it often shows a
// neighbour of the one that was asked for.
func (x *Index) Stills(file io.ReaderAt) *io.SectionReader {
	s := x.layout.Stills
	if s == nil {
		return nil
	}
	size := s.Blocks[len(s.Blocks)-1].end()
	return join(section(s.Head), io.NewSectionReader(stillReader{s, file}, 0, size))
}

type stillReader struct {
	*stills
	file io.ReaderAt
}

func (r stillReader) ReadAt(p []byte, at int64) (n int, err error) {
	for _, b := range r.Blocks[sort.Search(len(r.Blocks), func(i int) bool { return r.Blocks[i].end() > at }):] {
		from := at + int64(n)
		part := p[n : n+int(min(int64(len(p)-n), b.end()-from))]
		got, err := join(section(b.head(r.Track)), io.NewSectionReader(r.file, b.Offset, b.Size)).ReadAt(part, from-b.At)
		if n += got; got < len(part) || n == len(p) {
			return n, err
		}
	}
	return n, io.EOF
}

// newStills takes the content of Tracks, and the video's place in it.
func newStills(blocks []stored, tracks []byte, entry int, track uint64) (s *stills, err error) {
	var cues []cue
	for _, b := range blocks {
		if b.Key {
			cues = append(cues, cue{b.ticks(), b.At})
		}
	}
	duration := binary.BigEndian.AppendUint64(append(slices.Clone(ebml.ElementDefaultDuration.Bytes()), 0x88), uint64(StillLength.Duration()))
	only := rewrite(ebml.ElementTracks, tracks, func(id uint64, _, content []byte) []byte {
		if id != idTrackEntry {
			return nil
		} else if entry--; entry != -1 {
			return nil
		}
		return rewrite(ebml.ElementTrackEntry, content, func(id uint64, whole, _ []byte) []byte {
			if id == idDefaultDuration {
				return nil
			}
			return whole
		}, duration...)
	})
	last := blocks[len(blocks)-1]
	s = &stills{Track: track, Blocks: blocks}
	s.Head, err = webmHead(1000, tacho.Micros(last.ticks())+StillLength, only, track, cues, last.end())
	return s, err
}
