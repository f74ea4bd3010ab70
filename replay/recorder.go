package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/at-wat/ebml-go"

	"github.com/tacho-telemetry/tacho"
)

// DefaultMaxFrames is a minute at 60 frames a second.
const DefaultMaxFrames = 3600

// keyInterval is the most frames from one keyframe to the next.
const keyInterval = 60

// ErrFull says that a recording has reached its bound. What it holds is kept.
var ErrFull = errors.New("the recording is full")

// Take describes a recording.
type Take struct {
	Codec         Codec
	Width, Height int
	// MaxFrames replaces DefaultMaxFrames.
	MaxFrames int
}

// Recorded is what a recording came to.
type Recorded struct {
	Frames int
	// Full says that it reached its bound, and turned frames away.
	Full bool
}

// Recorder makes a WebM of a section of a drive, from frames that the simulator
// has encoded. The video's clock is the session's, so its offset is 0.
//
// The zero value is idle, holds no memory, and makes Add one atomic load. Its
// methods may be called from any goroutine.
type Recorder struct {
	armed atomic.Bool

	mu       sync.Mutex
	take     Take
	frames   []heldFrame
	sent     tacho.Micros // the last frame's time as it was given
	sinceKey int
	full     bool
}

type heldFrame struct {
	Frame
	shown bool
	data  []byte
}

// Arm starts a recording, whose first frame must be a keyframe.
func (r *Recorder) Arm(t Take) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.armed.Load():
		return errors.New("the recorder is already armed")
	case t.Codec != VP8 && t.Codec != VP9:
		return errors.New("the codec must be VP8 or VP9")
	case t.Width < 1 || t.Height < 1 || t.MaxFrames < 0:
		return errors.New("the width and height must be above 0, and the bound not below it")
	}
	t.MaxFrames = cmp.Or(t.MaxFrames, DefaultMaxFrames)
	r.take, r.sent, r.sinceKey, r.full = t, 0, keyInterval, false
	r.armed.Store(true)
	return nil
}

// Armed reports whether frames are wanted, so that a simulator can skip encoding.
func (r *Recorder) Armed() bool { return r.armed.Load() }

// KeyframeDue reports whether the next frame should be a keyframe: the first,
// and at least every 60th, which keeps a seek short.
func (r *Recorder) KeyframeDue() bool {
	if !r.armed.Load() {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sinceKey >= keyInterval
}

// Add copies one whole encoded frame, at a simulated time. A frame at the same
// time as the last goes a microsecond after it. While idle, Add does nothing.
// After an error the frame is not held, and so a keyframe is due.
func (r *Recorder) Add(t time.Duration, frame []byte) error {
	if !r.armed.Load() {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.armed.Load() {
		return nil
	}
	err := r.add(tacho.Micros(t.Round(time.Microsecond).Microseconds()), frame)
	if err != nil {
		r.sinceKey = keyInterval
	}
	return err
}

func (r *Recorder) add(t tacho.Micros, frame []byte) error {
	key, shown, err := r.take.Codec.inspect(frame)
	switch err = cmp.Or(err, tacho.CheckTime(t)); {
	case len(r.frames) == r.take.MaxFrames:
		r.full = true
		return ErrFull
	case err != nil:
		return err
	case t < r.sent:
		return fmt.Errorf("time goes back from %v to %v", r.sent.Duration(), t.Duration())
	case len(r.frames) == 0 && !key:
		return errors.New("the first frame must be a keyframe")
	}
	if r.sent = t; len(r.frames) > 0 {
		t = max(t, r.frames[len(r.frames)-1].T+1)
	}
	r.frames = append(r.frames, heldFrame{Frame{t, key}, shown, bytes.Clone(frame)})
	if r.sinceKey++; key {
		r.sinceKey = 1
	}
	return nil
}

// Disarm writes the recording to w, and makes the recorder idle. With no frames
// it writes nothing. If w fails the recorder stays armed, with all its frames,
// so that Disarm can try another.
func (r *Recorder) Disarm(w io.Writer) (Recorded, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	done := Recorded{len(r.frames), r.full}
	if len(r.frames) > 0 {
		if err := r.write(w); err != nil {
			return done, err
		}
	}
	r.frames, r.full = nil, false
	r.armed.Store(false)
	return done, nil
}

type cluster struct {
	Timecode   uint64
	BlockGroup []blockGroup
}

// blockGroup gives each frame its duration, without which players guess it.
type blockGroup struct {
	Block          ebml.Block
	BlockDuration  uint64
	ReferenceBlock int64 `ebml:",omitempty"` // a keyframe has none
}

// A tick is a microsecond. Each keyframe starts a cluster, and only those get a
// cue: Chromium cannot seek through cues that lead to any other frame.
func (r *Recorder) write(w io.Writer) error {
	var clusters []cluster
	var frames []Frame
	for _, f := range r.frames {
		frames = append(frames, f.Frame)
	}
	ends := append(slices.Clone(frames[1:]), Frame{T: endOf(frames)})
	for i, f := range r.frames {
		if f.Key || uint64(f.T)-clusters[len(clusters)-1].Timecode > math.MaxInt16 {
			clusters = append(clusters, cluster{Timecode: uint64(f.T)})
		}
		c := &clusters[len(clusters)-1]
		g := blockGroup{Block: ebml.Block{TrackNumber: 1, Timecode: int16(uint64(f.T) - c.Timecode), Invisible: !f.shown, Data: [][]byte{f.data}}, BlockDuration: uint64(ends[i].T - f.T)}
		if !f.Key {
			g.ReferenceBlock = int64(frames[i-1].T - f.T)
		}
		c.BlockGroup = append(c.BlockGroup, g)
	}
	var size counter
	var cues []cue
	for _, c := range clusters {
		if c.BlockGroup[0].ReferenceBlock == 0 {
			cues = append(cues, cue{c.Timecode, int64(size)})
		}
		if err := ebml.Marshal(&struct{ Cluster cluster }{c}, &size); err != nil {
			return err
		}
	}
	return r.writeFile(w, clusters, cues, int64(size), endOf(frames))
}

func (r *Recorder) writeFile(w io.Writer, clusters []cluster, cues []cue, size int64, end tacho.Micros) error {
	type video struct{ PixelWidth, PixelHeight uint64 }
	type track struct {
		TrackNumber, TrackUID, TrackType uint64
		CodecID                          string
		Video                            video
	}
	var list struct{ Tracks struct{ TrackEntry track } }
	list.Tracks.TrackEntry = track{1, 1, videoTrack, string(r.take.Codec), video{uint64(r.take.Width), uint64(r.take.Height)}}
	tracks, err := marshal(&list)
	head, headErr := webmHead(1000, end, tracks, 1, cues, size)
	if err = cmp.Or(err, headErr); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	_, _ = out.Write(head) // Flush reports it
	return cmp.Or(ebml.Marshal(&struct{ Cluster []cluster }{clusters}, out), out.Flush())
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
