package export

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// scenePieceBytes is how much a SceneWriter gathers before it writes.
const scenePieceBytes = 60 << 10

// SceneWriter writes a session's tracks as one JSON object, a piece at a time, so
// its memory does not grow with the scene. The bytes are those that package
// encoding/json gives for the same members of a Document.
//
// Each method adds members to the object. After a failure, or once the context
// has ended, they do no more work, and Close returns the error.
type SceneWriter struct {
	// Shape, if set, replaces each curve after the trim. It must not change the points that it is given.
	Shape func(curves.Curve) curves.Curve

	ctx     context.Context
	w       io.Writer
	result  *session.Result
	request Request

	// piece is what has not been written yet.
	piece []byte
	// needsComma is set when the object or list that is open has an item.
	needsComma bool
	err        error
}

// NewSceneWriter starts an object with as much of a session as r asks for. The
// session must have been read with Parts.Uncut.
func NewSceneWriter(ctx context.Context, w io.Writer, result *session.Result, r Request) *SceneWriter {
	s := &SceneWriter{ctx: ctx, w: w, result: result, request: r}
	s.open('{')
	return s
}

// Member adds any value under a name that needs no escapes.
func (s *SceneWriter) Member(name string, value any) {
	s.name(name)
	s.piece = append(s.piece, s.marshal(value)...)
	s.needsComma = true
	s.flushIfFull()
}

// Curves adds the member "curves".
func (s *SceneWriter) Curves(track session.Track) {
	s.name("curves")
	s.open('[')
	for _, curve := range track.Curves {
		if s.stopped() {
			return
		}
		curve = session.TrimCurve(curve, s.result.Session.Trim)
		if s.Shape != nil {
			curve = s.Shape(curve)
		}
		s.curve(curve)
	}
	s.close(']')
}

// EventsAndMarks adds the members "events" and "marks".
func (s *SceneWriter) EventsAndMarks(track session.Track) {
	limits := s.request.limits()
	events := []Event{}
	for _, e := range track.Events {
		if limits.holds(e.T) && s.request.wants(e.Channel) {
			events = append(events, Event{T: e.T.Seconds(), Channel: e.Channel, Value: e.Value})
		}
	}
	s.Member("events", events)

	marks := []Mark{}
	for _, m := range track.Marks {
		if limits.holds(m.T) {
			marks = append(marks, Mark{T: m.T.Seconds(), Kind: m.Kind, Label: m.Label})
		}
	}
	s.Member("marks", marks)
}

// Children adds the member "children", unless no other road user was read.
func (s *SceneWriter) Children() {
	if len(s.result.Children) == 0 {
		return
	}
	s.name("children")
	s.open('[')
	for _, track := range s.result.Children {
		if s.stopped() {
			return
		}
		s.openWith(s.result.Session.Child(track.ID).RoadUser, "}")
		s.Curves(track)
		s.EventsAndMarks(track)
		s.close('}')
	}
	s.close(']')
}

// Close ends the object and its line, and returns the first error.
func (s *SceneWriter) Close() error {
	s.piece = append(s.piece, "}\n"...)
	s.flush()
	return s.err
}

func (s *SceneWriter) curve(c curves.Curve) {
	head := Curve{
		Channel:   c.Channel.Name,
		Unit:      c.Channel.Unit,
		Tolerance: c.Channel.Tolerance,
		MaxError:  c.MaxError,
		Samples:   c.Samples,
		Angle:     c.Channel.Angle,
	}
	s.openWith(head, `,"runs":null}`)
	s.name("runs")
	s.open('[')
	limits := s.request.limits()
	for _, run := range c.Runs {
		if part := run.Slice(limits.from, limits.to); len(part) > 0 {
			s.run(part)
		}
	}
	s.close(']')
	s.close('}')
}

func (s *SceneWriter) run(points curves.Run) {
	s.separate()
	s.open('{')
	s.name("control_points")
	s.open('[')
	for _, p := range points {
		if s.err != nil {
			return
		}
		s.separate()
		s.open('[')
		s.piece = wire.AppendJSONSeconds(s.piece, p.T)
		s.piece = append(s.piece, ',')
		s.piece = wire.AppendJSONNumber(s.piece, p.V)
		s.close(']')
	}
	s.close(']')
	s.close('}')
}

// openWith starts an object in a list. Its first members are those of a struct,
// whose JSON is cut short of its ending.
func (s *SceneWriter) openWith(members any, ending string) {
	s.separate()
	start, found := bytes.CutSuffix(s.marshal(members), []byte(ending))
	if !found && s.err == nil {
		s.err = fmt.Errorf("the JSON of %T does not end in %s", members, ending)
	}
	s.piece = append(s.piece, start...)
	s.needsComma = true
}

func (s *SceneWriter) marshal(value any) []byte {
	if s.err != nil {
		return nil
	}
	var data []byte
	data, s.err = json.Marshal(value)
	return data
}

func (s *SceneWriter) name(name string) {
	s.separate()
	s.piece = append(s.piece, '"')
	s.piece = append(s.piece, name...)
	s.piece = append(s.piece, '"', ':')
}

// separate comes before each member of an object, and each item of a list.
func (s *SceneWriter) separate() {
	if s.needsComma {
		s.piece = append(s.piece, ',')
	}
}

func (s *SceneWriter) open(bracket byte) {
	s.piece = append(s.piece, bracket)
	s.needsComma = false
}

func (s *SceneWriter) close(bracket byte) {
	s.piece = append(s.piece, bracket)
	s.needsComma = true
	s.flushIfFull()
}

// stopped reports whether a write has failed or the context has ended.
func (s *SceneWriter) stopped() bool {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	return s.err != nil
}

func (s *SceneWriter) flushIfFull() {
	if len(s.piece) >= scenePieceBytes {
		s.flush()
	}
}

func (s *SceneWriter) flush() {
	if !s.stopped() {
		_, s.err = s.w.Write(s.piece)
	}
	s.piece = s.piece[:0]
}
