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

// Video returns the lesson as its driver saw it: a WebM in session time.
func (l Lesson) Video() ([]byte, error) {
	le := binary.LittleEndian
	var recorder replay.Recorder
	if err := recorder.Arm(replay.Take{Codec: replay.VP9, Width: int(le.Uint16(view[12:])), Height: int(le.Uint16(view[14:]))}); err != nil {
		return nil, err
	}
	frames, shown := view[32:], 0.0
	err := drive(l.Care, l.Seed, l.Session.Fork, func(s *State) (err error) {
		for ; err == nil && len(frames) > 0 && shown*FrameEvery <= s.Distance; shown++ {
			end := 12 + le.Uint32(frames)
			err, frames = recorder.Add(s.T.Duration(), frames[12:end]), frames[end:]
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var video bytes.Buffer
	_, err = recorder.Disarm(&video)
	return video.Bytes(), err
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
	var p Place
	for s := 0.0; s < starts[len(town)]+150; s += FrameEvery {
		i := pieceAt(s)
		p.Lane, p.Junction, p.Stop, p.Hazard = laneAt(s), town[i].junction, "", ""
		if s == starts[i] {
			p.Stop, p.Hazard = town[i].stop, town[i].hazard
		}
		places = append(places, p)
		p.Heading += curvatureAt(s) * FrameEvery
		p.X, p.Y = p.X+FrameEvery*math.Cos(p.Heading), p.Y+FrameEvery*math.Sin(p.Heading)
	}
	return places, int(starts[len(town)] / FrameEvery)
}
