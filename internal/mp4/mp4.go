// Package mp4 indexes the frames of an MP4 file's first video track, from the file's own
// tables (ISO/IEC 14496-12), and makes the new heads with which every browser plays it alike.
//
// It decodes no picture, and of a large file it reads little but the tables.
package mp4

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tacho-telemetry/tacho/replay"
)

// These bound the memory and the time that a file can take, whatever its tables claim.
const (
	// maxSamples bounds a track's samples. It is over 9 hours at 60 frames a second.
	maxSamples = 2 << 20
	// maxTableBytes bounds the movie box and the heads of the fragments, together.
	maxTableBytes = 128 << 20
	// maxBoxes bounds the boxes at the top level, and maxChildren those within any other.
	maxBoxes    = 1 << 20
	maxChildren = 4096
	// maxEdits bounds the entries of an edit list.
	maxEdits = 4096
)

// NoIndexError says why a file's frames cannot be listed, although it may be playable.
type NoIndexError struct{ Reason string }

func (e *NoIndexError) Error() string { return "an MP4 that cannot be indexed: " + e.Reason }

func noIndex(format string, args ...any) error {
	return &NoIndexError{Reason: fmt.Sprintf(format, args...)}
}

func notVideo(why string) error { return fmt.Errorf("%w: %s", replay.ErrNotVideo, why) }

// Video is what a file's head states of its video track. It is the zero value for a
// fragmented file, whose head does not have these figures.
type Video struct {
	Seconds float64
	// FrameRate is the mean, in frames a second.
	FrameRate float64
}

// Detect reports whether a file starts as an MP4 does.
func Detect(file io.ReaderAt) bool {
	start := make([]byte, boxHeaderSize)
	_, _ = file.ReadAt(start, 0) // A short file leaves zeros, and is no MP4.
	return string(start[4:]) == "ftyp"
}

// Probe describes a file that has no index. A fault in the file is a replay.ErrNotVideo.
func Probe(file io.ReaderAt, size int64) (Video, error) {
	movie, err := readMovieBox(&walker{file: file, fileSize: size})
	if err != nil {
		return Video{}, err
	}
	content := findTrack(movie, videoHandler)
	if content == nil {
		return Video{}, notVideo("it has no video track")
	}
	track, _ := split(content) // What a malformed box hides reads as zero below.
	clock := readClock(track.find("mdia", "mdhd"))
	sizes := fields{data: track.find("mdia", "minf", "stbl", "stsz")}
	sizes.bytes(8) // the version, the flags and the common size
	frames := sizes.uint32()

	isFragmented := movie.find("mvex") != nil
	if isFragmented || clock.ticksPerSecond == 0 || clock.ticks == 0 || frames == 0 {
		return Video{}, nil
	}
	return Video{
		Seconds:   float64(clock.ticks) / float64(clock.ticksPerSecond),
		FrameRate: float64(frames) * float64(clock.ticksPerSecond) / float64(clock.ticks),
	}, nil
}

// Created returns the time of creation that a file states, or the zero time.
func Created(file io.ReaderAt, size int64) time.Time {
	const unixEpoch = 2_082_844_800 // An MP4 counts seconds from 1904.
	movie, err := readMovieBox(&walker{file: file, fileSize: size})
	if err != nil {
		return time.Time{}
	}
	seconds := int64(readClock(movie.find("mvhd")).created)
	if seconds <= unixEpoch {
		return time.Time{}
	}
	return time.Unix(seconds-unixEpoch, 0).UTC()
}

// MayGrow reports whether a file is fragmented, and lacks the list of its fragments that a
// writer adds when it closes the file.
func MayGrow(file io.ReaderAt, size int64) bool {
	const trailerSize = 16 // That list ends in a box of this size.
	movie, err := readMovieBox(&walker{file: file, fileSize: size})
	if err != nil || movie.find("mvex") == nil {
		return false
	}
	trailer, err := readAt(file, size-trailerSize, trailerSize)
	return err != nil || string(trailer[4:boxHeaderSize]) != "mfro"
}

// readMovieBox returns the children of the movie box, and leaves the walker at that box.
func readMovieBox(w *walker) (boxes, error) {
	var content []byte
	var err error
	for err == nil && w.kind != "moov" {
		err = w.next()
	}
	if err == nil {
		content, err = w.content()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, errBrokenOff) {
		return nil, notVideo("it is an MP4 that was never finished")
	}
	if tooLarge, is := errors.AsType[*NoIndexError](err); is {
		return nil, notVideo(tooLarge.Reason)
	}
	if err != nil {
		return nil, err
	}
	children, _ := split(content) // Some cameras leave data of their own after the last box.
	return children, nil
}

// clock is what a movie's header box or a medium's says.
type clock struct {
	created        uint64
	ticksPerSecond uint32
	ticks          uint64 // the duration
}

func readClock(content []byte) clock {
	f := fields{data: content}
	version, _ := f.versionAndFlags()
	var c clock
	c.created = f.time(version)
	f.time(version) // when it was last changed
	c.ticksPerSecond = f.uint32()
	c.ticks = f.time(version)
	return c
}
