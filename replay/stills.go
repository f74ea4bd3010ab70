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

// stills is where a video track's data lies in its file. The video that Stills
// makes of it is Head, and then a cluster for each block. Its tick is a microsecond.
type stills struct {
	Head   []byte        `json:"head"`
	Track  uint64        `json:"track"`
	Blocks []storedBlock `json:"blocks"`
}

// storedBlock is one frame of the video, which may be hidden.
type storedBlock struct {
	// Offset and Size give its data in the file.
	Offset int64 `json:"o"`
	Size   int64 `json:"n"`
	// At is where its cluster starts among the clusters of the stills.
	At int64 `json:"a"`
	// Number is that of the frame that it shows, or else of the next that is shown.
	Number int  `json:"i"`
	Key    bool `json:"k,omitempty"`
}

// These are the sizes of what comes before a block's data in its cluster.
const (
	clusterHeadSize = 4 + maxVintSize     // an id and a size
	timecodeSize    = 1 + 1 + 8           // a whole element
	blockHeadSize   = 1 + maxVintSize     // an id and a size
	blockPrefixSize = maxVintSize + 2 + 1 // a track, a time within the cluster, and flags
	stillHeadSize   = clusterHeadSize + timecodeSize + blockHeadSize + blockPrefixSize
)

// end returns where the block's cluster ends among the clusters of the stills.
func (b storedBlock) end() int64 { return b.At + stillHeadSize + b.Size }

func (b storedBlock) ticks() uint64 { return uint64(b.Number) * uint64(StillLength) }

// head returns all of the block's cluster but the data.
func (b storedBlock) head(track uint64) []byte {
	const keyframeFlag = 0x80
	var flags byte
	if b.Key {
		flags = keyframeFlag
	}
	return slices.Concat(
		ebml.ElementCluster.Bytes(),
		sizeField(stillHeadSize-clusterHeadSize+b.Size, maxVintSize),
		encodeUint64(ebml.ElementTimecode, b.ticks()),
		[]byte{idSimpleBlock},
		sizeField(blockPrefixSize+b.Size, maxVintSize),
		sizeField(int64(track), maxVintSize),
		[]byte{0, 0, flags},
	)
}

// encodeUint64 returns a whole element that holds a number in 8 bytes.
func encodeUint64(id ebml.ElementType, v uint64) []byte {
	const eightBytes = 0x88 // as a size field
	head := slices.Concat(id.Bytes(), []byte{eightBytes})
	return binary.BigEndian.AppendUint64(head, v)
}

// Stills returns the indexed file's frames, one every StillLength, without
// copying them. It returns nil for VP8 or VP9 frames that are stored out of order.
//
// It is for showing one exact frame. When Chromium seeks, it takes each frame to
// be of the average length, so in a video of variable rate it often shows a
// neighbour of the one that was asked for.
func (x *Index) Stills(file io.ReaderAt) *io.SectionReader {
	if heads := x.layout.Heads; heads != nil {
		return heads.before(file, heads.Stills)
	}
	s := x.layout.Stills
	if s == nil {
		return nil
	}
	size := s.Blocks[len(s.Blocks)-1].end()
	return join(section(s.Head), io.NewSectionReader(stillReader{s, file}, 0, size))
}

// StillNumber returns which frame of the video that Stills returns shows one of the index's. That is
// the frame's own number, unless an MP4's edit list leaves some frames out or moves them.
func (x *Index) StillNumber(frame int) int {
	if heads := x.layout.Heads; heads != nil && frame < len(heads.StillNumbers) {
		return heads.StillNumbers[frame]
	}
	return frame
}

// Packet is where one frame's data lies in the indexed file.
type Packet struct {
	Offset, Size int64
	// Frame is the number of the frame that it shows, or else of the next that is shown.
	Frame int
	Key   bool
}

// Packets returns what it takes to put a Matroska file's frames in another container: the settings
// of its codec, and its packets in the order of decoding. It returns neither if the file has no
// stills of its own, or stores the packets compressed or encrypted.
func (x *Index) Packets() (codecSettings []byte, packets []Packet) {
	if x.layout.Stills == nil {
		return nil, nil
	}
	for _, entry := range childrenOf(scanHead(x.layout.Stills.Head).tracks) {
		for _, c := range childrenOf(entry.content) {
			switch c.id {
			case idCodecPrivate:
				codecSettings = c.content
			case idContentEncodings:
				return nil, nil
			}
		}
	}
	for _, b := range x.layout.Stills.Blocks {
		packets = append(packets, Packet{Offset: b.Offset, Size: b.Size, Frame: b.Number, Key: b.Key})
	}
	return codecSettings, packets
}

// stillReader reads the clusters of the stills, and makes each as it is read.
type stillReader struct {
	*stills
	file io.ReaderAt
}

// ReadAt implements io.ReaderAt.
func (r stillReader) ReadAt(p []byte, offset int64) (int, error) {
	first := sort.Search(len(r.Blocks), func(i int) bool { return r.Blocks[i].end() > offset })
	n := 0
	for _, b := range r.Blocks[first:] {
		cluster := join(section(b.head(r.Track)), io.NewSectionReader(r.file, b.Offset, b.Size))
		from := offset + int64(n)
		want := int(min(int64(len(p)-n), b.end()-from))
		got, err := cluster.ReadAt(p[n:n+want], from-b.At)
		n += got
		if got < want || n == len(p) {
			return n, err
		}
	}
	return n, io.EOF
}

// newStills describes the stills of the blocks that have been read.
func (s *scanner) newStills() (*stills, error) {
	var cues []cue
	var lastTicks uint64
	for _, b := range s.blocks {
		lastTicks = max(lastTicks, b.ticks())
		if b.Key {
			cues = append(cues, cue{ticks: b.ticks(), offset: b.At})
		}
	}
	head := webmHead{
		docType:      docTypeFor(s.index.Codec),
		tickNanos:    nanosPerMicro,
		end:          tacho.Micros(lastTicks) + StillLength,
		tracks:       stillTracks(s.tracks, s.trackEntry),
		track:        s.track,
		cues:         cues,
		clustersSize: s.blocks[len(s.blocks)-1].end(),
	}
	encoded, err := head.encode()
	if err != nil {
		return nil, err
	}
	return &stills{Head: encoded, Track: s.track, Blocks: s.blocks}, nil
}

// stillTracks returns a Tracks element with only one of the entries in tracks.
func stillTracks(tracks []byte, entry int) []byte {
	entries := slices.DeleteFunc(childrenOf(tracks), func(c child) bool { return c.id != idTrackEntry })
	var content []byte
	if entry < len(entries) {
		content = withStillLength(entries[entry].content)
	}
	return encodeElement(ebml.ElementTracks, content)
}

// withStillLength returns a TrackEntry whose frames last StillLength, and that is
// otherwise the one with that content.
func withStillLength(entry []byte) []byte {
	var content []byte
	for _, c := range childrenOf(entry) {
		if c.id != idDefaultDuration {
			content = append(content, c.whole...)
		}
	}
	nanos := uint64(StillLength.Duration())
	content = append(content, encodeUint64(ebml.ElementDefaultDuration, nanos)...)
	return encodeElement(ebml.ElementTrackEntry, content)
}
