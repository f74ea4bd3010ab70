package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/at-wat/ebml-go"

	"github.com/tacho-telemetry/tacho"
)

// ErrNotVideo marks a file that cannot be played, as opposed to one that could
// not be read.
var ErrNotVideo = errors.New("not a playable video")

func notVideo(why string) error { return fmt.Errorf("%w: %s", ErrNotVideo, why) }

// maxIndexed is two days at 60 frames a second.
const maxIndexed = 10 << 20

// Frame is a frame that is shown. Its time is the video's own.
type Frame struct {
	T   tacho.Micros `json:"t_us"`
	Key bool         `json:"key,omitempty"`
}

// Index describes a WebM's first video track. It can be kept as JSON.
type Index struct {
	Codec  Codec `json:"codec"`
	Width  int   `json:"width"`
	Height int   `json:"height"`
	// Frames is in order of time, and never empty.
	Frames []Frame `json:"frames"`
	// End is when the last frame stops being shown.
	End tacho.Micros `json:"end_us"`
	// CutShort says that the file breaks off. The index goes up to its last whole
	// frame.
	CutShort bool `json:"cut_short,omitempty"`

	layout layout
}

// ReadIndex reads a WebM from start to end. It holds one frame in memory at a
// time, beside the index.
func ReadIndex(r io.Reader) (*Index, error) {
	s := &scan{elements: elements{r: bufio.NewReaderSize(r, 256<<10)}, scale: 1e6}
	if start, err := s.r.Peek(4); !bytes.Equal(start, ebml.ElementEBML.Bytes()) {
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		return nil, notVideo("it is not a WebM")
	}
	var err error
	for err == nil {
		var el element
		if el, err = s.next(); err == nil {
			err = s.visit(el)
		} else if s.at.end == el.start && (errors.Is(err, errBroken) && s.zeros > 0 || s.zeros >= 32) {
			s.at, err = s.before, errBroken // a crash left zeros from within the last block on
		}
	}
	s.index.CutShort = !errors.Is(err, io.EOF) || s.pos < s.declaredEnd
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, errBroken) {
		return nil, err
	}
	return s.finish()
}

type scan struct {
	elements
	index Index

	scale       uint64 // nanoseconds a tick
	duration    float64
	track       uint64
	tracks      []byte // the content of Tracks
	entry       int    // the video's place in it
	cues        []cue
	blocks      []stored
	dataStart   int64
	declaredEnd int64 // the furthest that any element said it would reach

	cluster    element
	clusterAt  int64 // in ticks
	group      bool  // the last frame's key flag may yet be taken back
	at, before progress
	zeros      int // at the end of the last block
	groupEnd   int64
}

// progress is the state after a whole block.
type progress struct {
	frames, cues, blocks int
	cluster              element
	end                  int64
}

func (s *scan) visit(el element) error {
	switch el.id {
	case idEBML:
		if el.start > 0 {
			return errBroken // a second recording follows
		}
	case idSegment, idCluster, idBlockGroup: // their children come next
		if s.declaredEnd = max(s.declaredEnd, el.body+el.size); el.id == idCluster {
			s.cluster, s.dataStart = el, cmp.Or(s.dataStart, el.start)
		}
		s.groupEnd = map[bool]int64{true: el.body + el.size}[el.id == idBlockGroup]
		return nil
	case idInfo:
		return s.readInfo(el)
	case idTracks:
		return s.readTracks(el)
	case idTimecode:
		body, err := s.read(el)
		if s.clusterAt = 0; len(body) > 7 && body[0] != 0 || len(body) > 8 {
			return errBroken
		}
		for _, b := range body {
			s.clusterAt = s.clusterAt<<8 | int64(b)
		}
		return err
	case idSimpleBlock, idBlock:
		return s.readBlock(el)
	case idReferenceBlock:
		if s.group && s.at.cues > s.before.cues {
			s.index.Frames[len(s.index.Frames)-1].Key, s.at.cues, s.cues = false, s.before.cues, s.cues[:s.before.cues]
		}
	}
	err := s.copy(io.Discard, el)
	if err == nil && s.pos == s.groupEnd && s.at.end > 0 {
		s.at.end = s.pos // what belongs with the block, such as its alpha
	}
	return err
}

func (s *scan) readInfo(el element) error {
	var info struct {
		TimecodeScale uint64
		Duration      float64
	}
	err := s.decode(el, &info)
	if s.dataStart == 0 {
		s.scale, s.duration = cmp.Or(info.TimecodeScale, s.scale), info.Duration
	}
	return err
}

