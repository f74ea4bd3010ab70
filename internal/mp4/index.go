package mp4

// This file applies a video's edit list, to find which frames are shown and when.

import (
	"cmp"
	"io"
	"slices"
	"sort"
	"sync"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/replay"
)

// manyFrames is over an hour at 60 frames a second.
const manyFrames = 1 << 18

// longMovie lets only one movie with manyFrames be given its heads at a time. That is what takes
// most of the memory, and it reads nothing, so no slow disk can hold the lock.
var longMovie sync.Mutex

// takeTurn waits until a movie with so many frames may be given its heads.
func takeTurn(frames int) (done func()) {
	if frames <= manyFrames {
		return func() {}
	}
	longMovie.Lock()
	return longMovie.Unlock
}

// ReadIndex lists the frames that a file's first video track shows, each at its own
// time. A fault in the file is a replay.ErrNotVideo or a *NoIndexError.
func ReadIndex(file io.ReaderAt, size int64) (*replay.Index, error) {
	m, err := readMovie(file, size)
	if err != nil {
		return nil, err
	}
	line, err := newTimeline(m)
	if err != nil {
		return nil, err
	}

	defer takeTurn(max(line.shown, len(line.order)))()

	index := &replay.Index{Codec: replay.Codec(m.video.codec()), End: line.end, CutShort: m.isCutShort}
	index.Width, index.Height = m.video.pictureSize()
	heads := replay.Heads{FileSize: size}
	for _, c := range line.cuts {
		for rank := c.first; rank < c.after; rank++ {
			s := line.sampleAt(rank)
			index.Frames = append(index.Frames, replay.Frame{T: line.timeOf(c, s), Key: s.isKey})
			heads.StillNumbers = append(heads.StillNumbers, rank)
		}
	}
	if !slices.IsSortedFunc(index.Frames, func(a, b replay.Frame) int { return cmp.Compare(a.T, b.T) }) {
		return nil, noIndex("its edits overlap")
	}

	heads.Stills, err = stillsHead(line, size)
	if err != nil {
		return nil, err
	}
	if !line.playsAsItIs() {
		heads.Seekable, err = playingHead(line, size)
		if err != nil {
			return nil, err
		}
	}
	index.SetHeads(heads)
	return index, nil
}

// timeline is when a movie shows each of its frames.
type timeline struct {
	*parsedMovie
	// order has the numbers of the video's samples, by their show time. A place in it is a rank.
	order []int
	cuts  []cut
	// shown counts the frames of all the cuts.
	shown int
	// end is when the last frame stops being shown.
	end tacho.Micros
}

// cut is an edit that shows at least one frame.
type cut struct {
	// start is when it begins in the movie, and origin is the show time that it has there.
	start  tacho.Micros
	origin int64
	// It shows the ranks from first up to after.
	first, after int
}

func newTimeline(m *parsedMovie) (*timeline, error) {
	samples := m.video.samples
	line := &timeline{parsedMovie: m, order: make([]int, len(samples))}
	for i := range line.order {
		line.order[i] = i
	}
	slices.SortFunc(line.order, func(a, b int) int {
		return cmp.Or(cmp.Compare(samples[a].showTime(), samples[b].showTime()), a-b)
	})

	for _, e := range m.video.edits {
		c := cut{start: e.start, origin: e.from, first: line.rankFrom(e.from), after: line.rankFrom(e.to)}
		if c.first == c.after {
			continue
		}
		// Where an edit starts within a frame, ffmpeg starts it with the next frame instead.
		if m.video.hasEditList && !m.isFragmented {
			c.origin = line.sampleAt(c.first).showTime()
		}
		line.cuts = append(line.cuts, c)
		line.end = line.endOf(c, e)
		line.shown += c.after - c.first
	}
	switch {
	case line.shown == 0:
		return nil, notVideo("its edit list shows none of the frames that it has")
	case line.shown > maxSamples:
		return nil, errTooManySamples
	case line.end > tacho.MaxDuration:
		return nil, errTooLong
	}
	return line, nil
}

func (line *timeline) sampleAt(rank int) sample { return line.video.samples[line.order[rank]] }

// rankFrom returns the rank of the first frame at or after a show time.
func (line *timeline) rankFrom(showTime int64) int {
	return sort.Search(len(line.order), func(rank int) bool { return line.sampleAt(rank).showTime() >= showTime })
}

// timeOf returns when a cut shows a frame.
func (line *timeline) timeOf(c cut, s sample) tacho.Micros {
	return c.start + line.video.micros(s.showTime()-c.origin)
}

// endOf returns when the last frame of a cut stops being shown. It lasts at least a millisecond.
func (line *timeline) endOf(c cut, e edit) tacho.Micros {
	const shortest = tacho.Second / 1000
	video := line.video
	last := line.sampleAt(c.after - 1)
	until := last.showTime() + int64(video.samples[len(video.samples)-1].duration)
	if c.after < len(line.order) {
		until = line.sampleAt(c.after).showTime()
	}
	ticks := min(until-c.origin, e.to-e.from)
	return max(c.start+video.micros(ticks), line.timeOf(c, last)+shortest)
}

// playsAsItIs reports whether browsers agree on the file's times. They do if it is whole and in one
// piece, and simply shows all of its frames from time zero on.
func (line *timeline) playsAsItIs() bool {
	if line.isFragmented || line.isCutShort || len(line.video.edits) > 1 {
		return false
	}
	c := line.cuts[0]
	showsAll := c.first == 0 && c.after == len(line.order) && line.video.samples[0].decodeTime == 0
	return showsAll && c.start == 0 && line.sampleAt(0).showTime() == line.video.edits[0].from
}
