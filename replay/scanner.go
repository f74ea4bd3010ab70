package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/at-wat/ebml-go"

	"github.com/tacho-telemetry/tacho"
)

const (
	// A WebM counts time in ticks, which are a millisecond unless it says otherwise.
	defaultTickNanos = 1_000_000
	nanosPerMicro    = 1000

	// videoTrack is the TrackType of a video.
	videoTrack = 1
	// dimensionMask keeps an absurd width or height within an int.
	dimensionMask = 0xffff

	// suspectZeros is how many zeros at the end of a file's last block show that the
	// block was never written in full.
	suspectZeros = 32
)

// scanner is the state of one pass over a WebM. It reads the elements in the order
// of the file, and steps into segments, clusters and block groups without keeping a
// stack, since their sizes may be unknown.
type scanner struct {
	elementReader

	// These come from the file's head.
	tickNanos     uint64  // the length of a tick
	durationTicks float64 // the duration that the file states, or 0
	track         uint64  // the number of the video track; 0 until it is found
	tracks        []byte  // the content of the Tracks element
	trackEntry    int     // which of its entries is the video's
	docType       string  // what a file with those tracks must call itself

	// These are what has been found so far.
	index         Index
	cues          []cue         // one for each keyframe
	blocks        []storedBlock // one for each of the video's frames, hidden ones too
	clustersStart int64         // the offset of the first cluster; 0 until it is found
	earliestTicks int64         // the time of the earliest block of any track
	firstKeyframe []byte        // the data of the video's first keyframe
	declaredEnd   int64         // the furthest offset that any element said it would reach

	// These say where in the file the scanner is.
	cluster        element // the current cluster
	clusterTicks   int64   // its time
	groupEnd       int64   // the offset after the current block group; 0 outside any
	keyProvisional bool    // the last frame counts as a keyframe only until a reference follows it

	// These let the index end at a whole block, wherever the file breaks off.
	whole         checkpoint // after the last block
	previousWhole checkpoint // after the block before it, in case the last is torn
	trailingZeros int        // the zero bytes at the end of the last block
}

func newScanner(r *bufio.Reader) *scanner {
	return &scanner{
		elementReader: elementReader{r: r},
		tickNanos:     defaultTickNanos,
		docType:       webmDocType,
		earliestTicks: math.MaxInt64,
	}
}

// scanHead returns a scanner that has read a head which this package wrote.
func scanHead(head []byte) *scanner {
	s := newScanner(bufio.NewReader(bytes.NewReader(head)))
	_ = s.scan() // It ends where the clusters would start.
	return s
}

// checkpoint is how far the scanner had come at the end of a block.
type checkpoint struct {
	frames, cues, blocks int     // the lengths of the scanner's lists
	cluster              element // the cluster that the block is in
	end                  int64   // the offset after the block, or after its group
}

// scan visits each element, and returns the error that stopped it. That is io.EOF
// for a file that ends between two elements.
func (s *scanner) scan() error {
	for {
		el, err := s.next()
		if err != nil {
			if el.start == s.whole.end && s.lastBlockIsTorn(err) {
				s.whole = s.previousWhole
				return errBroken
			}
			return err
		}
		if err := s.visit(el); err != nil {
			return err
		}
	}
}

// lastBlockIsTorn reports whether a crash left zeros from within the last block on,
// given the error from reading what follows that block.
func (s *scanner) lastBlockIsTorn(err error) bool {
	if errors.Is(err, errBroken) {
		return s.trailingZeros > 0
	}
	return s.trailingZeros >= suspectZeros
}

// visit deals with an element whose head has just been read.
func (s *scanner) visit(el element) error {
	switch el.id {
	case idEBML:
		if el.start > 0 {
			return errBroken // a second recording follows
		}
	case idSegment, idCluster, idBlockGroup:
		s.enter(el)
		return nil
	case idInfo:
		return s.readInfo(el)
	case idTracks:
		return s.readTracks(el)
	case idTimecode:
		return s.readTimecode(el)
	case idSimpleBlock, idBlock:
		return s.readBlock(el)
	case idReferenceBlock:
		s.withdrawKey()
	}
	return s.skip(el)
}

// enter notes an element whose children come next.
func (s *scanner) enter(el element) {
	end := el.body + el.size
	s.declaredEnd = max(s.declaredEnd, end)
	s.groupEnd = 0
	switch el.id {
	case idBlockGroup:
		s.groupEnd = end
	case idCluster:
		s.cluster = el
		if s.clustersStart == 0 {
			s.clustersStart = el.start
		}
	}
}

// skip passes over an element's content.
func (s *scanner) skip(el element) error {
	if err := s.copy(io.Discard, el); err != nil {
		return err
	}
	// What follows a block in its group, such as its alpha, belongs with the block.
	if s.pos == s.groupEnd && s.whole.end > 0 {
		s.whole.end = s.pos
	}
	return nil
}

// withdrawKey handles a ReferenceBlock, which says that the block before it in its
// group is no keyframe.
func (s *scanner) withdrawKey() {
	gotCue := s.whole.cues > s.previousWhole.cues
	if !s.keyProvisional || !gotCue {
		return
	}
	s.index.Frames[len(s.index.Frames)-1].Key = false
	s.blocks[len(s.blocks)-1].Key = false
	s.whole.cues = s.previousWhole.cues
	s.cues = s.cues[:s.whole.cues]
}

