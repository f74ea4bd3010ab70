package replay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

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
	// armed says that a recording is under way. It changes only under mu, but may be
	// read without it.
	armed atomic.Bool

	// mu guards the fields below.
	mu       sync.Mutex
	take     Take         // what Arm was given, with its default filled in
	frames   []heldFrame  // at times that strictly rise
	given    tacho.Micros // the last frame's time as it was given
	sinceKey int          // the frames from the last keyframe on; keyInterval if one is due
	full     bool         // a frame was turned away at the bound
}

// heldFrame is a frame that waits for Disarm.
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
	case !t.Codec.understood():
		return errors.New("the codec must be VP8 or VP9")
	case t.Width < 1 || t.Height < 1 || t.MaxFrames < 0:
		return errors.New("the width and height must be above 0, and the bound not below it")
	}
	t.MaxFrames = cmp.Or(t.MaxFrames, DefaultMaxFrames)
	r.take = t
	r.given = 0
	r.sinceKey = keyInterval
	r.full = false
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

// add checks a frame and holds it. The caller holds r.mu.
func (r *Recorder) add(t tacho.Micros, frame []byte) error {
	if len(r.frames) == r.take.MaxFrames {
		r.full = true
		return ErrFull
	}
	info, err := r.take.Codec.inspect(frame)
	if err != nil {
		return err
	}
	if err := tacho.CheckTime(t); err != nil {
		return err
	}
	if t < r.given {
		return fmt.Errorf("time goes back from %v to %v", r.given.Duration(), t.Duration())
	}
	if len(r.frames) == 0 && !info.key {
		return errors.New("the first frame must be a keyframe")
	}

	r.given = t
	if len(r.frames) > 0 {
		t = max(t, r.frames[len(r.frames)-1].T+1)
	}
	r.frames = append(r.frames, heldFrame{Frame: Frame{T: t, Key: info.key}, shown: info.shown, data: bytes.Clone(frame)})
	if info.key {
		r.sinceKey = 0
	}
	r.sinceKey++
	return nil
}

// Disarm writes the recording to w, and makes the recorder idle. With no frames
// it writes nothing. If w fails the recorder stays armed, with all its frames,
// so that Disarm can try another.
func (r *Recorder) Disarm(w io.Writer) (Recorded, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	done := Recorded{Frames: len(r.frames), Full: r.full}
	if len(r.frames) > 0 {
		if err := writeWebM(w, r.take, r.frames); err != nil {
			return done, err
		}
	}
	r.frames = nil
	r.full = false
	r.armed.Store(false)
	return done, nil
}
