package mp4

// This file gathers a file's samples, and keeps those that are really there.

import (
	"bytes"
	"io"
	"slices"
)

// parsedMovie has those of a file's tracks that matter here.
type parsedMovie struct {
	video *track
	// sound is nil unless the file has one that can be carried over to a new head.
	sound        *track
	isFragmented bool
	isCutShort   bool
}

// packetSounds are the codecs whose samples are whole packets. The tables of uncompressed sound
// follow other rules.
var packetSounds = []string{"mp4a", "Opus", "fLaC", "alac", "ac-3", "ec-3", ".mp3"}

func readMovie(file io.ReaderAt, size int64) (*parsedMovie, error) {
	w := &walker{file: file, fileSize: size}
	children, err := readMovieBox(w)
	if err != nil {
		return nil, err
	}
	if findTrack(children, videoHandler) == nil {
		return nil, notVideo("it has no video track")
	}
	m := &parsedMovie{}
	m.video, err = readTrack(children, videoHandler)
	if err != nil {
		return nil, err
	}
	// The frames are of use without their sound, so a fault in that is not the movie's.
	sound, err := readTrack(children, soundHandler)
	if err == nil && slices.Contains(packetSounds, sound.codec()) {
		m.sound = sound
	}
	if extends := children.find("mvex"); extends != nil {
		m.isFragmented = true
		if err := m.readFragments(w, extends); err != nil {
			return nil, err
		}
	}
	if err := m.keepWholeSamples(file, size); err != nil {
		return nil, err
	}
	return m, nil
}

// trackWith returns the track with an id, or nil if that is not kept.
func (m *parsedMovie) trackWith(id uint32) *track {
	if m.video.id == id {
		return m.video
	}
	if m.sound != nil && m.sound.id == id {
		return m.sound
	}
	return nil
}

// keepWholeSamples ends each track before the first sample that the file lacks, and starts the
// video at its first keyframe.
func (m *parsedMovie) keepWholeSamples(file io.ReaderAt, size int64) error {
	m.endAt(m.video, size)
	written, err := writtenSize(file, size, m.video.samples)
	if err != nil {
		return err
	}
	m.endAt(m.video, written)
	if m.sound != nil {
		m.endAt(m.sound, written)
	}
	if len(m.video.samples) == 0 {
		return notVideo("it has no whole frame")
	}
	firstKey := slices.IndexFunc(m.video.samples, func(s sample) bool { return s.isKey })
	if firstKey < 0 {
		return noIndex("it marks no frame as a keyframe")
	}
	m.video.samples = m.video.samples[firstKey:]
	return nil
}

// endAt drops a track's samples from the first that goes beyond an offset, and those that are empty.
func (m *parsedMovie) endAt(t *track, end int64) {
	t.samples = slices.DeleteFunc(t.samples, func(s sample) bool { return s.size == 0 })
	lost := slices.IndexFunc(t.samples, func(s sample) bool { return s.offset+int64(s.size) > end })
	if lost >= 0 {
		t.samples = t.samples[:lost]
		m.isCutShort = true
	}
}

// suspectZeros is how many zeros at the start of a frame show that it was never written.
const suspectZeros = 32

// writtenSize returns how much of a file can be trusted. A copy that was broken off may have
// its whole size, with zeros in place of the rest.
func writtenSize(file io.ReaderAt, size int64, frames []sample) (int64, error) {
	if len(frames) == 0 {
		return size, nil
	}
	isBlank, err := startsBlank(file, frames[len(frames)-1])
	if err != nil || !isBlank {
		return size, err
	}

	// The frames before written are not blank, and those from blank on are.
	written, blank := 0, len(frames)-1
	for written < blank {
		middle := (written + blank) / 2
		isBlank, err := startsBlank(file, frames[middle])
		if err != nil {
			return 0, err
		}
		if isBlank {
			blank = middle
		} else {
			written = middle + 1
		}
	}
	if written == 0 {
		return 0, nil
	}

	// The zeros may have begun within the last frame that starts well, or in the sound after it.
	last := frames[written-1]
	end := last.offset + int64(last.size)
	tail, err := readAt(file, end-1, 1)
	if err != nil {
		return 0, err
	}
	if tail[0] == 0 {
		return last.offset, nil
	}
	return end, nil
}

func startsBlank(file io.ReaderAt, frame sample) (bool, error) {
	start, err := readAt(file, frame.offset, min(int64(frame.size), suspectZeros))
	return len(bytes.TrimLeft(start, "\x00")) == 0, err
}
