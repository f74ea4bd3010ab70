package mp4

// This file gives a movie's samples the times that they have behind a new head.

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/replay"
)

// maxGap is the longest that one frame may last. It is about 33 minutes, which fit in 31 bits.
const maxGap = 2000 * tacho.Second

var errLongGap = noIndex("one of its frames lasts over %v s", maxGap.Seconds())

// sequence is the frames of a new video track, in the order of decoding, with when each is shown.
type sequence struct {
	samples []sample
	times   []tacho.Micros
}

func (q *sequence) add(s sample, t tacho.Micros) {
	q.samples = append(q.samples, s)
	q.times = append(q.times, t)
}

// stillsHead returns the head of a video that shows every stored frame, at a constant rate.
func stillsHead(line *timeline, fileSize int64) ([]byte, error) {
	q := sequence{samples: slices.Clone(line.video.samples), times: make([]tacho.Micros, len(line.order))}
	for rank, number := range line.order {
		q.times[number] = tacho.Micros(rank) * replay.StillLength
	}
	video, err := q.asTrack(line.video, tacho.Micros(len(line.order))*replay.StillLength)
	if err != nil {
		return nil, err
	}
	return encodeHead([]*track{video}, fileSize), nil
}

// playingHead returns the head of a video that shows each frame at its time, and that needs
// nothing of a browser that browsers do differently: no fragments, no cuts and no late start.
func playingHead(line *timeline, fileSize int64) ([]byte, error) {
	var q sequence
	for _, c := range line.cuts {
		if err := q.addCut(line, c); err != nil {
			return nil, err
		}
	}
	q.fillFromZero()
	video, err := q.asTrack(line.video, line.end)
	if err != nil {
		return nil, err
	}
	tracks := []*track{video}
	if sound := continuousSound(line.sound); sound != nil {
		tracks = append(tracks, sound)
	}
	return encodeHead(tracks, fileSize), nil
}

// addCut adds the frames that a cut shows, and the others that are needed to decode them. Those
// take a microsecond each, just before its first frame or just after its last.
func (q *sequence) addCut(line *timeline, c cut) error {
	samples := line.video.samples
	from := slices.Min(line.order[c.first:c.after])
	to := slices.Max(line.order[c.first:c.after]) + 1
	first := line.sampleAt(c.first)
	last := line.sampleAt(c.after - 1)
	// A frame that is shown before its keyframe may need the frames before that keyframe.
	for from > 0 && (!samples[from].isKey || samples[from].showTime() > first.showTime()) {
		from--
	}
	if len(q.samples)+to-from > maxSamples {
		return errTooManySamples
	}

	showTimes := make([]int64, to-from)
	for i, s := range samples[from:to] {
		showTimes[i] = s.showTime()
	}
	slices.Sort(showTimes)
	placeOf := func(s sample) tacho.Micros {
		place, _ := slices.BinarySearch(showTimes, s.showTime())
		return tacho.Micros(place)
	}
	for _, s := range samples[from:to] {
		switch {
		case s.showTime() < first.showTime():
			q.add(s, line.timeOf(c, first)+placeOf(s)-placeOf(first))
		case s.showTime() > last.showTime():
			q.add(s, line.timeOf(c, last)+placeOf(s)-placeOf(last))
		default:
			q.add(s, line.timeOf(c, s))
		}
	}
	return nil
}

// fillFromZero shows the first keyframe until the video starts. Firefox would otherwise count
// time from the first frame, where Chromium counts from zero.
func (q *sequence) fillFromZero() {
	var fill sequence
	start := slices.Min(q.times)
	for t := tacho.Micros(0); t < start; t += maxGap {
		fill.add(q.samples[0], t)
	}
	q.samples = slices.Insert(q.samples, 0, fill.samples...)
	q.times = slices.Insert(q.times, 0, fill.times...)
}

// asTrack returns a track with these frames, which is otherwise like another. Its tick is a microsecond.
func (q *sequence) asTrack(like *track, end tacho.Micros) (*track, error) {
	// Frames are decoded at the same pace as they are shown, but early enough for the most reordered.
	sorted := slices.Clone(q.times)
	slices.Sort(sorted)
	sorted = append(sorted, max(end, sorted[len(sorted)-1]+1))
	var lead tacho.Micros
	for i, t := range q.times {
		lead = max(lead, sorted[i]-t)
	}
	for i, t := range q.times {
		duration := sorted[i+1] - sorted[i]
		delay := t + lead - sorted[i]
		if duration > maxGap || delay > maxGap {
			return nil, errLongGap
		}
		q.samples[i].duration = uint32(duration)
		q.samples[i].showDelay = int32(delay)
	}

	video := *like
	video.ticksPerSecond = uint32(tacho.Second)
	video.samples = q.samples
	video.endTime = int64(sorted[len(sorted)-1] - sorted[0])
	zero := int64(lead - sorted[0])
	video.edits = []edit{{from: zero, to: zero + int64(end)}}
	return &video, nil
}

// continuousSound returns a sound with no gaps between its samples, and edits that end where it
// does. It returns nil if there is nothing to hear.
func continuousSound(sound *track) *track {
	if sound == nil || len(sound.samples) == 0 {
		return nil
	}
	kept := *sound
	kept.endTime = 0
	for i := range kept.samples {
		if i+1 < len(kept.samples) {
			untilNext := kept.samples[i+1].decodeTime - kept.samples[i].decodeTime
			kept.samples[i].duration = uint32(max(0, min(untilNext, math.MaxInt32)))
		}
		kept.endTime += int64(kept.samples[i].duration)
	}

	first := kept.samples[0].decodeTime
	kept.edits = nil
	for _, e := range sound.edits {
		silence := sound.micros(max(first-e.from, 0))
		e = edit{start: e.start + silence, from: max(e.from-first, 0), to: min(e.to-first, kept.endTime)}
		if e.from < e.to {
			kept.edits = append(kept.edits, e)
		}
	}
	if len(kept.edits) == 0 {
		return nil
	}
	return &kept
}
