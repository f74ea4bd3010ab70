// Package mp4 finds the length and the frame rate of an MP4 file's video track.
//
// Tacho stores and plays an MP4 as it is, so this reads only the few boxes
// (ISO/IEC 14496-12) that describe the track.
package mp4

import (
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/tacho-telemetry/tacho/replay"
)

// A box starts with its size and its kind, in four bytes each. Two sizes are special.
const (
	boxHeaderSize      = 8
	largeBoxHeaderSize = 16
	sizeToTheEnd       = 0
	sizeInEightBytes   = 1
)

// maxBoxes bounds how many boxes of one kind are read under one parent.
const maxBoxes = 100

// fieldsSize covers every field that is read from the start of a box.
const fieldsSize = 32

// Video describes a video track. It is the zero value for a fragmented file,
// whose header does not have these figures.
type Video struct {
	Seconds float64
	// FrameRate is the mean, in frames a second.
	FrameRate float64
}

// Detect reports whether a file starts as an MP4 does.
func Detect(file io.ReaderAt) bool {
	header := make([]byte, boxHeaderSize)
	_, _ = file.ReadAt(header, 0) // A short file leaves zeros, and is no MP4.
	return string(header[4:]) == "ftyp"
}

// Probe describes a file's first video track. Its error is a replay.ErrNotVideo.
func Probe(file io.ReaderAt, size int64) (Video, error) {
	movies := childBoxes(io.NewSectionReader(file, 0, size), "moov")
	if len(movies) == 0 {
		return Video{}, fmt.Errorf("%w: it is an MP4 that was never finished", replay.ErrNotVideo)
	}
	movie := movies[0]
	for _, track := range childBoxes(movie, "trak") {
		handler := boxFields(track, "mdia", "hdlr")
		if string(handler[8:12]) != "vide" {
			continue
		}
		isFragmented := len(childBoxes(movie, "mvex")) > 0
		if isFragmented {
			return Video{}, nil
		}
		return describeTrack(track), nil
	}
	return Video{}, fmt.Errorf("%w: it has no video track", replay.ErrNotVideo)
}

// Created returns the time of creation that a file states, or the zero time.
func Created(file io.ReaderAt, size int64) time.Time {
	const unixEpoch = 2_082_844_800 // An MP4 counts seconds from 1904.
	fields := boxFields(io.NewSectionReader(file, 0, size), "moov", "mvhd")
	seconds := int64(binary.BigEndian.Uint32(fields[4:]))
	if version := fields[0]; version == 1 {
		seconds = int64(binary.BigEndian.Uint64(fields[4:]))
	}
	if seconds <= unixEpoch {
		return time.Time{}
	}
	return time.Unix(seconds-unixEpoch, 0).UTC()
}

func describeTrack(track *io.SectionReader) Video {
	ticksPerSecond, ticks := readMediaHeader(boxFields(track, "mdia", "mdhd"))
	sampleSizes := boxFields(track, "mdia", "minf", "stbl", "stsz")
	frames := binary.BigEndian.Uint32(sampleSizes[8:])
	if ticksPerSecond == 0 || ticks == 0 || frames == 0 {
		return Video{}
	}
	return Video{
		Seconds:   float64(ticks) / float64(ticksPerSecond),
		FrameRate: float64(frames) * float64(ticksPerSecond) / float64(ticks),
	}
}

// readMediaHeader returns the time scale and the duration in an mdhd box. They
// follow its version and two dates. Version 1 has eight bytes for each date and
// for the duration, where version 0 has four.
func readMediaHeader(fields []byte) (ticksPerSecond uint32, ticks uint64) {
	if version := fields[0]; version == 1 {
		return binary.BigEndian.Uint32(fields[20:]), binary.BigEndian.Uint64(fields[24:])
	}
	return binary.BigEndian.Uint32(fields[12:]), uint64(binary.BigEndian.Uint32(fields[16:]))
}

// childBoxes returns the content of each child of one kind. It stops at a box
// that does not fit in its parent.
func childBoxes(parent *io.SectionReader, kind string) []*io.SectionReader {
	var found []*io.SectionReader
	header := make([]byte, largeBoxHeaderSize)
	offset := int64(0)
	for len(found) < maxBoxes {
		read, _ := parent.ReadAt(header, offset) // A short read is noticed below.
		left := parent.Size() - offset
		headerSize := int64(boxHeaderSize)
		size := int64(binary.BigEndian.Uint32(header))
		switch size {
		case sizeToTheEnd:
			size = left
		case sizeInEightBytes:
			size = int64(binary.BigEndian.Uint64(header[boxHeaderSize:]))
			headerSize = largeBoxHeaderSize
		}
		if int64(read) < headerSize || size < headerSize || size > left {
			break
		}
		if string(header[4:boxHeaderSize]) == kind {
			found = append(found, io.NewSectionReader(parent, offset+headerSize, size-headerSize))
		}
		offset += size
	}
	return found
}

// boxFields returns the first bytes of the box at a path, or zeros if there is none.
func boxFields(box *io.SectionReader, path ...string) []byte {
	fields := make([]byte, fieldsSize)
	for _, kind := range path {
		children := childBoxes(box, kind)
		if len(children) == 0 {
			return fields
		}
		box = children[0]
	}
	_, _ = box.ReadAt(fields, 0) // A short box leaves zeros.
	return fields
}
