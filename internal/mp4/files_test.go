package mp4

// This file builds small MP4 files by hand, box by box.

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

const (
	// frameSize is the length of each frame's data, which is its letter over and over.
	frameSize = 4
	// dataStart is the offset of the first frame in a file whose data comes first.
	dataStart = 20
	// minusOne is -1 in four bytes, as an empty edit has it.
	minusOne = 1<<32 - 1
)

var fileType = box("ftyp", []byte("isom"))

// parts is the content of a video track's boxes, by kind. Its tick is a millisecond.
type parts map[string][]byte

// sixFrames are 100 ms long each, and stored in the order ACBDFE. A and D are keyframes.
func sixFrames() parts {
	return parts{
		"stsd": slices.Concat(words(0, 1), box("avc1")),
		"stsz": words(0, frameSize, 6),
		"stts": words(0, 1, 6, 100),
		"ctts": words(0, 6, 1, 100, 1, 200, 1, 0, 1, 100, 1, 200, 1, 0),
		"stss": words(0, 2, 1, 4),
		"stsc": words(0, 2, 1, 2, 1, 2, 4, 1),
		"stco": words(0, 2, dataStart, dataStart+2*frameSize),
		"elst": words(0, 1, 600, 100, one),
	}
}

// with returns the parts with one of them replaced. Nil leaves it out.
func (p parts) with(kind string, content []byte) parts {
	p = maps.Clone(p)
	p[kind] = content
	return p
}

func (p parts) box(kind string) []byte {
	if p[kind] == nil {
		return nil
	}
	return box(kind, p[kind])
}

func (p parts) movieBox(others ...[]byte) []byte {
	var tables []byte
	for _, kind := range []string{"stsd", "stsz", "stts", "ctts", "stss", "stsc", "stco", "co64"} {
		tables = append(tables, p.box(kind)...)
	}
	track := box("trak",
		box("tkhd", words(0, 0, 0, 1, 0, 0), make([]byte, appearanceSize-8), words(160<<16, 32<<16)),
		box("edts", p.box("elst")),
		box("mdia",
			box("mdhd", words(0, 0, 0, 1000, 600)),
			box("hdlr", words(0, 0), []byte("vide")),
			box("minf", box("stbl", tables))))
	return box("moov", box("mvhd", words(0, 0, 0, 1000, 600)), track, slices.Concat(others...))
}

func frameData(letters string) []byte {
	var data []byte
	for _, letter := range []byte(letters) {
		data = append(data, bytes.Repeat([]byte{letter}, frameSize)...)
	}
	return data
}

// file has the data first, and then the movie box.
func (p parts) file() []byte {
	return slices.Concat(fileType, box("mdat", frameData("ACBDFE")), p.movieBox())
}

// headFirstFile has the movie box first, so that a part of the file is still of use.
func (p parts) headFirstFile() []byte {
	start := uint32(len(fileType) + len(p.movieBox()) + boxHeaderSize)
	p = p.with("stco", words(0, 2, start, start+2*frameSize))
	return slices.Concat(fileType, p.movieBox(), box("mdat", frameData("ACBDFE")))
}

// fragmentedHead declares the video as track 1, and another track 2. Unless a fragment says
// otherwise, a frame lasts 100 ms and is no keyframe.
func fragmentedHead() []byte {
	empty := parts{"stsd": sixFrames()["stsd"], "stsz": words(0, 0, 0)}
	extends := box("mvex",
		box("trex", words(0, 1, 1, 100, frameSize, sampleIsNotSync)),
		box("trex", words(0, 2, 1, 100, frameSize, 0)))
	return slices.Concat(fileType, empty.movieBox(extends))
}

// fragment returns a fragment's head and data. partsAt is told how far after the head's start the data is.
func fragment(letters string, partsAt func(data uint32) []byte) []byte {
	data := len(box("moof", partsAt(0))) + boxHeaderSize
	return slices.Concat(box("moof", partsAt(uint32(data))), box("mdat", frameData(letters)))
}

// threeFragments shows A to G, and uses each way in which a fragment can place its data.
func threeFragments() []byte {
	file := fragmentedHead()
	file = append(file, fragment("ACB", func(data uint32) []byte {
		return box("traf",
			box("tfhd", words(baseIsFragment, 1)),
			box("trun", words(hasDataOffset|hasFirstFlags|hasShowDelays, 3, data, 0, 0, 100, 1<<32-100)))
	})...)
	// The video's data follows that of the other track, and its time that of the first fragment.
	file = append(file, fragment("xxDE", func(data uint32) []byte {
		other := box("traf", box("tfhd", words(0, 2)), box("trun", words(hasDataOffset, 2, data)))
		video := box("traf",
			box("tfhd", words(hasDefaultDuration, 1, 50)),
			box("trun", words(hasFlags, 1, 0)),
			box("trun", words(0, 1)))
		return slices.Concat(other, video)
	})...)
	start := int64(len(file))
	return append(file, fragment("FG", func(data uint32) []byte {
		return box("traf",
			box("tfhd", words(hasBaseOffset|hasDefaultFlags, 1), long(start+int64(data)), words(0)),
			box("tfdt", words(version1), long(1000)),
			box("trun", words(hasDurations|hasSizes, 2, 30, frameSize, 70, frameSize)))
	})...)
}

func indexOf(file []byte) (*replay.Index, error) {
	return ReadIndex(bytes.NewReader(file), int64(len(file)))
}

func readAll(t testing.TB, r io.Reader) []byte {
	t.Helper()
	data, err := io.ReadAll(r)
	testkit.Check(t, err)
	return data
}

// lettersOf returns the letter of each frame of a file's index.
func lettersOf(t testing.TB, file []byte, index *replay.Index) string {
	t.Helper()
	m, err := readMovie(bytes.NewReader(file), int64(len(file)))
	testkit.Check(t, err)
	line, err := newTimeline(m)
	testkit.Check(t, err)
	var letters []byte
	for i := range index.Frames {
		letters = append(letters, file[line.sampleAt(index.StillNumber(i)).offset])
	}
	return string(letters)
}

// describe gives each frame's letter and its time in milliseconds, with a star for a keyframe, and then the end.
func describe(t testing.TB, file []byte) string {
	t.Helper()
	index, err := indexOf(file)
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	for i, letter := range lettersOf(t, file, index) {
		fmt.Fprintf(&text, "%c%v", letter, float64(index.Frames[i].T)/1000)
		if index.Frames[i].Key {
			text.WriteString("*")
		}
		text.WriteString(" ")
	}
	fmt.Fprint(&text, "to ", float64(index.End)/1000)
	if index.CutShort {
		text.WriteString(", cut short")
	}
	return text.String()
}