func (s *scanner) readInfo(el element) error {
	var info struct {
		TimecodeScale uint64
		Duration      float64
	}
	if err := s.decode(el, &info); err != nil {
		return err
	}
	// The clock cannot change once there are frames.
	if s.clustersStart == 0 {
		s.tickNanos = cmp.Or(info.TimecodeScale, s.tickNanos)
		s.durationTicks = info.Duration
	}
	return nil
}

// readTracks finds the first video track.
func (s *scanner) readTracks(el element) error {
	var tracks struct {
		TrackEntry []struct {
			TrackNumber, TrackType uint64
			CodecID                string
			Video                  struct{ PixelWidth, PixelHeight uint64 }
		}
	}
	if err := s.decode(el, &tracks); err != nil {
		return err
	}
	if s.track != 0 {
		return nil
	}
	for _, entry := range tracks.TrackEntry {
		if docTypeFor(Codec(entry.CodecID)) == matroskaDocType {
			s.docType = matroskaDocType
		}
	}
	for i, entry := range tracks.TrackEntry {
		if entry.TrackType != videoTrack || entry.TrackNumber == 0 {
			continue
		}
		s.track = entry.TrackNumber
		s.tracks = slices.Clone(s.buf.Bytes())
		s.trackEntry = i
		s.index.Codec = Codec(entry.CodecID)
		s.index.Width = int(entry.Video.PixelWidth & dimensionMask)
		s.index.Height = int(entry.Video.PixelHeight & dimensionMask)
		return nil
	}
	return notVideo("it has no video track")
}

// readTimecode reads a cluster's time, which is a big-endian number of any length.
func (s *scanner) readTimecode(el element) error {
	body, err := s.read(el)
	if err != nil {
		return err
	}
	// Seven bytes are far more than any time needs, and cannot overflow.
	const int64Size = 8
	if len(body) > int64Size || (len(body) == int64Size && body[0] != 0) {
		return errBroken
	}
	s.clusterTicks = 0
	for _, b := range body {
		s.clusterTicks = s.clusterTicks<<8 | int64(b)
	}
	return nil
}

// readBlock reads a block of any track, and moves the checkpoint past it.
func (s *scanner) readBlock(el element) error {
	body, err := s.read(el)
	if err != nil {
		return err
	}
	block, err := ebml.UnmarshalBlock(bytes.NewReader(body), int64(len(body)))
	if err != nil || s.clustersStart == 0 || len(block.Data) == 0 {
		return errBroken
	}
	s.keyProvisional = false
	s.earliestTicks = min(s.earliestTicks, s.clusterTicks+int64(block.Timecode))
	if block.TrackNumber == s.track {
		if err := s.addFrame(block, el.id == idBlock); err != nil {
			return err
		}
	}

	s.previousWhole = s.whole
	s.whole = checkpoint{
		frames:  len(s.index.Frames),
		cues:    len(s.cues),
		blocks:  len(s.blocks),
		cluster: s.cluster,
		end:     s.pos,
	}
	s.trailingZeros = len(body) - len(bytes.TrimRight(body, "\x00"))
	return nil
}

// addFrame adds the block of the video that has just been read.
func (s *scanner) addFrame(block *ebml.Block, inGroup bool) error {
	if len(block.Data) > 1 {
		return notVideo("its frames are laced, which browsers do not play")
	}
	data := block.Data[0]
	var info frameInfo
	if s.index.Codec.understood() {
		var err error
		info, err = s.index.Codec.inspect(data)
		if err != nil {
			return errBroken
		}
	} else {
		// A block in a group has no keyframe flag. It is one unless a reference follows.
		info = frameInfo{key: block.Keyframe || inGroup, shown: !block.Invisible}
		s.keyProvisional = inGroup && info.shown
	}

	ticks := s.clusterTicks + int64(block.Timecode)
	t := s.micros(float64(ticks))
	if math.Abs(t) > float64(tacho.MaxDuration) {
		return errBroken
	}
	if len(s.blocks) == maxIndexed {
		return notVideo("it has too many frames")
	}

	size := int64(len(data))
	stored := storedBlock{Offset: s.pos - size, Size: size, Number: len(s.index.Frames), Key: info.key}
	if len(s.blocks) > 0 {
		stored.At = s.blocks[len(s.blocks)-1].end()
	}
	s.blocks = append(s.blocks, stored)
	if info.key && ticks >= 0 {
		if len(s.cues) == 0 {
			s.firstKeyframe = bytes.Clone(data)
		}
		s.cues = append(s.cues, cue{ticks: uint64(ticks), offset: s.cluster.start - s.clustersStart})
	}
	if info.shown {
		s.index.Frames = append(s.index.Frames, Frame{T: tacho.Micros(t), Key: info.key})
	}
	return nil
}

// micros converts ticks. It returns a float, since a damaged file's can be any size.
func (s *scanner) micros(ticks float64) float64 {
	return math.Round(ticks * float64(s.tickNanos) / nanosPerMicro)
}
