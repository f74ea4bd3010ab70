package api

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/replay"
)

const (
	// maxClipBody is twice what the page sends for the longest clip. The recorder
	// holds it all in memory.
	maxClipBody = 128 << 20
	maxClipSide = 8192 // pixels
)

// saveClip wraps the frames that a page has encoded in a WebM, and keeps nothing.
func (s *Server) saveClip(w http.ResponseWriter, r *http.Request) error {
	width, err1 := clipSide(r, "width")
	height, err2 := clipSide(r, "height")
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	var recorder replay.Recorder
	if err := recorder.Arm(replay.Take{Codec: replay.VP9, Width: width, Height: height}); err != nil {
		return err
	}
	full, err := readClip(http.MaxBytesReader(w, r.Body, maxClipBody), &recorder)
	if err != nil {
		return err
	} else if full {
		w.Header().Set(WarningHeader, url.QueryEscape(fmt.Sprintf("The clip holds only the first %d frames.", replay.DefaultMaxFrames)))
	}
	download(w, "video/webm", r.PathValue("id")+"-clip.webm")
	if _, err := recorder.Disarm(w); err != nil {
		s.abort(r, err)
	}
	return nil
}

func clipSide(r *http.Request, name string) (int, error) {
	pixels, err := strconv.Atoi(r.URL.Query().Get(name))
	if err != nil || pixels < 1 || pixels > maxClipSide {
		return 0, badRequest("%s: must be a whole number of pixels from 1 to %d", name, maxClipSide)
	}
	return pixels, nil
}

// readClip gives an armed recorder every frame of a body, and reports whether
// it turned some away for being full.
func readClip(body io.Reader, recorder *replay.Recorder) (full bool, err error) {
	in := bufio.NewReader(body)
	var frame bytes.Buffer
	for n := 0; ; n++ {
		t, err := readClipFrame(in, &frame)
		if err == nil {
			err = addClipFrame(recorder, t, frame.Bytes())
		}
		switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
		case tooLarge:
			return false, err
		case errors.Is(err, io.EOF) && n == 0:
			return false, badRequest("the body: has no frames")
		case errors.Is(err, io.EOF):
			return full, nil
		case errors.Is(err, replay.ErrFull):
			full = true
		case err != nil:
			return false, badRequest("frame %d: %v", n, err)
		}
	}
}

// readClipFrame reads a session time in microseconds (8 bytes), a length (4
// bytes), both big-endian, and so many bytes into frame. The error is io.EOF
// only between frames.
func readClipFrame(in io.Reader, frame *bytes.Buffer) (tacho.Micros, error) {
	var head [12]byte
	if _, err := io.ReadFull(in, head[:]); err != nil {
		return 0, err
	}
	frame.Reset() // it grows with what arrives, not with what the length claims
	if _, err := io.CopyN(frame, in, int64(binary.BigEndian.Uint32(head[8:]))); errors.Is(err, io.EOF) {
		return 0, io.ErrUnexpectedEOF
	} else if err != nil {
		return 0, err
	}
	t := tacho.Micros(binary.BigEndian.Uint64(head[:]))
	return t, tacho.CheckTime(t)
}

func addClipFrame(recorder *replay.Recorder, t tacho.Micros, frame []byte) error {
	due := recorder.KeyframeDue()
	if err := recorder.Add(t.Duration(), frame); err != nil {
		return err
	} else if due && recorder.KeyframeDue() {
		return errors.New("must be a keyframe, as at least one in every 60 is")
	}
	return nil
}
