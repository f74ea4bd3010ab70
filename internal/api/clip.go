package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/replay"
)

// maxClipBytes is twice what the page sends for the longest clip. The recorder
// holds it all in memory.
const maxClipBytes = 128 << 20

// ClipRequest asks for a WebM of frames that a page has encoded.
type ClipRequest struct {
	ID     string `path:"id"`
	Width  int    `query:"width" minimum:"1" maximum:"8192" doc:"In pixels"`
	Height int    `query:"height" minimum:"1" maximum:"8192" doc:"In pixels"`
	// FromZero is for a clip that is to be watched by itself. A player shows one in session time
	// as lasting from the session's start.
	FromZero bool `query:"from_zero,bare" doc:"Count the clip's time from its first frame, instead of from the session's start"`
	// Frames has a clipFrameHeader and then the data, for each frame.
	Frames io.Reader `body:"application/octet-stream"`
}

// clipFrameHeader is sent big-endian.
type clipFrameHeader struct {
	T      tacho.Micros // in session time
	Length uint32       // of the data, in bytes
}

// saveClip wraps the frames in a WebM, and keeps nothing.
func (s *Server) saveClip(_ context.Context, in ClipRequest) (Download, error) {
	if in.Width == 0 {
		return Download{}, badRequest("width: is missing")
	}
	if in.Height == 0 {
		return Download{}, badRequest("height: is missing")
	}
	recorder := new(replay.Recorder)
	if err := recorder.Arm(replay.Take{Codec: replay.VP9, Width: in.Width, Height: in.Height}); err != nil {
		return Download{}, err
	}
	full, err := recordClip(bufio.NewReader(in.Frames), recorder, in.FromZero)
	if err != nil {
		return Download{}, err
	}
	clip := Download{mediaType: archive.WebM, fileName: in.ID + "-clip.webm"}
	clip.write = func(w io.Writer) error {
		_, err := recorder.Disarm(w)
		return err
	}
	if full {
		clip.warnings = []string{fmt.Sprintf("The clip holds only the first %d frames.", replay.DefaultMaxFrames)}
	}
	return clip, nil
}

// recordClip gives an armed recorder every frame of a body, and reports whether
// it turned some away for being full.
func recordClip(body io.Reader, recorder *replay.Recorder, fromZero bool) (full bool, err error) {
	var frame bytes.Buffer
	var zero tacho.Micros // the session time of the clip's time zero
	for n := 0; ; n++ {
		t, err := readClipFrame(body, &frame)
		switch {
		case errors.Is(err, io.EOF) && n == 0:
			return false, badRequest("the body: has no frames")
		case errors.Is(err, io.EOF):
			return full, nil
		case isTooLarge(err):
			return false, err
		case err != nil:
			return false, badRequest("frame %d: %v", n, err)
		}
		if fromZero && n == 0 {
			zero = t
		}
		if t < zero {
			return false, badRequest("frame %d: time goes back to before the first frame", n)
		}
		err = addClipFrame(recorder, t-zero, frame.Bytes())
		switch {
		case errors.Is(err, replay.ErrFull):
			full = true
		case err != nil:
			return false, badRequest("frame %d: %v", n, err)
		}
	}
}

// readClipFrame reads the next frame's data into frame, and returns its time.
// The error is io.EOF only between frames.
func readClipFrame(body io.Reader, frame *bytes.Buffer) (tacho.Micros, error) {
	var header clipFrameHeader
	if err := binary.Read(body, binary.BigEndian, &header); err != nil {
		return 0, err
	}
	frame.Reset() // The buffer grows with what arrives, not with what the header claims.
	_, err := io.CopyN(frame, body, int64(header.Length))
	if errors.Is(err, io.EOF) {
		return 0, io.ErrUnexpectedEOF
	}
	if err != nil {
		return 0, err
	}
	return header.T, tacho.CheckTime(header.T)
}

func addClipFrame(recorder *replay.Recorder, t tacho.Micros, frame []byte) error {
	wasDue := recorder.KeyframeDue()
	if err := recorder.Add(t.Duration(), frame); err != nil {
		return err
	}
	if wasDue && recorder.KeyframeDue() {
		return errors.New("must be a keyframe, as at least one in every 60 is")
	}
	return nil
}
