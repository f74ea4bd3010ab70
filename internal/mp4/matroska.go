package mp4

// This file gives a Matroska file its stills as an MP4. In Matroska, Firefox takes a frame to last
// until the next one that is stored, so with B-frames it seeks to a frame that is too early.

import (
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/replay"
)

// descriptionKinds has the boxes that describe each codec whose data is the same in both containers.
var descriptionKinds = map[replay.Codec]struct{ entry, settings string }{
	"V_MPEG4/ISO/AVC":  {"avc1", "avcC"},
	"V_MPEGH/ISO/HEVC": {"hvc1", "hvcC"},
}

// ConvertStills makes the stills of an indexed Matroska file an MP4, if its codec is H.264 or HEVC.
// Any other file keeps the stills that it has.
func ConvertStills(index *replay.Index, fileSize int64) {
	kinds, isKnown := descriptionKinds[index.Codec]
	if !isKnown || len(index.Frames) > maxSamples {
		return
	}
	settings, packets := index.Packets()
	hasHiddenFrames := len(packets) != len(index.Frames)
	if len(settings) == 0 || len(settings) > maxDescriptions || hasHiddenFrames {
		return
	}
	defer takeTurn(len(packets))()

	var q sequence
	for _, p := range packets {
		s := sample{offset: p.Offset, size: uint32(p.Size), description: 1, isKey: p.Key}
		q.add(s, tacho.Micros(p.Frame)*replay.StillLength)
	}
	width, height := uint32(index.Width), uint32(index.Height)
	entry := encodeBox(kinds.entry, pictureDescription(width, height), encodeBox(kinds.settings, settings))
	like := &track{
		handler:      videoHandler,
		appearance:   slices.Concat(words(0, 0, 0, 0), unitMatrix, words(width*one, height*one)),
		descriptions: slices.Concat(words(0, 1), entry),
	}
	video, err := q.asTrack(like, tacho.Micros(len(packets))*replay.StillLength)
	if err != nil {
		return // Its frames are reordered further than an MP4 can say.
	}
	index.SetHeads(replay.Heads{Stills: encodeHead([]*track{video}, fileSize), FileSize: fileSize})
}

// pictureDescription returns the fields with which the description of any video codec starts.
func pictureDescription(width, height uint32) []byte {
	const (
		dataReference = 1
		dotsPerInch   = 72 * one
		nameSize      = 32
		colourDepth   = 24
		noColourTable = 0xffff
	)
	oneFramePerSample := []byte{0, 1}
	return slices.Concat(
		words(0, dataReference, 0, 0, 0, 0, width<<16|height, dotsPerInch, dotsPerInch, 0),
		oneFramePerSample,
		make([]byte, nameSize),
		words(colourDepth<<16|noColourTable),
	)
}
