package replay

import (
	"bytes"
	"slices"
	"strings"

	"github.com/at-wat/ebml-go"

	"github.com/tacho-telemetry/tacho"
)

// A WebM is a Matroska file that keeps to a few codecs. Firefox refuses one that calls itself
// a WebM and has another.
const (
	webmDocType     = "webm"
	matroskaDocType = "matroska"
)

// docTypeFor returns what a file with a track of some codec must call itself.
func docTypeFor(codec Codec) string {
	switch codec {
	case VP8, VP9, "V_AV1", "A_OPUS", "A_VORBIS":
		return webmDocType
	}
	if strings.HasPrefix(string(codec), "D_WEBVTT/") {
		return webmDocType
	}
	return matroskaDocType
}

// webmHead describes all of a WebM that comes before its clusters.
type webmHead struct {
	docType      string       // webmDocType or matroskaDocType
	tickNanos    uint64       // the length of the ticks that the clusters count in
	end          tacho.Micros // the video's duration
	tracks       []byte       // the whole Tracks element
	track        uint64       // the number of the video track
	cues         []cue
	clustersSize int64 // the bytes that follow the head
}

// cue tells a player where to find a keyframe.
type cue struct {
	ticks  uint64 // the keyframe's time
	offset int64  // of its cluster, from the first cluster
}

// The names of the fields below are those of the EBML elements that they become.
type (
	ebmlHeader struct {
		EBMLVersion            uint64
		EBMLReadVersion        uint64
		EBMLMaxIDLength        uint64
		EBMLMaxSizeLength      uint64
		EBMLDocType            string
		EBMLDocTypeVersion     uint64
		EBMLDocTypeReadVersion uint64
	}
	segmentInfo struct {
		TimecodeScale uint64
		Duration      float64
		MuxingApp     string
		WritingApp    string
	}
	cuePoint struct {
		CueTime           uint64
		CueTrackPositions cuePosition
	}
	cuePosition struct {
		CueTrack uint64
		// A fixed width keeps the head's size from depending on itself.
		CueClusterPosition uint64 `ebml:",size=8"`
	}
)

// encode returns the head. The cues come before the clusters, so that a player needs
// no second request to find them.
func (h webmHead) encode() ([]byte, error) {
	header, err := marshal(&struct{ EBML ebmlHeader }{ebmlHeader{
		EBMLVersion:            1,
		EBMLReadVersion:        1,
		EBMLMaxIDLength:        4,
		EBMLMaxSizeLength:      maxVintSize,
		EBMLDocType:            h.docType,
		EBMLDocTypeVersion:     4,
		EBMLDocTypeReadVersion: 2,
	}})
	if err != nil {
		return nil, err
	}
	info, err := marshal(&struct{ Info segmentInfo }{segmentInfo{
		TimecodeScale: h.tickNanos,
		Duration:      float64(h.end) * nanosPerMicro / float64(h.tickNanos),
		MuxingApp:     "tacho",
		WritingApp:    "tacho",
	}})
	if err != nil {
		return nil, err
	}

	// The cues point past themselves, so they are encoded once only to find their size.
	trial, err := h.encodeCues(0)
	if err != nil {
		return nil, err
	}
	clustersStart := int64(len(info) + len(h.tracks) + len(trial))
	cues, err := h.encodeCues(clustersStart)
	if err != nil {
		return nil, err
	}
	segmentSize := sizeField(clustersStart+h.clustersSize, maxVintSize)
	return slices.Concat(header, ebml.ElementSegment.Bytes(), segmentSize, info, h.tracks, cues), nil
}

// encodeCues returns the Cues element for clusters that start so far into the segment.
func (h webmHead) encodeCues(clustersStart int64) ([]byte, error) {
	points := make([]cuePoint, len(h.cues))
	for i, c := range h.cues {
		position := cuePosition{CueTrack: h.track, CueClusterPosition: uint64(clustersStart + c.offset)}
		points[i] = cuePoint{CueTime: c.ticks, CueTrackPositions: position}
	}
	var document struct{ Cues struct{ CuePoint []cuePoint } }
	document.Cues.CuePoint = points
	return marshal(&document)
}

// marshal encodes each field of a struct as an element.
func marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	if err := ebml.Marshal(v, &buf); err != nil {
		return nil, err
	}
	return buf.Bytes(), nil
}
