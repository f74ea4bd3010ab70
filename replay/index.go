package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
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

// Index describes the first video track of a WebM, or of any other Matroska file.
// It can be kept as JSON.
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
	const bufferSize = 256 << 10
	buffered := bufio.NewReaderSize(r, bufferSize)
	magic := ebml.ElementEBML.Bytes()
	start, err := buffered.Peek(len(magic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !bytes.Equal(start, magic) {
		return nil, notVideo("it is not a WebM")
	}

	s := newScanner(buffered)
	switch err := s.scan(); {
	case errors.Is(err, io.EOF):
		s.index.CutShort = s.pos < s.declaredEnd
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, errBroken):
		s.index.CutShort = true
	default:
		return nil, err
	}
	return s.finish()
}

// finish makes the index of all that came up to the last whole block.
func (s *scanner) finish() (*Index, error) {
	x := &s.index
	x.Frames = x.Frames[:s.whole.frames]
	s.cues = s.cues[:s.whole.cues]
	s.blocks = s.blocks[:s.whole.blocks]
	if s.track == 0 {
		return nil, notVideo("it has no video track")
	}
	if len(x.Frames) == 0 || len(s.cues) == 0 {
		return nil, notVideo("it has no whole frame")
	}

	storedInOrder := s.sortFrames()
	x.End = s.endTime()

	var err error
	x.layout, err = s.seekableLayout()
	if err != nil {
		return nil, err
	}
	// VP8 and VP9 never reorder frames, so where their times go back, no order can be trusted.
	if storedInOrder || !x.Codec.understood() {
		x.layout.Stills, err = s.newStills()
		if err != nil {
			return nil, err
		}
	}
	return x, nil
}

// sortFrames puts the frames in the order in which they are shown, and numbers the blocks to
// match. It reports whether they were stored in that order.
func (s *scanner) sortFrames() bool {
	frames := s.index.Frames
	byTime := func(a, b Frame) int { return cmp.Compare(a.T, b.T) }
	if slices.IsSortedFunc(frames, byTime) {
		return true
	}
	order := make([]int, len(frames))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return byTime(frames[a], frames[b]) })
	numbers := make([]int, len(frames))
	for number, stored := range order {
		numbers[stored] = number
	}
	for i, b := range s.blocks {
		if b.Number < len(numbers) { // The last blocks may be hidden ones.
			s.blocks[i].Number = numbers[b.Number]
		}
	}
	slices.SortStableFunc(frames, byTime)
	return false
}

// endTime returns the duration that the file states, if it can be believed.
func (s *scanner) endTime() tacho.Micros {
	frames := s.index.Frames
	stated := s.micros(s.durationTicks)
	plausible := stated > float64(frames[len(frames)-1].T) && stated < float64(tacho.MaxDuration)
	if plausible && !s.index.CutShort {
		return tacho.Micros(stated)
	}
	return endOf(frames)
}

// seekableLayout puts a new head before the file's clusters, and ends the last
// cluster at the last whole block.
func (s *scanner) seekableLayout() (layout, error) {
	head := webmHead{
		docType:      s.docType,
		tickNanos:    s.tickNanos,
		end:          s.index.End,
		tracks:       encodeElement(ebml.ElementTracks, s.tracks),
		track:        s.track,
		cues:         s.cues,
		clustersSize: s.whole.end - s.clustersStart,
	}
	encoded, err := head.encode()
	if err != nil {
		return layout{}, err
	}
	last := s.whole.cluster
	l := layout{
		Head:     encoded,
		Start:    s.clustersStart,
		End:      s.whole.end,
		SizeAt:   last.sizeAt,
		Revision: layoutRevision,
	}
	if s.earliestTicks > 0 {
		l.HeadFromZero, err = s.encodeFromZero(head)
		if err != nil {
			return layout{}, err
		}
	}
	// An unknown size is right as it is, and its field may be too short for a number.
	if last.size != unknownSize {
		l.Size = sizeField(s.whole.end-last.body, int(last.body-last.sizeAt))
	}
	return l, nil
}

// encodeFromZero returns a head, and then a cluster that shows the first keyframe at time zero.
func (s *scanner) encodeFromZero(head webmHead) ([]byte, error) {
	block := storedBlock{Size: int64(len(s.firstKeyframe)), Key: true}
	head.clustersSize += block.end()
	head.cues = []cue{{ticks: 0, offset: 0}}
	for _, c := range s.cues {
		head.cues = append(head.cues, cue{ticks: c.ticks, offset: c.offset + block.end()})
	}
	encoded, err := head.encode()
	if err != nil {
		return nil, err
	}
	return slices.Concat(encoded, block.head(s.track), s.firstKeyframe), nil
}

// endOf gives the last frame the mean length of the others, and at least a millisecond.
func endOf(frames []Frame) tacho.Micros {
	const shortest = tacho.Second / 1000
	first, last := frames[0].T, frames[len(frames)-1].T
	others := max(len(frames)-1, 1)
	return last + max((last-first)/tacho.Micros(others), shortest)
}