func (s *scan) readTracks(el element) error {
	var tracks struct {
		TrackEntry []struct {
			TrackNumber, TrackType uint64
			CodecID                string
			Video                  struct{ PixelWidth, PixelHeight uint64 }
		}
	}
	if err := s.decode(el, &tracks); err != nil || s.track != 0 {
		return err
	}
	for i, t := range tracks.TrackEntry {
		if t.TrackType == videoTrack && t.TrackNumber != 0 {
			s.tracks, s.entry = slices.Clone(s.buf.Bytes()), i
			s.track, s.index.Codec, s.index.Width, s.index.Height = t.TrackNumber, Codec(t.CodecID), int(t.Video.PixelWidth&0xffff), int(t.Video.PixelHeight&0xffff)
			return nil
		}
	}
	return notVideo("it has no video track")
}

func (s *scan) readBlock(el element) error {
	body, err := s.read(el)
	if err != nil {
		return err
	}
	block, err := ebml.UnmarshalBlock(bytes.NewReader(body), int64(len(body)))
	if err != nil || s.dataStart == 0 || len(block.Data) == 0 {
		return errBroken
	} else if block.TrackNumber == s.track && len(block.Data) > 1 {
		return notVideo("its frames are laced, which browsers do not play")
	}
	if s.group = false; block.TrackNumber == s.track {
		if err := s.addFrame(block, el.id == idBlock); err != nil {
			return err
		}
	}
	s.before, s.at = s.at, progress{len(s.index.Frames), len(s.cues), len(s.blocks), s.cluster, s.pos}
	s.zeros = len(body) - len(bytes.TrimRight(body, "\x00"))
	return nil
}

func (s *scan) addFrame(block *ebml.Block, inGroup bool) (err error) {
	key, shown := block.Keyframe || inGroup, !block.Invisible
	if codec := s.index.Codec; codec != VP8 && codec != VP9 {
		s.group = inGroup
	} else if key, shown, err = codec.inspect(block.Data[0]); err != nil {
		return errBroken
	}
	ticks := s.clusterAt + int64(block.Timecode)
	t := s.micros(float64(ticks))
	switch {
	case math.Abs(t) > float64(tacho.MaxDuration):
		return errBroken
	case len(s.blocks) == maxIndexed:
		return notVideo("it has too many frames")
	}
	data := stored{Offset: s.pos - int64(len(block.Data[0])), Size: int64(len(block.Data[0])), Number: len(s.index.Frames), Key: key}
	if n := len(s.blocks); n > 0 {
		data.At = s.blocks[n-1].end()
	}
	if s.blocks = append(s.blocks, data); key && ticks >= 0 {
		s.cues = append(s.cues, cue{uint64(ticks), s.cluster.start - s.dataStart})
	}
	if shown {
		s.index.Frames = append(s.index.Frames, Frame{tacho.Micros(t), key})
	} else {
		s.group = false
	}
	return nil
}

func (s *scan) micros(ticks float64) float64 { return math.Round(ticks * float64(s.scale) / 1000) }

func (s *scan) finish() (*Index, error) {
	x := &s.index
	if x.Frames, s.cues = x.Frames[:s.at.frames], s.cues[:s.at.cues]; s.track == 0 {
		return nil, notVideo("it has no video track")
	} else if len(x.Frames) == 0 || len(s.cues) == 0 {
		return nil, notVideo("it has no whole frame")
	}
	byTime := func(a, b Frame) int { return cmp.Compare(a.T, b.T) }
	inOrder := slices.IsSortedFunc(x.Frames, byTime)
	slices.SortStableFunc(x.Frames, byTime)
	x.End = endOf(x.Frames)
	if stated := s.micros(s.duration); !x.CutShort && stated > float64(x.Frames[len(x.Frames)-1].T) && stated < float64(tacho.MaxDuration) {
		x.End = tacho.Micros(stated)
	}
	head, err := webmHead(s.scale, x.End, slices.Concat(ebml.ElementTracks.Bytes(), sizeField(int64(len(s.tracks)), 8), s.tracks), s.track, s.cues, s.at.end-s.dataStart)
	last := s.at.cluster
	x.layout = layout{Head: head, Start: s.dataStart, SizeAt: last.sizeAt, Size: sizeField(s.at.end-last.body, int(last.body-last.sizeAt)), End: s.at.end}
	if last.size == unknownSize {
		x.layout.Size = nil // it is right as it is, and may be too short for a number
	}
	if err == nil && inOrder && (x.Codec == VP8 || x.Codec == VP9) {
		x.layout.Stills, err = newStills(s.blocks[:s.at.blocks], s.tracks, s.entry, s.track)
	}
	return x, err
}

// endOf gives the last frame the mean length of the others.
func endOf(frames []Frame) tacho.Micros {
	last := frames[len(frames)-1].T
	return last + max((last-frames[0].T)/tacho.Micros(max(len(frames)-1, 1)), 1000)
}
