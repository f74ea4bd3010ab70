package demo

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"math"

	"github.com/tacho-telemetry/tacho/replay"
)

//go:generate go run ./film view.ivf

// view is the driver's view from every FrameEvery metres of the route, as VP9
// in an IVF file. One film serves every drive: each shows a frame from the
// moment that its car reaches that place.
//
//go:embed view.ivf
var view []byte

// FrameEvery is the distance between two frames of the film, in metres.
const FrameEvery = 0.5

// The layout of an IVF file, in bytes. Its numbers are little-endian.
const (
	ivfWidthAt     = 12
	ivfHeightAt    = 14
	ivfFileHeader  = 32
	ivfFrameHeader = 12 // It starts with the size of the frame's data.
)

// cutFrame splits the first frame's data from the frames of an IVF file.
func cutFrame(frames []byte) (data, rest []byte) {
	end := ivfFrameHeader + binary.LittleEndian.Uint32(frames)
	return frames[ivfFrameHeader:end], frames[end:]
}

// Video returns the lesson as its driver saw it: a WebM in session time.
func (l Lesson) Video() ([]byte, error) {
	take := replay.Take{
		Codec:  replay.VP9,
		Width:  int(binary.LittleEndian.Uint16(view[ivfWidthAt:])),
		Height: int(binary.LittleEndian.Uint16(view[ivfHeightAt:])),
	}
	var recorder replay.Recorder
	if err := recorder.Arm(take); err != nil {
		return nil, err
	}
	frames := view[ivfFileHeader:]
	nextFrameAt := 0.0 // m along the route
	err := drive(l.Care, l.Seed, l.Session.Fork, func(s *State) error {
		for len(frames) > 0 && nextFrameAt <= s.Distance {
			var frame []byte
			frame, frames = cutFrame(frames)
			if err := recorder.Add(s.T.Duration(), frame); err != nil {
				return err
			}
			nextFrameAt += FrameEvery
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var video bytes.Buffer
	if _, err := recorder.Disarm(&video); err != nil {
		return nil, err
	}
	return video.Bytes(), nil
}

// Place is a point of the route, for drawing it.
type Place struct {
	X, Y, Heading float64
	// Lane is how far left of the first lane's centre the driver is.
	Lane float64
	// Junction is set where the road turns at one.
	Junction bool
	// Stop and Hazard say what is at the start of a piece.
	Stop, Hazard string
}

// Route returns a place for each frame of the film, and some beyond its end.
func Route() (places []Place, frames int) {
	const beyondEnd = 150 // m, so that the last frames have a road ahead
	var x, y, heading float64
	for s := 0.0; s < routeLength+beyondEnd; s += FrameEvery {
		i := pieceAt(s)
		place := Place{X: x, Y: y, Heading: heading, Lane: laneAt(s), Junction: town[i].junction}
		if s == starts[i] {
			place.Stop = town[i].stop
			place.Hazard = town[i].hazard
		}
		places = append(places, place)

		heading += curvatureAt(s) * FrameEvery
		x += FrameEvery * math.Cos(heading)
		y += FrameEvery * math.Sin(heading)
	}
	return places, int(routeLength / FrameEvery)
}
