package replay

import (
	"bufio"
	"io"
	"math"

	"github.com/at-wat/ebml-go"

	"github.com/tacho-telemetry/tacho"
)

// This file writes a Recorder's frames as a WebM whose tick is a microsecond.

// recordedTrack is the number of a recording's one track.
const recordedTrack = 1

// The names of the fields below are those of the EBML elements that they become.
type (
	cluster struct {
		Timecode   uint64
		BlockGroup []blockGroup
	}
	// blockGroup gives each frame its duration, without which players guess it.
	blockGroup struct {
		Block          ebml.Block
		BlockDuration  uint64
		ReferenceBlock int64 `ebml:",omitempty"` // a keyframe has none
	}
	trackEntry struct {
		TrackNumber uint64
		TrackUID    uint64
		TrackType   uint64
		CodecID     string
		Video       videoSize
	}
	videoSize struct{ PixelWidth, PixelHeight uint64 }
)

// writeWebM writes one frame or more, of which the first is a keyframe.
func writeWebM(w io.Writer, take Take, held []heldFrame) error {
	frames := make([]Frame, len(held))
	for i, f := range held {
		frames[i] = f.Frame
	}
	end := endOf(frames)
	clusters := intoClusters(held, end)
	cues, size, err := cuesOf(clusters)
	if err != nil {
		return err
	}
	tracks, err := encodeTracks(take)
	if err != nil {
		return err
	}
	head := webmHead{
		docType:      webmDocType,
		tickNanos:    nanosPerMicro,
		end:          end,
		tracks:       tracks,
		track:        recordedTrack,
		cues:         cues,
		clustersSize: size,
	}
	encoded, err := head.encode()
	if err != nil {
		return err
	}

	out := bufio.NewWriter(w)
	if _, err := out.Write(encoded); err != nil {
		return err
	}
	if err := ebml.Marshal(&struct{ Cluster []cluster }{clusters}, out); err != nil {
		return err
	}
	return out.Flush()
}

// intoClusters starts a cluster at each keyframe, and wherever a frame's time within
// its cluster would not fit the 16 bits that a block has for it.
func intoClusters(frames []heldFrame, end tacho.Micros) []cluster {
	var clusters []cluster
	var clusterTime tacho.Micros
	for i, f := range frames {
		if f.Key || f.T-clusterTime > math.MaxInt16 {
			clusterTime = f.T
			clusters = append(clusters, cluster{Timecode: uint64(f.T)})
		}
		until := end
		if i+1 < len(frames) {
			until = frames[i+1].T
		}
		group := blockGroup{
			Block: ebml.Block{
				TrackNumber: recordedTrack,
				Timecode:    int16(f.T - clusterTime),
				Invisible:   !f.shown,
				Data:        [][]byte{f.data},
			},
			BlockDuration: uint64(until - f.T),
		}
		if !f.Key {
			group.ReferenceBlock = int64(frames[i-1].T - f.T)
		}
		current := &clusters[len(clusters)-1]
		current.BlockGroup = append(current.BlockGroup, group)
	}
	return clusters
}

// cuesOf returns the clusters' cues and their encoded size. Only a cluster that starts
// with a keyframe gets a cue: Chromium cannot seek through one that leads to any other.
func cuesOf(clusters []cluster) ([]cue, int64, error) {
	var cues []cue
	var size byteCounter
	for _, c := range clusters {
		if c.BlockGroup[0].ReferenceBlock == 0 {
			cues = append(cues, cue{ticks: c.Timecode, offset: int64(size)})
		}
		if err := ebml.Marshal(&struct{ Cluster cluster }{c}, &size); err != nil {
			return nil, 0, err
		}
	}
	return cues, int64(size), nil
}

// encodeTracks returns a recording's Tracks element.
func encodeTracks(take Take) ([]byte, error) {
	var document struct {
		Tracks struct{ TrackEntry trackEntry }
	}
	document.Tracks.TrackEntry = trackEntry{
		TrackNumber: recordedTrack,
		TrackUID:    recordedTrack,
		TrackType:   videoTrack,
		CodecID:     string(take.Codec),
		Video:       videoSize{PixelWidth: uint64(take.Width), PixelHeight: uint64(take.Height)},
	}
	return marshal(&document)
}

// byteCounter is an io.Writer that only counts.
type byteCounter int64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}
